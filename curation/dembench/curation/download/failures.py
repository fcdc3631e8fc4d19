"""Why a link gave no video, and whether asking again can help."""

from dataclasses import dataclass
from typing import Literal

type Code = Literal["gone", "private", "blocked", "temporary", "not_one_video", "too_large"]

RETRIED_BY_A_RERUN = ("blocked", "temporary")

_ADVICE: dict[Code, str] = {
    "gone": "The video is gone",
    "private": "The video needs an account; pass --cookies if yours may see it",
    "blocked": "The site turned the request away; rerun later, or with --cookies",
    "temporary": "The download failed; a rerun tries again",
    "not_one_video": "The link does not lead to one finished video",
    "too_large": "The video is past the limit for a download",
}


@dataclass(frozen=True)
class Failure:
    code: Code
    detail: str
    retry_now: bool = False
    whole_host: bool = False  # its other links would fail too, and asking prolongs a ban

    @property
    def explanation(self) -> str:
        return f"{_ADVICE[self.code]} ({self.detail})."


def classify(message: str, status: int | None = None) -> Failure:
    """Read yt-dlp's message. YouTube's texts overlap, so the order matters: a block is never link rot."""
    text, detail = message.casefold(), _detail(message, status)

    def says(*phrases: str) -> bool:
        return any(phrase in text for phrase in phrases)

    if status == 429 or says("http error 429", "try again later", "rate-limited"):
        return Failure("blocked", detail, retry_now=True, whole_host=True)
    if says("not a bot", "captcha"):
        return Failure("blocked", detail, whole_host=True)
    if status in (403, 451) or says("in your country", "from your location"):
        return Failure("blocked", detail)
    if status == 401 or says("private video", "video is private", "confirm your age", "age-restricted"):
        return Failure("private", detail)
    if says("members", "registered users", "--cookies", "drm protect"):
        return Failure("private", detail)
    if status in (404, 410) or says("video unavailable", "video is unavailable", "has been removed"):
        return Failure("gone", detail)
    if says("no longer available", "has been terminated"):
        return Failure("gone", detail)
    if says("unsupported url"):
        return Failure("not_one_video", "the page shows none")
    return Failure("temporary", detail, retry_now=status is None or status == 408 or status >= 500)


def _detail(message: str, status: int | None) -> str:
    if status is not None:
        return f"HTTP {status}"
    # The rest is advice on yt-dlp's own options, and Python objects.
    first = message.removeprefix("ERROR: ").partition(" (caused by")[0].partition(". Use --")[0]
    return " ".join(first.split())[:200].rstrip(".")
