"""Some images of an evaluation as a data set of their own, with the predictions beside the labels."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from detviz._support.columns import plain
from detviz._support.files import PathLike, atomic_write, check_replaceable
from detviz.data.annotations import Annotations
from detviz.data.joining.classes import TruthClasses
from detviz.data.joining.images import image_names
from detviz.data.tables import Boxes, Classes, EvaluationData
from detviz.data.writers import exporting
from detviz.data.writers.coco import encoded
from detviz.data.writers.edited import Content, Edited, Written
from detviz.data.writers.exporting import Exported, ExportExistsError
from detviz.data.writers.labelling_tools import as_cvat, as_label_studio, label_studio_config
from detviz.data.writers.yolo import as_yolo, image_files, prediction_files
from detviz.data.writers.yolo_shapes import with_shapes
from detviz.errors import InputError, remedy, unknown_name

__all__ = ["export_selection"]


class ExportFormat(NamedTuple):
    title: str
    suffix: str  # of its one file of labels; empty if it has a folder of them
    write: Callable[[EvaluationData, Edited], Written]


def export_selection(data: EvaluationData, path: PathLike, format: Any, *, overwrite: bool) -> Exported:
    """A folder gets the images too. A file's name gets only the labels, and the predictions beside it."""
    target = Path(path).expanduser().resolve()
    suffix = target.suffix.lower() if target.suffix.lower() in exporting.FILE_SUFFIXES else ""
    name = ("cvat" if suffix == ".xml" else "coco") if format is None else str(format).lower()
    if (chosen := FORMATS.get(re.sub("label[- ]?studio", "label_studio", name))) is None:
        raise unknown_name("format", format, FORMATS)
    if suffix not in ("", chosen.suffix):
        also = f", or a file whose name ends in {chosen.suffix}" * bool(chosen.suffix)
        raise InputError(f"{target}: {chosen.title} is written to a folder{also}.")
    if data.geometry.name == "keypoints" and chosen.title in ("CVAT", "Label Studio"):
        raise InputError(
            f"Keypoints are not written for {chosen.title}. ",
            remedy("Pass {format}, which CVAT imports as COCO Keypoints. ", format="coco"),
            remedy("For the boxes alone, evaluate with {geometry}.", geometry="box"),
        )
    edited = _unedited(data)
    if suffix:
        places = {f"{n}{suffix}": target.with_stem(target.stem + end) for n, end in STEM_ENDS.items()}
    else:
        places = {"": target}
    for place in places.values():
        exporting.check_apart(place, edited.original, data.prediction_source.path, is_file=bool(suffix))

    images = {} if suffix or not chosen.suffix else image_files(edited, stems := edited.label_stems())
    if images:  # the labels must name the images as the folder does
        found = {name.rpartition(".")[0]: name for name in images}
        names = [
            found.get(stem, str(own)) for stem, own in zip(stems, image_names(data.named_images), strict=True)
        ]
        data = replace(data, images=replace(data.images, file_name=np.array(names, object)))
    files, notices = chosen.write(data, edited)
    if suffix:
        _write_files({place: files[name] for name, place in places.items()}, overwrite)
        return Exported(target, chosen.title, tuple(notices), places[f"predictions{suffix}"])
    if chosen.suffix and (lacking := len(data.images) - len(images)):
        notices.append(f"{lacking:,} images were not found. Put them in the folder 'images'.")
    exporting.put(target, {**files, **{f"images/{name}": image for name, image in images.items()}}, overwrite)
    labels = target / f"annotations{chosen.suffix}" if chosen.suffix else target
    return Exported(labels, chosen.title, tuple(notices), target / f"predictions{chosen.suffix}")


def _write_files(files: dict[Path, Any], overwrite: bool) -> None:
    for path in files:
        if path.exists() and not overwrite:
            raise ExportExistsError(f"{path} already exists. Choose another name, or pass overwrite=True.")
        check_replaceable(path, rb"[\[{<]", "a file of labels")
    for path, content in files.items():
        with atomic_write(path) as draft:
            draft.write_bytes(content)


def _unedited(data: EvaluationData) -> Edited:
    """As the other writers take it. Classes keep their ids, and those that have none get unused ones."""
    stated = plain(data.class_fields.get("id", np.full(len(data.class_names), None)))
    ids = [int(id_) if isinstance(id_, int | float) and id_ == id_ else None for id_ in stated]
    fresh = iter(range(max((id_ for id_ in ids if id_ is not None), default=0) + 1, 2**62))
    classes = Classes(np.array([next(fresh) if id_ is None else id_ for id_ in ids]), data.class_names)
    source = data.truth_source
    original = Annotations(
        data.named_images,
        classes,
        data.objects,
        source.path,
        format=source.format or "tables",
        image_source=data.image_source,
    )
    none = np.zeros(len(data.objects), bool)
    return Edited(original, TruthClasses.of(original), data.objects, data.images.size, ~none, none, none)


