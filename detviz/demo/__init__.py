"""Synthetic data to try detviz on. `load` gives drawn streets with simulated detectors and label errors."""

from detviz.demo.streets.dataset import Demo, load
from detviz.demo.streets.splits import load_splits

__all__ = ["Demo", "load", "load_splits"]
