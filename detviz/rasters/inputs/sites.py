"""A site is one data set, read and checked: its rasters with their labels and their tiles' predictions."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.public_names import public_names
from detviz.data.tables import Boxes, Classes, EvaluationData
from detviz.errors import InputError, Message, a_few, unknown_name
from detviz.rasters import shapes
from detviz.rasters.metrics.rf1 import Scorer
from detviz.rasters.settings import Choice
from detviz.rasters.tiles.layout import Layout
from detviz.rasters.tiles.placing import RasterPredictions

__all__ = ["LabelledRaster", "Site", "notices_of", "public_sites", "raster_index", "site_named"]


@dataclass(frozen=True, eq=False)
class LabelledRaster:
    """All that a job needs to score one raster."""

    name: str
    objects: Boxes  # with COCO's masks if any
    predictions: RasterPredictions  # in the model's own classes, which NMS goes by
    labels: NDArray[np.int32]  # from those classes to the site's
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
class Site:
    name: str
    model: str
    layout: Layout
    data: EvaluationData  # the images, classes, objects and notices; it holds no predictions
    rasters: list[LabelledRaster]  # one per image of `data`

    @property
    def classes(self) -> Classes:
        return Classes(name=self.data.class_names)


def site_named(sites: list[Site], name: str | None) -> Site:
    """The site of this name; with None, the only one."""
    by_name = {site.name: site for site in sites}
    if name is None and len(sites) > 1:
        raise InputError(f"A report is of one data set. Pass dataset= with one of {a_few(by_name)}.")
    if name is not None and str(name) not in by_name:
        raise unknown_name("data set", name, by_name)
    return sites[0] if name is None else by_name[str(name)]


def public_sites(sites: list[Site]) -> list[Site]:
    """Without the folders of data sets and rasters that are named by a path."""
    names = public_names(site.name for site in sites)
    files = public_names(raster.name for site in sites for raster in site.rasters)
    return [
        replace(
            site,
            name=names.get(site.name, site.name),
            rasters=[replace(raster, name=files.get(raster.name, raster.name)) for raster in site.rasters],
        )
        for site in sites
    ]


def raster_index(sites: list[Site]) -> pd.MultiIndex:
    names = [(site.name, raster.name) for site in sites for raster in site.rasters]
    return pd.MultiIndex.from_tuples(names, names=["dataset", "raster"])


def notices_of(sites: list[Site]) -> list[str]:
    several = len(sites) > 1
    return [
        Message(f"{each.name}: ", notice) if several else notice
        for each in sites
        for notice in each.data.notices
    ]
