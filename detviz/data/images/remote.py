"""Images at a URL, through fsspec."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cached_property
from typing import Any
from urllib.parse import quote

from detviz._support.urls import without_credentials
from detviz.data.images.decoding import Content, UnreadableImageError
from detviz.data.images.file_store import FileStore
from detviz.data.images.files import is_hidden, plain_path
from detviz.data.images.records import ImageTable, image_names
from detviz.errors import InputError, Option, remedy

__all__ = ["SavedUrlImages", "UrlImages"]

CONNECTIONS = 16
_CLOUD_STORE = re.compile(r"(s3|gs|gcs|az|hf|file|memory)://(?!.*::).*")


class UrlImages(FileStore):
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

    def content(self, images: ImageTable, row: int) -> AbstractContextManager[Content]:
        path = plain_path(str(image_names(images)[row]))
        if self._present.get(path, True):  # asking first whether it is there would take a second request
            with self._fetching(), suppress(FileNotFoundError, IsADirectoryError, KeyError):
                fetched = self._place[0].cat_file(self._full(path))
                self._present[path] = True
                return nullcontext(io.BytesIO(fetched))
            self._present[path] = False
        return super().content(images, row)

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
                "The image",
                remedy("is at a URL that a saved report does not open by itself. Pass it as {images}"),
            )
        return super()._place
