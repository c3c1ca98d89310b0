"""Small NPZ files, written with NumPy alone."""

import numpy as np

XY = ["coordinate_x", "coordinate_y"]


def save(path, values, *, key="2d", **names):
    """Axes that are not named get s0.., c0.., 00000.., j0.. and x, y, confidence."""
    values = np.asarray(values)
    axes = {"subject": "s{}", "camera": "c{}", "frame": "{:05d}", "label": "j{}"}
    listed = [
        names.get(axis, [pattern.format(index) for index in range(size)])
        for (axis, pattern), size in zip(axes.items(), values.shape, strict=False)
    ]
    if values.ndim == 5:
        listed.append(names.get("data", [*XY, "confidence_score"][: values.shape[4]]))
    path.parent.mkdir(parents=True, exist_ok=True)
    description = {key: {f"axis{axis}": each for axis, each in enumerate(listed)}}
    np.savez_compressed(path, **{key: values}, data_description=description)
    return path


def over_frames(*values):
    """One subject, camera and label, with a point or a number for each frame."""
    return np.array(values, dtype=float)[None, None, :, None]
