import json

import datasets
import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from numpy.testing import assert_allclose

import detviz
from detviz import Dataset, InputError
from tests.libraries import scene
from tests.libraries.scene import NAMES, SIZES, corners, mean_ap

OBJECT = {
    "bbox": datasets.List(datasets.Value("float32"), length=4),
    "category": datasets.ClassLabel(names=NAMES),
    "area": datasets.Value("float32"),
}


def annotations(number):
    return scene.document()["annotations"][2 * number : 2 * number + 2]


def data_set(as_columns=True, named=True):
    def objects(number):
        rows = [
            {"bbox": a["bbox"], "category": a["category_id"], "area": a["area"]} for a in annotations(number)
        ]
        return {key: [row[key] for row in rows] for key in OBJECT} if as_columns else rows

    features = {
        "image": datasets.Image(),
        "label": datasets.ClassLabel(names=["indoors", "outdoors"]),
        "objects": {k: datasets.List(v) for k, v in OBJECT.items()} if as_columns else datasets.List(OBJECT),
    }
    rows = [{"image": scene.picture(n), "label": n % 2, "objects": objects(n)} for n in range(4)]
    whole = datasets.Dataset.from_list(rows, datasets.Features(features))
    return whole.add_column("image_id", [10, 11, 12, 13]) if named else whole


def assert_is_the_scene(source, numbers=range(4), names=NAMES, **options):
    dataset = Dataset.read(source, **options)
    assert dataset.classes.keys() == names
    assert_allclose(corners(dataset), np.vstack([scene.objects(n)[0] for n in numbers]))
    assert dataset.boxes.label.tolist() == [label for n in numbers for label in scene.objects(n)[1]]
    assert_allclose(dataset.boxes.area, dataset.boxes.box_area / 2)
    assert dataset.images.size.tolist() == [list(SIZES[n]) for n in numbers]
    last = dataset.images.take(np.array([len(numbers) - 1]))  # as a report would, it renumbers the rows
    assert np.array_equal(dataset.image_source.picture(last, 0), scene.picture(numbers[-1]))


@pytest.mark.parametrize("as_columns", [True, False])
def test_a_data_set_in_memory_and_as_parquet(as_columns, tmp_path):
    whole = data_set(as_columns)
    whole.to_parquet(tmp_path / "set.parquet")
    for source in (whole, whole.with_format("torch"), whole.with_transform(len), tmp_path / "set.parquet"):
        assert_is_the_scene(source)
        assert mean_ap(source, scene.perfect()) == 1
    assert_is_the_scene(whole.select([3, 1]), [3, 1])
    assert_is_the_scene(pd.read_parquet(tmp_path / "set.parquet"), names=[0, 1, 2])


def test_rows_without_ids_follow_a_list_of_outputs():
    outputs = [dict(zip(("boxes", "labels"), scene.objects(n), strict=True)) for n in range(4)]
    assert_is_the_scene(data_set(named=False))
    assert mean_ap(data_set(named=False), outputs) == 1


def test_splits_in_memory_and_as_the_hubs_shards(tmp_path):
    whole = data_set()
    for name, rows in {
        "train-00000-of-00001": [0],
        "test-00000-of-00002": [1],
        "test-00001-of-00002": [2, 3],
    }.items():
        whole.select(rows).to_parquet(tmp_path / "data" / f"{name}.parquet")
    splits = datasets.DatasetDict(train=whole.select([0]), test=whole.select([1, 2, 3]))
    for source in (splits, tmp_path):
        assert_is_the_scene(source, [1, 2, 3])
        assert "Read the 'test' split" in Dataset.read(source).notices[0]
        assert Dataset.read(source, split="train").images.id.tolist() == [10]
        with pytest.raises(InputError, match="no split 'val'"):
            Dataset.read(source, split="val")


