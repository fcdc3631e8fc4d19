"""Finding a face with no hint of where it is: MediaPipe's BlazeFace models."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dembench.core.arrays import Floats, Pixels
from dembench.curation.tracking.model_files import FAR_DETECTOR, NEAR_DETECTOR, model_bytes
from dembench.curation.tracking.network import Network
from dembench.curation.tracking.square import Square
from dembench.curation.video.picture import Picture

_SAME_FACE_IOU = 0.3


@dataclass(frozen=True)
class DetectorKind:
    file: str
    pixels: int
    grids: tuple[tuple[int, int], ...]  # stride, and anchors in each cell
    min_score: float


NEAR = DetectorKind(NEAR_DETECTOR, 128, ((8, 2), (16, 6)), 0.5)
# MediaPipe's cut is 0.6, at which lettering passes for a face. Small real faces score 0.85 or more.
FAR = DetectorKind(FAR_DETECTOR, 192, ((4, 1),), 0.75)


@dataclass(frozen=True, eq=False)
class Overview:
    """A whole picture, shrunk into a black square."""

    square: Pixels
    picture: Pixels  # without the black
    scale: float
    corner: Floats


class Detector:
    def __init__(self, kind: DetectorKind) -> None:
        self._network = Network(model_bytes(kind.file))
        self._pixels = kind.pixels
        self._min_logit = math.log(kind.min_score / (1 - kind.min_score))
        anchors = []
        for stride, count in kind.grids:
            centres = np.arange(stride / 2, kind.pixels, stride)
            anchors.append(
                np.stack(np.meshgrid(centres, centres), axis=-1).reshape(-1, 2).repeat(count, axis=0)
            )
        self._anchors = np.concatenate(anchors)

    def find(self, picture: Picture) -> Square | None:
        """The square around the most confident face."""
        return next(self.faces(self.overview(picture)), None)

    def overview(self, picture: Picture) -> Overview:
        view = picture.view
        whole = Square(view.width / 2, view.height / 2, max(view.width, view.height), 0.0)
        to_shown = whole.to_shown(self._pixels)
        rgb = picture.crop(to_shown, self._pixels)
        scale, corner = to_shown[0], np.array(to_shown[2::3])
        xs, ys = scale * np.arange(self._pixels) + corner[:, None]
        inside = slice(*np.searchsorted(ys, [0, view.height])), slice(*np.searchsorted(xs, [0, view.width]))
        square = np.zeros_like(rgb)
        square[inside] = rgb[inside]
        return Overview(square, rgb[inside] if rgb[inside].size else rgb, scale, corner)

    def faces(self, overview: Overview) -> Iterator[Square]:
        """The square around each face, the most confident first."""
        self._network.inputs[0]()[0] = overview.square * np.float32(2 / 255) - 1
        self._network.run()
        hits = np.flatnonzero(self._network.outputs[1]().ravel() >= self._min_logit)
        scores = 1 / (1 + np.exp(-self._network.outputs[1]().ravel()[hits]))
        rows = self._network.outputs[0]()[0, hits]  # centre, size, then keypoints with the eyes first
        centres = rows[:, :2] + self._anchors[hits]
        low, high = centres - rows[:, 2:4] / 2, centres + rows[:, 2:4] / 2
        areas = rows[:, 2] * rows[:, 3]
        scores[(rows[:, 2:4] <= 0).any(axis=1)] = 0
        while scores.any():
            best = scores.argmax()
            shared = (np.minimum(high, high[best]) - np.maximum(low, low[best])).clip(0).prod(axis=1)
            same_face = shared > _SAME_FACE_IOU * (areas + areas[best] - shared)
            weights = same_face * scores / scores[same_face].sum()
            corners = np.stack([weights @ low, weights @ high]) * overview.scale + overview.corner
            yield Square.around(corners[0], corners[1], weights @ (rows[:, 6:8] - rows[:, 4:6]))
            scores[same_face] = 0
