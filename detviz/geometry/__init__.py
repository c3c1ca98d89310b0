"""The kinds of shape that detviz scores. A new one is a `Geometry` subclass and an entry here."""

from typing import Any

from detviz.errors import unknown_name
from detviz.geometry.base import Geometry, Shapes
from detviz.geometry.box import BoxGeometry
from detviz.geometry.keypoints import KeypointGeometry
from detviz.geometry.mask import MaskGeometry
from detviz.geometry.oriented import OrientedGeometry

__all__ = ["BOX", "GEOMETRIES", "KEYPOINTS", "MASK", "ORIENTED", "Geometry", "Shapes", "geometry_named"]

BOX, ORIENTED, MASK, KEYPOINTS = BoxGeometry(), OrientedGeometry(), MaskGeometry(), KeypointGeometry()
GEOMETRIES: dict[str, Geometry] = {geometry.name: geometry for geometry in (BOX, ORIENTED, MASK, KEYPOINTS)}


def geometry_named(name: Any) -> Geometry:
    if not isinstance(name, str) or name not in GEOMETRIES:
        raise unknown_name("geometry", name, GEOMETRIES)
    return GEOMETRIES[name]
