"""The drawn streets as a YOLO data set in three splits, with faults for an audit to find."""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image, ImageOps

from detviz._support.files import PathLike
from detviz.demo.streets.dataset import Demo, load

__all__ = ["load_splits"]

COUNTS = {"train": 100, "val": 40, "test": 20}


def load_splits(folder: PathLike | None = None) -> Path:
    """The `data.yaml` of a small synthetic data set with planted faults. `folder` is as for `load`.

    Of the validation images, two are files of the training split, and three are training images that were
    mirrored, cropped or tilted. In training, one image is there twice, one is cut short, and three have a
    doubled, a conflicting and an impossible label. The test split lacks the commonest class.
    """
    demo = load(folder)
    if not (home := demo.images.parent / "splits").exists():
        with TemporaryDirectory(prefix=".draft-", dir=home.parent) as scratch:
            _write(demo, draft := Path(scratch, home.name))
            try:
                draft.rename(home)
            except OSError:  # another process finished first
                if not home.exists():
                    raise
    return home / "data.yaml"


def _write(demo: Demo, home: Path) -> None:
    truth = json.loads(demo.clean_ground_truth.read_text())
    numbers = {category["id"]: number for number, category in enumerate(truth["categories"])}
    scenes = [(demo.images / image["file_name"], _labels(truth, image, numbers)) for image in truth["images"]]
    scenes = [scene for scene in scenes if scene[1]]  # streets recur, and an empty one is all but a copy
    classes = [label[0] for _, labels in scenes for label in labels]
    commonest, waiting = max(numbers.values(), key=classes.count), iter(scenes)

    def put(split: str, name: str, picture: Path | Image.Image, labels: list[list[float]]) -> Path:
        image, text = home / split / "images" / name, (home / split / "labels" / name).with_suffix(".txt")
        for path in (image, text):
            path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(picture, Path):
            shutil.copyfile(picture, image)
        else:
            picture.save(image)
        text.write_text("".join(" ".join(f"{value:.5g}" for value in label) + "\n" for label in labels))
        return image

    for split, count in COUNTS.items():
        for _, (path, labels) in zip(range(count), waiting, strict=False):
            put(split, path.name, path, [one for one in labels if split != "test" or one[0] != commonest])

    for number, (path, labels) in enumerate(scenes[:2]):
        put("val", f"upload-{number}{path.suffix}", path, labels)
    for number, (path, labels) in enumerate(scenes[2:5], 2):
        with Image.open(path) as picture:
            put("val", f"upload-{number}.jpg", *_altered(picture.convert("RGB"), labels, number - 2))
    path, labels = scenes[5]
    put("train", f"{path.stem}-copy{path.suffix}", path, labels)
    path, labels = scenes[6]
    put("train", path.name, path, labels).write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    for fault, (path, labels) in enumerate(scenes[7:10]):
        name, x, y, width, height = max(labels, key=lambda label: label[3] * label[4])
        other = (name + 1) % len(numbers)
        extra = [[name, x, y, width, height], [other, x, y, width, height], [name, x, y, 0, height]][fault]
        put("train", path.name, path, [*labels, extra])
    names = json.dumps([category["name"] for category in truth["categories"]])
    (home / "data.yaml").write_text("".join(f"{s}: {s}/images\n" for s in COUNTS) + f"names: {names}\n")


def _labels(truth: dict, image: dict, numbers: dict[int, int]) -> list[list[float]]:
    """Each as its class, and its centre and size in fractions of the image."""
    across, down = image["width"], image["height"]
    own = [one for one in truth["annotations"] if one["image_id"] == image["id"] and not one.get("iscrowd")]
    boxes = ((numbers[one["category_id"]], *one["bbox"]) for one in own)
    return [[n, (x + w / 2) / across, (y + h / 2) / down, w / across, h / down] for n, x, y, w, h in boxes]


def _altered(
    picture: Image.Image, labels: list[list[float]], way: int
) -> tuple[Image.Image, list[list[float]]]:
    if way == 0:
        return ImageOps.mirror(picture), [[n, 1 - x, y, w, h] for n, x, y, w, h in labels]
    if way == 1:
        kept = [[n, *(value / 0.9 for value in box)] for n, *box in labels if max(box[:2]) < 0.9]
        return picture.crop((0, 0, 0.9 * picture.width, 0.9 * picture.height)), kept
    return picture.rotate(4, Image.Resampling.BICUBIC), labels
