import unicodedata
from urllib.parse import quote

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import detviz
from detviz.data.images.names import match_names


def rows(known, wanted):
    return match_names(known, wanted).rows.tolist()


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("cam1/0001.jpg", "/data/cam1/0001.png"),
        ("cam1/0001.jpg", "D:\\Data\\CAM1\\0001.JPG"),
        ("./val/000139.jpg", "139"),
        ("frame.v2.10.jpg", "frame.v2.10"),
        ("scan.png.jpg", "scan.png"),
        ("a.jpg", "a.jpg.txt"),
        ("café.jpg", unicodedata.normalize("NFD", "CAFÉ.jpg")),
        ("my cat.jpg", "https://example.org/my%20cat.jpg?signature=1/2"),
        ("my cat (2).jpg", "/data/upload/3/0a1b2c3d-my_cat_2.jpg"),
        ("images/0a1b2c3d-a.jpg", "/data/upload/3/0a1b2c3d-a.jpg"),
        ("images/val/a.jpg", "val/images/a.jpg"),
        ("/home/ann/set/val/a.jpg", "/home/bo/set/val/a.jpg"),
        ("C:\\sets\\birds\\val\\a.jpg", "/content/val/a.jpg"),
    ],
)
def test_spellings_of_one_image(one, other):
    assert rows(["x.jpg", one], [other]) == rows(["x.jpg", other], [one]) == [1]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("cam1/0001.jpg", "cam2/0001.jpg"),
        ("cam1/img/0001.jpg", "/data/cam2/img/0001.jpg"),
        ("/data/north/img/0001.jpg", "/data/south/img/0001.jpg"),
        ("/a/MOT17-02/img1/1.jpg", "/b/MOT17-04/img1/1.jpg"),
        ("/a/train/images/1.jpg", "/b/test/images/1.jpg"),
        ("train/images/1.jpg", "test/images/1.jpg"),
        ("1.jpg", "01.jpg"),
        ("frame.1", "frame.2"),
        ("frame.1.jpg", "frame.jpg"),
        ("0a1b2c3d-a.jpg", "ffeeddcc-a.jpg"),
        ("20240101-gate.jpg", "20240102-gate.jpg"),
        ("a_jpg.rf.01.jpg", "a_jpg.rf.02.jpg"),
    ],
)
def test_names_of_two_images(one, other):
    assert rows([one], [other]) == rows([other], [one]) == [-1]


def test_a_name_that_fits_several_is_not_settled_by_what_is_left():
    match = match_names(["cam1/1.jpg", "cam2/1.jpg"], ["cam1/1.jpg", "1.jpg"])
    assert (match.rows.tolist(), match.several_known) == ([0, -1], {1: [0, 1]})
    assert match_names(["1.jpg"], ["cam1/1.jpg", "cam2/1.jpg"]).several_wanted == {0: [0, 1]}


def test_a_moved_data_set_keeps_its_sequences_apart():
    wanted = ["/mnt/x/seq2/img/1.jpg", "/mnt/x/seq1/img/1.jpg"]
    assert rows(["/old/set/seq1/img/1.jpg", "/old/set/seq3/img/1.jpg"], wanted) == [-1, 0]


def paths(folders, stems, suffixes):
    parts = st.tuples(*map(st.sampled_from, (folders, stems, suffixes)))
    return st.lists(parts.map("".join), min_size=1, max_size=12, unique=True)


LOOKALIKES = paths(
    ["", "a/", "A/", "b/a/", "images/"], ["1", "01", "x", "X", "x.1", "0a1b2c3d-x"], [".jpg", ".png"]
)
DISTINCT = paths(["cam1/", "cam2/", "é/"], ["1", "01", "x", "x.1", "my é"], [".jpg"])
RESPELLINGS = [
    str.upper,
    quote,
    lambda name: unicodedata.normalize("NFD", name),
    lambda name: "C:\\data\\" + name.replace("/", "\\"),
    lambda name: name.removesuffix(".jpg"),
    lambda name: f"../{name[:-3]}png",
]


