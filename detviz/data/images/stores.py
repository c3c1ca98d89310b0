"""The places that images are kept in: a folder, a zip file, a URL, or behind a function."""

import io
import os
import re
import threading
import zipfile
import zlib
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from posixpath import basename, dirname, join, splitext
from typing import Any
from urllib.parse import quote
from weakref import WeakKeyDictionary

import numpy as np
from PIL import Image

from detviz._support.files import PathLike
from detviz._support.urls import is_url, without_credentials
from detviz.data.images.decoding import Content, UnreadableImageError
from detviz.data.images.files import is_hidden, is_image, list_files, plain_path
from detviz.data.images.names import match_names
from detviz.data.images.records import ImageTable, image_keys, image_names, image_record
from detviz.data.images.source import ImageSource
from detviz.errors import InputError, Option, a_few

__all__ = [
    "FolderImages",
    "FunctionImages",
    "ImagesLike",
    "SavedUrlImages",
    "UrlImages",
    "ZipImages",
    "image_source",
    "member_path",
]

ImagesLike = PathLike | Callable[[dict[str, Any]], Any] | ImageSource
CONNECTIONS = 16
_CLOUD_STORE = re.compile(r"(s3|gs|gcs|az|hf|file|memory)://(?!.*::).*")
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


class _Files(ImageSource):
    """Images that are found by their file names."""

    kind: str  # what messages call the place

    def __init__(self) -> None:
        self._found: WeakKeyDictionary[ImageTable, dict[str, list[str]]] = WeakKeyDictionary()
        self._searching = threading.Lock()

    def __str__(self) -> str:
        return str(self.address)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Files) and str(other) == str(self)

    def __hash__(self) -> int:
        return hash(str(self))

    def __repr__(self) -> str:
        return f"<Images in {self}>"

    @abstractmethod
    def _list(self) -> Iterable[str]:
        """The POSIX paths of all files."""

    @abstractmethod
    def _has(self, path: str) -> bool: ...

    @abstractmethod
    def _open(self, path: str) -> AbstractContextManager[Content]: ...

    def content(self, images: ImageTable, row: int) -> AbstractContextManager[Content]:
        paths = self._paths(images, row)
        if len(paths) == 1:
            return self._open(paths[0])
        several = (
            f"could be {a_few(paths, 3)} in the {self.kind}. Pass the one folder that is meant as images="
        )
        name = super()._file_name(images, row)
        raise UnreadableImageError(name, several if paths else f"is not in the {self.kind}")

    def missing(self, images: ImageTable) -> list[int]:
        return [row for row in range(len(images.size)) if len(self._paths(images, row)) != 1]

    def others(self, images: ImageTable) -> list[str]:
        try:
            files = [path for path in self._list() if is_image(path)]
        except UnreadableImageError:  # a web server need not list its folders
            return []
        names = list(map(str, image_names(images)))
        match = match_names(files, names)
        pairs = [(files[row], name) for row, name in zip(match.rows.tolist(), names, strict=True) if row >= 0]
        # From each folder that holds labelled images to what the table calls it.
        folders = {dirname(path): dirname(name) for path, name in pairs}
        taken = {splitext(path)[0] for path, _ in pairs}
        taken |= {splitext(files[row])[0] for rows in match.several_known.values() for row in rows}
        unlabelled = {splitext(path)[0]: path for path in files if dirname(path) in folders}
        return [
            join(folders[dirname(path)], basename(path))
            for stem, path in unlabelled.items()
            if stem not in taken
        ]

    def _file_name(self, images: ImageTable, row: int) -> str:
        paths = self._paths(images, row)
        return paths[0].rpartition("/")[2] if len(paths) == 1 else super()._file_name(images, row)

    def _paths(self, images: ImageTable, row: int) -> list[str]:
        """The files that this image could be. Nothing is listed while names lead straight to their files."""
        name = str(image_names(images)[row])
        if (path := plain_path(name)) and self._has(path):
            return [path]
        with self._searching:
            if images not in self._found:
                self._found[images] = self._search(list(dict.fromkeys(map(str, image_names(images)))))
            return self._found[images].get(name, [])

    def _search(self, names: list[str]) -> dict[str, list[str]]:
        files = [path for path in self._list() if is_image(path)]
        match = match_names(files, names)
        found = {names[index]: [files[row] for row in rows] for index, rows in match.several_known.items()}
        found |= {
            name: [files[row]] for name, row in zip(names, match.rows.tolist(), strict=True) if row >= 0
        }
        if match.several_wanted:  # as cam1/1.jpg and cam2/1.jpg both fit 1.jpg; the folder's own name decides
            rows = match_names([f"{self}/{path}" for path in files], names).rows.tolist()
            found |= {name: [files[row]] for name, row in zip(names, rows, strict=True) if row >= 0}
        return found


