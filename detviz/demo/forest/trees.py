"""A synthetic forest seen from above: tree crowns, a simulated detector's view of them, and a picture."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

__all__ = ["SPACING", "detect", "paint", "plant"]

SPACING = 52  # pixels between trees, on average
POINTS = 16  # on a crown's outline

Outlines = NDArray[np.float64]  # (n, POINTS, 2)


def plant(trees: int, side: int, random: np.random.Generator) -> Outlines:
    """Crowns on a jittered grid with clearings, all within a square raster."""
    across = side // SPACING
    cell = random.permutation(across**2)[:trees]
    centres = np.column_stack([cell % across, cell // across]) + random.uniform(0.25, 0.75, (trees, 2))
    radii = np.clip(random.lognormal(np.log(19), 0.38, trees), 8, 44)
    return np.clip(_blobs(centres * side / across, radii, random), 0, side).round(1)


def detect(
    crowns: Outlines, tile: NDArray[np.int64], windows: NDArray[np.int64], random: np.random.Generator
) -> tuple[NDArray[np.int64], Outlines, NDArray[np.float64]]:
    """Tiles, outlines in their pixels and scores, for `crowns[i]` as seen in the tile at `windows[tile[i]]`.

    Each sighting gives a close outline, sometimes loose ones too, and the borders cut them all short.
    """
    loose = np.repeat(np.arange(len(tile)), random.poisson(1.0, len(tile)))
    sighting = np.concatenate([np.arange(len(tile)), loose])
    crowns, tile = crowns[sighting], tile[sighting]
    centre, size = crowns.mean(axis=1, keepdims=True), np.ptp(crowns, axis=1, keepdims=True)
    error = (0.03 + 0.9 / size.mean(axis=2, keepdims=True)) * random.lognormal(0, 0.35, (len(tile), 1, 1))
    error[len(tile) - len(loose) :] *= 2.6
    shift, stretch = random.normal(0, 1, (2, len(tile), 1, 2)) * error
    outlines = centre + shift * size + (crowns - centre) * np.exp(stretch)
    logit = 2.6 - 9 * np.abs(np.hstack([shift, stretch])).sum(axis=(1, 2)) + random.normal(0, 0.7, len(tile))
    logit += np.log(size.mean(axis=(1, 2)) / 40) * 1.6

    bushes = random.integers(len(windows), size=len(tile) // 12)
    at = windows[bushes, :2] + windows[bushes, 2:] * random.random((len(bushes), 2))
    outlines = np.vstack([outlines, _blobs(at, random.uniform(7, 20, len(bushes)), random)])
    tile, logit = np.append(tile, bushes), np.append(logit, random.normal(-1.4, 1.0, len(bushes)))

    outlines = np.clip(outlines - windows[tile, None, :2], 0, windows[tile, None, 2:]).round(1)
    rows = np.flatnonzero(np.ptp(outlines, axis=1).min(axis=1) >= 6)
    rows = rows[np.argsort(tile[rows], kind="stable")]
    return tile[rows], outlines[rows], 1 / (1 + np.exp(-logit[rows]))


def paint(crowns: Outlines, side: int, random: np.random.Generator) -> Image.Image:
    """Dry grass, shadows, then crowns as clumps of leaves lit from the north-west."""
    patches = Image.fromarray(random.integers(256, size=(side // 60 + 2,) * 2, dtype=np.uint8))
    grass, soil = (Image.new("RGB", (side, side), colour) for colour in ("#8f9a5e", "#bfae84"))
    picture = Image.composite(grass, soil, patches.resize((side, side), Image.Resampling.BICUBIC))
    shade = Image.new("L", picture.size)
    for crown in crowns:
        ImageDraw.Draw(shade).polygon((crown + 5).ravel().tolist(), 150)
    picture.paste("#1e2a1f", mask=shade.filter(ImageFilter.GaussianBlur(3)))
    pen = ImageDraw.Draw(picture)
    for crown in crowns:
        green = np.array([58, 100, 52]) * random.uniform([0.75, 0.85, 0.8], [1.45, 1.15, 1.15])
        centre, radius = crown.mean(axis=0), np.ptp(crown, axis=0).mean() / 2
        pen.polygon(crown.ravel().tolist(), tuple((green * 0.7).astype(int)))
        clumps = int(radius * 3)
        reach = np.linspace(0.85, 0.05, clumps)[:, None] ** 0.6
        for offset in (crown[random.integers(POINTS, size=clumps)] - centre) * reach:
            light = 1.05 - 0.24 * offset.sum() / radius + random.normal(0, 0.08)
            pen.circle(tuple(centre + offset), 1.5 + radius * 0.1, tuple((green * light).astype(int)))
    grain = random.normal(0, 4, (side, side, 1)).astype(np.float32)
    soft = np.asarray(picture.filter(ImageFilter.GaussianBlur(0.6)))
    return Image.fromarray(np.clip(soft + grain, 0, 255).astype(np.uint8))


def _blobs(centres: NDArray[np.float64], radii: NDArray[np.float64], random: np.random.Generator) -> Outlines:
    angle = np.linspace(0, 2 * np.pi, POINTS, endpoint=False)
    reach = radii[:, None] * random.uniform(0.86, 1.1, (len(radii), POINTS))
    return centres[:, None] + reach[..., None] * np.column_stack([np.cos(angle), np.sin(angle)])
