import io
import pickle
import sys
import zipfile

import fsspec
import numpy as np
import pytest
import rasterio
from PIL import Image

from detviz import InputError
from detviz._support.urls import without_credentials
from detviz.data.images.decoding import UnreadableImageError, image_size, open_image
from detviz.data.images.remote import SavedUrlImages
from detviz.data.images.stores import image_source
from detviz.data.tables import Images

PIXELS = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)


def table(*names, size=(np.nan, np.nan)):
    return Images(np.tile(np.array(size, float), (len(names), 1)), file_name=np.array(names, object))


def encoded(pixels=PIXELS, kind="PNG"):
    Image.fromarray(pixels).save(file := io.BytesIO(), kind)
    return file.getvalue()


def geotiff(path, bands, **options):
    at = rasterio.Affine(1, 0, 500_000, 0, -1, 5_000_000)
    count, height, width = bands.shape
    with rasterio.open(path, "w", "GTiff", width, height, count, 32618, at, bands.dtype, **options) as file:
        file.write(bands)
    return path


@pytest.fixture(params=["folder", "zip", "url", "zip at a url"])
def store(request, tmp_path):
    """Keeps files in one kind of place, and returns their source."""

    def keep(files):
        if "zip" in request.param:
            with zipfile.ZipFile(tmp_path / "images.zip", "w", zipfile.ZIP_DEFLATED) as archive:
                for name, content in files.items():
                    archive.writestr(name, content)
            return image_source(
                tmp_path / "images.zip" if request.param == "zip" else f"file://{tmp_path}/images.zip"
            )
        place = f"memory://{tmp_path.name}" if request.param == "url" else str(tmp_path)
        for name, content in files.items():
            with fsspec.open(f"{place}/{name}", "wb") as file:
                file.write(content)
        return image_source(place)

    return keep


def test_every_store_gives_the_same_pixels_under_any_spelling(store):
    source = store({"val/café.png": encoded(), "val/007.png": encoded(PIXELS[:9]), "__MACOSX/007.png": b""})
    images = table("D:\\set\\val\\CAFÉ.jpg", "7", "train/007.png")
    assert np.array_equal(source.picture(images, 0), PIXELS)
    assert np.array_equal(source.sizes(images, range(3)), [[40, 30], [40, 9], [np.nan] * 2], equal_nan=True)
    assert source.missing(images) == [2]
    assert np.array_equal(
        pickle.loads(pickle.dumps(source)).crop(images, 0, [5, 6, 20, 99]).picture, PIXELS[6:, 5:20]
    )
    with source.local_file(images, 0) as path:
        assert (path.name, path.read_bytes()) == ("café.png", encoded())


def test_a_picture_that_cannot_be_shown_says_why(store):
    files = {
        "empty.jpg": b"",
        "lfs.jpg": b"version https://git-lfs.github.com/spec/v1\n",
        "cut.png": encoded()[:999],
    }
    source = store(files | {"a/twin.png": encoded(), "b/twin.png": encoded()})
    reasons = {
        "empty.jpg": "empty",
        "lfs.jpg": "git lfs pull",
        "cut.png": "truncated",
        "twin.png": "could be",
    }
    for name, reason in (reasons | {"absent.jpg": "is not in the"}).items():
        with pytest.raises(UnreadableImageError, match=f"^{name} .*{reason}"):
            source.picture(table(name), 0)


def test_many_bands_are_shown_from_every_store(store, tmp_path_factory):
    bands = np.tile(np.arange(1000, 1200, dtype=np.uint16), (5, 20, 1))
    source = store({"a.tif": geotiff(tmp_path_factory.mktemp("tiff") / "a.tif", bands).read_bytes()})
    assert np.asarray(source.picture(table("a"), 0))[9, [0, 100, 199], 0] == pytest.approx(
        [0, 128, 255], abs=2
    )


