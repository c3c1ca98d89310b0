import json

import numpy as np
import pytest
from PIL import Image

import detviz
from detviz import Dataset, InputError
from detviz.results.sharing import shareable
from tests.data.writers import save

KITTI_LABELS = """\
Car 0.00 0 -1.57 100 100 200 160 1.5 1.6 3.6 -2.0 1.7 20.5 -1.6
Pedestrian 0.40 2 0.20 300 80 340 200 1.8 0.5 0.9 3.0 1.6 9.0 0.4
DontCare -1 -1 -10 500 100 700 200 -1 -1 -1 -1000 -1000 -1000 -10
"""
KITTI_RESULTS = """\
Car -1 -1 -10 520 120 560 150 -1 -1 -1 -1000 -1000 -1000 -10 0.99
Pedestrian -1 -1 -10 600 110 620 190 -1 -1 -1 -1000 -1000 -1000 -10 0.95
Car -1 -1 -10 100 100 200 160 -1 -1 -1 -1000 -1000 -1000 -10 0.9
"""


def counts(report):
    return report.at(confidence=0).summary[["tp", "fp", "fn"]].tolist()


def test_kitti_keeps_attributes_and_excuses_any_class_in_dont_care(tmp_path):
    save(tmp_path / "kitti/training/label_2/000001.txt", KITTI_LABELS)
    save(tmp_path / "kitti/training/label_2/000002.txt", "")
    save(tmp_path / "kitti/training/calib/000001.txt", "P0: 7.0e+02 0 6.0e+02 0 0 7.0e+02 1.8e+02 0 0 0 1 0")
    save(tmp_path / "run/data/000001.txt", KITTI_RESULTS.replace("\n", " \r\n"))
    report = detviz.evaluate(tmp_path / "kitti", tmp_path / "run")
    assert (counts(report), len(report.per_image)) == ([1, 0, 1], 2)
    assert report.per_class.index.tolist() == ["Car", "Pedestrian"]
    person = report.objects.query("`class` == 'Pedestrian'").iloc[0]
    assert person[["x1", "y2", "truncated", "occluded", "location_z"]].tolist() == [300, 200, 0.4, 2, 9]
    assert "occluded" not in report.detections
    assert counts(shareable(report)) == counts(detviz.load(report.save(tmp_path / "a.detviz"))) == [1, 0, 1]


def test_kitti_tracking_counts_frames_from_zero(tmp_path):
    car, _, region = KITTI_LABELS.splitlines()
    save(tmp_path / "label_02/0007.txt", f"0 5 {car}\n0 -1 {region}\n2 5 {car}\n")
    save(tmp_path / "run/0007.txt", f"1 -1 {car} 0.5\n2 -1 {car} 0.9\n")
    report = detviz.evaluate(tmp_path / "label_02", tmp_path / "run", confidence=0)
    assert counts(report) == [1, 1, 1]
    columns = ["sequence", "track_id", "first_frame", "last_frame", "frames_until_found"]
    assert report.tracks[columns].to_numpy().tolist() == [["0007", 5, 0, 2, 1]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("Car 0.00 0 -1.57 100 100 200 160", r"line 4: the count of values is 8; .*line 1 has 15"),
        ("Car 0.00 0 -1.57 1OO 100 200 160 1 1 1 1 1 1 1", "line 4: a value is '1OO'"),
        ("Car 0.00 0 -1.57 nan 100 200 160 1 1 1 1 1 1 1", "line 4: a value is 'nan'"),
        ("Car 0.00 0 -1.57 100,5 100 200 160 1 1 1 1 1 1 1", "line 4: a value is '100,5'"),
    ],
)
def test_a_bad_line_is_named(line, message, tmp_path):
    with pytest.raises(InputError, match=message):
        Dataset.read(save(tmp_path / "000001.txt", KITTI_LABELS + line))


@pytest.mark.parametrize("prefix", ["", "3,1,"], ids=["images", "video"])
def test_visdrone(prefix, tmp_path):
    labels = ["10,10,40,30,1,4,0,1,", "100,10,20,50,1,1,1,2", "300,0,200,200,0,0,0,0", "600,0,50,50,0,11,0,0"]
    results = ["310,10,40,30,0.9,9,-1,-1", "600,0,50,50,0.8,4,-1,-1", "10,10,40,30,0.7,4,-1,-1"]
    for folder, lines in (("val/annotations", labels), ("run", results)):
        save(tmp_path / folder / "0001_d_02.txt", "\n".join(prefix + line for line in lines))
    report = detviz.evaluate(tmp_path / "val", tmp_path / "run")
    assert (counts(report), len(report.per_image)) == ([1, 0, 1], 3 if prefix else 1)
    assert report.breakdown("class", "occlusion")["recall"].to_dict() == {("pedestrian", 2): 0, ("car", 1): 1}
    assert not {"ignored region", "others"} & set(report.per_class.index)


