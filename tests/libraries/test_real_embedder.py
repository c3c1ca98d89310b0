"""A pretrained model as the embedder. It is the one download of these tests, made by another process."""

import os
import subprocess
import sys

import pytest

from tests.appearance.yards import COLOURS, yards

FETCH = (
    "import sys, huggingface_hub as hub; "
    "hub.snapshot_download('facebook/dinov2-small', local_dir=sys.argv[1], "
    "allow_patterns=['*.json', '*.safetensors'])"
)


@pytest.mark.slow
def test_dinov2_finds_the_colour_that_is_missed(tmp_path, monkeypatch):
    monkeypatch.setattr("detviz.appearance.embedders.user_cache_path", lambda *_, **__: tmp_path)
    online = os.environ | {"HF_HUB_OFFLINE": "0"}
    fetched = subprocess.run([sys.executable, "-c", FETCH, tmp_path / "model"], env=online, check=False)
    if fetched.returncode:
        pytest.skip("facebook/dinov2-small cannot be downloaded")
    report = yards(weak_colour="blue", images=45).with_appearance(tmp_path / "model")
    typical = report.objects.loc[report.failure_modes()["examples"][0][:10]]
    assert (typical["annotation_id"] % 10 == list(COLOURS).index("blue")).all()
