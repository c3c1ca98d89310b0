"""Time reading folders of label files beside globox and supervision, and the doctor's share of an evaluation.

python -m tests.benchmarks.readers [GROUND_TRUTH.json PREDICTIONS.json]
"""

import io
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import globox
import numpy as np
import supervision
from PIL import Image

import detviz
from detviz.data.joining.input_pair import Conventions, InputPair
from detviz.doctor import examine

FILES = 5000
CLASSES = [f"class_{index}" for index in range(80)]
WIDTH, HEIGHT = 640, 480
VOC_FILE = """<annotation>
  <folder>images</folder>
  <filename>{stem}.jpg</filename>
  <size><width>640</width><height>480</height><depth>3</depth></size>
  <segmented>0</segmented>{objects}
</annotation>
"""
VOC_OBJECT = """
  <object>
    <name>{}</name>
    <pose>Unspecified</pose>
    <truncated>0</truncated>
    <difficult>0</difficult>
    <bndbox>
      <xmin>{}</xmin>
      <ymin>{}</ymin>
      <xmax>{}</xmax>
      <ymax>{}</ymax>
    </bndbox>
  </object>"""


def write_folders(root):
    """The same boxes as YOLO and as VOC, about seven per image as in COCO."""
    rng, picture = np.random.default_rng(0), io.BytesIO()
    Image.new("RGB", (WIDTH, HEIGHT)).save(picture, "JPEG")
    for name in ("images", "labels", "voc"):
        (root / name).mkdir()
    (root / "data.yaml").write_text(f"val: images\nnames: {CLASSES}\n")
    for stem in (f"{index:06}" for index in range(FILES)):
        count = 1 + rng.poisson(6.3)
        corner, extent = rng.integers(1, 240, (2, count, 2))
        fractions = np.hstack([corner + extent / 2, extent]) / ([WIDTH, HEIGHT] * 2)
        rows = list(
            zip(rng.integers(0, 80, count), fractions, np.hstack([corner, corner + extent]), strict=True)
        )
        lines = (f"{label} {' '.join(f'{value:.6f}' for value in box)}\n" for label, box, _ in rows)
        objects = "".join(VOC_OBJECT.format(CLASSES[label], *corners) for label, _, corners in rows)
        (root / "images" / f"{stem}.jpg").write_bytes(picture.getvalue())
        (root / "labels" / f"{stem}.txt").write_text("".join(lines))
        (root / "voc" / f"{stem}.xml").write_text(VOC_FILE.format(stem=stem, objects=objects))


def best_times(*jobs, rounds=5):
    """Jobs take turns, so that a busy moment does not favour one."""
    times = np.empty((rounds, len(jobs)))
    for turn, job in np.ndindex(times.shape):
        start = time.perf_counter()
        jobs[job]()
        times[turn, job] = time.perf_counter() - start
    return times.min(axis=0)


def folder_jobs(root):
    images, labels, voc, config = (root / name for name in ("images", "labels", "voc", "data.yaml"))
    return {
        "YOLO": (
            lambda: detviz.Dataset.read(config),
            lambda: globox.AnnotationSet.from_yolo_v5(labels, image_folder=images),
            lambda: supervision.DetectionDataset.from_yolo(str(images), str(labels), str(config)),
        ),
        "VOC": (
            lambda: detviz.Dataset.read(voc),
            lambda: globox.AnnotationSet.from_pascal_voc(voc),
            lambda: supervision.DetectionDataset.from_pascal_voc(str(images), str(voc)),
        ),
    }


def print_folders():
    print(
        f"| {FILES:,} files | detviz | globox | supervision | Faster peer / detviz |\n|---|---|---|---|---|"
    )
    with TemporaryDirectory() as scratch:
        write_folders(Path(scratch))
        for name, (ours, globox_job, supervision_job) in folder_jobs(Path(scratch)).items():
            seconds = [*best_times(ours, globox_job), *best_times(supervision_job, rounds=1)]
            cells = " | ".join(f"{value:.3f} s" for value in seconds)
            print(f"| {name} | {cells} | {min(seconds[1:]) / seconds[0]:.1f}x |")


def print_doctor(ground_truth, predictions):
    sides = InputPair.of(detviz.Dataset.read(ground_truth), detviz.Dataset.read(predictions))
    doctor, whole = best_times(
        lambda: examine(sides, Conventions()), lambda: detviz.evaluate(ground_truth, predictions).summary
    )
    print("\n| Input doctor | Files to summary | Share |\n|---|---|---|")
    print(f"| {doctor:.3f} s | {whole:.3f} s | {doctor / whole:.1%} |")


if __name__ == "__main__":
    print_folders()
    if sys.argv[1:]:
        print_doctor(*sys.argv[1:])
