import json
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from random import Random
from threading import Barrier

import hotcoco
import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from pycocotools.mask import iou

from detviz.demo import load
from detviz.demo.streets import dataset, scenes
from detviz.demo.streets.generate import file_names
from detviz.demo.streets.light import LIGHTS
from detviz.demo.streets.pen import HEIGHT, WIDTH
from detviz.demo.streets.sprites import SPRITES
from detviz.demo.streets.street import PANORAMA_WIDTH
from detviz.demo.streets.traffic import Actor
from detviz.errors import InputError


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return load(tmp_path_factory.mktemp("demo"))


@pytest.fixture(scope="module")
def truth(demo):
    return COCO(demo.clean_ground_truth)


@pytest.fixture
def builds(monkeypatch):
    """Swaps the drawing for tiny files, and lists the seeds that were built."""
    seeds = []

    def generate(folder, seed):
        seeds.append(seed)
        (folder / "images").mkdir(parents=True)
        for name in file_names():
            (folder / name).write_text('[{"annotation_id": 1}]')

    monkeypatch.setattr(dataset, "generate", generate)
    return seeds


def mean_ap(truth, results, condition=None):
    evaluation = COCOeval(truth, truth.loadRes(str(results)), "bbox")
    evaluation.params.imgIds = [
        i for i, image in truth.imgs.items() if condition in (None, image["condition"])
    ]
    evaluation.params.areaRng, evaluation.params.maxDets = evaluation.params.areaRng[:1], [100]
    evaluation.evaluate()
    evaluation.accumulate()
    return evaluation.eval["precision"].mean()


def best_overlaps(truth, results):
    """Each object with the prediction that overlaps it most, if by half or more."""
    found = truth.loadRes(str(results))
    for annotation in truth.anns.values():
        if rows := found.imgToAnns[annotation["image_id"]]:
            overlaps = iou([row["bbox"] for row in rows], [annotation["bbox"]], [0])[:, 0]
            if overlaps.max() >= 0.5:
                yield annotation, rows[overlaps.argmax()]


def test_everything_is_called_synthetic(demo, truth):
    assert truth.dataset["info"]["description"] == "Synthetic streets"
    assert repr(demo).startswith("Synthetic streets")
    assert [path.stem for path in demo.predictions.values()] == list(demo.weaknesses)
    assert all(name.startswith("sim-") for name in demo.predictions)


def test_scenes_are_varied(demo, truth):
    for image in truth.imgs.values():
        with Image.open(demo.images / image["file_name"]) as picture:
            assert picture.size == (image["width"], image["height"])
    shares = [annotation["area"] / (WIDTH * HEIGHT) for annotation in truth.anns.values()]
    crowding = [len(truth.imgToAnns[image_id]) for image_id in truth.imgs]
    assert np.histogram(shares, [0, 0.005, 0.05, 1])[0].min() > 50
    assert (min(crowding), max(crowding) > 20) == (0, True)
    assert len(Counter((image["condition"], image["camera"]) for image in truth.imgs.values())) == 6


@pytest.mark.parametrize("name", [name for name, figure in SPRITES.items() if not figure.lift])
def test_boxes_are_tight(monkeypatch, name):
    monkeypatch.setattr(scenes, "populate", lambda camera, rng: [Actor(name, 0, 17)])
    monkeypatch.setattr(scenes, "spray", lambda *arguments: None)
    blank = Image.new("RGB", (PANORAMA_WIDTH, HEIGHT))
    picture, [label] = scenes.draw_scene(blank, LIGHTS["day"][0], Random(0))
    x, y, width, height = label.xywh
    assert picture.getbbox() == pytest.approx((x, y, x + width, y + height), abs=1)


def test_the_best_detector_comes_first_but_loses_at_night(demo, truth):
    hawk, owl, mole = (mean_ap(truth, path) for path in demo.predictions.values())
    assert 0.65 > hawk > owl > mole > 0.4
    hawk, owl = (mean_ap(truth, demo.predictions[name], "night") for name in ("sim-hawk", "sim-owl"))
    assert owl > hawk + 0.08


