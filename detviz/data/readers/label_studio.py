"""Label Studio's JSON export: a list of tasks, with regions in percent of the image."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import unquote

import numpy as np

from detviz.data.annotations import Annotations, Request
from detviz.data.images.files import is_image
from detviz.data.images.names import UPLOAD_PREFIX
from detviz.data.readers.drawn import Drawings
from detviz.errors import InputError
from detviz.geometry.box_formats import envelope, rotated

__all__ = ["read_label_studio"]

# The kinds of result that draw nothing, and the key of each one's value.
_ANSWERS = {"choices": "choices", "rating": "rating", "number": "number", "textarea": "text"}


def read_label_studio(tasks: Sequence[Any], request: Request) -> Annotations:
    """One annotation per task; the tasks' predictions instead if the export has no annotation at all."""
    drawings, repeated, unlabelled = Drawings("Label Studio", request.geometry), 0, 0
    key = (
        "annotations"
        if any(isinstance(t, Mapping) and t.get("annotations") for t in tasks)
        else "predictions"
    )
    addresses = []
    for number, task in enumerate(tasks, 1):
        place = f"{request.label}, task {number}"
        try:
            addresses.append(task["data"].get(_image_key(task["data"])))
            versions = [version for version in task.get(key) or () if not version.get("was_cancelled")]
            repeated += len(versions) > 1
            unlabelled += not versions
            if versions:
                newest = max(
                    reversed(versions), key=lambda v: (bool(v.get("ground_truth")), v.get("updated_at") or "")
                )
                _add_task(drawings, place, task["data"], newest["result"])
        except InputError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError, IndexError) as error:
            raise InputError(
                f"{place} is incomplete ({error!r}). Export the project again as JSON."
            ) from error
    # An upload goes by its own name, unless only its prefix tells it from another.
    uses = Counter(_file_name(address) for address in set(addresses) if address)
    drawings.images = [
        (_file_name(address, keep_prefix=uses[_file_name(address)] > 1), width, height)
        for address, width, height in drawings.images
    ]
    notices = {
        f"{repeated:,} Label Studio tasks have several {key}; the one marked as ground truth, or else the "
        "newest, was used.": repeated,
        f"Left out {unlabelled:,} Label Studio tasks that were skipped or never labelled.": unlabelled,
    }
    return drawings.dataset(notices=[notice for notice, count in notices.items() if count])


def _image_key(data: Mapping[str, Any]) -> str:
    texts = {key: value for key, value in data.items() if isinstance(value, str)}
    return max(
        texts,
        key=lambda key: (key in ("image", "img"), is_image(texts[key].partition("?")[0])),
        default="image",
    )


def _add_task(drawings: Drawings, place: str, data: Mapping[str, Any], results: list[Any]) -> None:
    image_key = _image_key(data)
    fields = {key: value for key, value in data.items() if key != image_key}
    sized: Mapping[str, Any] = next((result for result in results if result.get("original_width")), {})
    drawings.add_image(
        place, data[image_key], sized.get("original_width"), sized.get("original_height"), fields
    )
    regions: dict[Any, dict[str, Any]] = {}  # a shape and its label may be two results with one id
    for index, result in enumerate(results):
        if "value" in result:
            region = regions.setdefault(result.get("id", index), {})
            region |= {"score": result.get("score"), "type": result.get("type")} | region | result["value"]
            if (answer := _answer(result)) is not None:
                region.setdefault("answers", {})[result.get("from_name") or result["type"]] = answer
    for region in regions.values():
        if "rle" in region and drawings.geometry == "mask":
            raise InputError(f"{place} has a brush mask, which is not read. Export the project as COCO.")
        if "points" not in region and "height" not in region:
            fields |= region.get("answers", {})
            drawings.skipped += [] if region["type"] in _ANSWERS else [region["type"]]
            continue
        percent = np.array([sized["original_width"], sized["original_height"]], float) / 100
        labels = next(
            (value for name, value in region.items() if name.endswith("labels") and value), ["object"]
        )
        points = _points(region, percent)
        mask = [points.ravel().tolist()] if "points" in region else None
        stated = region.get("answers", {}) | {"score": region["score"]}
        if mask is None and float(region.get("rotation") or 0):
            stated["poly"] = points.ravel().tolist()
        drawings.polygons += [points] * (mask is not None)
        drawings.add_box(labels[0], envelope(points), stated, mask)


def _answer(result: Mapping[str, Any]) -> Any:
    """What was chosen or typed about a region or the whole image; a list only if it is several things."""
    answer = result["value"].get(_ANSWERS.get(result.get("type", "")))
    return answer[0] if isinstance(answer, list) and len(answer) == 1 else answer


def _points(region: Mapping[str, Any], percent: Any) -> Any:
    if "points" in region:
        return np.array(region["points"], float) * percent
    corner, extent = (
        np.array([[region["x"], region["y"]], [region["width"], region["height"]]], float) * percent
    )
    return rotated([*corner, *(corner + extent)], float(region.get("rotation") or 0), corner)


def _file_name(address: str, *, keep_prefix: bool = False) -> str:
    """The image's own name, without what Label Studio wraps around it.

    >>> _file_name("/data/upload/3/0a1b2c3d-my%20cat.jpg"), _file_name("/data/local-files/?d=val/dog.jpg")
    ('my cat.jpg', 'val/dog.jpg')
    """
    path = address.partition("?d=")[2] or address.partition("?")[0]
    name, is_upload = re.subn(r"^/data/upload/(\d+/)?", "", path)
    return unquote(UPLOAD_PREFIX.sub("", name) if is_upload and not keep_prefix else name)
