"""Many links at once: hosts side by side, and each host's links in turn, with retries."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from dembench.core.progress import progress_bar
from dembench.curation.download.client import Client, LinkFailed, page_facts, read_cookies
from dembench.curation.download.failures import Failure
from dembench.curation.download.links import YOUTUBE, Link
from dembench.curation.download.pacing import LONGEST_WAIT_SECONDS, Pacer
from dembench.curation.download.store import Outcome
from dembench.curation.settings import DownloadSettings

_HOSTS_AT_ONCE = 4
_LINKS_BEFORE_GIVING_UP = 5  # that failed in a row on one host, each after all its retries


def ask_for(
    links: Iterable[Link],
    settings: DownloadSettings,
    *,
    target: Callable[[Link], Path] | None,
    done: Callable[[Link, Outcome], object],
    progress: bool,
) -> None:
    """Download each link to its `target`, or without one only look it up. `done` hears of each at once."""
    by_host: dict[str, list[Link]] = defaultdict(list)
    for link in links:
        by_host[link.host].append(link)
    pacer, cookies = Pacer(), read_cookies(settings.cookies) if settings.cookies else ""

    def work_through(queue: list[Link]) -> None:
        refusal: Outcome | None = None
        in_a_row = 0
        with Client(settings, cookies, pacer) as client:
            for link in queue:
                outcome = refusal or _with_retries(client, pacer, settings, link, target and target(link))
                failure = outcome.failure
                in_a_row = in_a_row + 1 if failure and failure.retry_now else 0
                gives_up = outcome.not_before or in_a_row == _LINKS_BEFORE_GIVING_UP
                if failure and not refusal and (failure.whole_host or gives_up):
                    skipped = Failure(failure.code, f"not asked, after {failure.detail} from the same host")
                    refusal = replace(outcome, failure=skipped)
                done(link, outcome)
                advance()

    total = sum(map(len, by_host.values()))
    with (
        progress_bar("Fetching", total, show=progress) as advance,
        ThreadPoolExecutor(_HOSTS_AT_ONCE) as threads,
    ):
        try:
            list(threads.map(work_through, by_host.values()))
        finally:
            pacer.stop.set()


def _with_retries(
    client: Client, pacer: Pacer, settings: DownloadSettings, link: Link, target: Path | None
) -> Outcome:
    failures, most_bytes = 0, 0
    while True:
        if link.host == YOUTUBE:
            pacer.wait("a YouTube video", settings.youtube_pause_seconds)
        try:
            info = client.look_up(link)
            if target:
                target.parent.mkdir(parents=True, exist_ok=True)
                client.download_to(info, target)
            return Outcome(facts=page_facts(info))
        except LinkFailed as error:
            failure = error.failure
        if client.asked_to_wait_seconds > LONGEST_WAIT_SECONDS:
            return Outcome(failure, not_before=time.time() + client.asked_to_wait_seconds)
        arrived = sum(path.stat().st_size for path in target.parent.glob("piece-*")) if target else 0
        # A transfer that gets further each time is not failing.
        failures, most_bytes = (0, arrived) if arrived > most_bytes else (failures + 1, most_bytes)
        if not failure.retry_now or failures > settings.retries:
            return Outcome(failure)
        pacer.stop.wait(min(settings.backoff_seconds * 2 ** max(0, failures - 1), LONGEST_WAIT_SECONDS))
