"""One decoded frame, from which small upright RGB crops are cut.

Converting a whole frame to RGB costs more than the face model does, so only the crop is converted.
"""

import math
import re
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import av
import cv2
import numpy as np
from av.sidedata.sidedata import SideDataContainer

from dembench.core.arrays import Floats, Pixels

# (xx, xy, x0, yx, yy, y0) takes a point to (xx x + xy y + x0, yx x + yy y + y0). Plain numbers are quicker
# than NumPy for so few.
type Affine = tuple[float, ...]
type Box = tuple[slice, slice]

WARP = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP

# The nearest sample costs half as much, and is what FFmpeg's usual conversion to RGB takes too.
_WARP_CHROMA = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
_PLANAR_YUV = re.compile(r"yuv(j|a)?4\d\dp(?:(9|1[0246])le)?")
_FULL_RANGE = 2  # FFmpeg's AVCOL_RANGE_JPEG
# The weights of red and blue in luma, by FFmpeg's AVColorSpace. Like FFmpeg, take any other as BT.601.
_LUMA_WEIGHTS = {
    1: (0.2126, 0.0722),
    4: (0.30, 0.11),
    7: (0.212, 0.087),
    9: (0.2627, 0.0593),
    10: (0.2627, 0.0593),
}
_BT601 = (0.299, 0.114)


@dataclass(frozen=True, eq=False)
class View:
    """The picture as a player shows it: upright, with square pixels."""

    width: int
    height: int
    to_stored: Affine  # from a shown pixel to the stored one

    @classmethod
    def of(cls, frame: av.VideoFrame, pixel_aspect: float) -> View:
        turn = _quarter_turn(frame)
        stored = np.array([frame.width, frame.height])
        stretched = np.array([max(1, round(frame.width * pixel_aspect)), frame.height])
        shown = np.abs(turn) @ stretched
        linear = np.diag(stored / stretched) @ turn.T
        shift = (stored - 1) / 2 - linear @ (shown - 1) / 2  # the centres coincide
        return cls(int(shown[0]), int(shown[1]), tuple(np.column_stack([linear, shift]).ravel().tolist()))