@pytest.fixture
def mot17(tmp_path):
    info = "[Sequence]\nname=MOT17-02\nimDir=img1\nseqLength=4\nimWidth=1920\nimHeight=1080\nimExt=.jpg\n"
    save(tmp_path / "MOT17-02/seqinfo.ini", info)
    labels = [
        "1,1,10,10,40,90,1,1,1.0",
        "2,1,12,10,40,90,1,1,0.25",
        "1,2,200,10,40,90,0,7,1",
        "1,3,400,10,90,40,0,3,1",
    ]
    save(tmp_path / "MOT17-02/gt/gt.txt", "\n".join(labels))
    found = ["1,-1,10,10,40,90,3.5", "1,-1,200,10,40,90,2", "1,-1,400,10,90,40,1", "4,-1,0,0,9,9,-0.5"]
    save(tmp_path / "MOT17-02/det/det.txt", "\n".join(found))
    return tmp_path / "MOT17-02"


def test_motchallenge_excuses_distractors_and_not_cars(mot17):
    report = detviz.evaluate(mot17.parent, mot17.parent)
    assert (counts(report), len(report.per_image)) == ([1, 2, 1], 4)
    assert report.detections["score"].tolist() == [1, 0.625, 0.375, 0]
    assert report.breakdown("visibility")["recall"].to_dict() == {0.25: 0, 1: 1}
    assert report.data.images.size[0].tolist() == [1920, 1080]
    assert any("scaled from -0.5 to 3.5" in notice for notice in report.notices)


def test_a_lone_result_file_may_be_named_after_its_model_but_not_after_another_sequence(mot17):
    lines = "2,8,12,10,40,90,0.9,-1,-1,-1"
    for name in ("MOT17-02.txt", "yolov8.txt"):
        assert counts(detviz.evaluate(mot17 / "gt/gt.txt", save(mot17.parent / name, lines))) == [1, 0, 1]
    with pytest.raises(InputError, match="no image in common"):
        detviz.evaluate(mot17, save(mot17.parent / "MOT17-04.txt", lines))


def test_motchallenge_with_classes_of_ones_own(tmp_path):
    save(tmp_path / "farm/gt/labels.txt", "cow\nsheep\n")
    save(tmp_path / "farm/gt/gt.txt", "1,1,10,10,40,90,1,2,1\n1,2,90,10,40,90,1,1,1\n")
    report = detviz.evaluate(tmp_path / "farm", save(tmp_path / "farm.txt", "1,1,10,10,40,90,0.8,2,-1"))
    assert report.per_class["recall"].to_dict() == {"cow": 0, "sheep": 1}


@pytest.mark.parametrize(("comma", "newline"), [(", ", "\r\n"), ("\t", "\n"), (" ", "\n"), (",", "\r")])
def test_results_as_people_save_them(comma, newline, tmp_path):
    text = "1,-1,10,10,40,90,0.5,-1,-1,-1\n\n2,-1,20,10,40,90,0.25,-1,-1,-1\n"
    (path := tmp_path / "run.txt").write_bytes(text.replace(",", comma).replace("\n", newline).encode())
    assert Dataset.read(path).boxes.xywh.tolist() == [[10, 10, 40, 90], [20, 10, 40, 90]]


@pytest.mark.parametrize(
    ("labels", "text", "image"),
    [
        ("label_2/000001.txt", KITTI_LABELS, "image_2/000001.png"),
        ("label_02/0007.txt", "0 5 " + KITTI_LABELS.splitlines()[0], "image_02/0007/000000.png"),
        ("annotations/a.txt", "10,10,40,30,1,4,0,1", "images/a.jpg"),
        ("annotations/uav1.txt", "1,1,10,10,40,30,1,1,0,1", "sequences/uav1/0000001.jpg"),
        ("dancetrack0001/gt/gt.txt", "1,1,10,10,40,30,1,1,1", "dancetrack0001/img1/00000001.jpg"),
    ],
    ids=["KITTI", "KITTI tracking", "VisDrone", "VisDrone video", "MOTChallenge"],
)
def test_images_are_found_where_each_benchmark_keeps_them(labels, text, image, tmp_path):
    save(tmp_path / labels, text)
    (tmp_path / image).parent.mkdir(parents=True)
    Image.new("RGB", (800, 300)).save(tmp_path / image)
    assert Dataset.read(tmp_path).images.size.tolist() == [[800, 300]]


