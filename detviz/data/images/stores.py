"""The places that images are kept in: a folder, a zip file, a URL, or behind a function."""

import io
import os
import threading
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from PIL import Image

from detviz._support.files import PathLike
from detviz._support.urls import is_url, without_credentials
from detviz.data.images.decoding import Content, UnreadableImageError
from detviz.data.images.file_store import FileStore
from detviz.data.images.files import is_hidden, is_image, list_files, plain_path
from detviz.data.images.names import match_names
from detviz.data.images.records import ImageTable, image_keys, image_record
from detviz.data.images.remote import SavedUrlImages, UrlImages
from detviz.data.images.source import ImageSource
from detviz.errors import InputError, Option

__all__ = [
    "FolderImages",
    "FunctionImages",
    "ImagesLike",
    "SavedUrlImages",
    "ZipImages",
    "image_source",
    "member_path",
]

ImagesLike = PathLike | Callable[[dict[str, Any]], Any] | ImageSource
LARGEST_MEMBER = 4 * 2**30  # bytes of one image in a zip file, unpacked


def image_source(images: ImagesLike | None) -> ImageSource | None:
    """From what a user gave as `images=`."""
    if images is None or isinstance(images, ImageSource):
        return images
    if callable(images):
        return FunctionImages(images)
    if isinstance(images, str) and is_url(images):
        return UrlImages(images).checked()
    if isinstance(images, str | os.PathLike):
        path = Path(images).expanduser().absolute()
        if os.path.isdir(path):  # noqa: PTH112
            return FolderImages(path)
        if os.path.isfile(path) and zipfile.is_zipfile(path):  # noqa: PTH113
            return ZipImages(path)
    raise InputError(
        Option("images", str(images) if isinstance(images, str | os.PathLike) else type(images).__name__),
        " is not a folder. Pass the folder or zip file that holds the image files, or their URL.",
    )


class FolderImages(FileStore):
    """No name leads out of the folder, while the links that its owner has put inside it are followed."""

    kind, is_local = "image folder", True

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder: Path = folder

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.folder,)

    @property
    def address(self) -> Path:
        return self.folder

    def paths(self, images: ImageTable) -> list[Path | None]:
        """Each image's file, if it has one."""
        found = (self._paths(images, row) for row in range(len(images.size)))
        return [self.folder / paths[0] if len(paths) == 1 else None for paths in found]

    def holds(self, name: str) -> bool:
        """Whether this image is here. Only the folders in its name are searched, so a guess costs little."""
        parts = plain_path(name).split("/")
        places = ["/".join(parts[first:-1]) for first in range(len(parts))]
        if any(self._has(f"{place}/{parts[-1]}") for place in places):
            return True
        places = [place for place in places if os.path.isdir(self.folder / place)]  # noqa: PTH112
        files = [f"{place}/{file.name}" for place in places for file in (self.folder / place).iterdir()]
        match = match_names(list(filter(is_image, files)), [name])
        return bool(match.rows[0] >= 0 or match.several_known)

    def _list(self) -> list[str]:
        return list_files(self.folder)

    def _has(self, path: str) -> bool:
        # Unlike Path.is_file, this is False for names that the system refuses, such as overlong ones.
        return os.path.isfile(f"{self.folder}{os.sep}{path}")  # noqa: PTH113

    def _open(self, path: str) -> AbstractContextManager[Content]:
        return nullcontext(self.folder / path)


class ZipImages(FileStore):
    """The images in a zip file, or in one folder `within` it, read without unpacking them."""

    kind, is_local = "zip file", True

    def __init__(self, path: Path, within: str = "") -> None:
        super().__init__()
        self.path, self.within = path, within

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.path, self.within)

    def __str__(self) -> str:
        return str(self.path / self.within)

    @property
    def address(self) -> Path:
        return self.path

    @cached_property
    def _archive(self) -> zipfile.ZipFile:
        return zipfile.ZipFile(self.path)

    @cached_property
    def _members(self) -> dict[str, zipfile.ZipInfo]:
        prefix = f"{self.within}/" if self.within else ""
        with _reading(self.kind):
            named = ((member_path(member), member) for member in self._archive.infolist())
            return {
                path.removeprefix(prefix): member
                for path, member in named
                if path.startswith(prefix) and not member.is_dir() and not is_hidden(path)
            }

    def _list(self) -> Iterable[str]:
        return self._members

    def _has(self, path: str) -> bool:
        return path in self._members

    @contextmanager
    def _open(self, path: str) -> Iterator[Content]:
        if self._members[path].file_size > LARGEST_MEMBER:
            raise UnreadableImageError(path, "is over 4 GB. Unpack the zip file to view it")
        with _reading(self.kind), self._archive.open(self._members[path]) as file:
            yield file


def member_path(member: zipfile.ZipInfo) -> str:
    """A zip member's POSIX path. Many tools write UTF-8 without the flag that says so."""
    is_flagged = member.flag_bits & 0x800
    return plain_path(member.filename if is_flagged else os.fsdecode(member.filename.encode("cp437")))


@contextmanager
def _reading(kind: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        why = getattr(error, "strerror", None) or error
        raise UnreadableImageError("The image", f"cannot be read from the {kind}: {why}") from error


class FunctionImages(ImageSource):
    """A function from an image's record to a PIL image, an array, a tensor, a file's bytes or its path."""

    def __init__(self, function: Callable[[dict[str, Any]], Any]) -> None:
        self.function = function
        self._keys: WeakKeyDictionary[ImageTable, Any] = WeakKeyDictionary()
        self._calling = threading.Lock()  # it may read from one open video or database

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.function,)

    def __str__(self) -> str:
        return "the images= function"

    def content(self, images: ImageTable, row: int) -> AbstractContextManager[Content]:
        name = self._file_name(images, row)
        with self._calling:
            if images not in self._keys:
                self._keys[images] = image_keys(images)
            try:
                return nullcontext(_as_content(self.function(image_record(images, self._keys[images], row))))
            except Exception as error:
                why = without_credentials(repr(error))
                raise UnreadableImageError(name, f"made the images= function fail with {why}") from error


def _as_content(result: Any) -> Content:
    if isinstance(result, Image.Image):
        result.load()  # the function's file may be shared with its next call
        return result
    if isinstance(result, bytes | bytearray | memoryview):
        return io.BytesIO(result)
    if isinstance(result, str | os.PathLike):
        return Path(result).expanduser()
    if hasattr(result, "read"):
        return io.BytesIO(result.read())
    if hasattr(result, "__array__"):
        return np.asarray(result.detach().cpu() if hasattr(result, "detach") else result)
    raise TypeError(f"it returned {type(result).__name__}, not a PIL image, an array, bytes or a path")
