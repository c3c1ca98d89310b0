"""Everyday words, from which an embedder that reads text names a failure mode."""

__all__ = ["WORDS"]

_THINGS = (
    "a person, a child, a crowd, a hand, a face, a cyclist, a pet, a farm animal, a wild animal, a bird, "
    "a fish, an insect, a car, a truck, a motorcycle, a boat, an aircraft, a traffic sign, a building, "
    "a road, a tree, a plant, fruit, vegetables, food, tableware, a bottle, furniture, an appliance, "
    "electronics, a book, a bag, clothing, sports equipment, a toy, a tool, a machine, a box, cells, text"
)
_CONDITIONS = (
    "night, fog, rain, snow, water, grass, a shadow, glare, a reflection, a silhouette, motion blur, "
    "a view from above, a drawing, something behind a fence"
)
WORDS = tuple(f"{_THINGS}, {_CONDITIONS}".split(", "))
