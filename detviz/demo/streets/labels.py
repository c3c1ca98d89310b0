"""COCO annotations for the drawn objects, and a copy of them with mistakes planted."""

from random import Random
from typing import Any

from detviz.demo.streets.scenes import Box, SceneObject, clip
from detviz.demo.streets.sprites import SPRITES

__all__ = ["CATEGORY_IDS", "LOOKALIKES", "Record", "annotate", "plant_errors"]

Record = dict[str, Any]

CATEGORY_IDS = {name: number for number, name in enumerate(SPRITES, start=1)}
LOOKALIKES = {"car": "van", "van": "car", "person": "cyclist", "cyclist": "person", "bus": "van"}
ISSUES = ("missing_label", "wrong_class", "imprecise_box")
ERRORS_PER_ISSUE = 12


def annotate(objects: list[tuple[int, SceneObject]]) -> list[Record]:
    """One annotation for each (image id, label), numbered from 1."""
    return [
        {"id": number, "image_id": image_id, "category_id": CATEGORY_IDS[label.name], "iscrowd": 0}
        | _geometry(label.xywh)
        for number, (image_id, label) in enumerate(objects, start=1)
    ]


def plant_errors(objects: list[tuple[int, SceneObject]], rng: Random) -> tuple[list[Record], list[Record]]:
    """The annotations with mistakes in them, and a record of each mistake with the true box."""
    annotations, errors = dict(enumerate(annotate(objects))), []
    # Only objects in plain view, so that anyone who looks at the picture can confirm the mistake.
    plain = [
        row
        for row, (_, label) in enumerate(objects)
        if label.visible > 0.9 and label.xywh[3] >= 32 and label.name in LOOKALIKES
    ]
    for turn, row in enumerate(sorted(rng.sample(plain, ERRORS_PER_ISSUE * len(ISSUES)))):
        issue, (image_id, label) = ISSUES[turn % len(ISSUES)], objects[row]
        if issue == "missing_label":
            del annotations[row]
        elif issue == "wrong_class":
            annotations[row]["category_id"] = CATEGORY_IDS[LOOKALIKES[label.name]]
        else:
            annotations[row] |= _geometry(_sloppy(label.xywh, rng))
        x, y, width, height = label.xywh
        errors.append(
            {"issue": issue, "image_id": image_id, "annotation_id": annotations.get(row, {}).get("id")}
            | {"x1": x, "y1": y, "x2": x + width, "y2": y + height}
        )
    return list(annotations.values()), errors


def _sloppy(xywh: Box, rng: Random) -> Box:
    x, y, width, height = xywh
    dx, dy = (rng.choice((-1, 1)) * rng.uniform(0.2, 0.3) * side for side in (width, height))
    return clip((round(x + dx), round(y + dy), round(width * 1.1), round(height * 1.1)))


def _geometry(xywh: Box) -> Record:
    return {"bbox": xywh, "area": xywh[2] * xywh[3]}
