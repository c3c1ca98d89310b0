"""Pictures with a photograph's spectrum, what augmenting tools do to them, and data sets of them."""

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

ALTERATIONS = {
    "resized": lambda image: image.resize((200, 200)),
    "mirrored": ImageOps.mirror,
    "upside down": ImageOps.flip,
    "quarter turn": lambda image: image.rotate(90, expand=True),
    "darkened": lambda image: ImageEnhance.Brightness(image).enhance(0.6),
    "blurred": lambda image: image.filter(ImageFilter.GaussianBlur(image.width / 200)),
    "letterboxed": lambda image: ImageOps.pad(image, (256, 256), color="#727272"),
    "padded below": lambda image: ImageOps.pad(image, (256, 256), centering=(0, 0)),
    "cropped": lambda image: image.crop(tuple(np.tile(image.size, 2) * (0.1, 0.02, 0.97, 0.9))),
    "tilted and mirrored": lambda image: ImageOps.mirror(image.rotate(13, Image.Resampling.BILINEAR)),
}
FALL_OFF = 1 / (np.hypot(np.fft.fftfreq(96)[:, None], np.fft.rfftfreq(128)) + 0.005) ** 1.3


def picture(seed):
    """128 x 96, in grey."""
    phases = np.random.default_rng(seed).standard_normal((96, 130)).view(complex)
    field = np.fft.irfft2(phases * FALL_OFF)
    return Image.fromarray((128 + 45 * (field - field.mean()) / field.std()).clip(0, 255).astype(np.uint8))


def write_yolo(folder, **splits):
    """Each split is a dict of pictures by file name. Returns the data.yaml."""
    for split, pictures in splits.items():
        for part in ("images", "labels"):
            (folder / split / part).mkdir(parents=True)
        for name, image in pictures.items():
            image.save(folder / split / "images" / name)
            (folder / split / "labels" / name).with_suffix(".txt").write_text("0 0.5 0.5 0.25 0.5\n")
    places = "".join(f"{split}: {split}/images\n" for split in splits)
    (folder / "data.yaml").write_text(f"{places}names: [cat, dog]\n")
    return folder / "data.yaml"
