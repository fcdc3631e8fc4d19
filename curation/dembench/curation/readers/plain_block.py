"""The quick way through regular lines of numbers: only the wanted cells are ever looked at one by one.

A CSV library visits every cell, and 97% of an OpenFace file's are not action units. Here the separators are
counted 64 bytes at a time, and that count leads straight to any cell.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow
from pyarrow import compute

from dembench.core.arrays import Floats, Integers

COMMENT_MARKS = "%@"  # ARFF's
_WORD = 64


class Irregular(ValueError):
    """The block needs a proper CSV parser."""


class PlainBlock:
    """Lines that each end in a line feed and hold `width` cells. Bytes after the last one are ignored."""

    def __init__(self, text: bytes, separator: str, width: int) -> None:
        self._text, self._separator, self._width = text, separator.encode(), width
        ends = [-1]
        while (end := text.find(b"\n", ends[-1] + 1)) >= 0:
            ends.append(end)
        self.lines = len(ends) - 1
        data = np.frombuffer(text, np.uint8, ends[-1] + 1)
        marks = np.empty(-(-len(data) // _WORD) * _WORD, bool)
        np.equal(data, ord(separator), out=marks[: len(data)])
        marks[len(data) :], marks[ends[1:]] = False, True  # so every cell is followed by a mark
        self._marks = marks.reshape(-1, _WORD)
        self._counts = np.bitwise_count(np.packbits(marks).view(np.uint64))
        self._totals = np.cumsum(self._counts, dtype=np.int32)
        self._starts, self._ends = np.array(ends[:-1], int) + 1, np.array(ends[1:], int)
        if (
            not self.lines
            or self._totals[-1] != self.lines * width
            or (self._mark(np.arange(1, self.lines + 1, dtype=np.int32) * width - 1) != self._ends).any()
            or not set(data[self._starts].tobytes()).isdisjoint(COMMENT_MARKS.encode())
        ):
            raise Irregular

    def numbers(self, rows: Integers, columns: Sequence[int]) -> Floats:
        """(rows, columns)."""
        if not len(rows):
            return np.empty((0, len(columns)))
        wanted = set(columns)
        # Neighbouring columns are cut out together, from the mark before them to the mark after.
        edges = sorted({column - 1 for column in wanted} ^ wanted)
        cuts = self._mark((rows[:, None] * self._width + edges).ravel().astype(np.int32))
        cuts[::2] += 1
        # With no copy, the text is an array of strings in which those between the pieces are null.
        buffers = b"\x55" * (len(cuts) // 8 + 1), cuts.astype(np.int32), self._text
        pieces = pyarrow.Array.from_buffers(
            pyarrow.string(), len(cuts) - 1, list(map(pyarrow.py_buffer, buffers))
        )
        try:
            cells = compute.ascii_trim_whitespace(compute.split_pattern(pieces, self._separator).values)
            numbers: Any = np.from_dlpack(cells.cast(pyarrow.float64()))
        except pyarrow.ArrowInvalid, UnicodeDecodeError:  # the second, when its message quotes the cell
            raise Irregular from None
        return np.asarray(numbers.reshape(len(rows), -1)[:, np.searchsorted(sorted(wanted), columns)])

    def _mark(self, numbers: Integers) -> Integers:
        """Where the marks with these numbers are. Number -1 is just before the text."""
        words = np.searchsorted(self._totals, numbers, side="right")
        found = np.flatnonzero(self._marks[words])
        last = np.cumsum(self._counts[words], dtype=np.int32)
        within = found.take(last - (self._totals[words] - numbers), mode="clip") % _WORD
        return np.where(numbers < 0, -1, words * _WORD + within)
