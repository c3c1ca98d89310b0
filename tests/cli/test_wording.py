import pytest
from PIL import Image

import detviz
from detviz.cli.wording import in_flags
from tests.scenes import draw

BOX = (10, 10, 50, 50)


def test_an_image_that_is_in_two_folders_asks_for_the_flag(tmp_path):
    truth, found = draw([(1, "cat", BOX)], [(1, "cat", BOX, 0.9)], images=1)
    for folder in "ab":
        (tmp_path / folder).mkdir()
        Image.new("RGB", (9, 9)).save(tmp_path / folder / truth["images"][0]["file_name"])
    data = detviz.evaluate(truth, found, images=tmp_path).data
    with pytest.raises(detviz.InputError, match="meant as images=") as error:
        data.image_source.size(data.named_images, 0)
    assert in_flags(error.value).endswith("meant as --images.")


def test_one_models_notice_in_a_comparison_keeps_its_flag():
    objects = [(1, "cat", BOX)]
    reports = [detviz.evaluate(*draw(objects, [(1, "cat", BOX, 0.9)] * n), max_detections=1) for n in (1, 2)]
    assert "--max-detections none" in " ".join(map(in_flags, detviz.compare(reports).notices))
