"""A line of the journal. It names its image and its label by content, so it outlives changes elsewhere."""

from typing import Any, Literal

import msgspec

__all__ = ["Corners", "Kind", "Label", "Operation"]

Corners = tuple[float, float, float, float]  # x1, y1, x2, y2 in pixels
Kind = Literal["add", "move", "relabel", "delete", "reject", "undo"]

NEEDED_FIELDS = {
    "add": ("class_name", "box"),
    "move": ("label", "box"),
    "relabel": ("label", "class_name"),
    "delete": ("label",),
    "reject": ("class_name", "issue"),
    "undo": (),
}


class Label(msgspec.Struct, frozen=True, omit_defaults=True):
    """A label as it stood just before an operation."""

    class_name: str
    box: Corners
    # Where an image has several labels with this class and box, these say which one is meant.
    copies: int = 1
    copy: int = 0
    annotation_id: str | None = None


class Operation(msgspec.Struct, frozen=True, omit_defaults=True):
    """One edit, rejection or undo."""

    kind: Kind
    id: str  # unique; an undo has the id of the operation that it takes back
    image: str = ""  # its id
    file_name: str | None = None
    image_labels: str | None = None  # a hash of them, for an image that has neither a name nor an id
    size: tuple[float, float] | None = None  # of the image
    label: Label | None = None
    class_name: str | None = None  # the new class; for a rejection, the proposed one
    box: Corners | None = None  # likewise
    shape: dict[str, Any] | None = None  # a new mask or pose, as fields of a COCO annotation
    checksums: tuple[int, int] | None = None  # of all the image's labels, before and after
    overlapping: int = 0  # labels that lay on the object before an addition or a deletion
    issue: str | None = None  # that of the suspect which this accepts or rejects
    model: str | None = None  # whose proposal it was
    time: str = ""

    def __post_init__(self) -> None:
        place = ("box",) if self.kind == "reject" and self.label is None else ()
        if lacking := [name for name in NEEDED_FIELDS[self.kind] + place if getattr(self, name) is None]:
            raise ValueError(f"{self.kind!r} needs the field {lacking[0]!r}")
        if self.size is not None and min(self.size) <= 0:
            raise ValueError("the size must be positive")

    @property
    def description(self) -> str:
        """Such as "move 'cat' in yard.jpg"."""
        name = self.class_name or (self.label and self.label.class_name)
        verb = {"relabel": "relabel as", "reject": "reject the proposed"}.get(self.kind, self.kind)
        return f"{verb} '{name}' in {self.file_name or f'image {self.image}'}"
