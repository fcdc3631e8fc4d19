"""One attempt at one link, through yt-dlp."""

import io
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import av
from yt_dlp import YoutubeDL
from yt_dlp.cookies import YoutubeDLCookieJar
from yt_dlp.networking.exceptions import HTTPError

from dembench.core.disk import FULL
from dembench.core.errors import InputError
from dembench.core.files import read_text, text_sha256
from dembench.core.limits import MAX_SECONDS
from dembench.curation.download.failures import Failure, classify
from dembench.curation.download.links import Link
from dembench.curation.download.merge import merge
from dembench.curation.download.pacing import LONGEST_WAIT_SECONDS, Pacer, Stopped, retry_after_seconds
from dembench.curation.settings import DownloadSettings
from dembench.curation.video.faults import VideoError

MAX_BYTES = 32 * 2**30

# yt-dlp's messages reach the user as reasons for exclusion.
_SILENT = logging.Logger("yt-dlp", logging.CRITICAL)
# These need no ffmpeg program.
_NATIVE = "[protocol~='^(https?|m3u8(_native)?|http_dash_segments)$']"


class LinkFailed(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


def read_cookies(path: Path) -> str:
    text = read_text(path)
    try:
        with redirect_stderr(io.StringIO()):  # yt-dlp would print the lines that it skips
            YoutubeDLCookieJar(io.StringIO(text)).load()
    except OSError:
        raise InputError(f"{path} is not a cookies file. Export one in the Netscape format.") from None
    return text


class Client(YoutubeDL):  # type: ignore[misc]
    """yt-dlp with paced requests. It retries nothing itself, because it would ignore Retry-After."""

    def __init__(self, settings: DownloadSettings, cookies: str, pacer: Pacer) -> None:
        super().__init__(
            {
                "format": f"bv*{_NATIVE}+ba{_NATIVE}/b{_NATIVE}/bv*{_NATIVE}",
                # The tallest within the cap, or else the smallest. H.264 decodes fastest.
                "format_sort": [f"height:{settings.max_height}", "vcodec:h264"],
                "noplaylist": True,
                "extract_flat": "in_playlist",
                "playlist_items": "1:2",
                "hls_prefer_native": True,
                "skip_unavailable_fragments": False,  # by default a video would come with holes
                "extractor_retries": 0,
                "socket_timeout": settings.timeout_seconds,
                "cookiefile": io.StringIO(cookies) if cookies else None,  # a file would be rewritten
                "cachedir": False,
                "logger": _SILENT,
                "noprogress": True,
                "color": "never",
                "progress_hooks": [self._watch_transfer],
            }
        )
        self._pacer, self._pause_seconds = pacer, settings.pause_seconds
        self._status: int | None = None
        self._transferring = False
        self.asked_to_wait_seconds = 0.0

    def urlopen(self, req: Any) -> Any:
        host = urlsplit(req if isinstance(req, str) else req.url).hostname or ""
        # The pieces of one video follow each other at once, as they do for a player.
        self._pacer.wait(host, 0 if self._transferring else self._pause_seconds)
        self._status = None
        try:
            return super().urlopen(req)
        except HTTPError as error:
            self._status = error.status
            wait = self.asked_to_wait_seconds = retry_after_seconds(error.response.headers.get("Retry-After"))
            if wait <= LONGEST_WAIT_SECONDS:
                self._pacer.hold(host, wait)
            raise

    def look_up(self, link: Link) -> dict[str, Any]:
        """What the page says of its one video, with the formats chosen."""
        self._transferring, self.asked_to_wait_seconds = False, 0
        with self._failures():
            info = self.extract_info(link.url, download=False)
            while len(entries := info.get("entries", ())) == 1:
                info = self.process_ie_result(entries[0], download=False)
        if "entries" in info:
            raise LinkFailed(Failure("not_one_video", "it lists several, or none"))
        if info.get("is_live"):
            raise LinkFailed(Failure("temporary", "it is still being broadcast"))
        if (info.get("duration") or 0) > MAX_SECONDS:
            raise LinkFailed(Failure("too_large", f"{MAX_SECONDS // 3600} hours"))
        return dict(info)

    def download_to(self, info: dict[str, Any], target: Path) -> None:
        """Pieces gather beside `target`, and a later attempt carries on from them."""
        self._transferring = True
        pieces = []
        for chosen in info.get("requested_formats") or [info]:
            piece = target.with_name(f"piece-{text_sha256(chosen['format_id'])[:12]}")
            try:
                with self._failures():
                    self.dl(
                        str(piece), {k: v for k, v in (info | chosen).items() if k != "requested_formats"}
                    )
            finally:
                self._pacer.hold(urlsplit(chosen["url"]).hostname or "", self._pause_seconds)
            if not piece.is_file():
                raise LinkFailed(Failure("temporary", "no file arrived", retry_now=True))
            pieces.append(piece)
        try:
            if len(pieces) == 1:
                pieces[0].replace(target)
            else:
                merge(pieces[0], pieces[1], target)
        except VideoError, av.FFmpegError:  # a full disk is neither, so then the pieces stay
            _remove(pieces)
            raise LinkFailed(Failure("temporary", "its picture or sound arrived damaged")) from None
        _remove(pieces)

    def _watch_transfer(self, progress: dict[str, Any]) -> None:
        if self._pacer.stop.is_set():
            raise Stopped
        if max(progress.get("total_bytes") or 0, progress.get("downloaded_bytes") or 0) > MAX_BYTES:
            raise LinkFailed(Failure("too_large", f"{MAX_BYTES // 2**30} GiB"))

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except LinkFailed:
            raise
        except Exception as error:  # an extractor meets strange pages, and can raise anything
            message = re.sub(r"https?://\S+", "", str(error))  # words in a URL say nothing about the error
            for code in FULL:
                if f"[Errno {code}]" in message:
                    raise OSError(code, os.strerror(code)) from None
            if "unable to write data" in message or "unable to open for writing" in message:
                raise OSError(message.removeprefix("ERROR: ")) from None
            failure = classify(message, self._status if "HTTP Error" in message else None)
            if self._transferring and failure.code == "gone":  # the page is there, so its link has expired
                failure = Failure("temporary", failure.detail, retry_now=True)
            raise LinkFailed(failure) from None


def _remove(pieces: list[Path]) -> None:
    for piece in pieces:
        piece.unlink(missing_ok=True)


def page_facts(info: dict[str, Any]) -> dict[str, str]:
    """Whatever is known of the title, channel, upload date and licence."""
    day = info.get("upload_date") or ""
    facts = {
        "title": info.get("title"),
        "channel": info.get("channel") or info.get("uploader"),
        "channel_id": info.get("channel_id") or info.get("uploader_id"),
        "upload_date": day and f"{day[:4]}-{day[4:6]}-{day[6:]}",
        "licence": info.get("license"),
    }
    return {name: str(value) for name, value in facts.items() if value}
