"""Embedders, which turn pictures and words into vectors, and the disk cache of what they have seen."""

import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from platformdirs import user_cache_path

from detviz._support.extras import require
from detviz.errors import InputError

__all__ = [
    "CROP_SIDE",
    "Embedder",
    "FunctionEmbedder",
    "ModelEmbedder",
    "Vectors",
    "embedder_for",
    "unit_length",
]

Vectors = NDArray[np.float32]  # (n, dimensions), each of length 1

DEFAULT_MODEL = "google/siglip-base-patch16-224"
CROP_SIDE = 224


@dataclass(frozen=True)
class FunctionEmbedder:
    """The user's own. Nothing tells whether it has changed since, so its vectors are not cached."""

    function: Callable[[list[Image.Image]], Any]
    name = ""
    is_slow = False

    def of_pictures(self, pictures: Sequence[Image.Image]) -> Vectors:
        result = self.function(list(pictures))
        vectors = np.asarray(result.detach().float().cpu() if hasattr(result, "detach") else result, float)
        if vectors.ndim != 2 or len(vectors) != len(pictures) or not np.isfinite(vectors).all():
            raise InputError(
                f"The embedder must return one vector of finite numbers per image. For {len(pictures)} "
                f"images, it returned an array of shape {vectors.shape}."
            )
        return unit_length(vectors)


@dataclass(frozen=True)
class ModelEmbedder:
    """A vision model of the transformers library, by its name on the hub or its folder."""

    name: str
    may_download: bool = True

    @property
    def reads_text(self) -> bool:
        return hasattr(self._loaded[0], "get_text_features")

    @property
    def is_slow(self) -> bool:
        return _device() == "cpu"

    def of_pictures(self, pictures: Sequence[Image.Image]) -> Vectors:
        def embed(new: list[Image.Image]) -> Any:
            model, processor = self._loaded
            # The pictures are already square, and the processor would trim their edges.
            size = getattr(processor, "crop_size", None) or processor.size
            side = size.get("height") or size.get("shortest_edge")
            square = [picture.resize((side, side), Image.Resampling.BICUBIC) for picture in new]
            inputs = processor(images=square, do_resize=False, do_center_crop=False, return_tensors="pt")
            return getattr(model, "get_image_features", model)(**inputs.to(model.device, dtype=model.dtype))

        return self._cached(pictures, [picture.tobytes() for picture in pictures], embed)

    def of_texts(self, texts: Sequence[str]) -> Vectors:
        def embed(new: list[str]) -> Any:
            model = self._loaded[0]
            tokenizer = _tokenizer(self.name, self.may_download, self._version)
            # SigLIP reads its last token, so it needs the padding that it was trained with.
            length = model.config.text_config.max_position_embeddings
            inputs = tokenizer(
                new, padding="max_length", max_length=length, truncation=True, return_tensors="pt"
            )
            return model.get_text_features(**inputs.to(model.device))

        return self._cached(texts, [text.encode(errors="replace") for text in texts], embed)

    @property
    def _loaded(self) -> tuple[Any, Any]:
        return _load(self.name, self.may_download, self._version)

    @property
    def _version(self) -> str:
        """A folder may be trained into again, under the same name."""
        files = sorted(Path(self.name).iterdir()) if Path(self.name).is_dir() else []
        return str([self.name, *(file.stat().st_mtime_ns for file in files)])

    def _cached(self, items: Sequence[Any], contents: list[bytes], embed: Callable[[Any], Any]) -> Vectors:
        version = self._version.encode()
        keys = [hashlib.sha256(version + content).digest() for content in contents]
        path = user_cache_path("detviz", ensure_exists=True) / "embeddings.sqlite"
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as cache:
            cache.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
            marks = ",".join("?" * len(keys))
            known = dict(cache.execute(f"SELECT key, vector FROM vectors WHERE key IN ({marks})", keys))
            if new := {key: item for key, item in zip(keys, items, strict=True) if key not in known}:
                with require("torch").inference_mode():
                    pooled = embed(list(new.values())).pooler_output.flatten(1).float().cpu().numpy()
                made = dict(
                    zip(new, (row.tobytes() for row in unit_length(pooled).astype("<f2")), strict=True)
                )
                with cache:
                    cache.execute("BEGIN IMMEDIATE")
                    cache.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", made.items())
                known |= made
        return np.array([np.frombuffer(known[key], "<f2") for key in keys], np.float32)


Embedder = FunctionEmbedder | ModelEmbedder


def embedder_for(given: Any) -> Embedder:
    """From True for the default model, a model's name or folder, or a function."""
    if given is True:
        return ModelEmbedder(DEFAULT_MODEL)
    if isinstance(given, str | Path) and str(given):
        folder = Path(given).expanduser()
        return ModelEmbedder(str(folder.resolve() if folder.is_dir() else given))
    if callable(given):
        return FunctionEmbedder(given)
    raise InputError(
        f"embedder is {given!r}; give True, a model's name or folder, or a function from images to vectors."
    )


@lru_cache(maxsize=1)
def _load(name: str, may_download: bool, _version: str) -> tuple[Any, Any]:
    device, transformers = _device(), require("transformers")
    options = {"local_files_only": not may_download, "trust_remote_code": False}
    try:
        processor = transformers.AutoImageProcessor.from_pretrained(name, **options)
        model = transformers.AutoModel.from_pretrained(name, dtype=_precision(), **options)
        return model.to(device).eval(), processor
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot load {name!r} as a vision model. The embedder must be the name of one on the Hugging "
            f"Face hub, such as {DEFAULT_MODEL!r}, or its folder. The cause: {error}"
        ) from error


@lru_cache(maxsize=1)
def _tokenizer(name: str, may_download: bool, _version: str) -> Any:
    options = {"local_files_only": not may_download, "trust_remote_code": False}
    return require("transformers").AutoTokenizer.from_pretrained(name, **options)


def _device() -> str:
    torch = require("torch")
    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def _precision() -> Any:
    """A CPU that computes in 16 bits does so about twice as fast, and the cache keeps no more."""
    torch = require("torch")
    is_native = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
    return torch.bfloat16 if is_native and _device() == "cpu" else torch.float32


def unit_length(vectors: NDArray[Any]) -> Vectors:
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)).astype(np.float32)
