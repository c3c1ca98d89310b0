import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from detviz import pose
from detviz.errors import InputError
from tests.pose.files import over_frames, save

PCK = """
[metrics.near]
metric_type = "pck"
threshold = 5
visualize = false
predictions = { component = "body_joints", npz_key = "2d" }
ground_truth = { source = "annotation", component = "body_joints", npz_key = "2d" }
summary_group_by = "*"
summary_aggr = [{ name = "pck", fn = "mean" }]
"""
CONFIG = f'default_experiment = "experiment"\n{PCK}'


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


@pytest.fixture
def project(motion, tmp_path):
    return shutil.copytree(motion, tmp_path / "project")


@pytest.mark.slow
def test_each_instance_gets_its_folder(project, capsys):
    results = pose.run(project / "evaluation_config.toml")
    output = project / "experiment_eval"
    assert len({result.metric.name for result in results.values()}) == 7
    assert {path.name for path in output.iterdir()} == {*results, "evaluation.log"}
    assert {path.stem for path in output.glob("*/visualization/*")} == {
        "score",
        "heatmap",
        "over_time",
        "box_plot",
        "curves",
        "confusion_matrix",
    }
    for picture in output.glob("*/visualization/*"):
        with Image.open(picture) as image:
            assert (image.format, np.asarray(image).std() > 5) == ("PNG", True)
    summary = pd.read_csv(output / "pck@8px/summary.csv")
    pd.testing.assert_frame_equal(summary, results["pck@8px"].summary("label"))
    console = capsys.readouterr().out.splitlines()
    assert "bones: 4/4 steady on walking_stroll_s0_l-1" in console
    assert [line[20:] for line in (output / "evaluation.log").read_text().splitlines()] == console

    inside = "walking_hurry_s0_l-1/body_joints/shaky.npz"
    with (
        np.load(output / "pixels_off/npz" / inside, allow_pickle=True) as ours,
        np.load(project / "experiment" / inside, allow_pickle=True) as predicted,
        np.load(project / "annotations/hurry_body_joints.npz") as truth,
    ):
        expected = np.linalg.norm(predicted["2d"][..., :2] - truth["2d"], axis=-1)
        np.testing.assert_allclose(ours["distance_error"], expected)
        axes = predicted["data_description"].item()["2d"]
        assert ours["data_description"].item()["distance_error"] | {"axis4": axes["axis4"]} == axes


def test_a_toolbox_project_with_placeholders_and_a_saved_run(tmp_path):
    write(
        tmp_path / "toolbox/nice_project.toml",
        "configs_folder_path = '<project_folder_path>/configs'\noutput_folder_path = '../outputs'",
    )
    write(tmp_path / "toolbox/configs/predictions_mapping.toml", '[human_pose.bone_dict]\nrod = ["j0", "j1"]')
    config = write(
        tmp_path / "toolbox/configs/evaluation_config.toml",
        f"""\ufeffdefault_experiment_name = "monday"
        default_experiment = "<output_folder_path>/experiments/<default_experiment_name>"
        predictions_mapping = "<configs_folder_path>/predictions_mapping.toml"
        log_file_path = "<output_folder>/logs/run.log"
        log_level = "INFO"
        {PCK}
        [metrics.rods]
        metric_type = "bone_length"
        visualize = false
        predictions = {{ component = "body_joints", npz_key = "2d", algorithm = ["model"] }}
        [metrics.words]
        metric_type = "transcription_error_rate"
        """,
    )
    experiment = tmp_path / "outputs/experiments/monday"
    truth = save(tmp_path / "labels.npz", np.zeros((1, 1, 1, 2, 2)))
    for folder in ("take_1-of-my_lab", "abandoned"):
        save(experiment / folder / "body_joints/model.npz", [[[[[0, 0], [6, 8]]]]])
    write(
        experiment / "config_10_30.toml",
        f"""run_config.io.out_sub_folder = '/moved/since/<cur_sequence_id>-of-<cur_dataset_name>'
        run_config.run.my_lab.sequences = [{{ sequence_id = "take_1", video_start = 0, video_length = -1 }}]
        [[dataset_config.my_lab.sequences]]
        sequence_id = "take_1"
        annotation.components.body_joints.path = '{truth}'
        """,
    )
    results = pose.run(config, progress=False)
    assert results["near"].summary(["dataset", "sequence"]).iloc[0].tolist() == [
        "model",
        "my_lab",
        "take_1",
        0.5,
        1,
        2,
    ]
    assert results["rods"].summary("label", "mean").iloc[0].tolist() == ["model", "rod", 10]
    log = (tmp_path / "outputs/experiments/monday_eval/logs/run.log").read_text()
    assert all(word in log for word in ("'abandoned'", "'log_level'", "'words'"))


