"""Drawn motion, written as OpenFace writes what it measures: a CSV table, and HOG in a file beside it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import numpy as np
from scipy.spatial.transform import Rotation

from dembench.core.arrays import Booleans, Floats
from dembench.core.files import atomic_writer
from dembench.curation.synthetic.behaviour import Motion, wander

type Spacing = Literal["single", "double", "header", "none"]

UNITS = tuple(f"AU{number:02}" for number in (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26, 45))
# What follows each comma in the header and in the rows. Real files have all four.
SPACINGS: dict[Spacing, tuple[str, str]] = {
    "single": (" ", " "),
    "double": (" ", "  "),
    "header": (" ", ""),
    "none": ("", ""),
}

_FOCAL_PIXELS, _CENTRE, _DISTANCE_MM, _HALF_WIDTH_MM = 500, (320, 240), 550, 72


def draw_intensities(motion: Motion, random: np.random.Generator) -> Floats:
    """(frames, 17), from 0 to 5, in the order of UNITS. Units that a drawn face lacks only wander."""
    brows, lids = motion.brows.mean(axis=1), np.median(motion.eyes_open)
    shown = {
        "AU01": 1.5 * brows.clip(0),
        "AU02": 1.2 * brows.clip(0),
        "AU04": -2 * brows.clip(max=0),
        "AU07": 4 * (1 - lids),
        "AU25": 3.5 * motion.mouth_open,
        "AU26": 2.5 * motion.mouth_open,
        "AU45": 3.5 * (lids - motion.eyes_open).clip(0),
    }
    idle = [random.uniform(0, 0.4) + 0.2 * wander(random, motion.time, 0.1, 1.5) for _ in UNITS]
    intensities = [shown.get(unit, 0) + level for unit, level in zip(UNITS, idle, strict=True)]
    return np.column_stack(intensities).clip(0, 5)


def write_openface(
    path: Path,
    motion: Motion,
    intensities: Floats,
    *,
    failed: Booleans | None = None,
    version: Literal[1, 2] = 2,
    spacing: Spacing = "single",
    landmarks: bool = False,
    crlf: bool = False,
    first_frame: int = 1,
) -> None:
    """Gaze, pose and action units. With `landmarks` it has all 431 columns of version 1, or 714 of version 2.

    A `failed` frame has a success of 0, and zeros for every measurement.
    """
    count = len(motion.time)
    success = np.ones(count) if failed is None else 1.0 - failed
    blocks = [
        (["frame"], first_frame + np.arange(count), "%d"),
        *[(["face_id"], np.zeros(count), "%d")] * (version == 2),
        (["timestamp"], motion.time, "%.3f"),
        (["confidence"], 0.98 * success, "%.2f"),
        (["success"], success, "%d"),
    ]
    for names, values, form in _measured(motion, intensities, version, landmarks):
        blocks.append((names, values * success[:, None] + 0.0, form))  # adding 0 takes the sign off -0
    in_header, in_rows = (f",{space}" for space in SPACINGS[spacing])
    with atomic_writer(path) as file:
        np.savetxt(
            file,
            np.column_stack([values for _, values, _ in blocks]),
            in_rows.join(form for names, _, form in blocks for _ in names),
            newline="\r\n" if crlf else "\n",
            header=in_header.join(name for names, _, _ in blocks for name in names),
            comments="",
        )


def write_hog(path: Path, frames: Iterable[tuple[Floats, bool]]) -> None:
    """Each frame is its (rows, columns, 31) descriptor, and whether a face was found."""
    with atomic_writer(path) as file:
        for cells, found in frames:
            rows, columns, channels = cells.shape
            file.write(np.array([columns, rows, channels], "<i4").tobytes())
            file.write(np.append(1 if found else -1, cells).astype("<f4").tobytes())


def _measured(
    motion: Motion, intensities: Floats, version: int, landmarks: bool
) -> list[tuple[list[str], Floats, str]]:
    count, turn, angles = len(motion.time), np.radians(motion.head), 0.5 * motion.gaze
    ray = np.column_stack([np.sin(angles), -np.sqrt(1 - (np.sin(angles) ** 2).sum(axis=1))])
    place = np.array([0, 0, _DISTANCE_MM]) + 120 * turn[:, [1, 0, 2]]
    blocks = [([f"gaze_{eye}_{axis}" for eye in "01" for axis in "xyz"], np.tile(ray, 2), "%.6f")]
    blocks += [(["gaze_angle_x", "gaze_angle_y"], angles, "%.3f")] * (version == 2)
    pose = [
        ([f"pose_T{axis}" for axis in "xyz"], place, "%.1f"),
        ([f"pose_R{axis}" for axis in "xyz"], turn, "%.3f"),
    ]
    if landmarks:
        turned = np.einsum("fij,fpj->fpi", Rotation.from_euler("XYZ", turn).as_matrix(), _face(motion))
        solid = _HALF_WIDTH_MM * turned + place[:, None]
        points = np.dstack([_FOCAL_PIXELS * solid[..., :2] / solid[..., 2:] + _CENTRE, solid])
        blocks += [_point_block("eye_lmk_", points[:, 36 + np.arange(56) * 12 // 56])] * (version == 2)
        rigid = np.column_stack([_FOCAL_PIXELS / place[:, 2], turn, points[..., :2].mean(axis=1)])
        shape = [f"p_{name}" for name in ("scale", "rx", "ry", "rz", "tx", "ty", *range(34))]
        pose += [_point_block("", points), (shape, np.hstack([rigid, np.zeros((count, 34))]), "%.3f")]
    present = [f"{unit}_c" for unit in (*UNITS[:-1], "AU28", UNITS[-1])]
    return [
        *blocks,
        *pose,
        ([f"{unit}_r" for unit in UNITS], intensities, "%.2f"),
        (present, np.insert(intensities >= 1, -1, False, axis=1).astype(float), "%.2f"),
    ]


def _point_block(prefix: str, points: Floats) -> tuple[list[str], Floats, str]:
    names = [f"{prefix}{axis}_{number}" for axis in "xyXYZ" for number in range(points.shape[1])]
    return names, points.transpose(0, 2, 1).reshape(len(points), -1), "%.1f"


def _face(motion: Motion) -> Floats:
    """A sketch of the 68 landmarks, (frames, 68, 3), on a head whose half-width is 1."""

    def ring(points: int, half_width: float, half_height: Floats) -> Floats:
        around = 2 * np.pi * np.arange(points) / points
        return np.asarray(-half_width * np.cos(around) - 1j * half_height * np.sin(around))

    mouth, eyes, line = motion.mouth_open[:, None], motion.eyes_open[:, None], np.linspace(-1, 1, 5)
    jaw = np.linspace(0, np.pi, 17)
    parts = [
        -np.cos(jaw) + 1j * ((1.5 + 0.1 * mouth) * np.sin(jaw) - 0.2),
        *(x + 0.24 * line - 1j * (0.45 + 0.06 * motion.brows[:, [at]]) for at, x in enumerate((-0.42, 0.42))),
        1j * np.linspace(-0.2, 0.29, 4),
        0.2 * line + 0.42j,
        *(x - 0.19j + ring(6, 0.19, 0.08 * eyes) for x in (-0.42, 0.42)),
        0.74j + ring(12, 0.36, 0.09 + 0.12 * mouth),
        0.74j + ring(8, 0.3, 0.12 * mouth),
    ]
    flat = np.hstack([np.broadcast_to(part, (len(mouth), part.shape[-1])) for part in parts])
    return np.dstack([flat.real, flat.imag, 0.7 * (flat.real**2 - 1)])