def test_an_absurd_frame_number_is_refused_at_once(tmp_path):
    with pytest.raises(InputError, match="line 1: the last frame is 1700000000"):
        Dataset.read(save(tmp_path / "gt.txt", "1700000000,1,10,10,40,90,1,-1,-1,-1"))


def scalabel_label(category, x, **more):
    return {"id": str(x), "category": category, "box2d": {"x1": x, "y1": 0, "x2": x + 9, "y2": 19}, **more}


@pytest.mark.parametrize("form", ["frames", "document", "entries", "folder"])
def test_each_form_of_bdd100k(form, tmp_path):
    name, found = "b1c66a42-6f7d68ca.jpg", [scalabel_label("car", x, score=0.9) for x in (0, 50)]
    labels = [
        scalabel_label("car", 0, attributes={"occluded": True}),
        scalabel_label("other vehicle", 50),
        {"category": "lane", "poly2d": []},
    ]
    truth = save(
        tmp_path / "val.json", json.dumps([{"name": name, "attributes": {"sky": "clear"}, "labels": labels}])
    )
    predictions = {
        "frames": [{"name": name, "labels": found}],
        "document": {"frames": [{"name": name, "labels": found}], "config": None},
        "entries": [
            {"name": name, "timestamp": 1, "category": "car", "bbox": [x, 0, x + 9, 19], "score": 0.9}
            for x in (0, 50)
        ],
        "folder": tmp_path / "run",
    }[form]
    save(tmp_path / "run/a.json", json.dumps({"name": name[:-4], "frames": [{"objects": found}]}))
    save(tmp_path / "run/b.json", json.dumps([{"name": "c0000000-00000000.jpg", "labels": None}]))
    report = detviz.evaluate(truth, predictions, split_by="sky")
    assert (counts(report), report.scopes) == ([1, 0, 0], [("sky", "clear")])
    assert report.objects.iloc[0][["x2", "y2", "occluded"]].tolist() == [10, 20, True]


def test_cvat_tracks(tmp_path):
    def box(frame, outside=0):
        place = f'frame="{frame}" outside="{outside}" occluded="{int(frame == 5)}"'
        return f'<box {place} xtl="1" ytl="2" xbr="30" ybr="40"><attribute name="coat">red</attribute></box>'

    meta = (
        "<meta><task><name>yard</name><start_frame>0</start_frame><stop_frame>15</stop_frame>"
        "<frame_filter>step=5</frame_filter><original_size><width>64</width><height>48</height>"
        "</original_size></task></meta>"
    )
    track = f'<track id="0" label="cat">{box(0)}{box(5)}{box(10, outside=1)}</track>'
    truth = save(tmp_path / "annotations.xml", f"<annotations>{meta}{track}</annotations>")
    report = detviz.evaluate(truth, {"frame_000005.PNG": {"boxes": [[1, 2, 30, 40]], "labels": ["cat"]}})
    assert (counts(report), len(report.per_image)) == ([1, 0, 1], 4)
    assert report.objects[["frame", "occluded", "coat"]].to_numpy().tolist() == [[0, 0, "red"], [5, 1, "red"]]
    assert report.tracks[["sequence", "frames", "found"]].to_numpy().tolist() == [["yard", 2, 1]]


def test_label_studio_keeps_what_was_chosen_for_a_region_and_for_an_image():
    shape = {"x": 10, "y": 10, "width": 20, "height": 20}
    sized = {"original_width": 100, "original_height": 100}
    results = [
        {"id": "a", "type": "rectanglelabels", "value": shape | {"rectanglelabels": ["cat"]}, **sized},
        {"id": "a", "type": "choices", "from_name": "pose", "value": shape | {"choices": ["asleep"]}},
        {"id": "b", "type": "choices", "from_name": "light", "value": {"choices": ["dim", "warm"]}},
    ]
    tasks = [{"data": {"image": "a.jpg"}, "annotations": [{"result": results}]}]
    report = detviz.evaluate(tasks, tasks, split_by="light")
    assert report.objects["pose"].tolist() == ["asleep"]
    assert report.scopes == [("light", "dim"), ("light", "warm")]


def expected_in(folder):
    return json.loads((folder / "expected.json").read_text())


def by_value(table):
    return {str(key): {"objects": row["support"], "found": row["tp"]} for key, row in table.iterrows()}


