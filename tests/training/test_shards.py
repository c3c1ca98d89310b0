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
from tests.data.writers import save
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


def rows_of_cats(images, count=12):
    objects = [(i, "cat", (45 * n + 5, 30 * i, 30, 20)) for i in range(1, images + 1) for n in range(count)]
    return draw(objects, [(*each, 0.9 - n * 7 % 36 / 50) for n, each in enumerate(objects)], images=images)


@pytest.mark.parametrize("outside", [[12, 0, 0], [4, 4, 4]])
@pytest.mark.parametrize("images", [3, 12])
def test_labels_outside_their_image_are_judged_on_the_whole(images, outside):
    drawn = rows_of_cats(images)
    for image, count in enumerate(outside):
        for label in drawn.truth["annotations"][12 * image :][:count]:
            label["bbox"] = [5000, *label["bbox"][1:]]
    whole, result = detviz.evaluate(*drawn), evaluate_shards(split(drawn, images))
    assert whole.summary["fn"] == (12 if images == 3 else 0)
    assert_same(result, whole, ALL)
    assert result.report([1]).summary["fn"] == whole.per_image["fn"][1]


@pytest.mark.parametrize("fault", [{"bbox": [5, 5, -3, 9]}, {"score": np.nan}, {"category_id": None}])
def test_impossible_predictions_are_counted_on_the_whole(fault):
    drawn = rows_of_cats(12)
    for row in drawn.predictions[:6]:
        row |= fault
    assert_same(evaluate_shards(split(drawn, 12)), detviz.evaluate(*drawn), ALL)
    for row in drawn.predictions[::12]:
        row |= fault
    with pytest.raises(InputError, match="17 of 144 predictions have"):
        evaluate_shards(split(drawn, 12))


def test_the_doctor_examines_the_whole():
    def with_corners(drawn, count):
        for row in drawn.predictions[:count]:
            row["bbox"] = [*row["bbox"][:2], *np.add(row["bbox"][:2], row["bbox"][2:]).tolist()]
        return drawn

    odd = with_corners(rows_of_cats(12), 12)
    with pytest.raises(InputError, match='box_format="xyxy"'):
        detviz.evaluate(*odd.of_images([1]))
    assert_same(evaluate_shards(split(odd, 12)), detviz.evaluate(*odd), ALL)
    wrong = with_corners(rows_of_cats(12, 2), 24)
    detviz.evaluate(*wrong.of_images([1]))  # too few objects to be sure
    with pytest.raises(InputError, match='box_format="xyxy"'):
        evaluate_shards(split(wrong, 12))


def test_what_a_format_leaves_open_is_settled_on_the_whole():
    """Ultralytics' ids count from 0 or from 1, and the second image alone suggests the wrong one."""
    box = (10, 10, 50, 50)
    truth = draw([(1, "cat", box), (1, "dog", (90, 90, 50, 50)), (2, "cat", box)], [], images=2)
    shards = []
    for image, labels in ((1, (0, 1)), (2, (1,))):
        own = truth.of_images([image]).truth
        own = own | {"images": [each | {"file_name": f"im{image}.jpg"} for each in own["images"]]}
        found = [
            {"image_id": f"im{image}", "category_id": label, "bbox": each["bbox"], "score": 0.9}
            for label, each in zip(labels, own["annotations"], strict=True)
        ]
        shards.append((own, found))
    assert detviz.evaluate(*shards[1]).summary["tp"] == 1
    result = evaluate_shards(shards)
    assert result.per_image["tp"].tolist() == [2, 0]
    assert "class index + 0" in " ".join(result.notices)


def test_scores_of_any_range_are_scaled_alike_in_every_shard(tmp_path):
    car, other = (f"Car 0 0 0 {corners} 1 1 1 1 1 1 1" for corners in ("100 100 150 160", "400 300 450 360"))
    for image, (right, wrong) in enumerate([(30, 20), (9, 5)]):
        for home in (image, "all"):
            save(tmp_path / f"{home}/labels/00000{image}.txt", car)
            save(tmp_path / f"{home}/results/00000{image}.txt", f"{car} {right}\n{other} {wrong}")
    *shards, whole = [(tmp_path / f"{home}/labels", tmp_path / f"{home}/results") for home in (0, 1, "all")]
    result = evaluate_shards(shards)
    assert result.summary["map"] == pytest.approx((51 + 50 * 2 / 3) / 101)
    assert_same(result, detviz.evaluate(*whole), ALL)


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
    with pytest.raises(
        InputError, match=r"Shard 2 has predictions on the image \d, whose labels are in shard 1"
    ):
        evaluate_shards([first, (truth, drawn.predictions)])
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
