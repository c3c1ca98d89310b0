import json

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torchvision import datasets, tv_tensors
from torchvision.models import detection
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone
from torchvision.ops import box_convert
from torchvision.transforms.functional import to_tensor

import detviz
from detviz import Dataset
from tests.libraries import scene
from tests.libraries.scene import SIZES, corners, mean_ap, objects


@pytest.fixture
def coco(tmp_path):
    scene.save_pictures(tmp_path / "pictures")
    (tmp_path / "truth.json").write_text(json.dumps(scene.document()))
    return datasets.CocoDetection(tmp_path / "pictures", tmp_path / "truth.json")


def test_coco_detection_with_its_pictures(coco):
    wrapped = datasets.wrap_dataset_for_transforms_v2(coco)
    for source in (coco, wrapped):
        assert mean_ap(source, scene.perfect()) == 1
        assert Dataset.read(source).image_source.folder == coco.root
    targets = [target for _, target in wrapped]
    assert mean_ap(targets, scene.perfect()) == 1


def test_a_subset_counts_only_its_own_images(coco):
    subset = torch.utils.data.Subset(torch.utils.data.Subset(coco, [3, 1, 0]), [0, 1])
    report = detviz.evaluate(subset, [each for each in scene.perfect() if each["image_id"] in (11, 13)])
    assert report.summary[["map", "tp", "fn"]].tolist() == pytest.approx([1, 4, 0])


@pytest.mark.parametrize("layout", ["xyxy", "xywh", "cxcywh"])
def test_bounding_boxes_say_their_layout_and_their_canvas(layout):
    def target(number):
        boxes = box_convert(torch.tensor(objects(number)[0]), "xyxy", layout)
        boxes = tv_tensors.BoundingBoxes(boxes, format=layout, canvas_size=SIZES[number][::-1])
        flags = {"iscrowd": torch.tensor([0, number == 0]), "area": torch.tensor([5.0, 6.0])}
        return {
            "boxes": boxes,
            "labels": torch.tensor(objects(number)[1]),
            "image_id": torch.tensor([number]),
        } | flags

    dataset = Dataset.read([target(number) for number in range(4)])
    assert_allclose(corners(dataset), corners(scene.document()))
    assert dataset.images.size.tolist() == [list(size) for size in SIZES]
    assert (dataset.boxes.crowd.sum(), dataset.boxes.area[:2].tolist()) == (1, [5, 6])


@pytest.mark.parametrize(
    ("kind", "geometry"),
    [(detection.FasterRCNN, "box"), (detection.MaskRCNN, "mask"), (detection.KeypointRCNN, "keypoints")],
)
def test_what_a_model_returns(kind, geometry):
    torch.manual_seed(0)
    backbone = resnet_fpn_backbone(backbone_name="resnet18", weights=None)
    quick = {"min_size": 64, "max_size": 96, "rpn_post_nms_top_n_test": 8, "box_detections_per_img": 3}
    model = kind(backbone, num_classes=3, box_score_thresh=0, **quick).eval()
    outputs = model([to_tensor(scene.picture(number)) for number in range(2)])  # these still carry gradients
    boxes = Dataset.read(outputs, geometry=geometry).boxes
    assert_allclose(corners(outputs), torch.cat([each["boxes"] for each in outputs]).detach(), atol=1e-4)
    assert_allclose(boxes.score, torch.cat([each["scores"] for each in outputs]).detach())
    assert len(boxes) == 6
    if geometry == "mask":
        pixels = torch.cat([(each["masks"] > 0.5).sum((1, 2, 3)) for each in outputs])
        assert np.array_equal(boxes.shape.area, pixels)
    if geometry == "keypoints":
        targets = [{key: each[key] for key in ("boxes", "labels", "keypoints")} for each in outputs]
        assert mean_ap(targets, outputs, geometry=geometry) == 1


@pytest.mark.parametrize("layout", ["xywhr", "cxcywhr"])
def test_rotated_boxes_lie_where_torchvision_puts_their_corners(layout):
    def image(boxes, layout):
        return {"a.jpg": {"boxes": tv_tensors.BoundingBoxes(boxes, format=layout, canvas_size=(400, 400))}}

    boxes = torch.tensor([[100.0, 120, 80, 10, 30], [250, 250, 60, 12, -70]])
    report = detviz.evaluate(image(box_convert(boxes, layout, "xyxyxyxy"), "xyxyxyxy"), image(boxes, layout))
    assert report.data.geometry.name == "oriented"
    assert report.detections["iou"].tolist() == pytest.approx([1, 1], abs=1e-4)
