import pytest

from detviz import pose


@pytest.fixture(scope="session")
def motion(tmp_path_factory):
    """A generated project, for tests that only read it."""
    return pose.generate_motion(tmp_path_factory.mktemp("motion"), frames=40).parent
