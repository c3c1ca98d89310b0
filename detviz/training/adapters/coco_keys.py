"""COCO's statistics under the names that torchmetrics gives them, which training scripts expect."""

from detviz.results.report import Report

__all__ = ["coco_scores"]

_SIZES = {"s": "small", "m": "medium", "l": "large"}
_NAMES = {
    "AP": "map",
    **{f"AP{iou}": f"map_{iou}" for iou in (50, 75)},
    **{f"AP{letter}": f"map_{size}" for letter, size in _SIZES.items()},
    "AR": "mar",
    **{f"AR{number}": f"mar_{number}" for number in (1, 10, 100, 50, 75)},
    **{f"AR{letter}": f"mar_{size}" for letter, size in _SIZES.items()},
}


def coco_scores(report: Report) -> dict[str, float]:
    """What is undefined is -1, as in pycocotools, so that it never counts as the best epoch."""
    return {_NAMES[str(name)]: float(value) for name, value in report.coco_stats.fillna(-1).items()}
