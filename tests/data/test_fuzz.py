"""Damage an input in one place at a time: the outcome is a result or an InputError.

DETVIZ_FUZZ_ROUNDS and DETVIZ_FUZZ_SEED search deeper and elsewhere.
"""

import contextlib
import gzip
import os
import random
import shutil
import zipfile
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import detviz
from detviz import InputError, pose, rasters
from detviz.pose.batch.config import read_config
from detviz.pose.scoring.measuring import score
from detviz.review import Review
from tests.data import writers
from tests.data.damage import damaged_arguments, damaged_bytes
from tests.data.writers import save
from tests.geometry.scenes import as_rle, square
from tests.pose import files
from tests.rasters.scenes import box, tile, truth_of
from tests.review import farm

ROUNDS = int(os.environ.get("DETVIZ_FUZZ_ROUNDS", "15"))
SEED = os.environ.get("DETVIZ_FUZZ_SEED", "")
GEOMETRIES = ("box", "mask", "keypoints")
ONE_CELL = {"nms_thresholds": [0.5], "score_thresholds": [0.5]}
CORNERS = [list(row[2:]) for row in writers.OBJECTS[:2]]
RULES = {
    "thresholds": {"recall": {"pass_floor": 0.8, "warn_floor": 0.7}},
    "gated_metrics": ["recall"],
    "per_class_gated": True,
}


def use(report):
    assert not report.summary["map"] > 1
    assert len(report.objects) >= report.summary["tp"] <= len(report.detections)
    assert report.per_image["tp"].sum() == report.summary["tp"]
    assert len(report.coco_stats)


def unchanged(compute):
    """For a format with checksums, whose damage must never give another result."""
    expected = compute()
    return lambda: pd.testing.assert_frame_equal(compute(), expected)


