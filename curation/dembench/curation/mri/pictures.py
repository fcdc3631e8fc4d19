"""Pictures for the review page. They are small, because it shows some for every scan."""

import io

import cv2
import numpy as np

from dembench.core.arrays import Booleans, Floats, Pixels
from dembench.curation.mri.volumes import Volume

_PIXELS_PER_MM = 1.0
# An axis and a share of its length: beside the midline, through the hippocampi, and through the ventricles.
_CUTS = (0, 0.45), (1, 0.5), (2, 0.5)
_SIDES = "P", "L", "L"  # which lies on the left of each cut
_OUTLINE = 0, 140, 255  # orange, as BGR


def overlay(volume: Volume, outline: Booleans | None = None) -> bytes:
    """Three cuts through a volume in RAS order, with the edge of a mask drawn on them."""
    values = volume.values.astype(np.float32)
    low, high = values.min(), np.percentile(values[values > values.min()], 99) if np.ptp(values) else np.inf
    grey = np.clip((values - low) / (high - low), 0, 1) * 255
    extent = np.array(values.shape) * volume.grid.spacing
    extent *= min(_PIXELS_PER_MM, 256 / extent.max())
    tiles = []
    for (axis, share), side in zip(_CUTS, _SIDES, strict=True):
        size = tuple(max(1, round(length)) for length in np.delete(extent, axis))
        tile = cv2.cvtColor(_cut(grey, axis, share, size).astype(np.uint8), cv2.COLOR_GRAY2BGR)
        if outline is not None:
            inside = (_cut(outline.astype(np.float32), axis, share, size) > 0.5).astype(np.uint8)
            tile[inside > cv2.erode(inside, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))] = _OUTLINE
        tile = np.pad(tile, ((0, max(1, round(extent[1:].max())) - len(tile)), (0, 4), (0, 0)))
        tiles.append(cv2.putText(tile, side, (3, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255)))
    return cv2.imencode(".jpg", np.hstack(tiles), [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes()


def motion_plot(shifts_mm: Floats, turns_degrees: Floats, framewise_mm: Floats) -> bytes:
    from matplotlib.figure import Figure  # slow to import, and finished volumes have no motion to show

    figure = Figure(figsize=(7.4, 2.4), dpi=80, layout="constrained")
    shifts, turns, steps = figure.subplots(1, 3)
    shifts.plot(shifts_mm, label=["right", "front", "top"])
    turns.plot(turns_degrees, label=["pitch", "roll", "yaw"])
    steps.plot(range(1, len(framewise_mm) + 1), framewise_mm, color="black")
    shifts.set(title="Shift (mm)", xlabel="Volume")
    turns.set(title="Turn (degrees)", xlabel="Volume")
    steps.set(title="Framewise (mm)", xlabel="Volume", ylim=(0, None))
    for axes in (shifts, turns):
        axes.margins(y=0.3)
        axes.legend(ncols=3, fontsize=8, loc="upper center", frameon=False, handlelength=1, columnspacing=0.8)
    file = io.BytesIO()
    figure.savefig(file, format="jpeg")
    return file.getvalue()


def _cut(values: Pixels, axis: int, share: float, size: tuple[int, ...]) -> Pixels:
    plane = values.take(int(share * values.shape[axis]), axis)
    return cv2.resize(np.ascontiguousarray(plane.T[::-1]), size, interpolation=cv2.INTER_LINEAR)
