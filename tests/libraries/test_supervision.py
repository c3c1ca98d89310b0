import json

import numpy as np
import pytest
import supervision as sv
from numpy.testing import assert_allclose

from detviz import Dataset
from tests.libraries import scene
from tests.libraries.scene import NAMES, corners, mean_ap
from tests.libraries.test_ultralytics import MODELS, perfect_results


@pytest.mark.parametrize("task", MODELS)
def test_detections_from_ultralytics(task):
    found = [sv.Detections.from_ultralytics(perfect_results(task, n, track=[7, 9])) for n in range(4)]
    assert mean_ap(scene.document(), found) == 1
    dataset = Dataset.read(found)
    assert (dataset.classes.keys(), dataset.boxes.fields["track_id"].tolist()) == (NAMES, [7, 9] * 4)
    if task == "segment":
        areas = np.concatenate([each.area for each in found])
        assert np.array_equal(Dataset.read(found, geometry="mask").boxes.shape.area, areas)


def test_a_data_set_keeps_its_crowds_and_areas_and_its_exports_are_read(tmp_path):
    document = scene.document()
    document["annotations"][3]["iscrowd"] = 1
    scene.save_pictures(tmp_path / "pictures")
    (tmp_path / "truth.json").write_text(json.dumps(document))
    theirs = sv.DetectionDataset.from_coco(str(tmp_path / "pictures"), str(tmp_path / "truth.json"))
    ours = Dataset.read(theirs)
    assert ours.boxes.crowd.tolist() == [number == 3 for number in range(8)]
    assert_allclose(ours.boxes.area, ours.boxes.box_area / 2)
    assert (ours.classes.keys(), ours.image_source.folder) == (NAMES, tmp_path / "pictures")

    theirs.as_yolo(*(str(tmp_path / "yolo" / name) for name in ("images", "labels", "data.yaml")))
    theirs.as_coco(annotations_path=str(tmp_path / "coco.json"))
    assert_allclose(corners(tmp_path / "coco.json"), corners(document), atol=0.01)
    assert_allclose(corners(tmp_path / "yolo"), corners(document)[~ours.boxes.crowd], atol=0.01)
