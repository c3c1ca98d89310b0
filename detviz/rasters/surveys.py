"""A survey is one data set, read and checked: its rasters with their labels and their tiles' predictions."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.data.tables import Boxes, Classes, Paired
from detviz.errors import InputError, a_few, unknown_name
from detviz.rasters import shapes
from detviz.rasters.layout import Layout
from detviz.rasters.placing import RasterPredictions
from detviz.rasters.scoring import Scorer
from detviz.rasters.settings import Choice

__all__ = ["LabelledRaster", "Survey", "notices_of", "pick", "raster_index"]


@dataclass(frozen=True, eq=False)
class LabelledRaster:
    """All that a job needs to score one raster."""

    name: str
    objects: Boxes  # with COCO's masks if any
    predictions: RasterPredictions  # in the model's own classes, which NMS goes by
    labels: NDArray[np.int32]  # from those classes to the survey's
    region: Any  # the area of interest, or None
    tiles: NDArray[np.int32]  # rows of the layout
    pixel_area: float  # square metres

    def counted_objects(self) -> Boxes:
        """Those in the area of interest, clipped to it, with polygons for masks."""
        objects, inside = shapes.clipped(shapes.with_polygons(self.objects), self.region)
        return objects.take(np.flatnonzero(inside))

    def relabelled(self, predictions: Boxes) -> Boxes:
        return replace(predictions, label=self.labels[predictions.label])

    def scorer(self, objects: Boxes, ranked: Boxes, choice: Choice) -> Scorer:
        return Scorer.of(objects, self.relabelled(ranked), self.region, choice.iou_thresholds)


@dataclass(frozen=True, eq=False)
class Survey:
    name: str
    model: str
    layout: Layout
    paired: Paired  # the images, classes, objects and notices; it holds no predictions
    rasters: list[LabelledRaster]  # one per image of `paired`

    @property
    def classes(self) -> Classes:
        return Classes(name=self.paired.class_names)


def pick(surveys: list[Survey], name: str | None) -> Survey:
    by_name = {survey.name: survey for survey in surveys}
    if name is None and len(surveys) > 1:
        raise InputError(f"A report is of one data set. Pass dataset= with one of {a_few(by_name)}.")
    if name is not None and str(name) not in by_name:
        raise unknown_name("data set", name, by_name)
    return surveys[0] if name is None else by_name[str(name)]


def raster_index(surveys: list[Survey]) -> pd.MultiIndex:
    names = [(survey.name, raster.name) for survey in surveys for raster in survey.rasters]
    return pd.MultiIndex.from_tuples(names, names=["dataset", "raster"])


def notices_of(surveys: list[Survey]) -> list[str]:
    several = len(surveys) > 1
    return [
        f"{each.name}: {notice}" if several else notice for each in surveys for notice in each.paired.notices
    ]
