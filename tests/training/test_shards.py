import json
import os
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import duckdb
import numpy as np
import pandas as pd
import pytest

import detviz
from detviz import InputError, evaluate_shards
from detviz.training import parquet_shards
from tests.scenes import draw, scene
from tests.training.batches import TABLES, assert_same

ALL = (*TABLES, "per_image")
OPTIONS = [
    {},
    {"iou_threshold": 0.3, "confidence": 0.2, "split_by": "weather"},
    {"confidence": {"class 0": 0.1, "class 1": 0.7}, "max_detections": 3},
    {"protocol": "voc07"},
    {"protocol": "voc12", "iou_threshold": 0.75},
    {"protocol": "lvis"},
    {"protocol": "openimages"},
    {"class_agnostic": True, "ignore": "height < 20"},
]


def split(drawn, count, seed=0):
    ids = np.random.default_rng(seed).permutation([image["id"] for image in drawn.truth["images"]])
    return [drawn.of_images(part.tolist()) for part in np.array_split(ids, count)]


@pytest.mark.parametrize("seed", range(2 * len(OPTIONS)))
def test_any_split_equals_the_whole(seed):
    drawn, options = scene(seed, images=20, classes=4), OPTIONS[seed % len(OPTIONS)]
    shards = split(drawn, 1 + seed % 5, seed)
    whole = detviz.evaluate(drawn.truth, [row for shard in shards for row in shard.predictions], **options)
    assert_same(evaluate_shards(shards, **options), whole, ALL)


def test_one_crowded_image_lifts_the_cap_of_every_shard():
    grid = [(20 * (n % 30), 20 * (n // 30), 15, 15) for n in range(110)]
    objects = [*((1, "cat", box) for box in grid), (2, "cat", grid[-1])]
    drawn = draw(
        objects, [(i, "cat", box, 0.9 - n / 200) for i in (1, 2) for n, box in enumerate(grid)], images=2
    )
    assert_same(evaluate_shards(split(drawn, 2)), detviz.evaluate(*drawn), ALL)


@pytest.mark.parametrize("protocol", ["coco", "voc12"])
def test_slices_of_parquet_whose_classes_differ(protocol, tmp_path):
    drawn, paths = (
        scene(4, images=12, classes=11, objects=3),
        [tmp_path / "gt.parquet", tmp_path / "p.parquet"],
    )
    truth, found = pd.DataFrame(drawn.truth["annotations"]), pd.DataFrame(drawn.predictions)
    truth["class_name"] = [f"name {20 - id_}" for id_ in truth["category_id"]]
    for table, path in zip((truth, found), paths, strict=True):
        table[["x", "y", "w", "h"]] = table.pop("bbox").tolist()
        duckdb.from_df(table).write_parquet(str(path))
    result = evaluate_shards(parquet_shards(*paths, 4), protocol=protocol)
    whole = detviz.evaluate(*paths, protocol=protocol)
    assert_same(result, whole, ALL)
    assert_same(result.report(whole.per_image.index), whole, ALL)


def test_a_report_opens_chosen_images_or_the_hardest():
    drawn = scene(1, images=130, objects=3)
    with ThreadPoolExecutor(2) as executor:
        result = evaluate_shards(split(drawn, 3), executor)
    chosen = detviz.evaluate(*drawn.of_images([3, 7, 50]), confidence=result.confidence)
    assert_same(result.report([50, 3, 7]), chosen, ALL)
    errors, hardest = result.per_image[["fp", "fn"]].sum(axis=1), result.report().per_image
    pd.testing.assert_frame_equal(hardest, result.per_image.loc[hardest.index])
    assert len(hardest) == 100
    assert errors[hardest.index].min() >= errors.drop(hardest.index).max()
    assert pickle.loads(pickle.dumps(result)).summary.equals(result.summary)
    with pytest.raises(InputError, match="No shard has the images 999"):
        result.report([3, 999])


def test_shards_that_do_not_go_together_are_refused():
    drawn = scene()
    first, (truth, predictions) = drawn.of_images(range(7)), drawn.of_images(range(7, 13))
    with pytest.raises(InputError, match="Shards 1 and 2 share the image 6"):
        evaluate_shards([first, drawn.of_images(range(6, 13))])
    swapped = [category | {"name": f"class {3 - category['id']}"} for category in truth["categories"]]
    for categories in (swapped, [*truth["categories"], {"id": 9, "name": "bird"}]):
        with pytest.raises(InputError, match="Shards 1 and 2 disagree on classes"):
            evaluate_shards([first, (truth | {"categories": categories}, predictions)])
    with pytest.raises(InputError, match=r"Shard 2: absent\.json does not exist"):
        evaluate_shards([first, (truth, "absent.json")])


class Fatal(os.PathLike):
    """A path that ends the first worker process to use it."""

    def __init__(self, path):
        self.path, self.caller = path, os.getpid()

    def __fspath__(self):
        if os.getpid() != self.caller and not self.path.with_suffix(".died").exists():
            self.path.with_suffix(".died").touch()
            os._exit(1)
        return str(self.path)


def with_a_fatal_shard(drawn, folder):
    first, *others = split(drawn, 3)
    (folder / "first.json").write_text(json.dumps(first.predictions))
    return [(first.truth, Fatal(folder / "first.json")), *others]


@pytest.mark.slow
def test_a_pool_of_processes_that_breaks(tmp_path):
    drawn = scene(2)
    with (
        ProcessPoolExecutor(1, get_context("spawn")) as pool,
        pytest.warns(UserWarning, match="BrokenProcessPool"),
    ):
        assert_same(evaluate_shards(with_a_fatal_shard(drawn, tmp_path), pool), detviz.evaluate(*drawn))
    assert (tmp_path / "first.died").exists()


@pytest.mark.slow
def test_dask_with_a_worker_that_is_lost(tmp_path):
    from distributed import Client

    drawn, local = scene(2), {"dashboard_address": None, "local_directory": tmp_path, "silence_logs": 50}
    with Client(n_workers=1, threads_per_worker=1, **local) as client:
        result = evaluate_shards(with_a_fatal_shard(drawn, tmp_path), client.get_executor())
    assert (tmp_path / "first.died").exists()
    assert_same(result, detviz.evaluate(*drawn), ALL)
    assert_same(result.report(), detviz.evaluate(*drawn), ALL)
