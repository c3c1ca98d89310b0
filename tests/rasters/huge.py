"""A TIFF of 120 GB of pixels that takes a few megabytes on disk: only one patch of it is written."""

import numpy as np
import rasterio

SIDE, PATCH_AT, PATCH = 204_800, 102_400, 1024
RED, GREEN = (200, 30, 30), (40, 140, 60)


def write_huge(path, *, overviews=True):
    """The patch is red. The overviews are green, which shows when they are the source of a picture."""

    def create(target, side):
        at = rasterio.Affine(SIDE / side, 0, 500_000, 0, -SIDE / side, 5_000_000)
        blocks = {
            "tiled": True,
            "blockxsize": 512,
            "blockysize": 512,
            "sparse_ok": True,
            "compress": "deflate",
        }
        return rasterio.open(target, "w", "GTiff", side, side, 3, 32618, at, "uint8", bigtiff="yes", **blocks)

    def filled(color, side):
        return np.broadcast_to(np.array(color, np.uint8)[:, None, None], (3, side, side))

    with create(path, SIDE) as file:
        file.write(filled(RED, PATCH), window=((PATCH_AT, PATCH_AT + PATCH),) * 2)
    if overviews:
        with create(f"{path}.ovr", SIDE // 128) as file:
            file.write(filled(GREEN, SIDE // 128))
    return path
