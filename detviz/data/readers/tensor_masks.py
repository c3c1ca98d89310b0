"""Masks that are tensors, shrunk to run lengths on their own device."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from pycocotools import mask as rle_tools

__all__ = ["run_lengths"]


def run_lengths(stacks: Sequence[Any]) -> list[dict[str, Any]]:
    """COCO's RLE for every mask of these (n, height, width) or (n, 1, height, width) tensors.

    Only the places where runs start leave the device, all in one transfer.
    """
    torch = sys.modules["torch"]  # it is loaded if these are its tensors
    stacks = [stack for stack in stacks if len(stack)]
    starts = []
    for stack in stacks:
        inside = stack.detach() if stack.dtype == torch.bool else stack.detach() > 0.5
        pixels = inside.reshape(len(stack), *stack.shape[-2:]).transpose(1, 2).flatten(1)
        starts.append(torch.diff(pixels, prepend=pixels.new_zeros(len(stack), 1)).flatten().nonzero()[:, 0])
    if not starts:
        return []
    by_stack = np.split(torch.cat(starts).cpu().numpy(), np.cumsum(list(map(len, starts)))[:-1])
    masks = []
    for stack, places in zip(stacks, by_stack, strict=True):
        height, width = stack.shape[-2:]
        area = height * width
        for own in np.split(places % area, np.searchsorted(places, area * np.arange(1, len(stack)))):
            runs = {"size": [height, width], "counts": np.diff(own, prepend=0, append=area).tolist()}
            masks.append(runs | {"counts": rle_tools.frPyObjects(runs, height, width)["counts"].decode()})
    return masks
