"""The widgets of a search for thresholds and of a benchmark on rasters."""
