"""The downloads of a release: a folder for each link, with its video and a note of how asking went."""

import shutil
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from dembench.core.cache import file_stamp
from dembench.core.files import sha256, text_sha256
from dembench.core.folders import WORK_FOLDER
from dembench.core.stored import read_note, write_note
from dembench.curation.download.failures import RETRIED_BY_A_RERUN, Failure
from dembench.curation.download.links import Link


@dataclass(frozen=True)
class Outcome:
    failure: Failure | None = None
    facts: dict[str, str] = field(default_factory=dict)
    cookies: str = ""  # a hash of those that were sent
    not_before: float = 0  # the Unix time until which the host asked to be left alone
    stamp: tuple[int, int] | None = None  # of the video as it arrived
    checksum: str = ""
    cut_short: bool = False  # the video stays for the spans that it holds, until a rerun gets a new one

    @property
    def is_resting(self) -> bool:
        return time.time() < self.not_before


@dataclass(frozen=True)
class Downloads:
    release: Path

    @property
    def _root(self) -> Path:
        return self.release.absolute() / WORK_FOLDER / "downloads"

    def video(self, link: Link) -> Path:
        return self._root / text_sha256(link.url)[:24] / "video"

    def outcome(self, link: Link) -> Outcome | None:
        return read_note(self.video(link).with_name("outcome.json"), Outcome)

    def record(self, link: Link, outcome: Outcome) -> None:
        if outcome.failure is None and not outcome.checksum:
            outcome = replace(outcome, stamp=file_stamp(self.video(link)), checksum=sha256(self.video(link)))
        write_note(self.video(link).with_name("outcome.json"), asdict(outcome))

    def settled(self, link: Link, cookies: str, *, retry_all: bool) -> Outcome | None:
        """The last outcome, unless asking again can give a better one."""
        last = self.outcome(link)
        if last is None or last.failure is None:
            return last if last and not last.cut_short and self._is_intact(link, last) else None
        if last.is_resting:
            return last
        new_account = last.failure.code == "private" and cookies not in ("", last.cookies)
        return None if retry_all or new_account or last.failure.code in RETRIED_BY_A_RERUN else last

    def half(self, link: Link) -> Outcome | None:
        """The last outcome, if it left a video that is cut short."""
        last = self.outcome(link)
        return last if last and last.cut_short and self._is_intact(link, last) else None

    def _is_intact(self, link: Link, last: Outcome) -> bool:
        video = self.video(link)
        return video.is_file() and (last.stamp in (None, file_stamp(video)) or last.checksum == sha256(video))

    def remove(self, link: Link) -> None:
        shutil.rmtree(self.video(link).parent, ignore_errors=True)

    def keep_only(self, links: Iterable[Link]) -> None:
        kept = {self.video(link).parent for link in links}
        for folder in self._root.glob("*"):
            if folder not in kept:
                shutil.rmtree(folder)
