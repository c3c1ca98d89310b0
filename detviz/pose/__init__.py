"""Keypoint time series: arrays of subject x camera x frame x label in NICE Toolbox's NPZ layout."""

from typing import TYPE_CHECKING

from detviz._support.lazy import lazy_names
from detviz.pose.batch.runner import run
from detviz.pose.evaluation import evaluate
from detviz.pose.result import PoseResult
from detviz.pose.skeletons import Skeletons

if TYPE_CHECKING:
    from detviz.demo.motion.walkers import generate_motion

__all__ = ["PoseResult", "Skeletons", "evaluate", "generate_motion", "run"]
__getattr__ = lazy_names(__name__, {"generate_motion": "demo.motion.walkers"})
