"""Tiles, and where each lies on its raster."""
