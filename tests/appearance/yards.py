"""Drawn yards of striped boxes, some of them spoilt, and a detector that misses what a test chooses."""

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter

import detviz

SIDE = 96
COLOURS = {"red": (200, 60, 50), "green": (60, 190, 70), "blue": (60, 80, 210), "yellow": (200, 190, 50)}
CORNERS = [(6, 6), (54, 6), (6, 54), (54, 54)]


def noisy(picture):
    noise = np.random.default_rng(0).normal(0, 20, (picture.height, picture.width, 3))
    return Image.fromarray((np.asarray(picture) + noise).clip(0, 255).astype(np.uint8))


SPOILERS = {
    "brightness": lambda picture: ImageEnhance.Brightness(picture).enhance(0.3),
    "contrast": lambda picture: ImageEnhance.Contrast(picture).enhance(0.3),
    "sharpness": lambda picture: picture.filter(ImageFilter.GaussianBlur(2)),
    "noise": noisy,
}


def colour(pictures):
    """An embedder."""
    return [np.asarray(picture)[40:-40:8, 40:-40:8].mean(axis=(0, 1)) for picture in pictures]


def yards(*, spoil=None, weak_colour=None, unlabelled=None, images=120, seed=0, **stated):
    """A report. Every fourth image is spoilt; `stated` are fields of each annotation, by its id.

    `unlabelled` is, by colour, the share of boxes without a label, on which a prediction is a false alarm.
    """
    rng = np.random.default_rng(seed)
    pictures, labels, found = [], [], []
    for image in range(images):
        pixels = np.clip(rng.uniform(70, 150, 3) + rng.normal(0, 2, (SIDE, SIDE, 1)), 0, 255)
        is_spoilt = spoil is not None and image % 4 == 0
        for x, y in CORNERS:
            colour = str(rng.choice(list(COLOURS)))
            stripes = np.where(np.arange(36) // 6 % 2, 1, rng.uniform(0.2, 0.5))[:, None, None]
            pixels[y : y + 36, x : x + 36] = stripes * (COLOURS[colour] + rng.normal(0, 10, 3))
            label = {"image_id": image, "category_id": 1, "bbox": [x, y, 36, 36]}
            own = {name: value(len(labels)) for name, value in stated.items()}
            if not (unlabelled and rng.random() < unlabelled[colour]):
                labels.append(label | own | {"id": len(labels) * 10 + list(COLOURS).index(colour)})
            if rng.random() < (0.25 if is_spoilt or colour == weak_colour else 0.85):
                found.append(label | {"score": 0.9, "colour": colour})
        picture = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
        pictures.append(SPOILERS[spoil](picture) if is_spoilt else picture)
    records = [{"id": n, "file_name": f"{n}.png", "width": SIDE, "height": SIDE} for n in range(images)]
    truth = {"images": records, "annotations": labels, "categories": [{"id": 1, "name": "box"}]}
    return detviz.evaluate(truth, found, images=lambda record: pictures[record["id"]], confidence=0.5)
