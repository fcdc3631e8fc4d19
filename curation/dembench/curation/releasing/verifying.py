"""`verify`: whether a release is whole, keeps people apart, and still has its links."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from dembench.core.errors import DembenchError, examples
from dembench.core.files import PathLike, sha256
from dembench.core.integrity import changed_data, own_files, refuse_learnt_leak
from dembench.core.release import RECORDINGS, Release
from dembench.core.settings import check_settings
from dembench.core.stream import MOVED
from dembench.core.task import ROLES, HeldOut, Role, refuse_leakage
from dembench.curation.download.links import Link, stored_link
from dembench.curation.download.store import Outcome
from dembench.curation.marks import WITHDRAWN, read_withdrawn, subject_mark
from dembench.curation.settings import LinkSettings


@dataclass(frozen=True)
class Verification:
    problems: tuple[str, ...]
    files: int  # whose checksums were compared
    links: dict[str, str] | None  # by id: "ok", or a reason code; None if they were not tried

    @property
    def ok(self) -> bool:
        return not self.problems


def verify(
    release: PathLike | Release,
    *,
    links: bool = False,
    settings: Mapping[str, Any] | None = None,
    progress: bool = False,
) -> Verification:
    """With `links`, also ask for the page of each kept link. A block or an outage is not counted as rot."""
    chosen = check_settings(LinkSettings, settings)
    opened = Release.open(release)
    problems = [*_damage(opened), *_leaks(opened)]
    states = _link_states(opened, chosen, progress) if links else None
    for code in ("gone", "private"):
        if lost := [key for key, state in (states or {}).items() if state == code]:
            problems.append(f"These videos are {code}: {examples(lost, 10)}.")
    return Verification(tuple(problems), len(opened.manifest.checksums), states)


def _damage(release: Release) -> Iterator[str]:
    for name in release.damaged(
        sorted({RECORDINGS, *own_files(release.recordings), *release.manifest.checksums})
    ):
        yield (
            f"{name} has changed since the release was made."
            if (release.root / name).exists()
            else f"{name} is missing."
        )
    if (origin := release.manifest.origin) is None or (data := release.data) is None:
        return
    if not data.is_dir():
        yield f"The data folder, {data}, is missing. {MOVED}"
        return
    # A table that has gone was perhaps kept elsewhere, and the release holds what it said.
    tables = [
        name
        for name, known in origin.tables.items()
        if (data / name).is_file() and sha256(data / name) != known
    ]
    if changed := [*tables, *changed_data(data, release.kept.values())]:
        yield f"In {data}, {examples(changed, 10)} is missing or has changed. {release.remake}"


def _leaks(release: Release) -> Iterator[str]:
    rows = {row.id: row for row in release.recordings}
    if len(rows) < len(release.recordings):
        yield f"{RECORDINGS} has an id twice."
    withdrawn = read_withdrawn(release.root / WITHDRAWN)
    if back := [key for key, row in rows.items() if subject_mark(row.subject) in withdrawn]:
        yield f"These were withdrawn and are still here: {examples(back)}. Run `dembench withdraw` again."
    first = {key: row.split for key, row in rows.items() if row.split}
    splits: dict[str, tuple[HeldOut, dict[str, Role]]] = {RECORDINGS: ("group", first)}
    try:
        ties = release.ties
        for name in release.manifest.tasks:
            task = release.task(name)
            refuse_learnt_leak(release, task)
            for number, fold in enumerate(task.folds()):
                roles = {key: role for role in ROLES for key in fold[role]}
                if all(roles != known for _, known in splits.values()):
                    splits[f"Task {name}, fold {number}"] = task.held_out, roles
    except DembenchError as error:
        ties = ()
        yield str(error)
    for place, (held_out, roles) in splits.items():
        shared = [(f"{tie.a} {tie.b}", key) for tie in ties for key in (tie.a, tie.b) if key in roles]
        for key in roles:
            row = rows[key]
            shared += [(unit, key) for unit in row.units(held_out)]
            shared += [
                (f"file {name}", key)
                for name in (
                    row.source,
                    row.content,
                    *(f.path + f.options.get("pattern", "") for f in row.streams.values()),
                )
                if name
            ]
        try:
            refuse_leakage(((unit, rows[key].subject, roles[key]) for unit, key in shared), place, "")
        except DembenchError as error:
            yield str(error).strip()


def _link_states(release: Release, settings: LinkSettings, progress: bool) -> dict[str, str]:
    from dembench.curation.download.batch import ask_for  # yt-dlp is slow to import

    links = {key: link for key, row in release.kept.items() if (link := stored_link(row.source))}
    outcomes: dict[Link, Outcome] = {}
    ask_for(
        dict.fromkeys(links.values()),
        settings.download,
        target=None,
        done=outcomes.__setitem__,
        progress=progress,
    )
    return {key: failure.code if (failure := outcomes[link].failure) else "ok" for key, link in links.items()}
