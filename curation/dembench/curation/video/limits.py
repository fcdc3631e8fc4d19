"""The largest videos that are decoded. Each limit lies well above a real recording."""

from pathlib import Path

from dembench.core.limits import MAX_FRAMES, MAX_SECONDS
from dembench.curation.video.faults import VideoError

MAX_PIXELS = 8192 * 8192
MAX_SIDE = 16_384
MAX_JPEG_BYTES = 2**27

# FFmpeg then refuses a larger frame before it allocates one.
DECODER_OPTIONS = {"max_pixels": str(MAX_PIXELS)}


def refuse_oversized(
    path: Path, *, size: tuple[int, int] = (0, 0), seconds: float = 0, frames: int = 0, jpeg_bytes: int = 0
) -> None:
    for found, limit, unit in (
        (size[0] * size[1], MAX_PIXELS, "pixels a frame"),
        (max(size), MAX_SIDE, "pixels along a side"),
        (seconds, MAX_SECONDS, "seconds"),
        (frames, MAX_FRAMES, "frames"),
        (jpeg_bytes, MAX_JPEG_BYTES, "bytes in a JPEG frame"),
    ):
        if found > limit:
            raise VideoError(
                path, "too_large", f"It has {found:,.0f} {unit}; the limit is {limit:,}. Cut it down."
            )
