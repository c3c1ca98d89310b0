import numpy as np
import pandas as pd
import pytest

import detviz
from detviz.matching.sampling_units import sampling_units
from tests.comparison.simulation import false_leads, related_images


def evaluated(names, boxes=None, **options):
    rng = np.random.default_rng(0)
    boxes = rng.uniform(20, 300, (len(names), 4)) if boxes is None else boxes
    truth = pd.DataFrame(boxes, columns=["x", "y", "w", "h"]).assign(file_name=names, label="cat")
    return detviz.evaluate(truth, truth.assign(score=rng.random(len(names))), **options)


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("photo{source}_jpg.rf.{member:016x}{source:016x}.jpg", "photographs"),
        ("photo{source}_aug_{member}.jpg", "photographs"),
        ("walk{source}_mp4-{member}_jpg.rf.{member:032x}.jpg", "sequences"),
        ("Street {source}_Frame_{member:04}.png", "sequences"),
        ("cam{source}/frame{member}.png", "sequences"),
        ("MOT17-{source:02}/img1/{member:06}.jpg", "sequences"),
        ("video{source}/{member:04}.jpg", "sequences"),
        ("P{source:04}__1024__{member}___824.png", "rasters"),
        ("site{source}_tile_test_gr0p05_-{member}_0.tif", "rasters"),
        ("scan{source}_{member}00_0_{member}99_512.png", "rasters"),
    ],
)
def test_file_names_show_the_source(name, source):
    sources = {name.format(source=s, member=m): s for s in range(12) for m in range(1, 4)}
    data = evaluated(list(sources)).data
    units = sampling_units(data)
    assert units.count == 12
    assert len(set(zip(units.of_image, map(sources.get, data.images.file_name), strict=True))) == 12
    assert f"of 12 {source}" in units.note


@pytest.mark.parametrize(
    "name",
    [
        "{n:06}.jpg",
        "IMG_{n}.JPG",
        "val/parrot_{n}.png",
        "video{n}.jpg",
        "reptile_{n}.jpg",
        "2024_05_{n:02}_10_30_59.jpg",
        "photo{n}_jpg.rf.{n:032x}.jpg",
    ],
)
def test_numbered_photographs_are_independent(name):
    units = sampling_units(evaluated([name.format(n=n) for n in range(40)]).data)
    assert (units.count, units.note) == (40, "")


@pytest.mark.parametrize(("cameras", "count"), [(12, 12), (1, 20)])
def test_labels_that_persist_show_sequences(cameras, count):
    frames = 120 // cameras
    starts = np.random.default_rng(0).uniform(100, 300, (cameras, 1, 4))
    boxes = (starts + np.arange(frames)[:, None] * [4, 0, 0, 0]).reshape(-1, 4)
    data = evaluated([f"{c}/{n}.jpg" for c in range(cameras) for n in range(frames)], boxes).data
    units = sampling_units(data)
    assert units.count == count
    numbers = pd.Series([int(name.split("/")[1][:-4]) for name in data.images.file_name])
    assert (numbers.groupby(units.of_image).agg(np.ptp) == 120 // count - 1).all()


def test_a_scope_of_one_sequence_is_cut_into_blocks():
    names = [f"{n}.jpg" for n in range(120)]
    tags = pd.DataFrame({"file_name": names, "Video ID": np.arange(120) // 60})
    data = evaluated(names, tags=tags).data
    assert sampling_units(data).count == 2
    assert np.bincount(sampling_units(data, ("Video ID", 1)).of_image + 1).tolist() == [60] + [3] * 20


def test_copies_add_no_certainty():
    once, copied = (related_images(np.random.default_rng(0), 40, copies)[0] for copies in (1, 5))
    for requirement in ({"recall": 0.5}, {"precision": 0.5}, {"false_alarms_per_image": 0.5}):
        ends = [report.thresholds(**requirement)[["low", "high"]].to_numpy() for report in (once, copied)]
        assert np.ptp(ends[1]) == pytest.approx(np.ptp(ends[0]), rel=0.25)  # not 1 / sqrt(5) of it


def test_copies_of_a_few_misses_are_no_weak_slice():
    def weak_slices(name):
        names = [name.format(photo=n // 10, n=n) for n in range(400)]
        boxes = np.random.default_rng(0).uniform(20, 300, (400, 4))
        truth = pd.DataFrame(boxes, columns=["x", "y", "w", "h"]).assign(file_name=names)
        truth["label"] = np.where(np.arange(400) < 30, "cat", "dog")
        return detviz.evaluate(truth, truth[30:].assign(score=0.9)).weak_slices()

    assert len(weak_slices("{n}.jpg"))
    assert weak_slices("{photo}_jpg.rf.{n:032x}.jpg").empty


def test_equal_models_seldom_have_a_real_lead():
    grouped, single = false_leads(sources=30, members=5, trials=30, resamples=100)
    assert grouped < 0.15 < 0.3 < single
