"""Pascal VOC: one XML file per image."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element

from detviz._support.loading import read_xml
from detviz.data.annotations import Annotations
from detviz.data.readers.box_columns import with_rotation
from detviz.data.readers.drawn import Drawings
from detviz.errors import InputError
from detviz.geometry.box_formats import envelope

__all__ = ["read_voc"]

_NOTHING = Element("absent")


def read_voc(paths: Sequence[str], names: Sequence[str] | None = None) -> Annotations:
    """Coordinates are taken as written, with no shift of one pixel. `names` are the paths within a folder."""
    drawings, is_cvats = Drawings("VOC"), False
    for index, path in enumerate(paths):
        root = read_xml(path)
        if root.tag != "annotation":
            raise InputError(
                f"{path} starts with <{root.tag}>; Pascal VOC has <annotation>, CVAT <annotations>."
            )
        stated = (root.findtext("filename") or "").strip()
        size = _child(root, "size")
        drawings.add_file(
            path, names[index] if names else None, stated, size.findtext("width"), size.findtext("height"), {}
        )
        for item in root.findall("object"):
            attributes = {child.tag: child.text for child in item if not len(child)}
            for listed in _child(item, "attributes"):  # as CVAT writes them
                attributes.setdefault(name := listed.findtext("name", ""), listed.findtext("value"))
                is_cvats |= name == "rotation"
            drawings.add_box(attributes.pop("name", None), _corners(item), attributes)
    return with_rotation(drawings.dataset(), "deg" if is_cvats else None)


def _child(parent: Element, tag: str) -> Element:
    return _NOTHING if (child := parent.find(tag)) is None else child


def _corners(item: Element) -> Sequence[object] | None:
    if (box := item.find("bndbox")) is not None:
        text = box.findtext
        return text("xmin"), text("ymin"), text("xmax"), text("ymax")
    try:
        return envelope([part.text for part in _child(item, "polygon").iter() if part.tag[0] in "xy"])  # type: ignore[arg-type]
    except ValueError:
        return None
