import json

import pytest

import detviz
from detviz import Dataset
from tests.data.writers import rows

SETS = ["blood-cells-revision-27", "blood-cells-yolo-test", "coco-val2017-150", "coco-val2017-400"]
SETS += [
    "cocoapi-val2014-100",
    "roboflow-masks-test",
    "roboflow-yolo-cats-dogs",
    "voc-100-formats",
    "voc-toy-cats",
]


@pytest.mark.parametrize("name", SETS)
def test_expected_statistics_from_the_original_files(name, real_data):
    folder = real_data / name
    pairs = [
        pair
        for pair in json.loads((folder / "expected.json").read_text())["pairs"]
        if pair["iou_type"] == "bbox"
    ]
    assert pairs
    for pair in pairs:
        insisted = "xywh" if "wrong-box-order" in pair["predictions"] else None
        report = detviz.evaluate(folder / pair["gt"], folder / pair["predictions"], box_format=insisted)
        expected = pair.get("stats_with_annotation_ids_renumbered_from_1", pair["stats"])
        assert report.coco_stats.fillna(-1).to_dict() == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("reference", "form", "images"),
    [
        *(
            ("gts/coco_format_v1", f"gts/{form}_format", 100)
            for form in ("cvat", "openimages", "pascalvoc", "yolo")
        ),
        ("gts/coco_format_v1", "gts/coco_format_v2", 100),
        ("gts/coco_format_v1", "gts/labelme_format", 5),
        ("dets/coco_format", "dets/abs_xywh", 98),
        ("dets/coco_format", "dets/rel_xywh", 98),
    ],
)
def test_every_form_of_voc_gives_the_same_boxes(reference, form, images, real_data):
    folder = real_data / "voc-100-formats"

    def read(path):
        found = rows(Dataset.read(folder / path, images=folder / "images"))
        return sorted(found, key=lambda row: (*row[:2], *map(round, row[2:])))

    ours = read(form)
    stems = {row[0] for row in ours}
    assert len(stems) == images
    assert ours == [pytest.approx(row, abs=0.01) for row in read(reference) if row[0] in stems]


@pytest.mark.parametrize(
    ("path", "boxes"),
    [
        ("deepforest-csv/2018_SJER_3_252000_4107000_image_477_truth.csv", 7),
        ("deepforest-csv/2019_BLAN_3_751000_4330000_image_crop_bbox.csv", 4),
        ("deepforest-csv/blank_annotations.csv", 0),
        ("label-studio/data.json", 4),
        ("label-studio/data_obb.json", 25),
        ("label-studio/data_polygons.json", 1),
    ],
)
def test_counts(path, boxes, real_data):
    assert len(Dataset.read(real_data / path).boxes) == boxes


def test_deepforest_csv_and_xml_agree(real_data):
    csv, xml = (
        Dataset.read(real_data / "deepforest-csv" / f"OSBS_029.{suffix}") for suffix in ("csv", "xml")
    )
    assert rows(csv) == rows(xml)
    assert csv.images.size.tolist() == [[400, 400]]
