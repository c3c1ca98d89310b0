"""A synthetic data set to try detviz on: drawn streets, simulated detectors and planted label errors."""

from detviz.demo.dataset import Demo, load

__all__ = ["Demo", "load"]