def test_mole_draws_cars_too_wide_and_misses_small_objects(demo, truth):
    pairs = list(best_overlaps(truth, demo.predictions["sim-mole"]))
    ratios = [found["bbox"][2] / true["bbox"][2] for true, found in pairs if true["category_id"] == 1]
    assert np.median(ratios) == pytest.approx(1.08, abs=0.02)
    small = sum(annotation["area"] < 400 for annotation in truth.anns.values())
    assert sum(true["area"] < 400 for true, _ in pairs) < small / 2


def test_owl_takes_vans_for_cars(demo, truth):
    van, car = (truth.getCatIds([name])[0] for name in ("van", "car"))
    pairs = best_overlaps(truth, demo.predictions["sim-owl"])
    assert np.mean([found["category_id"] == car for true, found in pairs if true["category_id"] == van]) > 0.2


def test_every_detector_makes_all_six_kinds_of_error(demo):
    truth = hotcoco.COCO(str(demo.clean_ground_truth))
    for results in demo.predictions.values():
        evaluation = hotcoco.COCOeval(truth, truth.load_res(str(results)), "bbox")
        evaluation.evaluate()
        counts = evaluation.tide_errors()["counts"]
        assert min(counts[kind] for kind in ("Cls", "Loc", "Both", "Dupe", "Bkg", "Miss")) >= 10


def test_label_errors_are_exactly_the_differences_between_the_ground_truths(demo):
    flawed, differences = COCO(demo.ground_truth).anns, set()
    for number, clean in COCO(demo.clean_ground_truth).anns.items():
        if (planted := flawed.get(number)) != clean:
            moved = planted and planted["bbox"] != clean["bbox"]
            issue = "imprecise_box" if moved else "wrong_class" if planted else "missing_label"
            x, y, width, height = clean["bbox"]
            differences.add(
                (issue, clean["image_id"], number if planted else -1, x, y, x + width, y + height)
            )
    assert set(demo.label_errors.fillna(-1).itertuples(index=False, name=None)) == differences
    assert demo.label_errors["issue"].value_counts().tolist() == [12, 12, 12]


@pytest.mark.slow
def test_deleted_files_are_drawn_again_identically_and_edits_stay(demo, tmp_path):
    original = demo.images.parent
    copy = shutil.copytree(
        original, tmp_path / original.name, ignore=shutil.ignore_patterns("images", "sim-*")
    )
    (copy / demo.ground_truth.name).write_text('"edited"')
    assert json.loads(load(tmp_path).ground_truth.read_text()) == "edited"
    changed = [name for name in file_names() if (copy / name).read_bytes() != (original / name).read_bytes()]
    assert changed == [demo.ground_truth.name]


def test_the_cache_is_per_seed_and_generator(builds, monkeypatch, tmp_path):
    monkeypatch.setattr(dataset, "user_cache_path", lambda name: tmp_path / name)
    assert load().images == load().images != load(seed=1).images
    monkeypatch.setattr(dataset.PIL, "__version__", "another")
    assert load().images.is_relative_to(tmp_path / "detviz")
    assert builds == [0, 1, 0]


def test_an_interrupt_leaves_nothing(monkeypatch, tmp_path):
    def interrupted(folder, seed):
        (folder / "images").mkdir(parents=True)
        raise KeyboardInterrupt

    monkeypatch.setattr(dataset, "generate", interrupted)
    with pytest.raises(KeyboardInterrupt):
        load(tmp_path)
    assert not list(tmp_path.iterdir())


def test_two_builders_at_once_share_one_whole_data_set(builds, monkeypatch, tmp_path):
    generate, both_drawn = dataset.generate, Barrier(2, timeout=30)
    monkeypatch.setattr(dataset, "generate", lambda *arguments: (generate(*arguments), both_drawn.wait()))
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(load, [tmp_path, tmp_path])
    assert list(tmp_path.iterdir()) == [first.images.parent] == [second.images.parent]
    assert all((first.images.parent / name).exists() for name in file_names())


def test_bad_arguments_are_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="writable folder"):
        load(tmp_path / "file")
    with pytest.raises(InputError, match="whole number"):
        load(tmp_path, seed="one")
