"""Keypoint time series: arrays of subject x camera x frame x label in NICE Toolbox's NPZ layout."""

from detviz.pose.evaluation import evaluate
from detviz.pose.result import PoseResult
from detviz.pose.runner import run
from detviz.pose.skeletons import Skeletons
from detviz.pose.synthetic import generate_motion

__all__ = ["PoseResult", "Skeletons", "evaluate", "generate_motion", "run"]
