"""Merging and searching one generated raster, at growing sizes up to 1,000,000 tile predictions.

Memory is the most that Python and NumPy hold during the search, which leaves out shapely's polygons.
"""

import argparse
import timeit
import tracemalloc
from functools import partial

from detviz import rasters

HEADINGS = "Shapes", "NMS", "Objects", "Tile predictions", "Merge, s", "Merge and score, s", "400 cells, s"


def measure(trees, masks, nms, repeats):
    made = rasters.synthetic(trees=trees, masks=masks)
    inputs = made.ground_truth, made.tile_predictions, made.tiles
    search = partial(rasters.search_nms, *inputs, nms=nms)
    runs = (
        partial(rasters.merge_tiles, *inputs[1:], nms=nms),
        partial(search, nms_thresholds=0.5, score_thresholds=0),
        search,
    )
    merge, one, grid = (min(timeit.repeat(run, number=1, repeat=repeats)) for run in runs)
    tracemalloc.start()
    search()
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    times = (f"{seconds:.2f}" for seconds in (merge, one, grid))
    shapes = "masks" if masks else "boxes"
    return shapes, nms, f"{trees:,}", f"{len(inputs[1]):,}", *times, f"{grid / one:.1f}", f"{peak:,.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trees", type=int, default=100_000, help="on the largest raster")
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    cases = [(options.trees // part, False, "iou") for part in (8, 4, 2, 1)]
    few = options.trees // 100
    cases += [(few, False, "ioa-disambiguate"), (few, True, "iou"), (few, True, "ioa-disambiguate")]
    measure(40, False, "iou", 1)  # loads the kernels
    print("|", " | ".join([*HEADINGS, "400 cells / one", "Peak MB"]), "|")
    print("|---|---|" + "---:|" * 7)
    for case in cases:
        print("|", " | ".join(measure(*case, options.repeats)), "|", flush=True)


if __name__ == "__main__":
    main()
