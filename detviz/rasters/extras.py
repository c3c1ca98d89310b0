"""The libraries of the `rasters` extra, imported only when they are needed."""

from importlib import import_module
from typing import Any

__all__ = ["require"]


def require(module: str) -> Any:
    """Import a module of shapely, rasterio or geopandas, or say how to install them."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            "Masks, cut shapes, areas of interest and geospatial files need three more libraries. "
            "Install them with: pip install shapely rasterio geopandas"
        ) from error
