"""Find the synthetic data set on disk, generating it the first time."""

import hashlib
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import PIL
from platformdirs import user_cache_path

from detviz._support.files import PathLike
from detviz.demo.streets.detectors import DETECTORS
from detviz.demo.streets.generate import (
    CLEAN_GROUND_TRUTH,
    GROUND_TRUTH,
    IMAGES,
    LABEL_ERRORS,
    file_names,
    generate,
)
from detviz.errors import InputError

__all__ = ["Demo", "load"]


@dataclass(frozen=True, repr=False, eq=False)
class Demo:
    """Synthetic streets: drawn images, their labels, and the output of simulated detectors.

    Attributes:
        ground_truth: A COCO file with planted label errors. Its images have the fields `condition`
            (day, night, fog) and `camera` (A, B; it has no effect).
        clean_ground_truth: The same file without the errors.
        predictions: A COCO results file for each simulated detector, the best first.
        images: The folder of pictures.
        label_errors: The planted errors: `issue`, `image_id`, `annotation_id` (empty for a missing label)
            and the object's true box as `x1`, `y1`, `x2`, `y2`.
        weaknesses: What each detector was made to do badly.
    """

    ground_truth: Path
    clean_ground_truth: Path
    predictions: dict[str, Path]
    images: Path
    label_errors: pd.DataFrame
    weaknesses: dict[str, str]

    def __repr__(self) -> str:
        title = f"Synthetic streets, with {len(self.label_errors)} planted label errors"
        return "\n".join([title, *(f"  {name}: {weakness}" for name, weakness in self.weaknesses.items())])


def load(folder: PathLike | None = None, seed: int = 0) -> Demo:
    """The synthetic demo data. The first call draws it, without a network; later calls reuse the files.

    Args:
        folder: Where to keep the data, in a subfolder of its own. By default, the user's cache folder.
            Files that exist are never replaced.
        seed: Another seed gives other scenes; the detectors keep their weaknesses.
    """
    if not isinstance(seed, Integral):
        raise InputError(f"seed is {seed!r}; give a whole number, such as 0.")
    parent = user_cache_path("detviz") if folder is None else Path(folder).expanduser().absolute()
    home = parent / f"synthetic-streets-{seed}-{_generator_version()}"
    try:
        if not all((home / name).exists() for name in file_names()):
            _build(home, seed)
    except OSError as error:
        raise InputError(
            f"Cannot write the demo data to {parent}: {error.strerror}. Pass a writable folder as folder=."
        ) from error
    return Demo(
        ground_truth=home / GROUND_TRUTH,
        clean_ground_truth=home / CLEAN_GROUND_TRUTH,
        predictions={name: home / f"{name}.json" for name in DETECTORS},
        images=home / IMAGES,
        label_errors=pd.read_json(home / LABEL_ERRORS).astype({"annotation_id": "Int64"}),
        weaknesses={name: detector.weakness for name, detector in DETECTORS.items()},
    )


def _generator_version() -> str:
    """Changes with the code that draws, so that stale data is never served."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return hashlib.sha256(sources + PIL.__version__.encode()).hexdigest()[:10]


def _build(home: Path, seed: int) -> None:
    """Generate beside `home` and rename, so that it appears whole or not at all."""
    home.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".draft-", dir=home.parent) as scratch:
        draft = Path(scratch) / home.name
        generate(draft, seed)
        try:
            draft.rename(home)
        except OSError:
            # Another process finished first, or some files were deleted since: add only what is missing.
            (home / IMAGES).mkdir(exist_ok=True)
            for name in file_names():
                if not (home / name).exists():
                    (draft / name).replace(home / name)
