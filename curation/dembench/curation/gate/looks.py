"""A cheap description of how a person looks in one setting, which mirroring leaves as it is.

It tells apart the people within a video, and finds likely copies. It does not know a person in another room.
"""

import cv2
import numpy as np

from dembench.core.arrays import Floats
from dembench.curation.gate.portrait import Portrait

# Landmarks that mirror each other. Those of the upper face keep their places during speech.
_UPPER_FACE = (
    *((103, 332), (67, 297), (109, 338), (54, 284), (21, 251), (68, 298), (104, 333), (69, 299)),
    *((108, 337), (70, 300), (63, 293), (105, 334), (66, 296), (107, 336), (55, 285), (52, 282)),
    *((46, 276), (223, 443), (221, 441), (189, 413), (226, 446), (143, 372), (111, 340), (118, 347)),
    *((230, 450), (232, 452), (121, 350), (101, 330), (50, 280), (123, 352), (205, 425), (187, 411)),
    *((203, 423), (129, 358), (198, 420), (196, 419), (220, 440), (98, 327)),
)
_LOWER_FACE = (
    *((165, 391), (167, 393), (216, 436), (214, 434), (192, 416), (211, 431)),
    *((201, 421), (32, 262), (135, 364), (170, 395), (139, 368), (137, 366)),
)
_PAIRS = np.array(_UPPER_FACE + _LOWER_FACE)
_CELLS = 10
_FEWEST_IN_A_PART = 3
COLOUR = slice(len(_PAIRS), len(_PAIRS) + 3)  # its place in a look
LOOK_SIZE = len(_PAIRS) + 3 + 2 * len(_UPPER_FACE) + 3 * _CELLS**2 // 2


def look(portrait: Portrait, landmarks: Floats) -> Floats:
    """Shading, colour, shape and surroundings. One person's looks mostly lie within 0.5."""
    half = cv2.resize(portrait.rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    places = portrait.points[_PAIRS] / 2 - 0.25
    spots = cv2.remap(cv2.blur(half, (3, 3)), places[..., 0], places[..., 1], cv2.INTER_LINEAR)
    skin = _log(spots).mean(axis=1)
    shading = skin.mean(axis=1) - skin.mean()

    left, right = landmarks[_PAIRS[: len(_UPPER_FACE)].T]
    middles = (left + right) / 2
    shape = np.linalg.norm([(left - right) / 2, middles - middles.mean(axis=0)], axis=2).ravel()

    cells = _log(cv2.resize(half, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA))
    around = (cells + cells[:, ::-1])[:, : _CELLS // 2].ravel() / 2
    # Each weight is the inverse of how far that part moves for one person, and halved for the four parts.
    parts = 0.9 * _unit(shading), 2 * skin.mean(axis=0), 12.5 * _unit(shape), 0.12 * (around - around.mean())
    return np.concatenate(parts)


def typical_looks(looks: Floats, most: int) -> Floats:
    """The mean of each of up to `most` equal parts of a series of looks."""
    parts = np.array_split(looks, np.clip(len(looks) // _FEWEST_IN_A_PART, 1, most))
    return np.array([part.mean(axis=0, dtype=np.float32) for part in parts if len(part)])


def _log(pixels: np.ndarray) -> Floats:
    return np.asarray(np.log(pixels + np.float32(8)))


def _unit(vector: Floats) -> Floats:
    return vector / (float(np.linalg.norm(vector)) + 1e-6)
