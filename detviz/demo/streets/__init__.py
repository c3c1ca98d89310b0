"""Drawn streets, simulated detectors and planted label errors: `detviz.demo.load`."""