class FolderImages(_Files):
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


class ZipImages(_Files):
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


class UrlImages(_Files):
    """A folder on any file system that fsspec knows. The URL's credentials are used, and never shown."""

    kind = "remote folder"

    def __init__(self, url: str) -> None:
        super().__init__()
        # A web address may be signed, and its query then belongs after each file's name.
        self._url, _, query = url.partition("?") if url.startswith("http") else (url, "", "")
        self._query, self._present = query and f"?{query}", dict[str, bool]()
        if re.fullmatch(r"[^:]+://.*\.zip", self._url, re.IGNORECASE):
            self._url, self._query = f"zip://::{url}", ""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.address,)

    @property
    def address(self) -> str:
        return without_credentials(self._url).removeprefix("zip://::")

    def checked(self) -> "UrlImages":
        """Raises InputError if nothing is at the URL."""
        try:
            with self._fetching():
                system, root = self._place
                # A web server need not list its folders.
                if self._url.startswith("http") or not root or system.exists(root):
                    return self
        except UnreadableImageError as error:
            raise InputError(Option("images", self.address), f" {error.reason}.") from None
        raise InputError(
            Option("images", self.address), " does not exist. Check the URL, and your access to it."
        )

    @cached_property
    def _place(self) -> tuple[Any, str]:
        import fsspec

        system, root = fsspec.core.url_to_fs(self._url)
        return system, root.rstrip("/")

    @contextmanager
    def _fetching(self) -> Iterator[None]:
        try:
            yield
        except UnreadableImageError:
            raise
        except Exception as error:  # each file system has errors of its own, and they may quote the URL
            why = without_credentials(f"{type(error).__name__}: {error}", self._url + self._query).rstrip(".")
            raise UnreadableImageError("The image", f"cannot be fetched ({why})") from None

    def _full(self, path: str) -> str:

        root = self._place[1]
        return (f"{root}/" if root else "") + (quote(path) if root.startswith("http") else path) + self._query

    def _list(self) -> list[str]:
        with self._fetching():
            system, root = self._place
            paths = [path.removeprefix(root).lstrip("/") for path in system.find(root + self._query)]
            return [path for path in paths if not is_hidden(path)]

    def _has(self, path: str) -> bool:
        if path not in self._present:
            with self._fetching():
                self._present[path] = self._place[0].isfile(self._full(path))
        return self._present[path]

    def _open(self, path: str) -> AbstractContextManager[Content]:
        with self._fetching():
            return nullcontext(io.BytesIO(self._place[0].cat_file(self._full(path))))

    def _map(self, function: Callable[[int], Any], rows: Iterable[int]) -> list[Any]:
        with ThreadPoolExecutor(CONNECTIONS) as pool:
            return list(pool.map(function, rows))


class SavedUrlImages(UrlImages):
    """The URL in a saved report, which anyone may have written. It must not lead to a host of theirs."""

    @cached_property
    def _place(self) -> tuple[Any, str]:
        if not _CLOUD_STORE.fullmatch(self.address):
            raise UnreadableImageError(
                "The image", "is at a URL that a saved report does not open by itself. Pass it as images="
            )
        return super()._place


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
