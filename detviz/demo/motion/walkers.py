"""Generated motion to try the metrics on: people walking in circles, seen by two simulated detectors."""

from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from detviz._support.files import PathLike, atomic_write
from detviz.errors import InputError
from detviz.pose.files.npz import write_arrays

__all__ = ["generate_motion"]

Array = NDArray[np.float64]

_PARTS = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
_JOINTS = ["nose", *(f"{side}_{part}" for part in _PARTS for side in ("left", "right"))]
_HEIGHTS = {"tall_walker": 1.07, "short_walker": 0.92}  # relative to 1.7 m
_CAMERAS = {"view_front": 0.0, "view_side": 1.6, "view_back": 3.0}  # bearing in radians, 6 m from the centre
_SEQUENCES = {"stroll": 0.8, "hurry": 1.3}  # strides per second
_FPS = 30
_MARK = ".generated-motion"


@dataclass(frozen=True)
class _Detector:
    jitter: float  # pixels
    dropout: float  # the chance of losing a joint
    confused_by: str | None  # the camera in which it swaps left and right for a while


_DETECTORS = {"steady": _Detector(2.0, 0.005, None), "shaky": _Detector(3.5, 0.03, "view_back")}


def generate_motion(folder: PathLike, *, frames: int = 240, seed: int = 0) -> Path:
    """Write a synthetic project into `folder`, and return the path of its `evaluation_config.toml`.

    It has `experiment/`, with the detectors `steady` and `shaky` on two sequences of two people in three
    cameras, and `annotations/`. The components are `body_joints` (`2d` in pixels, `3d` in metres) and
    `gait` (`foot_raised` and its score `foot_height`).
    """
    root = Path(folder).expanduser()
    if root.exists() and not (root / _MARK).exists() and (root.is_file() or any(root.iterdir())):
        raise InputError(f"{root} holds other files. Choose a new or empty folder.")
    if frames < 1:
        raise InputError(f"frames is {frames}. Ask for at least one.")
    root.mkdir(parents=True, exist_ok=True)
    (root / _MARK).touch()
    random = np.random.default_rng(seed)
    for sequence, pace in _SEQUENCES.items():
        walkers = [
            _walk(frames, pace, height, np.pi * place) for place, height in enumerate(_HEIGHTS.values())
        ]
        _write_sequence(root, sequence, np.stack(walkers)[:, None], random)
    for name in ("evaluation_config.toml", "dataset_properties.toml"):
        with atomic_write(root / name) as draft:
            draft.write_bytes((resources.files("detviz.demo.motion") / name).read_bytes())
    return root / "evaluation_config.toml"


def _walk(frames: int, pace: float, height: float, start: float) -> Array:
    """(frames, joints, xyz) in metres, z up. Limbs swing about their joints, so bones keep their length."""
    seconds = np.arange(frames) / _FPS
    still = np.zeros((frames, 1))

    def limb(length: float, angle: Array) -> Array:
        return length * np.stack([np.sin(angle), 0 * angle, -np.cos(angle)], axis=-1)

    joints = {"nose": still + np.array([0.11, 0, 1.6])}  # forward, to the left, up
    for side, sign in (("left", 1), ("right", -1)):
        phase = 2 * np.pi * pace * seconds + start + np.pi * (sign < 0)
        swing = 0.45 * np.sin(phase)
        shoulder, hip = still + np.array([0, 0.19 * sign, 1.42]), still + np.array([0, 0.1 * sign, 0.93])
        elbow, knee = shoulder + limb(0.3, -0.8 * swing), hip + limb(0.44, swing)
        wrist = elbow + limb(0.26, 0.4 - swing)
        ankle = knee + limb(0.42, swing - 0.9 * np.maximum(np.cos(phase), 0))
        head = [still + np.array([0.08, 0.035 * sign, 1.64]), still + np.array([0, 0.08 * sign, 1.62])]
        body = [*head, shoulder, elbow, wrist, hip, knee, ankle]
        joints |= {f"{side}_{part}": points for part, points in zip(_PARTS, body, strict=True)}
    forward, left, up = height * np.stack([joints[name] for name in _JOINTS], axis=1).transpose(2, 0, 1)
    ground = (1.5 - left + 1j * forward) * np.exp(1j * (start + 0.8 * pace * seconds))[:, None]
    return np.stack([ground.real, ground.imag, up], axis=-1)


def _project(points: Array) -> Array:
    """From (subjects, 1, frames, joints, xyz) to each camera's pixels, in a picture of 1280 x 720."""
    bearings = np.array(list(_CAMERAS.values()))[:, None, None]
    ground = (points[..., 0] + 1j * points[..., 1]) * np.exp(-1j * bearings)
    scale = 1100 / (6 - ground.real)
    return np.stack([640 + scale * ground.imag, 360 - scale * (points[..., 2] - 1)], axis=-1)


def _detect(truth: Array, jitter: float, dropout: float, random: np.random.Generator) -> Array:
    """Noisy points with a confidence. Wrists and ankles are the hardest."""
    hardness = np.array([1.8 if name.endswith(("wrist", "ankle")) else 1.0 for name in _JOINTS])
    noise = random.normal(size=truth.shape) * hardness[:, None]
    doubt = 0.12 * np.linalg.norm(noise, axis=-1) + random.normal(0, 0.05, truth.shape[:-1])
    points = truth + jitter * noise
    points[random.random(doubt.shape) < dropout * hardness] = np.nan
    return np.concatenate([points, np.clip(1 - doubt, 0, 1)[..., None]], axis=-1)


def _write_sequence(root: Path, sequence: str, world: Array, random: np.random.Generator) -> None:
    pixels, frames = _project(world), world.shape[2]
    _write_components(root / "annotations", f"{sequence}_{{component}}.npz", pixels, world)
    mirrored = [0, *(index + (1 if index % 2 else -1) for index in range(1, len(_JOINTS)))]
    for name, detector in _DETECTORS.items():
        seen = _detect(pixels, detector.jitter, detector.dropout, random)
        if detector.confused_by:
            spell = seen[0, list(_CAMERAS).index(detector.confused_by), frames // 2 : frames * 5 // 8]
            spell[:] = spell[:, mirrored]
        triangulated = _detect(world, detector.jitter / 250, detector.dropout, random)
        _write_components(
            root / "experiment" / f"walking_{sequence}_s0_l-1",
            f"{{component}}/{name}.npz",
            seen,
            triangulated,
        )


def _write_components(folder: Path, pattern: str, pixels: Array, world: Array) -> None:
    columns = ["coordinate_x", "coordinate_y", "coordinate_z"]
    confidence = ["confidence_score"] * (world.shape[-1] - 3)
    axes = {"subject": list(_HEIGHTS), "frame": [f"{frame:09d}" for frame in range(world.shape[2])]}
    flat = axes | {"camera": list(_CAMERAS), "label": _JOINTS, "data": columns[:2] + confidence}
    solid = axes | {"camera": ["3d"], "label": _JOINTS, "data": columns + confidence}
    write_arrays(
        folder / pattern.format(component="body_joints"), {"2d": (pixels, flat), "3d": (world, solid)}
    )
    feet = axes | {"camera": ["3d"], "label": ["left_foot", "right_foot"]}
    height = world[..., -2:, 2]
    raised = np.where(np.isnan(height), np.nan, height > 0.16)
    write_arrays(
        folder / pattern.format(component="gait"),
        {"foot_raised": (raised, feet), "foot_height": (height, feet)},
    )
