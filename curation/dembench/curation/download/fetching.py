"""Bringing a release's downloads up to date."""

from collections.abc import Iterable
from dataclasses import replace

from dembench.core.files import read_text, text_sha256
from dembench.curation.download.links import Link
from dembench.curation.download.store import Downloads, Outcome
from dembench.curation.settings import DownloadSettings


def fetch_links(
    links: Iterable[Link], downloads: Downloads, settings: DownloadSettings, *, progress: bool
) -> dict[Link, Outcome]:
    """Download what is missing and can still be had. Tracking then proves each file by decoding it."""
    account = text_sha256(read_text(settings.cookies)) if settings.cookies else ""
    known = {link: downloads.settled(link, account, retry_all=settings.retry_all) for link in links}
    outcomes = {link: outcome for link, outcome in known.items() if outcome}
    # What there is of a video is better than none, should asking for it again fail.
    halves = {link: last for link in known if (last := downloads.half(link))}
    resting = {link.host: outcome for link, outcome in outcomes.items() if outcome.is_resting}
    outcomes |= {link: resting[link.host] for link in known if link not in outcomes and link.host in resting}

    def done(link: Link, outcome: Outcome) -> None:
        outcomes[link] = outcome
        if not (outcome.failure and link in halves):
            downloads.record(link, replace(outcome, cookies=account))

    if wanted := [link for link in known if link not in outcomes]:
        from dembench.curation.download.batch import ask_for  # yt-dlp is slow to import

        ask_for(wanted, settings, target=downloads.video, done=done, progress=progress)
    return outcomes | {link: last for link, last in halves.items() if outcomes[link].failure}
