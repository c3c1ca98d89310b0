"""Choosing the reader for a file, a folder or an object."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from detviz._support.columns import plain
from detviz._support.loading import (
    LINES_SUFFIXES,
    parse_json,
    parse_json_lines,
    read_bytes,
    read_xml,
    suffix_of,
)
from detviz.data.annotations import Annotations, Request
from detviz.data.images.stores import FolderImages, ImagesLike, image_source
from detviz.data.readers import (
    coco,
    cvat,
    dota,
    headings,
    hugging_face,
    label_studio,
    labelme,
    open_images,
    per_image,
    voc,
    yolo,
)
from detviz.data.readers.archives import read_archive, zip_around
from detviz.data.readers.box_columns import box_layout, flattened
from detviz.data.readers.folders import Listing, label_folder
from detviz.data.readers.frames import TABLE_SUFFIXES, as_pandas
from detviz.data.readers.headings import NamedColumns, heading_for
from detviz.data.readers.image_sets import find_image_sets, read_image_sets
from detviz.data.readers.line_formats import read_benchmark_lines
from detviz.data.readers.long_documents import read_document_file
from detviz.data.readers.long_results import read_result_array, read_result_file
from detviz.data.readers.mixed import holds_labels, read_kinds
from detviz.data.readers.ndjson import is_ndjson, read_ndjson
from detviz.data.readers.other_formats import check_is_not_other_json
from detviz.data.readers.outputs import is_one_image
from detviz.data.readers.processor_labels import is_processor_batch
from detviz.data.readers.scalabel import is_scalabel, read_scalabel
from detviz.data.readers.table import is_table_file, read_table, read_table_file
from detviz.errors import InputError, Option, a_few, remedy
from detviz.geometry import geometry_named

__all__ = ["read"]

# Files and folders with these names are known by the folder around them.
_PLAIN_NAMES = {"predictions", "coco_instances_results", "data", "dataset", "labels", "annotations"}
_PLAIN_NAMES |= {"_annotations.coco", "instances", "instances_default", "label_2", "label_02"}
_SAVING = "Ultralytics saves predictions with save_json=True in val, or save_txt=True and save_conf=True."


def read(
    source: Any,
    *,
    images: ImagesLike | None = None,
    split: str | None = None,
    geometry: str = "box",
    role: str = "the data",
    keypoint_shape: tuple[int, ...] = (),
) -> Annotations:
    """Any source as a Dataset. Messages call an object in memory by its `role`."""
    geometry = geometry if geometry_named(geometry).keys else "box"  # corners are kept beside any box
    request = Request(role, image_source(images), split, geometry, keypoint_shape)
    request = replace(request, is_predictions=role == "predictions")
    if split is not None and not (isinstance(source, str | os.PathLike) or hugging_face.is_dataset(source)):
        raise InputError(
            f"{role} is in memory and has no splits; ", remedy("{split} is for a data.yaml or a folder.")
        )
    if isinstance(source, Annotations):
        dataset = _for_geometry(source, geometry)
    elif isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        if (archive := zip_around(path)) is not None:
            reader = partial(read, images=request.image_source, split=split, geometry=geometry, role=role)
            return read_archive(path, archive, partial(reader, keypoint_shape=keypoint_shape))
        dataset = _read_path(path, replace(request, label=str(path)))
        if role != "predictions" and _may_lack_images(path, dataset):
            dataset = replace(dataset, lists_every_image=False)
        dataset = replace(dataset, label=str(path), path=path.absolute(), name=dataset.name or _name_of(path))
        if request.image_source is None and dataset.image_source is None:
            request = replace(request, image_source=_images_beside(path.absolute(), dataset))
    else:
        dataset = replace(_read_object(source, request), label=role)
    dataset = replace(dataset, geometry=geometry)
    if request.image_source in (None, dataset.image_source):
        return dataset
    return dataset.with_image_source(request.image_source)


def _for_geometry(dataset: Annotations, geometry: str) -> Annotations:
    """One that was read for another geometry takes these shapes from its file, if that is still the same."""
    if geometry == dataset.geometry or (dataset.geometry == "box" and dataset.boxes.shape is not None):
        return dataset
    if dataset.path is not None and dataset.path.exists():
        again = read(dataset.path, geometry=geometry)
        if np.array_equal(again.numbers, dataset.numbers):
            columns = {name: getattr(again.boxes, name) for name in ("shape", "area", "ignore")}
            return replace(dataset, boxes=replace(dataset.boxes, **columns))
    if dataset.geometry == "box":
        return dataset
    raise InputError(
        f"This Dataset of {dataset.label} was read with ",
        Option("geometry", dataset.geometry),
        ". ",
        remedy("Read it again with {geometry}.", geometry=geometry),
    )


def _may_lack_images(path: Path, dataset: Annotations) -> bool:
    """Whether this is a folder with a label file per image, and nothing has listed the images yet."""
    is_per_image = dataset.format in ("VOC", "LabelMe", "YOLO", "text", "mixed") and not dataset.image_sets
    return is_per_image and dataset.image_source is None and path.is_dir()


def _images_beside(path: Path, dataset: Annotations) -> FolderImages | None:
    """Most tools save labels among the images; Pascal VOC has a folder for them."""
    if dataset.images.file_name is None or not len(dataset.images):
        return None
    home = path if path.is_dir() else path.parent
    beside_dota = [home.parent / "images"] if dataset.format == "DOTA" else []
    folders = map(
        FolderImages,
        (home, home / "JPEGImages", home.parent / "JPEGImages", *beside_dota, *home.glob("VOC*/JPEGImages")),
    )
    return next((folder for folder in folders if folder.holds(dataset.images.file_name[0])), None)


def _name_of(path: Path) -> str:
    path = Path(os.path.normpath(path.absolute()))
    name = path.name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem
    return path.parent.name or name if name.lower() in _PLAIN_NAMES else name


def _read_path(path: Path, request: Request) -> Annotations:
    if not os.path.exists(path):  # noqa: PTH110
        fix = f" {_SAVING}" if path.name in ("predictions.json", "labels") and _is_run(path.parent) else ""
        raise InputError(f"{path} does not exist. Check the path; the working folder is {Path.cwd()}.{fix}")
    try:
        return _read_folder(path, request) if path.is_dir() else _read_file(path, request)
    except MemoryError:
        raise InputError(f"{path} does not fit in the memory that is free. Split it.") from None
    except InputError:
        check_is_not_other_json(path)
        raise


def _read_file(path: Path, request: Request) -> Annotations:
    suffix = suffix_of(path)
    if suffix in (".yaml", ".yml"):
        return yolo.read_config(path, request)
    records = parse_json_lines(read_bytes(path), path) if suffix in LINES_SUFFIXES else []
    if is_ndjson(records):
        return read_ndjson(records, path, request)
    if request.split is not None:
        raise InputError(
            f"{path} has no splits; ", remedy("{split} is for a data.yaml or a folder of label folders.")
        )
    if suffix in (".parquet", ".pq") and hugging_face.has_row_per_image(path):
        return hugging_face.read_parquet([path], request)
    if suffix in TABLE_SUFFIXES or (suffix == ".txt" and is_table_file(path)):
        table = read_table_file(path, request)
        # The published labels have a Confidence too, which is always 1.
        is_scored = table.boxes.score is not None and (
            request.is_predictions or (table.boxes.score != 1).any()
        )
        is_truth = table.format == "Open Images" and not is_scored
        return open_images.with_files_beside(table, path) if is_truth else table
    if suffix == ".xml":
        root = read_xml(path)
        return (
            cvat.read_cvat(root, path, request.geometry)
            if root.tag == "annotations"
            else voc.read_voc([str(path)])
        )
    if suffix == ".txt":
        file = Listing(path.parent, [path.name])
        dataset = read_benchmark_lines(file, request) or dota.read_if_dota(file)
        return dataset or yolo.read_labels(file, request, whole_folder=False)
    if suffix in LINES_SUFFIXES:
        is_hugging_faces = path.name == "metadata.jsonl"
        return (
            hugging_face.read_rows(records, request) if is_hugging_faces else _read_object(records, request)
        )
    if suffix == ".json":
        return _read_json(path, request)
    if suffix == ".detviz":
        raise InputError(f"{path} is a saved report, not labels or predictions. Open it with detviz.load.")
    if suffix in (".pt", ".pth", ".onnx", ".engine"):
        raise InputError(f"{path} is a model, and detviz reads what a model predicts. {_SAVING}")
    raise InputError(
        f"{path} is not a kind of file that detviz reads. Give a .json, .csv, .parquet, .xml or .yaml file, "
        "or a folder of label files. Unpack an archive that is no zip file, and save a workbook as CSV."
    )


def _read_json(path: Path, request: Request) -> Annotations:
    if (dataset := read_result_file(path, request)) is not None:
        return dataset
    data = read_bytes(path)
    if (dataset := read_document_file(data, request)) is not None:
        return dataset
    is_lines = re.match(rb"\s*\{[^\n]*\}\s*\n\{", data)  # JSON Lines under the name of JSON
    content = parse_json_lines(data, path) if is_lines else parse_json(data, path)
    del data
    return _read_object(content, request)


def _read_folder(folder: Path, request: Request) -> Annotations:
    if (config := yolo.find_config(folder)) is not None:
        return yolo.read_config(config, request)
    lists = find_image_sets(folder)
    if lists and (files := Listing.of(label_folder(folder, None)).having(".xml")).names:
        return read_image_sets(files, lists, request.split)
    is_on_the_hub = any(folder.glob("*-of-*.parquet")) or any(folder.glob("data/*-of-*.parquet"))
    listing = Listing.of(folder if is_on_the_hub else label_folder(folder, request.split))
    if (dataset := hugging_face.read_folder(listing, request)) is not None:
        return dataset
    kinds = {
        ".xml": listing.having(".xml"),
        ".txt": yolo.label_files(listing),
        ".json": listing.having(".json"),
    }
    suffix, files = max(kinds.items(), key=lambda kind: len(kind[1].names))
    if not files.names and not {"args.yaml", "results.csv"} <= set(listing.names):  # that is a training log
        files = listing.having(*TABLE_SUFFIXES)
    if suffix == ".txt" and (dataset := read_benchmark_lines(files, request)) is not None:
        return dataset
    if sum(any(holds_labels(Path(path), key) for path in kind.paths) for key, kind in kinds.items()) > 1:
        return read_kinds(kinds, suffix, partial(_read_label_files, request=request))
    if len(files.names) == 1 and not files.names[0].lower().endswith(".txt"):
        return _read_file(Path(files.paths[0]), replace(request, label=files.paths[0], split=None))
    if kinds[suffix].names:
        return _read_label_files(suffix, files, request)
    if not listing.names:  # a model that finds nothing writes no file
        return yolo.read_labels(listing, request)
    fix = _SAVING if _is_run(folder) else "Pass the labels' file or folder."
    raise InputError(f"{folder} holds no label files, only {a_few(listing.names, 3)}. {fix}")


def _read_label_files(suffix: str, files: Listing, request: Request) -> Annotations:
    if suffix == ".xml":
        return voc.read_voc(files.paths, files.names)
    if suffix == ".json":
        named = zip(files.paths, files.names, strict=True)
        documents = ((path, name, parse_json(read_bytes(path), path)) for path, name in named)
        if is_scalabel((first := next(documents))[2]):
            return read_scalabel(((path, each) for path, _, each in chain([first], documents)), request)
        return labelme.read_labelme(chain([first], documents), request.geometry)
    return dota.read_if_dota(files) or yolo.read_labels(files, request)


def _is_run(folder: Path) -> bool:
    return "runs" in folder.parts and folder.is_dir()


def _read_object(source: Any, request: Request) -> Annotations:
    if hugging_face.is_dataset(source):
        return hugging_face.read_dataset(source, request)
    if (document := coco.coco_document(source)) is not None:
        while hasattr(source, "indices"):
            source = source.dataset
        folder = Path(getattr(source, "root", "") or os.devnull).absolute()  # torchvision's
        return coco.read_document(document, request).with_images_in(folder)
    source = as_pandas(source)
    if isinstance(source, pd.DataFrame):
        is_nested = len(source) and hugging_face.holds_many_boxes(source.iloc[0].to_dict())
        return (
            hugging_face.read_frame_of_images(source, request) if is_nested else read_table(source, request)
        )
    if hasattr(source, "ndim") and hasattr(source, "tolist"):
        return read_result_array(
            source if isinstance(source, np.ndarray) else np.array(plain(source)), request
        )
    if is_scalabel(source):
        return read_scalabel([(request.label, source)], request)
    if is_processor_batch(source[0] if isinstance(source, list | tuple) and source else source):
        return per_image.read_per_image(source, request)
    if isinstance(source, Mapping):
        if "images" in source or ("annotations" in source and "file_name" not in source):
            return coco.read_document(source, request)
        if "shapes" in source:
            return labelme.read_labelme([(request.label, None, source)], request.geometry)
    if isinstance(source, list | tuple) and (not source or isinstance(source[0], Mapping)):
        first = source[0] if source else {"category_id": None}
        if "data" in first and "category_id" not in first:
            return label_studio.read_label_studio(source, request)
        if not is_one_image(first) and _is_coco_result(first):
            return coco.read_results(source, request)
        if not is_one_image(first) and all(isinstance(row, Mapping) for row in source):
            return read_table(pd.DataFrame(source, dtype=object), request)
    return per_image.read_per_image(source, request)


def _is_coco_result(entry: Mapping[Any, Any]) -> bool:
    """Rather than a row of a table, which may have its box and its image under other keys."""
    has_other_box = box_layout(NamedColumns(flattened(entry), ""), "xywh")[0] not in ([], ["bbox"])
    has_other_id = "image_id" not in entry and heading_for(headings.IMAGE_ID, entry) is not None
    return "category_id" in entry and not has_other_box and not has_other_id
