"""Pascal VOC: one XML file per image. A VOC original keeps every element that the edits leave alone."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from detviz._support.loading import read_xml
from detviz.data.joining.images import image_names
from detviz.data.writers.edited import Edited, Written, number_text
from detviz.geometry.box_formats import is_normalized

__all__ = ["as_voc"]

OUTLINES = ("bndbox", "polygon", "segm")


def as_voc(edited: Edited) -> Written:
    original, boxes = edited.original, edited.boxes
    if is_normalized(original.box_format):
        edited.require_sizes(original.images.size, "VOC")
    is_voc, ignored = original.format == "VOC", edited.crowd | edited.difficult
    names, files = image_names(original.images), {}
    per_image = zip(edited.label_stems(), edited.rows_by_image(np.ones(len(boxes), bool)), strict=True)
    for image, (stem, rows) in enumerate(per_image):
        has_file = is_voc and image < len(original.origin.parts)  # background images come last
        root = (
            read_xml(original.origin.parts[image]) if has_file else _blank(edited, image, str(names[image]))
        )
        stated = root.findall("object")
        for row, item in zip(rows, stated, strict=False):
            _amend(edited, row, item, root)
        for row in rows[len(stated) :]:
            if edited.present[row]:
                root.append(_new_object(edited, row, difficult=ignored[row]))
        indent(root, "\t")
        files[f"{stem}.xml"] = tostring(root, "unicode").encode() + b"\n"
    return Written(files, [] if is_voc else _notices(edited))


def _notices(edited: Edited) -> list[str]:
    notices = edited.left_behind("VOC")
    if crowds := (edited.crowd & edited.present).sum():
        notices.insert(0, f"VOC has no crowds, so {crowds:,} are marked as difficult.")
    if unused := len(edited.classes.names) - len(np.unique(edited.boxes.label[edited.present])):
        notices.append(f"VOC has no list of classes, so the {unused:,} without a label are not named.")
    return notices


def _blank(edited: Edited, image: int, name: str) -> Element:
    root = Element("annotation")
    SubElement(root, "filename").text = name
    size = SubElement(root, "size")  # labelling tools write 0 for a size that they do not know
    for tag, value in zip(
        ("width", "height"), np.nan_to_num(edited.original.images.size[image]), strict=True
    ):
        SubElement(size, tag).text = number_text(value, 4)
    return root


def _amend(edited: Edited, row: int, item: Element, root: Element) -> None:
    if not edited.present[row]:
        root.remove(item)
    if edited.relabelled[row] and (name := item.find("name")) is not None:
        name.text = edited.classes.names[edited.boxes.label[row]]
    if edited.moved[row]:
        item[:] = [*(child for child in item if child.tag not in OUTLINES), _box(edited, row)]


def _new_object(edited: Edited, row: int, *, difficult: bool) -> Element:
    item, name = Element("object"), edited.classes.names[edited.boxes.label[row]]
    # The VOC tools' parser fails without a pose and a truncation flag.
    texts = {"name": name, "pose": "Unspecified", "truncated": "0", "difficult": str(int(difficult))}
    for tag, text in texts.items():
        SubElement(item, tag).text = text
    item.append(_box(edited, row))
    return item


def _box(edited: Edited, row: int) -> Element:
    """Corners as they are, with no shift of one pixel, which is how they are read."""
    box, (x, y, width, height) = Element("bndbox"), edited.boxes.xywh[row]
    for tag, value in {"xmin": x, "ymin": y, "xmax": x + width, "ymax": y + height}.items():
        SubElement(box, tag).text = number_text(value, 6)
    return box
