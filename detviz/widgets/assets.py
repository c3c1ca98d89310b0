"""The front end's code, sent to the browser once per kernel instead of once per widget."""

import gzip
import hashlib
import json
from functools import lru_cache
from importlib.resources import files
from pathlib import Path

import anywidget
import traitlets

from detviz.charts.figure import figure_template

__all__ = ["LOADER", "Assets", "shared_assets"]

STATIC = Path(__file__).parent / "static"
LOADER = STATIC / "loader.js"


class Assets(anywidget.AnyWidget):
    """Never displayed: other widgets read its model."""

    _esm = "export default {}"
    archive = traitlets.Bytes().tag(sync=True)
    version = traitlets.Unicode()


def shared_assets() -> Assets:
    built = (
        (STATIC / "app.js").stat().st_mtime_ns
    )  # a rebuilt bundle shows in the next widget, without a restart
    if _assets(built).comm is None:  # the user closed it, as `Widget.close_all()` does
        _assets.cache_clear()
    return _assets(built)


@lru_cache(maxsize=1)
def _assets(_built: int) -> Assets:
    parts = {
        "app": (STATIC / "app.js").read_text(encoding="utf-8"),
        # The installed package's own BokehJS always matches the figure that it builds.
        "bokeh": (files("bokeh") / "server/static/js/bokeh.min.js").read_text(encoding="utf-8"),
        "figure": figure_template(),
    }
    archive = gzip.compress(json.dumps(parts).encode(), compresslevel=3, mtime=0)
    return Assets(archive=archive, version=hashlib.sha256(archive).hexdigest()[:16])
