"""The front end's code, sent to the browser once per kernel instead of once per widget."""

import gzip
import hashlib
from functools import lru_cache
from importlib.metadata import distribution
from pathlib import Path

import anywidget
import msgspec
import traitlets

__all__ = ["LOADER", "Assets", "shared_assets"]

STATIC = Path(__file__).parents[1] / "static"
APP, LOADER = STATIC / "app.js", STATIC / "loader.js"
BOKEH_JS = "bokeh/server/static/js/bokeh.min.js"


class Assets(anywidget.AnyWidget):
    """Never displayed: other widgets read its model."""

    _esm = "export default {}"
    archive = traitlets.Bytes().tag(sync=True)
    version = traitlets.Unicode()


def shared_assets() -> Assets:
    built = APP.stat().st_mtime_ns  # a rebuilt bundle shows in the next widget, without a restart
    if _assets(built).comm is None:  # the user closed it, as `Widget.close_all()` does
        _assets.cache_clear()
    return _assets(built)


@lru_cache(maxsize=1)
def _assets(_built: int) -> Assets:
    bokeh = Path(str(distribution("bokeh").locate_file(BOKEH_JS)))  # found without the cost of importing it
    parts = {"app": APP.read_text(encoding="utf-8"), "bokeh": bokeh.read_text(encoding="utf-8")}
    archive = gzip.compress(msgspec.json.encode(parts), compresslevel=1, mtime=0)
    return Assets(archive=archive, version=hashlib.sha256(archive).hexdigest()[:16])
