"""Forests in overlapping tiles, and a simulated detector: `detviz.rasters.synthetic`."""
