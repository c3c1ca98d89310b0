"""The libraries of the `pose` extra, imported only when they are needed."""

import importlib
from types import ModuleType

__all__ = ["require"]


def require(module: str) -> ModuleType:
    """Import a module of scikit-learn or matplotlib, or say how to install them."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            "Curves and pictures of keypoint time series need two more libraries. "
            "Install them with: pip install scikit-learn matplotlib"
        ) from error
