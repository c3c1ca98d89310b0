import numpy as np
import pytest
from PIL import ExifTags, Image

from detviz import InputError
from detviz.data.images.decoding import image_size, open_image
from detviz.data.images.stores import FolderImages
from detviz.data.tables import Images
from tests.data.writers import pictures, save


def find_image(folder, name):
    return FolderImages(folder).paths(Images(np.ones((1, 2)), file_name=np.array([name], object)))[0]


@pytest.mark.parametrize(
    "name", ["a.1.jpg", "a.1", "a.1.png", "C:\\data\\val\\a.1.jpg", "/gone/a.1.jpg", "../a.1.jpg"]
)
def test_names_that_find_their_file(name, tmp_path):
    assert find_image(pictures(tmp_path), name) == tmp_path / "a.1.jpg"


def test_a_name_cannot_leave_the_folder_but_links_inside_it_work(tmp_path):
    outside, folder = pictures(tmp_path / "outside"), tmp_path / "folder"
    folder.mkdir()
    for name in ("../outside/b.jpg", str(outside / "b.jpg"), "..\\outside\\b.jpg", "", "b\0.jpg", "b" * 999):
        assert find_image(folder, name) is None
    (folder / "linked").symlink_to(outside)
    assert find_image(folder, "linked/b.jpg") == folder / "linked" / "b.jpg"


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_size_and_pixels_are_upright(suffix, tmp_path):
    image, exif = Image.new("RGB", (80, 40)), Image.Exif()
    image.paste("white", (0, 0, 40, 40))
    exif[ExifTags.Base.Orientation] = 6
    image.save(path := tmp_path / f"turned.{suffix}", exif=exif)
    upright = open_image(path)
    assert image_size(path) == upright.size == (40, 80)
    assert upright.getpixel((20, 10))[0] > 200 > 50 > upright.getpixel((20, 70))[0]


def test_deep_and_palette_images_become_rgb(tmp_path):
    Image.fromarray(np.array([[0, 1365, 4095]], np.uint16)).save(tmp_path / "deep.png")
    Image.new("RGBA", (2, 2), (255, 0, 0, 128)).quantize().save(tmp_path / "palette.png")
    assert np.asarray(open_image(tmp_path / "deep.png")).tolist() == [[[0] * 3, [85] * 3, [255] * 3]]
    assert open_image(tmp_path / "palette.png").getpixel((0, 0)) == (255, 0, 0)


def test_a_draft_is_smaller_but_large_enough(tmp_path):
    Image.new("RGB", (1600, 200)).save(tmp_path / "wide.jpg")
    assert open_image(tmp_path / "wide.jpg", at_least=300).size == (400, 50)


@pytest.mark.parametrize("read", [image_size, open_image])
def test_a_damaged_image_is_an_input_error(read, tmp_path):
    with pytest.raises(InputError, match=r"a\.jpg"):
        read(save(tmp_path / "a.jpg", "not an image"))
