"""Synthetic data to try detviz on. `load` gives drawn streets with simulated detectors and label errors."""

from detviz.demo.streets.dataset import Demo, load

__all__ = ["Demo", "load"]