@dataclass(frozen=True, eq=False)
class Picture:
    time: float  # seconds
    view: View
    frame: av.VideoFrame

    def crop(self, to_shown: Affine, side: int) -> Pixels:
        """Sample a square of 8-bit RGB. `to_shown` maps its pixels to those of the shown picture.

        Beyond the picture, its edge repeats.
        """
        frame, layout, (y, u, v) = self._planar
        xx, xy, x0, yx, yy, y0 = to_luma = _chain(to_shown, self.view.to_stored)
        across, down = layout.across, layout.down
        # A chroma sample sits amid its luma samples.
        to_chroma = (
            xx / across,
            xy / across,
            (x0 + 0.5) / across - 0.5,
            yx / down,
            yy / down,
            (y0 + 0.5) / down - 0.5,
        )
        luma_map, chroma_map = np.array((to_luma, to_chroma)).reshape(2, 2, 3)
        for plane, to_plane in ((y, to_luma), (u, to_chroma), (v, to_chroma)):
            _prefetch(plane, to_plane, side)
        size, edge = (side, side), cv2.BORDER_REPLICATE
        yuv = cv2.merge(
            [
                cv2.warpAffine(y, luma_map, size, None, WARP, edge),
                cv2.warpAffine(u, chroma_map, size, None, _WARP_CHROMA, edge),
                cv2.warpAffine(v, chroma_map, size, None, _WARP_CHROMA, edge),
            ]
        )
        yuv = _eight_bits(yuv, layout.bits)
        full_range = layout.always_full_range or frame.color_range == _FULL_RANGE
        return cv2.transform(yuv, _yuv_to_rgb(frame.colorspace, full_range), yuv)

    def rgb(self) -> Pixels:
        """The whole shown picture."""
        stored, view = self.frame.to_ndarray(format="rgb24"), self.view
        if view.to_stored == (1, 0, 0, 0, 1, 0):
            return stored
        size, to_stored = (view.width, view.height), np.reshape(view.to_stored, (2, 3))
        return cv2.warpAffine(stored, to_stored, size, None, WARP, cv2.BORDER_REPLICATE)

    def stored_box(self, points: Floats) -> Box:
        """The rows and columns of the stored frame that hold these points of the shown picture."""
        stored = cv2.transform(
            np.ascontiguousarray(points[None, :, :2]), np.reshape(self.view.to_stored, (2, 3))
        )
        left, top, width, height = cv2.boundingRect(stored)
        return slice(max(0, top), max(0, top + height)), slice(max(0, left), max(0, left + width))

    def luma(self, box: Box) -> Pixels:
        """Stored pixels, in 8 bits."""
        return _eight_bits(self._planar.planes[0][box], self._planar.layout.bits)

    def shrunk_luma(self, size: tuple[int, int]) -> Pixels:
        return _eight_bits(cv2.resize(self._planar.planes[0], size), self._planar.layout.bits)

    def quantiser(self, box: Box) -> float:
        """H.264's mean quantiser there, from 0 to 51, or NaN where the decoder kept none."""
        found: Any = SideDataContainer(self.frame).get("VIDEO_ENC_PARAMS")  # type: ignore[call-arg]
        rows, columns = -(-self.frame.height // 16), -(-self.frame.width // 16)
        if found is None or found.nb_blocks != rows * columns:
            return math.nan
        # Each macroblock has five integers, of which the last is its offset. PyAV's qp_map is far slower.
        strides = columns * found.block_size, found.block_size
        offsets = np.ndarray((rows, columns), np.int32, memoryview(found), found.blocks_offset + 16, strides)
        blocks = offsets[tuple(slice(side.start // 16, side.stop // 16 + 1) for side in box)]
        # Each bit of depth adds 6 to the scale.
        return (
            found.qp + float(blocks.mean()) - 6 * (self._planar.layout.bits - 8) if blocks.size else math.nan
        )

    @cached_property
    def _planar(self) -> _Planar:
        frame = self.frame
        if (layout := _planar_layout(frame.format.name)) is None:
            frame, layout = _as_planar_yuv(frame), _Layout(8, 1, 1, True)
        return _Planar(frame, layout, [_pixels(plane, layout.bits) for plane in frame.planes[:3]])


class _Layout(NamedTuple):
    bits: int
    across: int  # luma samples for each chroma sample
    down: int
    always_full_range: bool


class _Planar(NamedTuple):
    frame: av.VideoFrame
    layout: _Layout
    planes: list[Pixels]


def _prefetch(plane: Pixels, to_plane: Affine, side: int) -> None:
    """Touch each cache line under a crop. These reads overlap, where a warp's would wait in turn."""
    xx, xy, x0, yx, yy, y0 = to_plane
    half = side / 2
    x, y, reach = x0 + half * (xx + xy), y0 + half * (yx + yy), half * (abs(xx) + abs(xy))
    plane[
        max(0, int(y - reach)) : max(0, int(y + reach)), max(0, int(x - reach)) : max(0, int(x + reach)) : 64
    ].copy()


def _chain(first: Affine, then: Affine) -> Affine:
    xx, xy, x0, yx, yy, y0 = first
    a, b, c, d, e, f = then
    return (
        a * xx + b * yx,
        a * xy + b * yy,
        a * x0 + b * y0 + c,
        d * xx + e * yx,
        d * xy + e * yy,
        d * x0 + e * y0 + f,
    )


def _quarter_turn(frame: av.VideoFrame) -> Floats:
    """The rotation and mirroring from stored to shown axes, to the nearest quarter turn."""
    # `frame.rotation` loses mirroring, and `frame.side_data` ties the frame into a reference cycle.
    display = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    if display is None:
        return np.eye(2)
    matrix = np.frombuffer(bytes(display), np.int32).reshape(3, 3)[:2, :2].T
    axes = np.eye(2) if abs(matrix[0, 0]) >= abs(matrix[0, 1]) else np.eye(2)[::-1]
    return np.where(matrix < 0, -axes, axes)


@cache
def _planar_layout(pixel_format: str) -> _Layout | None:
    match = _PLANAR_YUV.fullmatch(pixel_format)
    if match is None:
        return None
    chroma = av.VideoFormat(pixel_format, 16, 16).components[1]
    return _Layout(int(match[2] or 8), 16 // chroma.width, 16 // chroma.height, match[1] == "j")


def _as_planar_yuv(frame: av.VideoFrame) -> av.VideoFrame:
    """Convert RGB, grey and packed frames, which are rare enough to take the slow way."""
    converted = frame.reformat(format="yuv444p", dst_colorspace="itu709", dst_color_range=_FULL_RANGE)
    converted.colorspace, converted.color_range = 1, _FULL_RANGE
    return converted


def _pixels(plane: av.video.plane.VideoPlane, bits: int) -> Pixels:
    size = 1 if bits == 8 else 2
    shape, strides = (plane.height, plane.width), (plane.line_size, size)
    return np.ndarray(shape, f"<u{size}", buffer=memoryview(plane), strides=strides)


def _eight_bits(pixels: Pixels, bits: int) -> Pixels:
    return cv2.convertScaleAbs(pixels, alpha=2.0 ** (8 - bits)) if bits > 8 and pixels.size else pixels


@cache
def _yuv_to_rgb(colorspace: int, full_range: bool) -> Floats:
    red, blue = _LUMA_WEIGHTS.get(colorspace, _BT601)
    green = 1 - red - blue
    mix = np.array(
        [
            [1, 0, 2 * (1 - red)],
            [1, -2 * blue * (1 - blue) / green, -2 * red * (1 - red) / green],
            [1, 2 * (1 - blue), 0],
        ]
    )
    if not full_range:
        mix *= [255 / 219, 255 / 224, 255 / 224]
    return np.column_stack([mix, -mix @ [0 if full_range else 16, 128, 128]]).astype(np.float32)
