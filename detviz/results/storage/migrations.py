"""Reading the documents of a saved report of any released version as those of today's."""

from typing import Any

from detviz.results.storage.archive import Archive

__all__ = ["upgraded"]

Document = dict[str, Any]


def upgraded(archive: Archive) -> tuple[Document, Document]:
    """Returns `report.json` and `dataset.json`."""
    report, dataset = archive.document("report.json"), archive.document("dataset.json")
    return _from_version_1(report, dataset) if archive.version == 1 else (report, dataset)


def _from_version_1(report: Document, dataset: Document) -> tuple[Document, Document]:
    """Version 1 kept no fields but the images', and knew LVIS's protocol by its cap."""
    options = {
        "keypoint_sigmas": report["keypoint_sigmas"],
        "joints": dataset["joints"],
        "bones": dataset["bones"],
    }
    protocol = "coco" if dataset["image_cap"] is None else "lvis"
    fields = {"images": dataset["image_fields"], "classes": [], "objects": [], "predictions": []}
    return (
        report | {"geometry_options": options, "protocol": protocol, "prediction_path": None},
        dataset | {"fields": fields, "prediction_format": None, "metadata": {}},
    )
