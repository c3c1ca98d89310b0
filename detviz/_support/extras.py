"""The libraries of the optional extras, imported only when they are needed."""

from typing import Any

from detviz._support.interrupts import import_whole

__all__ = ["require"]

# By the modules that an extra brings: what needs them, and their packages.
EXTRAS = {
    ("shapely", "rasterio", "geopandas", "pyogrio"): (
        "Masks, cut shapes, areas of interest and geospatial files need three more libraries",
        "shapely rasterio geopandas",
    ),
    ("matplotlib",): ("Figures need one more library", "matplotlib"),
    ("torch", "transformers"): (
        "A model as the embedder needs more libraries",
        "torch torchvision transformers sentencepiece",
    ),
    ("sklearn",): (
        "Curves and pictures of keypoint time series need two more libraries",
        "scikit-learn matplotlib",
    ),
}


def require(module: str) -> Any:
    """Import a module of an extra, or say how to install it."""
    try:
        return import_whole(module)
    except ImportError as error:
        need, packages = next(extra for names, extra in EXTRAS.items() if module.split(".")[0] in names)
        raise ImportError(f"{need}. Install with: pip install {packages}") from error
