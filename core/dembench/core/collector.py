"""Python's garbage collector, which would walk the many lasting objects of a large table again and again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collecting_rarely() -> Iterator[None]:
    before = gc.get_threshold()
    gc.set_threshold(before[0] and max(before[0], 100_000))  # 0 is the caller's "never"
    try:
        yield
    finally:
        gc.set_threshold(*before)