def packed_again(path, suffix, read):
    """Damage the members of an archive that end in `suffix`, under checksums that hold."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    names = [name for name in members if name.endswith(suffix)]
    joined, between = path.with_name("members"), b"\1\2\3"
    joined.write_bytes(between.join(members[name] for name in names))

    def pack_and_read():
        changed = dict(zip(names, joined.read_bytes().split(between), strict=False))
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in (members | changed).items():
                archive.writestr(name, content)
        read()

    return joined, pack_and_read


# Each of these writes sound inputs, and returns the file to damage and what reads it.


def labels(write, root):
    source = write(root)
    return source if source.is_file() else min(source.iterdir()), lambda: use(detviz.evaluate(source, source))


def yolo(name, root):
    writers.yolo(root)
    if name == "classes.txt":
        (root / "data.yaml").unlink()
        save(root / name, "\n".join(writers.NAMES))
    return root / name, lambda: use(detviz.evaluate(root / "labels" / "val", writers.frame()))


def predictions(name, root):
    path, table = root / name, writers.frame().assign(score=writers.SCORES)
    if name == "long.json":  # padded until it is long enough for DuckDB
        head = save(root / "head", writers.results())
        tail = b',{"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4], "score": 0.1%b}]' % (b" " * 2**20)
        head.write_bytes(head.read_bytes()[:-1])

        def read():
            path.write_bytes(head.read_bytes() + tail)
            use(detviz.evaluate(writers.document(), path))

        return head, read
    if name.endswith(".parquet"):
        duckdb.from_df(table).write_parquet(str(path))
    else:
        rows = pd.DataFrame(writers.results()).to_json(orient="records", lines=name.endswith("l"))
        text = table.to_csv(index=False) if ".csv" in name else rows
        path.write_bytes(gzip.compress(text.encode(), mtime=0) if name.endswith(".gz") else text.encode())
    if name.endswith(".gz"):
        return path, unchanged(lambda: detviz.evaluate(writers.document(), path).detections)
    return path, lambda: use(detviz.evaluate(writers.document(), path))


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


def tiled_inputs():
    outline = {"type": "Polygon", "coordinates": [[[110, 95], [130, 95], [130, 99], [110, 95]]]}
    feature = {"type": "Feature", "properties": {"label": "tree", "iscrowd": 0}, "geometry": outline}
    scores = {"detector_score": 0.5, "other_attributes": {"segmenter_score": 0.6}}
    return {
        "truth.json": truth_of([10, 10, 20, 20]),
        "boxes.json": [box(1, [10, 10, 20, 20], segmentation=square(10, 10, 20), **scores)],
        "tiles.json": [tile(1, 0, raster_width=150, ground_resolution=0.1), tile(2, 50)],
        "truth.geojson": {"type": "FeatureCollection", "features": [feature]},
    }


def tiled(damaged, root):
    paths = {name: save(root / name, content) for name, content in tiled_inputs().items()}
    truth = paths[damaged if damaged.startswith("truth") else "truth.json"]
    inputs = truth, paths["boxes.json"], paths["tiles.json"]
    return paths[damaged], lambda: rasters.search_nms(*inputs, **ONE_CELL)


def geospatial(pattern, root):
    rasters.synthetic(trees=2).write_geospatial(root)
    path, inputs = (
        next(root.glob(pattern)),
        [root / name for name in ("labels.gpkg", "predictions.json", "tiles")],
    )
    if path.suffix == ".tif":
        path.write_bytes(path.read_bytes()[:1000])  # only the header is read
    return path, lambda: rasters.search_nms(*inputs, **ONE_CELL)


def choice(root):
    rasters.Choice(score_weights=(0.5, 0.5), f1=0.5).save(path := root / "best.json")
    return path, lambda: rasters.benchmark(*list(tiled_inputs().values())[:3], path).summary


def gates(root):
    path, report = save(root / "gates.yaml", RULES), detviz.evaluate(writers.document(), writers.results())
    return path, lambda: repr(report.check(path))


def tags(name, root):
    table = [{"image_id": 1, "site": "north", "depth": 1.5}, {"image_id": 2, "site": "south", "depth": 2}]
    path = save(root / name, table if name.endswith("json") else "image_id,site\n1,north\n2,south\n")
    return path, lambda: detviz.evaluate(writers.document(), writers.results(), tags=path).per_image


def saved(geometry, suffix, root):
    sides, options = shaped(geometry)
    path = detviz.evaluate(*sides, tags={"site": {1: "north"}}, **options).save(root / "report.detviz")
    if suffix is None:
        return path, unchanged(lambda: detviz.load(path).detections)
    return packed_again(path, suffix, lambda: use(detviz.load(path)))


def history(root):
    kept = detviz.History(root)
    sound, _ = (kept.record(detviz.evaluate(writers.document(), writers.results())) for _ in range(2))

    def read():
        assert sound in kept.table.index
        use(kept.load())

    return packed_again(Path(kept.table["file"].iloc[-1]), "entry.json", read)


def journal(version, root):
    path = Path(shutil.copy(Path(farm.__file__).parent / "fixtures" / f"journal-v{version}.jsonl", root))
    report = detviz.evaluate(save(root / "farm.json", farm.truth()), farm.PREDICTIONS)
    return path, lambda: ((review := Review(report, path)).labels, review.suspects)


def npz(member, root):
    ours, theirs = (files.save(root / f"{n}.npz", np.full((1, 2, 3, 2, 2), float(n))) for n in (1, 2))

    def summary():
        return pose.evaluate("distance_error", ours, theirs).summary()

    return (ours, unchanged(summary)) if member is None else packed_again(ours, f"{member}.npy", summary)


def pose_settings(name, root):
    config = pose.generate_motion(root, frames=2)
    text = config.read_text()
    save(config, 'run_metrics = ["pck@8px"]\n' + text[: text.index("[metrics.pixels_off]")])
    save(root / "nice_project.toml", 'output_folder_path = "<project_folder_path>/outputs"\n')
    save(
        root / "experiment" / "config_1.toml",
        """[run_config]
        io = { out_sub_folder = "out/<cur_dataset_name>_<cur_sequence_id>_s0_l-1" }
        run = { walking = { sequences = [{ sequence_id = "stroll", video_start = 0 }] } }
        [dataset_config]
        walking = { session_IDs = ["a"], sequence_IDs = ["stroll"], path_to_annotations = "a.npz" }""",
    )
    # Not `pose.run`, which would write wherever the damage points.
    return root / name, lambda: [
        score(one.metric, one.recordings, []) for one in read_config(config).instances
    ]


def each(write, *variants):
    return {f"{write.__name__} {variant}": partial(write, variant) for variant in variants}


FILES = {
    **{write.__name__: partial(labels, write) for write in (*writers.FORMATS, writers.open_images)},
    **{f"{geometry} {side}": partial(coco, geometry, side) for geometry in GEOMETRIES for side in (0, 1)},
    **{f"saved {geometry}": partial(saved, geometry, ".json") for geometry in GEOMETRIES},
    **{f"saved {suffix}": partial(saved, "mask", suffix) for suffix in (".bin", None)},
    **each(yolo, "labels/val/a.1.txt", "classes.txt"),
    **each(predictions, "a.csv", "a.csv.gz", "a.json.gz", "a.jsonl", "a.parquet", "long.json"),
    **each(tags, "tags.json", "tags.csv"),
    **each(tiled, *tiled_inputs()),
    **each(geospatial, "tiles/*.tif", "labels.gpkg"),
    **each(npz, None, "2d", "data_description"),
    **each(pose_settings, "evaluation_config.toml", "dataset_properties.toml"),
    **each(pose_settings, "nice_project.toml", "experiment/config_1.toml"),
    **{write.__name__: write for write in (choice, gates, history)},
    **{f"journal {version}": partial(journal, version) for version in (1, 2)},
}


def of_shapes(geometry):
    sides, options = shaped(geometry)
    return dict(enumerate(sides)), lambda sides: use(detviz.evaluate(*sides.values(), **options))


def of_predictions(value):
    return {"predictions": value}, lambda given: use(detviz.evaluate(writers.document(), **given))


def of_options(**options):
    return options, lambda given: use(detviz.evaluate(writers.document(), writers.results(), **given))


def of_tiles(truth, **options):
    inputs = tiled_inputs()
    given = {"ground_truth": inputs[truth], "tile_predictions": inputs["boxes.json"]}
    given |= {"tiles": pd.DataFrame(inputs["tiles.json"]) if options else inputs["tiles.json"]}
    return given | options, lambda given: rasters.search_nms(**given, **ONE_CELL)


# Each is sound arguments, and what reads them.
OBJECTS = {
    **{geometry: of_shapes(geometry) for geometry in GEOMETRIES},
    "table": of_predictions(writers.frame().assign(score=writers.SCORES)),
    "array": of_predictions(np.array([[1, 10, 20, 50, 50, 0.9, 1], [2, 25, 50, 50, 100, 0.7, 1]])),
    "lists": of_predictions({1: {"boxes": CORNERS, "scores": [0.9, 0.8], "labels": ["cat", "cat"]}}),
    "tensors": of_predictions([{"boxes": np.array(CORNERS), "scores": np.ones(2), "labels": np.ones(2)}] * 3),
    "rows": of_predictions({"a.1.jpg": np.array([[10, 20, 60, 70, 0.9, 1]])}),
    "objects": of_predictions({"a.1": {"objects": [{"label": "cat", "bbox": CORNERS[0], "score": 0.9}]}}),
    "classes": of_options(classes=["cat"], class_map={1: "cat"}, confidence={"cat": 0.5}, max_detections=5),
    "settings": of_options(input_size=[200, 200, "stretch"], box_format="xywh", iou_threshold=0.5, model="m"),
    "tags": of_options(tags={"site": {1: "north", 2: "south"}}, split_by=["site"]),
    "tag table": of_options(tags=pd.DataFrame({"image_id": [1, 2], "site": ["north", "south"]})),
    "tiles": of_tiles("truth.json"),
    "features": of_tiles("truth.geojson"),
    "tile options": of_tiles("truth.json", iou_thresholds=[0.5], score_weights={"detector": 1}, nms="iou"),
    "gates": ({"gates": RULES}, lambda given: repr(detviz.evaluate(*shaped("box")[0]).check(**given))),
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning:pyogrio")  # GDAL has its own words for a broken shape
@pytest.mark.parametrize("name", FILES)
def test_only_input_errors_come_out_of_files(name, tmp_path):
    path, read = FILES[name](tmp_path)
    read()
    content, chance = path.read_bytes(), random.Random(name + SEED)
    for _ in range(ROUNDS):
        path.write_bytes(damaged_bytes(content, chance))
        with contextlib.suppress(InputError):
            read()


@pytest.mark.parametrize("name", OBJECTS)
def test_only_input_errors_come_out_of_objects(name):
    (arguments, read), chance = OBJECTS[name], random.Random(name + SEED)
    read(arguments)
    for _ in range(ROUNDS):
        with contextlib.suppress(InputError):
            read(damaged_arguments(arguments, chance))
