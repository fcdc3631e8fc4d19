"""A recording's action units: OpenFace's, or estimates from the face mesh.

The two are not on one scale, and a model would learn which recordings went through OpenFace. So a model calls
`units_stream` once, as it is fitted, and reads that kind alone.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from dembench.core.cache import Arrays, cached
from dembench.core.model import Case
from dembench.core.stream import Stream
from dembench.curation.tracking.track_file import TRACKER_VERSION

type Source = Literal["auto", "openface", "mesh"]

OPENFACE, MESH = "action_units", "mesh_action_units"
MESH_NOTE = (
    "Action units were estimated from the face mesh, and agree with OpenFace's only in part. "
    "Do not compare these results with ones from OpenFace."
)

_VERSION = 1
_OUTER_EYE_CORNERS = 33, 263
_STRONGEST, _PRESENT = 5, 1
_FRAMES_AT_ONCE = 4096


class _Movement(NamedTuple):
    pairs: tuple[tuple[int, int], ...]  # of Face Mesh landmarks, whose mean distance it changes
    full: float  # the change at intensity 5, in distances between the outer eye corners
    rest: float = 50  # the percentile of the recording's own distances that counts as no movement


_MOVEMENTS = {
    "AU01": _Movement(((107, 133), (336, 362)), 0.08),  # inner brow from the eye
    "AU02": _Movement(((63, 33), (293, 263)), 0.08),  # outer brow from the eye
    "AU04": _Movement(((107, 336), (55, 133), (285, 362)), -0.05),  # brows together and down
    "AU05": _Movement(((159, 145), (386, 374)), 0.04),  # lids apart
    "AU06": _Movement(((50, 33), (280, 263)), -0.06),  # cheek towards the eye
    "AU07": _Movement(((145, 468), (374, 473)), -0.03),  # lower lid towards the pupil
    "AU09": _Movement(((129, 133), (358, 362)), -0.05),  # wing of the nose towards the eye
    "AU10": _Movement(((37, 98), (267, 327)), -0.06),  # upper lip towards the nose
    "AU12": _Movement(((61, 33), (291, 263)), -0.14),  # corner of the mouth towards the eye
    "AU14": _Movement(((61, 132), (291, 361)), -0.12),  # corner of the mouth back into the cheek
    "AU15": _Movement(((61, 133), (291, 362)), 0.08),  # corner of the mouth from the eye
    "AU17": _Movement(((18, 2),), -0.08),  # boss of the chin towards the nose
    "AU20": _Movement(((61, 291),), 0.2),  # corners of the mouth apart
    "AU23": _Movement(((0, 13), (14, 17)), -0.04),  # lips thinner
    "AU25": _Movement(((13, 14),), 0.2, rest=5),  # lips apart
    "AU26": _Movement(((152, 2),), 0.25, rest=5),  # chin from the nose
    "AU45": _Movement(((159, 145), (386, 374)), -0.1),  # lids together
}
INTENSITIES = tuple(f"{unit}_r" for unit in _MOVEMENTS)
PRESENCES = tuple(f"{unit}_c" for unit in sorted([*_MOVEMENTS, "AU28"]))


def units_stream(recordings: Sequence[Collection[str]], source: Source = "auto") -> str:
    """OPENFACE or MESH. `auto` takes OpenFace's if they are among any recording's streams."""
    if source == "auto":
        return OPENFACE if any(OPENFACE in streams for streams in recordings) else MESH
    return OPENFACE if source == "openface" else MESH


def action_units(case: Case, name: str) -> Stream | None:
    """Intensities from 0 to 5, of the kind that `units_stream` named. None if the case has no such source."""
    if (OPENFACE if name == OPENFACE else "landmarks") not in case.streams:
        return None
    if name == OPENFACE:
        return case.stream(OPENFACE)

    def estimate() -> Arrays:
        units = estimate_units(case.stream("landmarks"))
        return {"values": units.values, "time": units.coordinates, "valid": units.valid}

    kept = cached(case.cache_file(MESH, ["landmarks"], (_VERSION, TRACKER_VERSION)), estimate)
    return Stream(kept["values"], kept["time"], kept["valid"], INTENSITIES)


def estimate_presence(units: Stream) -> Stream:
    """0 or 1 for estimated units. One is present from an intensity of 1, and AU28 never is."""
    present = np.insert(units.values >= _PRESENT, PRESENCES.index("AU28_c"), False, axis=1)
    return replace(units, values=present.astype(np.float32), channels=PRESENCES)


def estimate_units(landmarks: Stream) -> Stream:
    """Each unit is the change in some distances on the face, which turning the head leaves as they are."""
    pairs = np.array([_OUTER_EYE_CORNERS, *(pair for each in _MOVEMENTS.values() for pair in each.pairs)])
    values = np.full((len(landmarks), len(_MOVEMENTS)), np.nan, np.float32)
    seen = np.flatnonzero(landmarks.valid)
    if seen.size:
        chunks = np.split(seen, range(_FRAMES_AT_ONCE, len(seen), _FRAMES_AT_ONCE))
        ends = (landmarks.values[rows][:, pairs] for rows in chunks)
        lengths = np.concatenate([np.linalg.norm(each[:, :, 0] - each[:, :, 1], axis=2) for each in ends])
        bounds = np.cumsum([len(each.pairs) for each in _MOVEMENTS.values()])[:-1]
        parts = np.split(lengths[:, 1:] / lengths[:, :1], bounds, axis=1)
        for column, (movement, part) in enumerate(zip(_MOVEMENTS.values(), parts, strict=True)):
            distance = part.mean(axis=1)
            change = (distance - np.percentile(distance, movement.rest)) / movement.full
            values[seen, column] = _STRONGEST * change.clip(0, 1)
    return Stream(values, landmarks.coordinates, landmarks.valid, INTENSITIES)
