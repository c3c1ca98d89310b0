"""One small writer per format. Each turns edited labels into files, and says what it could not hold."""

from collections.abc import Callable

from detviz.data.writers.coco import as_coco
from detviz.data.writers.edited import Edited, Written
from detviz.data.writers.voc import as_voc
from detviz.data.writers.yolo import as_yolo

__all__ = ["WRITERS", "Edited", "Written"]

WRITERS: dict[str, Callable[[Edited], Written]] = {"COCO": as_coco, "YOLO": as_yolo, "VOC": as_voc}
