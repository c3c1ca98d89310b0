"""Damage one value of an input at a time: the outcome is a result or an InputError."""

import contextlib
import os
import random
import re
import zipfile
from functools import partial

import pytest

import detviz
from detviz import InputError, rasters
from tests.data import writers
from tests.data.writers import save
from tests.geometry.scenes import as_rle, square
from tests.rasters.scenes import box, tile, truth_of

ROUNDS = int(os.environ.get("DETVIZ_FUZZ_ROUNDS", "30"))
TOKEN = re.compile(rb'(?<=:) ?(?:\[[^][]*\]|\{[^{}]*\}|"[^"]*")|[\w.]+')
JUNK = [
    b"",
    b"null",
    b"[]",
    b"{}",
    b"[[1]]",
    b"[null]",
    b'{"a": 1}',
    b"true",
    b'""',
    b'"x"',
    b"x",
    b"\n",
    b"\xff",
]
JUNK += [b"0", b"-1", b"0.5", b"NaN", b"1e-320", b"1e14", b"1e308", b"1e999", b"9" * 30, "²".encode()]


def use(report):
    assert not report.summary["map"] > 1
    assert len(report.objects) >= report.summary["tp"] <= len(report.detections)
    assert len(report.coco_stats)


def labels(write, root):
    source = write(root)
    return source if source.is_file() else min(source.iterdir()), lambda: use(detviz.evaluate(source, source))


def yolo_lines(root):
    config = writers.yolo(root)
    return root / "labels" / "val" / "a.1.txt", lambda: use(detviz.evaluate(config, writers.frame()))


def shaped(geometry):
    truth, results = writers.document(), writers.results()
    runs = {"size": [100, 200], "counts": [2010, 50, 17940]}
    masks = [square(10, 20, 50), runs, as_rle(square(25, 50, 50), 200, 100)]
    for annotation, result, mask in zip(truth["annotations"], results, masks, strict=True):
        shape = {"keypoints": [30, 40, 2, 50, 60, 1]} if geometry == "keypoints" else {"segmentation": mask}
        annotation |= shape | {"area": 2500, "iscrowd": 0}
        result |= shape
    if geometry == "keypoints":
        truth["categories"][0] |= {"keypoints": ["head", "tail"], "skeleton": [[1, 2]]}
    sigmas = [0.1, 0.1] if geometry == "keypoints" else None
    return (truth, results), {"geometry": geometry, "keypoint_sigmas": sigmas}


def coco(geometry, side, root):
    sides, options = shaped(geometry)
    paths = [save(root / f"{n}.json", content) for n, content in enumerate(sides)]
    return paths[side], lambda: use(detviz.evaluate(*paths, **options))


def tiled(damaged, root):
    outline = {"type": "Polygon", "coordinates": [[[110, 95], [130, 95], [130, 99], [110, 95]]]}
    feature = {"type": "Feature", "properties": {"label": "tree", "iscrowd": 0}, "geometry": outline}
    inputs = {
        "truth.json": truth_of([10, 10, 20, 20]),
        "boxes.json": [box(1, [10, 10, 20, 20], segmentation=square(10, 10, 20), detector_score=0.5)],
        "tiles.json": [tile(1, 0, raster_width=150, ground_resolution=0.1), tile(2, 50)],
        "truth.geojson": {"type": "FeatureCollection", "features": [feature]},
    }
    paths = {name: save(root / name, content) for name, content in inputs.items()}
    truth = paths[damaged if damaged.startswith("truth") else "truth.json"]
    grid = {"nms_thresholds": [0.5], "score_thresholds": [0.5]}
    return paths[damaged], lambda: rasters.search_nms(truth, paths["boxes.json"], paths["tiles.json"], **grid)


def gates(root):
    rules = {"thresholds": {"recall": {"pass_floor": 0.8, "warn_floor": 0.7}}}
    path = save(root / "gates.yaml", rules | {"gated_metrics": ["recall"], "per_class_gated": True})
    report = detviz.evaluate(writers.document(), writers.results())
    return path, lambda: repr(report.check(path))


def tags(name, root):
    table = [{"image_id": 1, "site": "north", "depth": 1.5}, {"image_id": 2, "site": "south", "depth": 2}]
    path = save(root / name, table if name.endswith("json") else "image_id,site\n1,north\n2,south\n")
    return path, lambda: detviz.evaluate(writers.document(), writers.results(), tags=path).per_image


def saved(geometry, root):
    """The documents of a saved report, which is packed again so that its checksums hold."""
    sides, options = shaped(geometry)
    path = detviz.evaluate(*sides, tags={"site": {1: "north"}}, **options).save(root / "report.detviz")
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    names = [name for name in members if name.endswith(".json")]
    documents = save(root / "documents", "\t".join(members[name].decode() for name in names))

    def load():
        changed = dict(zip(names, documents.read_bytes().split(b"\t"), strict=True))
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in (members | changed).items():
                archive.writestr(name, content)
        use(detviz.load(path))

    return documents, load


GEOMETRIES = ("box", "mask", "keypoints")
READERS = {
    **{write.__name__: partial(labels, write) for write in (*writers.FORMATS, writers.open_images)},
    **{f"{geometry} {side}": partial(coco, geometry, side) for geometry in GEOMETRIES for side in (0, 1)},
    **{name: partial(tiled, name) for name in ("truth.json", "boxes.json", "tiles.json", "truth.geojson")},
    **{name: partial(tags, name) for name in ("tags.json", "tags.csv")},
    **{f"saved {geometry}": partial(saved, geometry) for geometry in GEOMETRIES},
    "yolo lines": yolo_lines,
    "gates": gates,
}


def damaged(content, rounds):
    spans, chance = [token.span() for token in TOKEN.finditer(content)], random.Random(0)
    for _ in range(rounds):
        start, end = chance.choice(spans)
        yield content[:start] + chance.choice(JUNK) + content[end:]


@pytest.mark.filterwarnings("ignore::RuntimeWarning:pyogrio")  # GDAL has its own words for a broken shape
@pytest.mark.parametrize("reader", READERS)
def test_only_input_errors_come_out(reader, tmp_path):
    path, read = READERS[reader](tmp_path)
    read()
    for content in damaged(path.read_bytes(), ROUNDS):
        path.write_bytes(content)
        with contextlib.suppress(InputError):
            read()