def test_a_folder_of_pictures_with_metadata(tmp_path):
    paths = scene.save_pictures(tmp_path / "set" / "test")
    rows = [{"file_name": p.name, "objects": o} for p, o in zip(paths, data_set()["objects"], strict=True)]
    (tmp_path / "set/test/metadata.jsonl").write_text("\n".join(map(json.dumps, rows)))
    loaded = datasets.load_dataset("imagefolder", data_dir=tmp_path / "set", cache_dir=tmp_path / "cache")
    for source in (loaded, tmp_path / "set", tmp_path / "set/test/metadata.jsonl"):
        assert_is_the_scene(source, names=[0, 1, 2])
        assert mean_ap(source, scene.document()) == 1


def test_what_is_not_read_says_what_to_pass(tmp_path):
    data_set().save_to_disk(tmp_path)
    with pytest.raises(InputError, match="load_from_disk"):
        Dataset.read(tmp_path)
    with pytest.raises(InputError, match="streaming"):
        Dataset.read(data_set().to_iterable_dataset())


@pytest.fixture(scope="module")
def processor():
    return transformers.YolosImageProcessor(size={"shortest_edge": 64, "longest_edge": 128})


@pytest.fixture(scope="module")
def model():
    torch.manual_seed(0)
    tiny = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.YolosConfig(
        image_size=[64, 64], num_detection_tokens=5, id2label=dict(enumerate(NAMES)), **tiny
    )
    return transformers.YolosForObjectDetection(config).eval()


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("Detr", {"size": {"shortest_edge": 64, "longest_edge": 128}}),
        ("Detr", {"size": {"max_height": 64, "max_width": 64}, "pad_size": {"height": 80, "width": 80}}),
        ("Yolos", {"size": {"shortest_edge": 64, "longest_edge": 128}}),
        ("RTDetr", {"size": {"height": 64, "width": 64}}),
    ],
)
def test_the_targets_of_an_image_processor(kind, settings):
    labels = [{"image_id": 10 + n, "annotations": annotations(n)} for n in range(4)]
    processor = getattr(transformers, f"{kind}ImageProcessor")(**settings)
    targets = processor(list(map(scene.picture, range(4))), annotations=labels, return_tensors="pt")
    with pytest.raises(InputError, match="Give the image processor's whole batch"):
        Dataset.read(targets["labels"])
    alone = [processor(scene.picture(n), annotations=labels[n], return_tensors="pt") for n in range(4)]
    assert_allclose(corners(alone), corners(scene.document()), atol=1e-3)
    if kind == "Detr" and "pad_size" not in settings:
        assert_allclose(corners([each["labels"][0] for each in alone]), corners(alone))
    boxes = Dataset.read(targets).boxes
    assert_allclose(corners(targets), corners(scene.document()), atol=1e-3)
    assert_allclose(boxes.area, boxes.box_area / 2, rtol=1e-4)
    assert mean_ap(targets, scene.perfect()) == 1
    wrong = [each | {"category_id": (each["category_id"] + 1) % 3} for each in scene.perfect()]
    assert mean_ap(targets, wrong, class_map={}) == 0


def test_what_a_model_and_its_pipeline_return(processor, model):
    raw = model(**processor(scene.picture(0), return_tensors="pt"))
    outputs = processor.post_process_object_detection(raw, threshold=0, target_sizes=[SIZES[0][::-1]])
    assert_allclose(corners(outputs), outputs[0]["boxes"].detach(), atol=1e-4)
    pipeline = transformers.pipeline("object-detection", model, image_processor=processor, device="cpu")
    piped = Dataset.read([pipeline(scene.picture(0), threshold=0)])
    assert_allclose(corners(piped), corners(outputs), atol=1)  # it rounds down to whole pixels
    assert_allclose(piped.boxes.score, outputs[0]["scores"].detach(), atol=1e-6)
    assert piped.classes.name[piped.boxes.label].tolist() == [NAMES[n] for n in outputs[0]["labels"]]
    with pytest.raises(InputError, match="logits and no scores"):
        detviz.evaluate(scene.document(), {10: raw})
