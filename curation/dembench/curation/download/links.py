"""Telling links from paths, and giving every spelling of a link one form."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qs, urldefrag, urlsplit

YOUTUBE = "youtube.com"

_URL = re.compile(r"https?://|(?:www\.|youtu\.be/|(?:m\.)?youtube\.com/)", re.IGNORECASE)
_YOUTUBE_HOST = re.compile(r"(?:.+\.)?(?:youtube(?:-nocookie)?\.com|youtu\.be)")
_YOUTUBE_PATH = re.compile(r"/(?:(?:shorts|embed|live|v)/)?([\w-]{11})/?", re.ASCII)
_YOUTUBE_ID = re.compile(r"[\w-]{11}", re.ASCII)
# Such as patient_007. About one real id in ten thousand looks like this.
_NUMBERED_NAME = re.compile(r"(?:[A-Z]?[a-z]+|[A-Z]+)?(?:[_-]?\d+)+")


@dataclass(frozen=True)
class Link:
    url: str
    host: str
    youtube_id: str | None = None


def is_url(source: str) -> bool:
    return bool(_URL.match(source))


def parse_link(source: str) -> Link | None:
    """The link that a URL or a bare YouTube id spells. A name that may be a person's is never one."""
    if not is_url(source):
        is_id = _YOUTUBE_ID.fullmatch(source) and not _NUMBERED_NAME.fullmatch(source)
        return _youtube(source) if is_id else None
    url = source if source.lower().startswith("http") else f"https://{source}"
    try:
        parts = urlsplit(url)
        if not parts.hostname or parts.port == 0:  # reading the port checks it
            return None
    except ValueError:
        return None
    if _YOUTUBE_HOST.fullmatch(parts.hostname):
        # Rebuilt from the id, because with a `list` parameter yt-dlp would fetch a playlist.
        in_path = _YOUTUBE_PATH.fullmatch(parts.path)
        video = parse_qs(parts.query).get("v", [in_path[1] if in_path else ""])[0]
        return _youtube(video) if _YOUTUBE_ID.fullmatch(video) else Link(url, YOUTUBE)
    return Link(urldefrag(url).url, parts.hostname)


def stored_link(source: str | None) -> Link | None:
    """The link in a release's row, where a link is always a whole URL."""
    return parse_link(source) if source and is_url(source) else None


def _youtube(video: str) -> Link:
    return Link(f"https://www.youtube.com/watch?v={video}", YOUTUBE, video)
