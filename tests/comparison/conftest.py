import pytest

import detviz

MODELS = ("detr-resnet-50", "yolox-nano", "yolov2-608", "fastestdet")  # the best first


@pytest.fixture(scope="session")
def coco(real_data):
    """Four real detectors' reports, the best first."""
    folder = real_data / "coco-val2017-150"
    return [
        detviz.evaluate(folder / "instances.json", folder / f"predictions/{name}.json") for name in MODELS
    ]