def _records(fields: Mapping[str, Any], count: int) -> list[dict[str, Any]]:
    columns = {name: plain(values) for name, values in fields.items()}
    return [
        {name: own[row] for name, own in columns.items() if own[row] is not None and own[row] == own[row]}
        for row in range(count)
    ]


def _as_coco(data: EvaluationData, edited: Edited) -> Written:
    image_ids, class_ids = data.image_ids.tolist(), np.asarray(edited.original.classes.id).tolist()

    def annotations(boxes: Boxes, **columns: Any) -> list[dict[str, Any]]:
        records = _records(boxes.fields.stated(), len(boxes))
        if boxes.shape is not None and len(boxes):
            shapes = data.geometry.to_annotations(boxes.shape, predicted="score" in columns)
            records = [record | shape for record, shape in zip(records, shapes, strict=True)]
        stated = _records(columns | {"bbox": boxes.xywh}, len(boxes))
        places = zip(boxes.image.tolist(), boxes.label.tolist(), strict=True)
        return [
            record | own | {"image_id": image_ids[image], "category_id": class_ids[label]}
            for record, own, (image, label) in zip(records, stated, places, strict=True)
        ]

    images = [
        record
        | {"id": id_, "file_name": str(name)}
        | ({} if np.isnan(size).any() else {"width": round(size[0]), "height": round(size[1])})
        for record, id_, name, size in zip(
            _records(data.images.fields.stated(), len(image_ids)),
            image_ids,
            image_names(data.named_images),
            data.images.size,
            strict=True,
        )
    ]
    categories = [
        record | {"id": id_, "name": name}
        for record, id_, name in zip(
            _records(data.class_fields.stated(), len(class_ids)), class_ids, data.class_names, strict=True
        )
    ]
    objects = data.objects
    ids = np.asarray(objects.id)
    # pycocotools takes an id of 0 for "unmatched".
    ids = ids if len(set(ids.tolist()) - {0}) == len(ids) else np.arange(1, len(ids) + 1)
    flags = {"iscrowd": edited.crowd.astype(int), "ignore": np.where(edited.difficult, 1, np.array(None))}
    labels = annotations(objects, id=ids, area=objects.coco_area, **flags)
    document = {"info": {}, "images": images, "categories": categories, "annotations": labels}
    proposals = annotations(data.predictions, score=data.predictions.score)
    return Written({"annotations.json": encoded(document), "predictions.json": encoded(proposals)}, [])


def _as_yolo(data: EvaluationData, edited: Edited) -> Written:
    _require_sizes(data, "YOLO")
    files, notices = as_yolo([edited])
    if data.objects.shape is None:
        return Written({**files, **prediction_files(edited, data.predictions)}, notices)
    return with_shapes(Written(files, notices), data, edited)


def _as_cvat(data: EvaluationData, _edited: Edited) -> Written:
    return Written(
        {"annotations.xml": as_cvat(data, data.objects), "predictions.xml": as_cvat(data, data.predictions)},
        [],
    )


def _as_label_studio(data: EvaluationData, _edited: Edited) -> Written:
    _require_sizes(data, "Label Studio")
    ignored = np.count_nonzero(~data.objects.regular)
    files: dict[str, Content] = {
        "annotations.json": encoded(as_label_studio(data, labelled=True)),
        "predictions.json": encoded(as_label_studio(data, labelled=False)),
        "labeling_config.html": label_studio_config(data),
    }
    notice = f"Label Studio cannot mark crowds or difficult objects, so {ignored:,} are left out."
    return Written(files, [notice] * bool(ignored))


def _require_sizes(data: EvaluationData, title: str) -> None:
    if np.isnan(data.images.size[np.append(data.objects.image, data.predictions.image)]).any():
        raise InputError(
            f"{title} needs the images' sizes. ", remedy("Evaluate with {images}, then export again.")
        )


STEM_ENDS = {"annotations": "", "predictions": "-predictions"}
FORMATS = {
    "coco": ExportFormat("COCO", ".json", _as_coco),
    "yolo": ExportFormat("YOLO", "", _as_yolo),
    "cvat": ExportFormat("CVAT", ".xml", _as_cvat),
    "label_studio": ExportFormat("Label Studio", ".json", _as_label_studio),
}
