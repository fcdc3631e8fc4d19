"""OpenFace's .hog files, by memory map."""

import struct
from pathlib import Path

import numpy as np

from dembench.core.errors import InputError
from dembench.core.limits import MAX_FRAMES, MAX_SECONDS, refuse_over
from dembench.core.stream import Stream, StreamFile
from dembench.curation.readers.clock import frame_rate, rows_within

# Before each frame's values: columns, rows and channels, then 1 for a face or -1 for none.
_HEAD = struct.Struct("<3if")
MAX_VALUES = 2**20  # in a frame; OpenFace writes 4,464 unless told otherwise


def read_hog(path: Path, file: StreamFile, cache: Path | None) -> Stream:
    fps = frame_rate(path, file)
    try:
        # The flags are read, not mapped: touching one in every frame would bring in the whole file.
        with path.open("rb", buffering=0) as stored:
            *cells, _ = _HEAD.unpack(stored.read(_HEAD.size).ljust(_HEAD.size, b"\0"))
            if not all(0 < count <= 1024 for count in cells):
                raise _damaged(path, "it does not begin with the size of a frame")
            width = cells[0] * cells[1] * cells[2]
            refuse_over(path, width, MAX_VALUES, "values in a frame")
            frame_bytes = _HEAD.size + 4 * width
            frames, rest = divmod(path.stat().st_size, frame_bytes)
            if rest:
                raise _damaged(path, f"it ends in the middle of frame {frames + 1}")
            refuse_over(path, frames, MAX_FRAMES, "frames")
            refuse_over(path, frames / fps, MAX_SECONDS, "seconds", "Check its frame rate, or split it.")
            rows = rows_within(file.window, frames, fps)
            valid = np.empty(len(rows), bool)
            for at, row in enumerate(rows):
                stored.seek(row * frame_bytes)
                *found, flag = _HEAD.unpack(stored.read(_HEAD.size))
                if found != cells:
                    raise _damaged(path, f"frame {row + 1} has another size than the first")
                valid[at] = flag > 0
        mapped = np.memmap(path, "<f4", "r", shape=(frames, frame_bytes // 4))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    names = tuple(f"hog_{at}" for at in range(width))
    return Stream(
        mapped[rows.start : rows.stop, -width:], np.arange(rows.start, rows.stop) / fps, valid, names
    )


def _damaged(path: Path, evidence: str) -> InputError:
    return InputError(f"{path} is damaged or no OpenFace .hog file: {evidence}. Copy or extract it again.")
