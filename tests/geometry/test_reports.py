"""The whole report and comparison of masks and keypoints."""

import re

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

import detviz
from detviz.engine.contours import outline
from detviz.engine.runs import pixels_within
from detviz.geometry import MASK
from detviz.geometry.mask_parsing import encoded
from detviz.widgets.shell.protocol import Query, encode
from tests.geometry.scenes import mask_scene, pose_scene
from tests.scenes import draw

SCENES = {"mask": mask_scene, "keypoints": pose_scene}


@pytest.fixture(scope="module", params=SCENES)
def reports(request):
    truth, predictions = SCENES[request.param](7, images=8)
    return [
        detviz.evaluate(truth, own, geometry=request.param, model=name, split_by="weather")
        for name, own in {"all": predictions, "half": predictions[::2]}.items()
    ]


def test_every_section_and_export_has_the_shapes_and_the_right_words(reports, tmp_path):
    is_mask = reports[0].data.geometry.name == "mask"
    for result in (reports[0], detviz.compare(reports)):
        content = result.widget().content
        text = encode(
            [content.blocks(replace(content.start, section=name)) for name in content.about.sections]
        )
        assert ("IoU" in text.replace("Box IoU", ""), "OKS" in text) == (is_mask, not is_mask)
        assert not re.search(
            r"(?i)(loose|imprecise|kept) box|a box needs", text + encode(content.about.terms)
        )
        name = next(name for name in content.about.layouts if name.startswith("detections"))
        shapes = content.select(content.start, Query(name))["outline" if is_mask else "skeleton"]
        assert all(len(shape) for shape in shapes)
        assert result.to_html(tmp_path / "page.html").stat().st_size


def test_a_saved_report_keeps_its_shapes(reports, tmp_path):
    loaded = detviz.load(reports[0].save(tmp_path / "report.detviz"))
    assert loaded.coco_stats.equals(reports[0].coco_stats)
    assert loaded.detections.equals(reports[0].detections)


def test_an_outline_encloses_the_pixels_and_leaves_out_a_hole():
    y, x = np.indices((200, 300))
    pixels = (np.hypot(x - 280, y - 100) < 70) & (np.hypot(x - 260, y - 100) > 20)
    rle = encoded(pixels)
    rings = outline(*MASK.parse([rle], str).pixels(0))
    runs = MASK.parse([[ring] for ring in rings], str).runs(np.array([[300, 200]] * 2))
    first, second = (pixels_within(runs[row], 200, [0, 0, 300, 200]) for row in (0, 1))
    assert ((first ^ second) != pixels).sum() < 0.02 * pixels.sum()
    assert sum(map(len, rings)) < 400


def two_people():
    """Joints on a level line, whose boxes never meet. The tail is 5 and 30 pixels off, the ear unlabelled."""
    truth, predictions = draw([(n, "cat", [0, 0, 100, 100]) for n in (1, 2)], images=2)
    truth["categories"][0] |= {
        "keypoints": ["head", "paw", "tail", "ear"],
        "skeleton": [[1, 2], [2, 3], [1, 4]],
    }
    for annotation, off in zip(truth["annotations"], (5, 30), strict=True):
        annotation["keypoints"] = [10, 200, 2, 50, 200, 1, 90, 200, 2, 0, 0, 0]
        keypoints = [10, 201, 1, 50, 201, 1, 90, 200 + off, 1, 400, 400, 1]
        predictions.append({"image_id": annotation["image_id"], "category_id": 1, "keypoints": keypoints})
    return truth, [prediction | {"score": 0.9} for prediction in predictions]


def test_error_per_joint_by_hand(tmp_path):
    report = detviz.evaluate(*two_people(), geometry="keypoints", keypoint_sigmas=[0.1] * 4)
    tail = np.exp(-np.array([25, 900]) / 800).mean()
    assert report.per_joint.loc["tail"].tolist() == pytest.approx([2, 17.5, 17.5, 0.175, tail, 1, 0.5])
    assert report.per_joint["support"].to_dict() == {"head": 2, "paw": 2, "tail": 2, "ear": 0}
    assert report.per_joint["oks"].mean() == pytest.approx(report.summary["mean_iou"])
    assert report.at(confidence=1).per_joint["support"].sum() == 0
    pd.testing.assert_frame_equal(
        detviz.load(report.save(tmp_path / "cats.detviz")).per_joint, report.per_joint
    )

    content = report.widget().content
    blocks = content.blocks(replace(content.start, section="Error decomposition"))
    charts = [block.series[0] for block in blocks if block.title in ("Error per joint", "Misplaced joints")]
    objects = content.table(content.start, "objects")
    opened = [[len(objects.where(mark.where)) for mark in series.opens] for series in charts]
    assert opened == [series.counts.tolist() for series in charts] == [[2, 2, 2], [1, 0, 0]]
    assert objects["skeleton"][0] == [[10, 200, 50, 200], [50, 200, 90, 200]]


def test_joints_cast_no_doubt_on_a_persons_box():
    issues = detviz.evaluate(*pose_scene(7, images=60), geometry="keypoints").annotation_issues
    assert "imprecise_box" not in set(issues["issue"])


def test_reports_with_other_sigmas_do_not_compare():
    reports = [
        detviz.evaluate(*two_people(), geometry="keypoints", keypoint_sigmas=[sigma] * 4, model=str(sigma))
        for sigma in (0.1, 0.2)
    ]
    with pytest.raises(detviz.ComparisonError, match="keypoint_sigmas"):
        detviz.compare(reports)
