"""What all places that keep image files share: finding each image's file by its name."""

import threading
from abc import abstractmethod
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from posixpath import basename, dirname, join, splitext
from weakref import WeakKeyDictionary

from detviz.data.images.decoding import Content, UnreadableImageError
from detviz.data.images.files import is_image, plain_path
from detviz.data.images.names import match_names
from detviz.data.images.records import ImageTable, image_names
from detviz.data.images.source import ImageSource
from detviz.errors import Message, a_few, remedy

__all__ = ["FileStore"]


class FileStore(ImageSource):
    """Images that are found by their file names."""

    kind: str  # what messages call the place

    def __init__(self) -> None:
        self._found: WeakKeyDictionary[ImageTable, dict[str, list[str]]] = WeakKeyDictionary()
        self._searching = threading.Lock()

    def __str__(self) -> str:
        return str(self.address)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FileStore) and str(other) == str(self)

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
        several = Message(
            f"could be {a_few(paths, 3)} in the {self.kind}. ",
            remedy("Pass the one folder that is meant as {images}"),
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
        with suppress(UnreadableImageError):
            if len(paths := self._paths(images, row)) == 1:
                return basename(paths[0])
        return super()._file_name(images, row)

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
