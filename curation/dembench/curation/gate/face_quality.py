"""How well a face can be seen. Contrasts are relative to the face's own brightness, so skin tone cancels."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from dembench.core.arrays import Floats, Pixels
from dembench.curation.gate.portrait import INNER_FACE, Portrait
from dembench.curation.video.picture import Picture

# The upper and the lower edge of each opening.
_LIPS = np.array([(191, 80, 81, 82, 13, 312, 311, 310, 415), (95, 88, 178, 87, 14, 317, 402, 318, 324)])
_LIDS = np.array(
    [
        (246, 161, 160, 159, 158, 157, 173, 466, 388, 387, 386, 385, 384, 398),
        (7, 163, 144, 145, 153, 154, 155, 249, 390, 373, 374, 380, 381, 382),
    ]
)
# Rows that follow an opening: three above it, five across it and three below.
_ACROSS = np.array([0, 0, 0, 0, 0.25, 0.5, 0.75, 1, 1, 1, 1], np.float32)[:, None, None]
_BEYOND = np.array([(0, row) for row in (-3, -2, -1, 0, 0, 0, 0, 0, 1, 2, 3)], np.float32)[:, None]
_IRISES = [468, 473]
_BESIDE_IRIS = np.array([(-5.5, 0), (0, 0), (5.5, 0)], np.float32)
_WHITE = 248
_BLOCK = 8


class FaceQuality(NamedTuple):
    sharpness: float
    blockiness: float
    quantiser: float  # NaN unless the video is H.264
    highlights: float  # the grey level, 0 to 255, that the brightest 2% of the face reach
    burnt_share: float
    mouth_contrast: float
    eye_contrast: float


def face_quality(picture: Picture, landmarks: Floats, portrait: Portrait) -> FaceQuality:
    shares = np.bincount(portrait.grey[INNER_FACE].ravel(), minlength=256).cumsum()
    skin, highlights = np.searchsorted(shares, [0.85 * shares[-1], 0.98 * shares[-1]]).tolist()
    grey = portrait.grey.astype(np.float32)
    fine = cv2.GaussianBlur(grey, (5, 5), 0.7)
    mouth = _bands(_strip(fine, portrait.points[_LIPS], 1.5))
    box = picture.stored_box(landmarks)
    return FaceQuality(
        sharpness=_sharpness(fine, cv2.GaussianBlur(grey, (17, 17), 2.5)),
        blockiness=_blockiness(picture.luma(box)),
        quantiser=picture.quantiser(box),
        highlights=highlights,
        burnt_share=1 - shares[_WHITE - 1] / shares[-1],
        mouth_contrast=mouth / max(skin, 1),
        eye_contrast=_eye_contrast(fine, portrait.points) / max(skin, 1),
    )


def _sharpness(fine: Pixels, coarse: Pixels) -> float:
    """Fine detail over coarse detail, in the direction that has less, since motion blurs only one."""

    def detail(image: Pixels, across: int) -> float:
        return cv2.meanStdDev(cv2.Sobel(image, -1, across, 2 - across)[INNER_FACE])[1].item() + 1e-3

    return min(detail(fine, across) / detail(coarse, across) for across in (0, 2))


def _blockiness(luma: Pixels) -> float:
    """How much larger the steps between pixels are on an 8-pixel grid, wherever it lies, than off it."""
    if min(luma.shape) <= 2 * _BLOCK:
        return math.nan
    ratios = []
    for axis, steps in enumerate((cv2.absdiff(luma[:, 1:], luma[:, :-1]), cv2.absdiff(luma[1:], luma[:-1]))):
        # Real edges are capped, so that they do not pass for a grid.
        lines = cv2.reduce(np.minimum(steps, 8), axis, cv2.REDUCE_SUM, dtype=cv2.CV_32F).ravel()
        phases = lines[: len(lines) // _BLOCK * _BLOCK].reshape(-1, _BLOCK).mean(axis=0) / steps.shape[axis]
        ordered = sorted(phases.tolist())
        ratios.append(ordered[-1] / (ordered[_BLOCK // 2] + 0.05))
    return float(min(ratios))


def _eye_contrast(image: Pixels, points: Floats) -> float:
    """The clearer of two signs of eyes: dark lash lines, which closed eyes have too, or irises on white.

    On dark skin the whites cancel the lash lines, so neither sign would do alone.
    """
    eyes = _strip(image, points[_LIDS], 1)
    # One eye may lie in shade, and may not be covered.
    lashes = min(_bands(eyes), *(2 * _bands(eye) for eye in np.hsplit(eyes, 2)))
    places = points[_IRISES, None] + _BESIDE_IRIS
    left, middle, right = cv2.remap(image, places[..., 0], places[..., 1], cv2.INTER_LINEAR).T
    return max(lashes, float(((left + right) / 2 - middle).min()) / 4)


def _strip(image: Pixels, edges: Floats, spacing: float) -> Floats:
    """The pixels along an opening, straightened, so that lips and lids lie in level bands."""
    upper, lower = edges
    places = upper + (lower - upper) * _ACROSS + spacing * _BEYOND
    return np.asarray(cv2.remap(image, places[..., 0], places[..., 1], cv2.INTER_LINEAR), np.float32)


def _bands(strip: Floats) -> float:
    """The contrast of level bands. It is low where the strip is plain, and where its lines run otherwise.

    The mesh draws a mouth on whatever covers one, and this asks whether the picture agrees.
    """
    level = strip - strip.mean(axis=0)
    rows = level.mean(axis=1)
    return float(rows @ rows) / len(rows) / (math.sqrt(np.vdot(level, level) / level.size) + 1e-3)
