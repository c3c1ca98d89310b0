import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# What a shell runs in the background ignores interrupts, and the tests that send one would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets, which is not part of the repository."""
    if not (folder := os.environ.get("DETVIZ_DATA")):
        pytest.skip("set DETVIZ_DATA to the folder of public data sets")
    return Path(folder)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Whatever needs a browser, a notebook or the public data is slow without saying so."""
    for item in items:
        if item.path.parent.name in ("browser", "notebooks") or "real_data" in getattr(
            item, "fixturenames", ()
        ):
            item.add_marker("slow")
