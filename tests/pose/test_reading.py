import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detviz import pose
from detviz.errors import InputError
from tests.pose.files import XY, over_frames, save

POINTS = np.random.default_rng(0).normal(size=(3, 3, 3, 3, 2))
AXES = {"subject": "s{}", "camera": "c{}", "frame": "{:09d}", "label": "j{}"}
subsets = st.lists(st.sampled_from(range(3)), min_size=1, unique=True)


@given(st.tuples(subsets, subsets, subsets, subsets), st.permutations([0, 1]))
def test_shuffled_and_partly_shared_names_align(tmp_path_factory, kept, columns):
    folder = tmp_path_factory.mktemp("align")
    names = {
        axis: [AXES[axis].format(index) for index in each] for axis, each in zip(AXES, kept, strict=True)
    }
    truth = POINTS[np.ix_(*kept, columns)]
    result = pose.evaluate(
        "distance_error",
        save(folder / "model.npz", POINTS + np.array([3, 4])),
        save(folder / "truth.npz", truth, data=[XY[column] for column in columns], **names),
    )
    assert result.values()["distance_error"].tolist() == pytest.approx([5] * (truth.size // 2))
    partial = [
        f"{3 - len(each)} of 3 {axis}s" for axis, each in zip(AXES, kept, strict=True) if len(each) < 3
    ]
    assert all(part in notice for part, notice in zip(partial, result.notices, strict=True))


def test_the_notice_names_what_each_side_lost(tmp_path):
    files = save(tmp_path / "a.npz", POINTS), save(tmp_path / "b.npz", POINTS, label=["j1", "j2", "tail"])
    assert pose.evaluate("pck", *files, threshold=1).notices == [
        "a: left out 1 of 3 labels, named only in the predictions: 'j0'.",
        "a: left out 1 of 3 labels, named only in the ground truth: 'tail'.",
    ]


@pytest.mark.parametrize("axis", AXES)
def test_no_shared_name_is_an_error(tmp_path, axis):
    files = save(tmp_path / "a.npz", POINTS), save(tmp_path / "b.npz", POINTS, **{axis: ["x", "y", "z"]})
    with pytest.raises(InputError, match=rf"a\.npz against .*b\.npz: no {axis} is on both sides.*'x', 'y'"):
        pose.evaluate("distance_error", *files)


def test_single_names_pair_only_on_request(tmp_path):
    files = (
        save(tmp_path / "a.npz", over_frames([3, 4])),
        save(tmp_path / "b.npz", over_frames([0, 0]), camera=["x"]),
    )
    with pytest.raises(InputError, match="broadcast_single"):
        pose.evaluate("distance_error", *files)
    result = pose.evaluate("distance_error", *files, broadcast_single=True)
    assert result.score()["mean"].item() == 5
    assert result.skeletons(0, "s0", "c0", 0).truth.to_numpy().tolist() == [[0, 0]]


def test_depth_is_never_dropped_to_fit(tmp_path):
    solid = save(tmp_path / "a.npz", over_frames([0, 0, 9]), data=[*XY, "coordinate_z"])
    with pytest.raises(InputError, match="same coordinates"):
        pose.evaluate("distance_error", solid, save(tmp_path / "b.npz", over_frames([0, 0])))


def test_unsigned_pixels_do_not_wrap_around(tmp_path):
    files = [save(tmp_path / f"{x}.npz", over_frames([x, 0]).astype(np.uint8)) for x in (10, 200)]
    assert pose.evaluate("distance_error", *files).score()["mean"].item() == 190


class MakesAFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.mkdir, ()


def test_a_pickle_that_names_another_class_is_refused_without_running(tmp_path):
    file = save(tmp_path / "a.npz", over_frames([0, 0]), subject=[MakesAFolder(tmp_path / "ran")])
    with pytest.raises(InputError, match=r"a\.npz: its data_description names .* refused"):
        pose.evaluate("missing_points", file)
    assert not (tmp_path / "ran").exists()
    with np.load(file, allow_pickle=True) as unguarded:
        unguarded["data_description"]
    assert (tmp_path / "ran").exists()


def test_names_may_be_numpy_arrays_scalars_and_tuples(tmp_path):
    names = {
        "subject": np.array(["ä", "bb", "c"]),
        "camera": list(np.array(["x", "y", "z"])),
        "frame": np.arange(5, 8),
        "label": np.array(["a", "b", "c"], dtype=object),
        "data": tuple(XY),
    }
    values = pose.evaluate("missing_points", save(tmp_path / "a.npz", POINTS, **names)).values()
    for axis in AXES:
        assert values[axis].unique().tolist() == [str(name) for name in names[axis]]


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: None, "cannot be read"),
        (lambda path: path.write_text("x,y"), "not a complete NPZ"),
        (lambda path: path.write_bytes(save(path, POINTS).read_bytes()[:-200]), "not a complete NPZ"),
        (lambda path: save(path, POINTS.astype(object)), "must hold numbers"),
        (lambda path: np.savez(path, **{"2d": POINTS}), "has no data_description"),
        (lambda path: np.savez(path, **{"2d": POINTS}, data_description="text"), "not a dict"),
        (lambda path: np.savez(path, **{"2d": POINTS}, data_description={}), r"\['axis0'\] is missing"),
        (lambda path: save(path, POINTS, label=["a"]), "has 1 names, but that axis has 3"),
        (lambda path: save(path, POINTS, frame=["1", "01", "2"]), "repeats '1'"),
        (lambda path: save(path, POINTS[0, 0]), r"shape \(3, 3, 2\)"),
        (lambda path: save(path, POINTS[:, :, :0]), r"shape \(3, 3, 0, 3, 2\)"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, write, message):
    write(tmp_path / "bad.npz")
    with pytest.raises(InputError, match=rf"bad\.npz: .*{message}"):
        pose.evaluate("missing_points", tmp_path / "bad.npz")


def test_every_way_to_name_the_inputs_gives_one_score(motion):
    experiment, annotations = motion / "experiment", motion / "annotations"
    clip, truth = experiment / "walking_hurry_s0_l-1", annotations / "hurry_body_joints.npz"
    files = sorted(clip.glob("body_joints/*.npz"))
    ways = [
        (files, truth),
        ({file.stem: file for file in files}, str(truth)),
        (clip / "body_joints/*.npz", truth),
        (clip, truth),
    ]
    scores = [pose.evaluate("distance_error", *way).score() for way in ways]
    for named in ("annotation", annotations, annotations / "<sequence_id>_body_joints.npz"):
        scores.append(pose.evaluate("distance_error", experiment, named, sequence="hurry").score())
    assert scores[0]["algorithm"].tolist() == ["shaky", "steady"]
    assert all(score.equals(scores[0]) for score in scores)


def test_another_detector_as_the_truth_is_not_scored_against_itself(motion):
    result = pose.evaluate("pck", motion / "experiment", "steady", threshold=5)
    assert result.recordings[["algorithm", "sequence"]].to_numpy().tolist() == [
        ["shaky", "hurry"],
        ["shaky", "stroll"],
    ]


def test_one_file_is_not_the_truth_of_two_sequences(motion):
    with pytest.raises(InputError, match="several sequences"):
        pose.evaluate("distance_error", motion / "experiment", motion / "annotations/hurry_body_joints.npz")


def test_files_of_one_name_are_not_pooled_by_accident(tmp_path):
    files = [save(tmp_path / model / "predictions.npz", POINTS) for model in ("old", "new")]
    with pytest.raises(InputError, match="each under its own name"):
        pose.evaluate("missing_points", files)


def test_a_sequence_without_annotations_is_reported(motion, tmp_path):
    shutil.copytree(motion, tmp_path / "copy", ignore=shutil.ignore_patterns("hurry_*"))
    result = pose.evaluate("pck", tmp_path / "copy/experiment", "annotation", threshold=5)
    assert result.choices("sequence") == ["stroll"]
    assert result.notices == ["Left out for lack of ground truth: 'walking_hurry_s0_l-1'."]


def test_overlapping_clips_count_each_frame_once(tmp_path):
    save(tmp_path / "talk_s0_l3/body_joints/model.npz", POINTS)
    save(tmp_path / "talk_s2_l3/body_joints/model.npz", POINTS, frame=["2", "3", "4"])
    result = pose.evaluate("missing_points", tmp_path)
    assert result.summary()["support"].item() == 5 * 27
    assert "left out 1 frames" in result.notices[0]


def test_a_header_that_understates_its_array_is_not_believed(tmp_path):
    """Half the member would be read as other numbers, and its checksum never reached."""
    values = np.ones((1, 1, 5000, 1, 2))
    axes = {f"axis{axis}": list(map(str, range(size))) for axis, size in enumerate(values.shape)}
    np.savez(path := tmp_path / "a.npz", **{"2d": values}, data_description={"2d": axes})
    path.write_bytes(path.read_bytes().replace(b"<f8", b"<f4"))
    with pytest.raises(InputError, match="not a complete NPZ"):
        pose.evaluate("missing_points", path)


def test_the_order_of_axes_and_bytes_in_the_file_changes_nothing(tmp_path):
    points = np.random.default_rng(0).random((2, 3, 4000, 2, 2))
    ours, theirs = (
        save(tmp_path / "a.npz", np.asfortranarray(points, ">f8")),
        save(tmp_path / "b.npz", points),
    )
    assert pose.evaluate("distance_error", ours, theirs).summary()["max"].item() == 0


def test_a_single_name_may_be_plain_text(tmp_path):
    names = {"axis0": ["left", "right"], "axis1": "3d", "axis2": ["0", "1"], "axis3": "distance"}
    np.savez(tmp_path / "a.npz", near=np.ones((2, 1, 2, 1)), data_description={"near": names})
    assert pose.evaluate("missing_points", tmp_path / "a.npz", key="near").choices("label") == ["distance"]
