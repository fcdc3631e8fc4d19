"""The limits that several readers share, and the refusal of input past any. docs/limits.md lists them all."""

from pathlib import Path

from dembench.core.arrays import Floats
from dembench.core.errors import InputError

MAX_RECORDINGS = 1_000_000
MAX_SECONDS = 12 * 3600
MAX_FRAMES = 60 * MAX_SECONDS
MAX_ROWS = 5_000_000  # of a table or a stream: 12 hours at 100 a second fit
MAX_COLUMNS = 16_384  # as in Excel; openSMILE's ComParE set has 6,373
MAX_LINE = 2**21  # characters

_FIX = "Check that it is the right file and is not damaged, or split it."


def refuse_over(place: Path | str, found: float, limit: int, unit: str, fix: str = _FIX) -> None:
    if found > limit:
        raise InputError(f"{place} is past the limit of {limit:,} {unit}. {fix}")


def refuse_large_file(path: Path, limit: int, kind: str) -> None:
    """A file that is not there is left for its reader to report."""
    if path.is_file():
        refuse_over(path, path.stat().st_size, limit, f"bytes for {kind}")


def refuse_long(path: Path, times: Floats) -> None:
    """Models resample a stream, so one wild time would cost as much as a recording of that length."""
    if len(times):
        fix = "Check its times, which are in seconds, and its frame rate."
        refuse_over(path, float(times.max()) - float(times.min()), MAX_SECONDS, "seconds", fix)