def test_the_folder_of_one_camera_does_not_stand_in_for_another(tmp_path):
    (tmp_path / "cam2").mkdir()
    (tmp_path / "cam2/1.png").write_bytes(encoded())
    assert image_source(tmp_path / "cam2").missing(table("cam1/1.png", "cam2/1.png")) == [0]


@pytest.mark.parametrize(
    "result", [PIXELS, PIXELS.transpose(2, 0, 1), PIXELS / 255, Image.fromarray(PIXELS), encoded()], ids=type
)
def test_a_function_gives_pixels_in_any_usual_form(result):
    source, images = (
        image_source(lambda record: {"a.jpg": result}[record["file_name"]]),
        table("a.jpg", "b.jpg"),
    )
    assert source.size(images, 0) == (40, 30)
    assert np.array_equal(source.picture(images, 0), PIXELS)
    with source.local_file(images, 0) as path:
        assert np.array_equal(open_image(path), PIXELS)
    with pytest.raises(UnreadableImageError, match=r"b\.jpg made the images= function fail with KeyError"):
        source.picture(images, 1)


@pytest.mark.parametrize("options", [{}, {"BIGTIFF": "yes"}, {"ENDIANNESS": "big", "compress": "lzw"}])
@pytest.mark.parametrize(("count", "kind"), [(3, "uint16"), (5, "uint8"), (13, "int16"), (2, "float64")])
def test_any_tiff_is_measured_without_rasterio(count, kind, options, tmp_path, monkeypatch):
    path = geotiff(tmp_path / "a.tif", np.ones((count, 32, 64), kind), **options)
    monkeypatch.setitem(sys.modules, "rasterio", None)
    assert image_size(path) == (64, 32)


def test_a_very_large_image_is_measured_and_says_why_it_is_not_shown(tmp_path):
    limit = Image.MAX_IMAGE_PIXELS
    (tmp_path / "a.pgm").write_bytes(b"P5 30000 20000 255 ")
    assert image_size(tmp_path / "a.pgm") == (30000, 20000)
    with pytest.raises(UnreadableImageError, match="600 megapixels"):
        open_image(tmp_path / "a.pgm")
    assert limit == Image.MAX_IMAGE_PIXELS


@pytest.mark.parametrize(("kind", "dtype"), [("PNG", np.uint16), ("TIFF", np.uint16), ("TIFF", np.float32)])
def test_one_hot_pixel_does_not_darken_a_thermal_image(kind, dtype):
    thermal = np.tile(np.arange(7000, 7200, dtype=dtype), (50, 1))
    thermal[0, :2] = 0, 65535
    shown = np.asarray(image_source(lambda _: encoded(thermal, kind)).picture(table("a"), 0))
    assert shown[9, [0, 100, 199], 0] == pytest.approx([0, 128, 255], abs=2)


@pytest.mark.parametrize(
    "url",
    [
        "s3://KEY:SECRET@bucket/val",
        "s3://KEY:SE/CR@ET@bucket/val",
        "s3://KEY:12/SECRET@bucket/val",
        "s3://SECRET@bucket/val?token=SECRET",
    ],
)
def test_credentials_are_taken_out_of_a_url(url):
    assert without_credentials(f"Cannot reach {url} today") == "Cannot reach s3://bucket/val today"


def test_an_at_sign_in_a_path_is_no_credential():
    assert without_credentials("hf://datasets/org/set@main/val") == "hf://datasets/org/set@main/val"


def test_an_error_about_a_url_holds_no_credentials():
    with pytest.raises(InputError, match="unheard://host/val") as caught:
        image_source("unheard://ann:hunter2@host/val?token=abc123")
    assert not any(secret in str(caught.value) for secret in ("hunter2", "abc123"))


@pytest.mark.parametrize("url", ["unheard://host/val", "simplecache::memory://val"])
def test_a_saved_report_does_not_open_any_url_that_it_names(url):
    with pytest.raises(UnreadableImageError, match="does not open by itself"):
        SavedUrlImages(url).picture(table("a.png"), 0)
