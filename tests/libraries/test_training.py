"""The adapters, inside real training loops of tiny models."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import torchmetrics
import transformers
from torchvision.tv_tensors import BoundingBoxes
from ultralytics import YOLO

import detviz
from detviz.data.readers.tensor_masks import run_lengths
from detviz.geometry.mask_parsing import encoded
from detviz.training import MeanAveragePrecision, TrainerMetrics, UltralyticsCallback
from tests import scenes
from tests.libraries import scene
from tests.libraries.test_ultralytics import MODELS, QUICK, untrained, write_data_set
from tests.training.batches import assert_same, names_of, per_image


def tensors(drawn):
    def converted(image):
        image = {key: torch.as_tensor(values) for key, values in image.items()}
        return image | {key: image[key].long() for key in image.keys() & {"iscrowd"}}

    return [list(map(converted, side)) for side in per_image(drawn)]


def test_tensors_of_any_kind_are_copied():
    drawn, evaluator = scenes.scene(), detviz.Evaluator(names_of(scenes.scene()))
    predictions, targets = tensors(drawn)
    for found, target in zip(predictions, targets, strict=True):
        found["boxes"] = found["boxes"].bfloat16().requires_grad_()  # which holds multiples of 8 exactly
        target["boxes"][:, 2:] -= target["boxes"][:, :2].clone()
        target["boxes"] = BoundingBoxes(target["boxes"], format="XYWH", canvas_size=(480, 640))
    evaluator.update(predictions, targets)
    assert_same(evaluator.compute(), detviz.evaluate(*drawn))
    assert b"torch" not in pickle.dumps(evaluator)


@pytest.mark.parametrize("options", [{"class_metrics": True}, {"box_format": "xywh"}, {"iou_type": "segm"}])
def test_the_metric_gives_what_torchmetrics_gives(options):
    predictions, targets = tensors(scenes.scene(3, images=6, empty_images=False))
    for image in (*predictions, *targets):
        if "iou_type" in options:
            image["masks"] = torch.zeros(len(image["boxes"]), 480, 640, dtype=torch.bool)
            for mask, (x1, y1, x2, y2) in zip(image["masks"], image["boxes"].int(), strict=True):
                mask[y1:y2, x1:x2] = True
        if "box_format" in options:
            image["boxes"][:, 2:] -= image["boxes"][:, :2].clone()
    ours = torchmetrics.MetricCollection([MeanAveragePrecision(**options)]).clone()
    theirs = torchmetrics.detection.MeanAveragePrecision(**options)
    for metric in (ours, theirs):
        metric.update(predictions, targets)
        metric.reset()
        metric.update(predictions[:4], targets[:4])
    # torchmetrics takes its thresholds from float32, which moves a recall that is exactly on one.
    theirs.iou_thresholds, theirs.rec_thresholds = (
        np.linspace(0.5, 0.95, 10).tolist(),
        np.linspace(0, 1, 101).tolist(),
    )
    torch.testing.assert_close(ours(predictions[4:], targets[4:]), dict(theirs(predictions[4:], targets[4:])))
    torch.testing.assert_close(ours.compute(), dict(theirs.compute()))


def test_lightning_with_two_processes(tmp_path):
    command = [sys.executable, "-m", "tests.libraries.lightning_run", tmp_path]
    subprocess.run(command, check=True, cwd=Path(__file__).parents[2], timeout=300)
    whole = detviz.evaluate(*scenes.scene(images=11))
    assert_same(detviz.load(tmp_path / "report.detviz"), whole)
    for rank in (0, 1):
        assert json.loads((tmp_path / f"{rank}.json").read_text()) == [
            6,
            pytest.approx(whole.coco_stats["AP"]),
        ]


@pytest.mark.parametrize("by_batch", [False, True])
def test_the_trainer_of_transformers(by_batch, tmp_path):
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    config = transformers.YolosConfig(**sizes, image_size=[64, 64], id2label=dict(enumerate(scene.NAMES)))
    model = transformers.YolosForObjectDetection(config)
    processor = transformers.YolosImageProcessor(size={"height": 64, "width": 64})
    labels = scene.document()["annotations"]

    def collate(numbers):
        targets = [{"image_id": 10 + n, "annotations": labels[2 * n : 2 * n + 2]} for n in numbers]
        return dict(processor(list(map(scene.picture, numbers)), annotations=targets, return_tensors="pt"))

    metrics = TrainerMetrics(processor, config.id2label, iou_threshold=0.1, confidence=0)
    settings = {"eval_strategy": "epoch", "save_strategy": "no", "num_train_epochs": 2, "use_cpu": True}
    settings |= {
        "per_device_eval_batch_size": 3,
        "remove_unused_columns": False,
        "batch_eval_metrics": by_batch,
    }
    trainer = transformers.Trainer(
        model,
        transformers.TrainingArguments(tmp_path, report_to="none", **settings),
        collate,
        list(range(4)),
        list(range(4)),
        compute_metrics=metrics,
        preprocess_logits_for_metrics=metrics.update,
    )
    trainer.train()
    with torch.no_grad():
        outputs = model.eval()(collate(range(4))["pixel_values"])
    found = processor.post_process_object_detection(outputs, 0, [size[::-1] for size in scene.SIZES])
    expected = detviz.evaluate(scene.document(), found, iou_threshold=0.1, confidence=0, box_format="xyxy")
    assert metrics.report.summary["tp"] == expected.summary["tp"] > 0
    np.testing.assert_allclose(metrics.report.data.objects.xywh, expected.data.objects.xywh, atol=1e-3)
    np.testing.assert_allclose(
        metrics.report.data.predictions.score, expected.data.predictions.score, atol=1e-5
    )
    logged = [entry["eval_map"] for entry in trainer.state.log_history if "eval_map" in entry]
    assert logged[1:] == [metrics.report.coco_stats["AP"]]


@pytest.mark.parametrize("frame", ["image", "padded input"])
def test_a_perfect_model_on_padded_batches(frame):
    processor = transformers.DetrImageProcessor(size={"shortest_edge": 64, "longest_edge": 128})
    objects, pictures = scene.document()["annotations"], list(map(scene.picture, range(4)))
    targets = [{"image_id": 10 + n, "annotations": objects[2 * n : 2 * n + 2]} for n in range(4)]
    padded = processor(pictures, annotations=targets, return_tensors="pt")["labels"]
    alone = [
        processor(picture, annotations=own)["labels"][0]
        for picture, own in zip(pictures, targets, strict=True)
    ]
    learned = alone if frame == "image" else padded
    logits = torch.stack([9.0 * torch.nn.functional.one_hot(own["class_labels"], 4) for own in learned])
    metrics = TrainerMetrics(processor, scene.NAMES)
    metrics.update((logits, torch.stack([own["boxes"] for own in learned])), padded)
    assert metrics(None)["map"] == pytest.approx(1)
    assert metrics.report.metadata == {"fractions_of": frame}
    np.testing.assert_allclose(metrics.report.data.objects.xywh, [o["bbox"] for o in objects], atol=1e-3)


def test_masks_leave_their_device_as_the_runs_that_pycocotools_makes():
    stacks = [
        torch.rand(3, 1, 5, 4),
        torch.zeros(0, 9, 9),
        torch.ones(2, 3, 7, dtype=torch.bool),
        torch.zeros(1, 4, 4),
    ]
    assert run_lengths(stacks) == [encoded(mask) for stack in stacks for mask in stack]


@pytest.mark.parametrize(("task", "geometry"), [("segment", "mask"), ("pose", "keypoints")])
def test_masks_and_keypoints_of_ultralytics(task, geometry, tmp_path):
    data, model = write_data_set(tmp_path / "data", task), untrained(task, tmp_path)
    callback = UltralyticsCallback(model, geometry=geometry, confidence=0)
    model.val(data=data, workers=0, plots=False, project=tmp_path, name="val", save_txt=True, **QUICK)
    report = callback.report
    assert (report.data.geometry.name, len(report.data.predictions)) == (geometry, 4 * QUICK["max_det"])
    # What the validator was given, moved back onto the image files, lies on the labels of those files.
    exported = report.export(report.per_image, tmp_path / "seen.json")
    seen = json.loads(exported.path.read_text())
    seen["annotations"] = [label | {"score": 1} for label in seen["annotations"]]
    overlap = detviz.evaluate(data, seen, geometry=geometry).summary
    assert overlap["recall"] == 1
    assert overlap["mean_iou"] > (0.8 if task == "segment" else 0.999)
    with pytest.raises(detviz.InputError, match=f"this one's task is {task}"):
        UltralyticsCallback(model, geometry="keypoints" if task == "segment" else "mask")


@pytest.mark.parametrize("task", ["detect", "obb"])
def test_an_epoch_of_ultralytics(task, tmp_path):
    data, model = write_data_set(tmp_path / "data", task), YOLO(f"{MODELS[task]}.yaml")
    callback = UltralyticsCallback(model, tmp_path / "history")
    settings = {"data": data, "imgsz": 64, "batch": 4, "workers": 0, "device": "cpu", "plots": False}
    settings |= {"project": tmp_path, "conf": 1e-9, "max_det": 20}
    model.train(epochs=1, amp=False, pretrained=False, **settings)
    assert callback.history.table[["model", "version"]].to_numpy().tolist() == [[MODELS[task], "1"]]
    model.val(save_json=True, name="val", **settings)
    ours = callback.report.data
    saved = json.loads((tmp_path / "val" / "predictions.json").read_text())
    assert (ours.geometry.name, len(ours.predictions)) == ("oriented" if task == "obb" else "box", len(saved))
    np.testing.assert_allclose(ours.objects.xywh, detviz.Dataset.read(data).boxes.xywh, atol=1)
    assert not ours.image_source.missing(ours.named_images)
    if task == "detect":
        expected = np.sort([row["bbox"] for row in saved], axis=0)
        np.testing.assert_allclose(np.sort(ours.predictions.xywh, axis=0), expected, atol=0.01)
