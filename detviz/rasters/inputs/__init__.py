"""Reading labels and tile predictions, and joining them by raster."""