@settings(derandomize=True, deadline=None)
@given(LOOKALIKES, st.data())
def test_different_files_never_merge(names, data):
    known = data.draw(st.permutations(names))
    extra = data.draw(LOOKALIKES)
    wanted = list(dict.fromkeys([*extra, *names]))
    assert rows(known, wanted) == [known.index(name) if name in known else -1 for name in wanted]


@settings(derandomize=True, deadline=None)
@given(DISTINCT, DISTINCT, st.data())
def test_spelling_does_not_matter_on_either_side(known, wanted, data):
    expected = [known.index(name) if name in known else -1 for name in wanted]
    respell = data.draw(st.sampled_from(RESPELLINGS))
    assert rows(known, list(map(respell, wanted))) == rows(list(map(respell, known)), wanted) == expected


def table(names):
    corners = {"xmin": range(len(names)), "ymin": 0, "xmax": 90, "ymax": 90}
    return pd.DataFrame({"file_name": names, **corners, "label": "cat"})


def test_predictions_on_another_camera_are_not_scored():
    truth, other = (table([f"{camera}/{n}.jpg" for n in range(4)]) for camera in ("cam1", "cam2"))
    assert detviz.evaluate(truth, pd.concat([truth[:2], other]).assign(score=0.9)).summary["tp"] == 2
    with pytest.raises(detviz.InputError, match="no image in common"):
        detviz.evaluate(truth, other.assign(score=0.9))


def coco(names):
    box = {"category_id": 1, "bbox": [10, 10, 50, 50]}
    ids = range(1, len(names) + 1)
    return {
        "images": [{"id": i, "file_name": names[i - 1], "width": 99, "height": 99} for i in ids],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [{"id": i, "image_id": i, **box} for i in ids],
    }


def test_ids_tell_apart_images_of_one_name():
    truth = coco(["1.jpg", "1.jpg", "2.jpg"])
    assert detviz.evaluate(truth, truth).summary["tp"] == 3


@pytest.mark.parametrize(
    "sheet",
    [
        "ID,file_name,of\n1,2.jpg,two\n2,10.jpg,ten\n3,1.0.jpg,one\n",
        "image_id,image,of\n1,2.jpg,two\n2,10.jpg,ten\n3,1.0.jpg,one\n",
        "file_name,of\n2,two\n10,ten\n1.0,one\n",
        "id,name,of\n1,2.JPG,two\n2,10.JPG,ten\n3,1.0.JPG,one\n",
        "image_id,of\n3,two\n2,ten\n1,one\n",
    ],
)
def test_tags_go_by_file_name_before_a_bare_number(sheet, tmp_path):
    (tmp_path / "tags.csv").write_text(sheet)
    truth = coco(["1.0.jpg", "10.jpg", "2.jpg"])
    assert detviz.evaluate(truth, truth, tags=tmp_path / "tags.csv").per_image["of"].tolist() == [
        "one",
        "ten",
        "two",
    ]


def test_a_row_number_does_not_stand_in_for_names_of_other_images():
    truth, tags = coco(["cam1/a.jpg"]), pd.DataFrame({"id": [1], "file_name": ["cam2/a.jpg"], "light": "day"})
    with pytest.raises(detviz.InputError, match="names none"):
        detviz.evaluate(truth, truth, tags=tags)


def task(prefix, x):
    value = {"x": x, "y": 10, "width": 20, "height": 20, "rectanglelabels": ["cat"]}
    result = {"type": "rectanglelabels", "original_width": 100, "original_height": 100, "value": value}
    return {"data": {"image": f"/data/upload/3/{prefix}-a.jpg"}, "annotations": [{"result": [result]}]}


@pytest.mark.parametrize("uploads", [{"0a1b2c3d": 10}, {"0a1b2c3d": 10, "ffeeddcc": 60}])
def test_label_studio_uploads_meet_predictions_on_their_files(uploads):
    found = {f"{p}-a.jpg": {"boxes": [[x, 10, x + 20, 30]], "labels": ["cat"]} for p, x in uploads.items()}
    assert detviz.evaluate([task(*upload) for upload in uploads.items()], found).summary["tp"] == len(uploads)