def test_the_published_ap_of_bdd100k(real_data):
    folder = real_data / "bdd100k-sequence"
    expected = expected_in(folder)
    report = detviz.evaluate(
        folder / "track_sample_anns.json", folder / "bbox_predictions.json", confidence=0
    )
    assert 100 * report.summary["map"] == pytest.approx(expected["published"]["AP"], abs=1e-9)
    for name, value in report.coco_stats.items():
        assert value == pytest.approx(expected["pycocotools_plus_one"][name], abs=1e-12)
    for name in ("occluded", "truncated"):
        assert by_value(report.breakdown(name)) == expected["recall_by_attribute"][name]
    assert len(report.tracks) == expected["counts"]["tracks"]


def test_recall_by_occlusion_on_kitti(real_data):
    folder = real_data / "kitti-object-481"
    expected = expected_in(folder)["recall_by_attribute"]
    report = detviz.evaluate(folder / "label_2", folder / "results", classes=["Car"], confidence=0)
    assert by_value(report.breakdown("occluded")) == expected["occluded"]
    truncated = report.breakdown("truncated", bins={"truncated": [0.151]})
    assert list(by_value(truncated).values()) == list(expected["truncated_over_0.15"].values())
    assert "occluded = 2" in report.weak_slices()["slice"].tolist()


@pytest.mark.parametrize("sequence", ["TUD-Campus", "TUD-Stadtmitte"])
def test_mot15(sequence, real_data):
    folder = real_data / "mot15-tud"
    expected = expected_in(folder)[sequence]
    alone = detviz.evaluate(folder / sequence / "gt/gt.txt", folder / sequence / "det/det.txt", confidence=0)
    together = detviz.evaluate(folder, folder, confidence=0, split_by="sequence")
    for report in (alone, together.scope("sequence", sequence)):
        np.testing.assert_allclose(report.coco_stats.fillna(-1), list(expected["stats"].values()), atol=1e-12)
        tracks = report.tracks.set_index("track_id").rename(columns={"frames": "support", "found": "tp"})
        assert by_value(tracks) == expected["track"]
        assert set(report.tracks["sequence"]) == {sequence}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1,,100,100,50,120,1,1,1", "an empty value"),
        ("1\t1\t100,5\t100\t50\t120\t1\t1", "could mark decimals"),
    ],
)
def test_mot_columns_never_shift(line, message, tmp_path):
    path = save(tmp_path / "seq/gt/gt.txt", f"{line}\n2{line[1:]}\n")
    with pytest.raises(InputError, match=f"line 1: .*{message}"):
        Dataset.read(path.parents[1])


def test_open_images_labels_with_their_published_columns(tmp_path):
    boxes = save(
        tmp_path / "validation-annotations-bbox.csv",
        "ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax,IsTruncated\naa,xclick,/m/1,1,0.1,0.5,0.1,0.5,1\n",
    )
    save(
        tmp_path / "validation-annotations-human-imagelabels.csv",
        "ImageID,Source,LabelName,Confidence\naa,verification,/m/1,1\nbb,verification,/m/1,0\n",
    )
    rows = "".join(f"{image},/m/1,{score},0.1,0.5,0.1,0.5\n" for image, score in (("aa", 0.5), ("bb", 0.9)))
    found = save(tmp_path / "run/found.csv", "ImageID,LabelName,Score,XMin,XMax,YMin,YMax\n" + rows)
    report = detviz.evaluate(boxes, found, protocol="openimages")
    assert (counts(report), report.summary["map"]) == ([1, 1, 0], 0.5)
    assert report.objects["IsTruncated"].tolist() == [1]


@pytest.mark.parametrize("written", ["{:.1f}", "{:.4E}", "{:,.1f}", "comma"])
def test_measurements_in_a_sheet_are_numbers(written, tmp_path):
    heights = [100 * n + 0.5 for n in range(1, 21)]
    cells = [f"{h:.1f}".replace(".", ",") if written == "comma" else written.format(h) for h in heights]
    rows = "".join(f"{n};{cell};1.{n};0;0;9;9;cat\n" for n, cell in enumerate([*cells, "n/a"], 1))
    sheet = save(tmp_path / "sheet.csv", "image_id;altitude;version;xmin;ymin;xmax;ymax;label\n" + rows)
    for options in ({"split_by": ["altitude", "version"]}, {"tags": sheet}):
        report = detviz.evaluate(sheet, [], **options)
        assert report.data.tags["altitude"][:20].tolist() == heights
        assert len(report.breakdown("altitude").dropna(subset="support")) <= 6
        assert report.data.tags["version"][[0, 9]].tolist() == ["1.1", "1.10"]
