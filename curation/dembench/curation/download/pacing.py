"""Spacing out the requests to each host."""

import threading
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

LONGEST_WAIT_SECONDS = 300


class Stopped(BaseException):
    """The job was interrupted. Not an Exception, which yt-dlp would take for a failed request."""


class Pacer:
    """Shared by every download of a job, so that more threads never mean more requests to one host."""

    def __init__(self) -> None:
        self.stop = threading.Event()
        self._lock = threading.Lock()
        self._free_at: dict[str, float] = {}

    def wait(self, host: str, pause_seconds: float) -> None:
        """Wait until `host` may be asked, and then keep others from asking for a while."""
        while not self.stop.is_set():
            with self._lock:
                now = time.monotonic()
                remaining = self._free_at.get(host, now) - now
                if remaining <= 0:
                    self._free_at[host] = now + pause_seconds
                    return
            self.stop.wait(remaining)
        raise Stopped

    def hold(self, host: str, seconds: float) -> None:
        with self._lock:
            self._free_at[host] = max(self._free_at.get(host, 0), time.monotonic() + seconds)


def retry_after_seconds(header: str | None) -> float:
    """A Retry-After header holds a number of seconds or a date (RFC 9110, section 10.2.3)."""
    text = (header or "").strip()
    if text.isdecimal():
        return float(text[:9])
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(text).timestamp() - time.time())
    return 0.0