@pytest.mark.parametrize(
    ("stated", "file", "key"),
    [
        (
            '[my_lab.annotation]\nannotations_folder = "labels/<cur_session_ID>"\n'
            "[my_lab.annotation.components]\n"
            'body_joints = {path = "<annotations_folder>/<cur_sequence_ID>_body_joints.npz"}',
            "labels/day_{0}/take_1_body_joints.npz",
            "2d",
        ),
        ('path_to_annotations = "all_<session_ID>.npz"', "all_day_{0}.npz", "day_{0}__take_1__2d"),
    ],
)
def test_datasets_with_sessions(tmp_path, stated, file, key):
    ids = '[my_lab]\nsession_IDs = ["day_1", "day_2"]\nsequence_IDs = ["take_1"]\n'
    write(tmp_path / "dataset_properties.toml", ids + stated)
    for day, x in ((1, 0), (2, 9)):
        save(
            tmp_path / f"experiment/my_lab_day_{day}_take_1_s0_l-1/body_joints/model.npz", over_frames([0, 0])
        )
        save(tmp_path / file.format(day), over_frames([x, 0]), key=key.format(day))
    pose.run(write(tmp_path / "evaluation.toml", CONFIG), progress=False)
    assert (tmp_path / "experiment_eval/near/summary.csv").read_text().splitlines() == [
        "algorithm,dataset,session,sequence,subject,camera,label,pck",
        "model,my_lab,day_1,take_1,s0,c0,j0,1.0",
        "model,my_lab,day_2,take_1,s0,c0,j0,0.0",
    ]


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("default_experiment", "default_experimnt", "Did you mean 'default_experiment'"),
        ("[metrics.", "[metric.", "Did you mean 'metrics'"),
        ("metric_type", "metric_typ", "Did you mean 'metric_type'"),
        ('"pck"\n', '"pkc"\n', r"\[metrics.near\]: .*Did you mean 'pck'"),
        ("threshold", "treshold", "Did you mean 'threshold'"),
        ("summary_aggr", "summary_agg", "Did you mean 'summary_aggr'"),
        ("npz_key", "npzkey", "predictions: .*Did you mean 'npz_key'"),
        ('{ component = "body_joints"', '{ component = "body_joint"', "Did you mean 'body_joints'"),
        ('"*"', '["camra"]', "Did you mean 'camera'"),
        ('"mean"', '"maen"', "Did you mean 'mean'"),
        ("[metrics", 'run_metrics = ["naer"]\n[metrics', "Did you mean 'near'"),
        ('"experiment"', '"<default_experiment>"', "in terms of itself"),
        ('"experiment"', '"<pwdd>"', "Did you mean 'pwd'"),
        ('"experiment"', '"elsewhere"', "elsewhere does not exist"),
        ('"experiment"', r'"C:\Users"', "line 1.*single quotes"),
        ('source = "annotation", ', "", "are the same array"),
        ("[metrics", 'log_file_path = "dataset_properties.toml"\n[metrics', "log cannot be written"),
        ("[metrics.near]", 'output_folder = "."\n[metrics.annotations]', "holds inputs"),
        ("near", '"evaluation.log"', "is taken"),
        *(
            ("near", f"'{name}'", "cannot be the name of a folder")
            for name in ("..", "../up", "a/b", r"..\up", "")
        ),
    ],
)
def test_a_bad_config_is_refused_before_anything_is_written(project, right, wrong, message):
    config = write(project / "bad.toml", CONFIG.replace(right, wrong, 1))
    before = set(project.parent.rglob("*"))
    with pytest.raises(InputError, match=rf"bad\.toml: .*{message}"):
        pose.run(config)
    assert set(project.parent.rglob("*")) == before


def test_a_second_run_removes_only_its_own_outdated_files(project):
    pose.run(write(project / "config.toml", CONFIG), progress=False)
    notes = write(project / "experiment_eval/near/npz/notes.txt", "mine")
    pose.run(
        write(project / "config.toml", CONFIG.replace("{ comp", '{ algorithm = "steady", comp')),
        progress=False,
    )
    assert {path.name for path in notes.parent.rglob("*.*")} == {"steady.npz", "notes.txt"}


def test_names_stay_text_in_tables_and_pictures(tmp_path):
    save(
        tmp_path / "run/take/body_joints/_$x^$.npz", over_frames([0, 0]), label=["=1+1"], camera=[r"$\nope$"]
    )
    text = """default_experiment = "run"
    [metrics.lost]
    metric_type = "missing_points"
    predictions = { component = "body_joints", npz_key = "2d" }
    missing_points_summary_group_by = ["label"]"""
    pose.run(write(tmp_path / "config.toml", text), progress=False)
    assert "_$x^$,'=1+1,1.0" in (tmp_path / "run_eval/lost/summary.csv").read_text()
    assert (tmp_path / "run_eval/lost/visualization/heatmap.png").exists()


def test_without_matplotlib_the_run_stops_at_once(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        pose.run(project / "evaluation_config.toml")
    assert not (project / "experiment_eval").exists()


def test_the_extras_are_not_imported_with_the_package():
    code = "import sys, detviz.pose; print({'sklearn', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
