"""`rebuild`: the streams of a links-only release, made again from its links."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from dembench.core.errors import InputError
from dembench.core.files import PathLike
from dembench.core.folders import output_folder
from dembench.core.release import Recording, Release
from dembench.core.settings import check_settings, dotted
from dembench.curation.clip_list import Clip
from dembench.curation.decisions import Decisions
from dembench.curation.download.links import stored_link
from dembench.curation.local import Local
from dembench.curation.measuring import Tracked, remove_unused
from dembench.curation.reasons import Refusal
from dembench.curation.releasing.writing import RELEASE_NAMES, tasks_on, write_curated
from dembench.curation.settings import CurateSettings, LinkSettings
from dembench.curation.sourcing import Sourced, source_clips
from dembench.curation.tracking.track_file import track_streams

_NO_LINK = Sourced(Refusal("missing", "The release gives no link to it."))


@dataclass(frozen=True)
class Rebuilt:
    release: Release
    lost: dict[str, str]  # the reason code, by the id of each kept recording that could not be had


def rebuild(
    release: PathLike | Release,
    out: PathLike,
    *,
    settings: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    progress: bool = False,
) -> Rebuilt:
    """Download and track the kept recordings into a new folder, with the same spans, groups and splits."""
    opened, root = Release.open(release), Path(out)
    height = {key: value for key, value in dotted(opened.manifest.settings) if key == "download.max_height"}
    download = check_settings(LinkSettings, height | dict(dotted(settings or {}))).download
    clips = [
        Clip(row.id, link.url, None, link, row.label, row.subject, True, None, row.start, row.end, None, {})
        for row in opened.kept.values()
        if (link := stored_link(row.source))
    ]
    if not clips:
        raise InputError(f"{opened.root} holds no links, so there is nothing to rebuild it from.")
    if root.resolve() == opened.root.resolve() or Local.read(root).clip_list:
        raise InputError(f"{root} holds a release that rebuilding would replace. Name a new folder.")
    with output_folder(root, "release", RELEASE_NAMES):
        sourced = source_clips(clips, root, CurateSettings(download=download), jobs=jobs, progress=progress)
        rows, checksums = [], {}
        for row in opened.recordings:
            result = sourced.get(row.id, _NO_LINK).result
            if row.excluded:
                rows.append(replace(row, streams={}))
            elif isinstance(result := _unless_changed(row, result), Refusal):
                rows.append(
                    replace(
                        row,
                        split=None,
                        excluded=(result.code,),
                        explanations=(result.explanation,),
                        streams={},
                    )
                )
            else:
                rows.append(
                    replace(
                        row,
                        measured=row.measured | asdict(result.summary),
                        streams=track_streams(result.file),
                    )
                )
                checksums[result.file] = result.checksums[0]
        tasks = tasks_on(opened, {row.id: row.id for row in rows if row.split})
        whole = all(row.split for row in rows if row.id in opened.kept)
        manifest = replace(opened.manifest, checksums=checksums, audit=opened.manifest.audit if whole else "")
        written = write_curated(root, manifest, rows, tasks, opened.ties, Decisions())
        remove_unused(root, checksums)
        Local(videos={key: str(each.path) for key, each in sourced.items() if each.path}).write(root)
    kept = opened.kept
    return Rebuilt(written, {row.id: row.excluded[0] for row in rows if row.excluded and row.id in kept})


def _unless_changed(row: Recording, result: Tracked | Refusal) -> Tracked | Refusal:
    """Sites encode videos anew, which does no harm. One that was edited no longer fits the row's spans."""
    if isinstance(result, Tracked):
        then, now = row.measured, result.summary
        if (
            abs(now.seconds - then["seconds"]) > 0.2
            or abs(now.face_seconds - then["face_seconds"]) > 0.1 * now.seconds
        ):
            return Refusal(
                "changed",
                f"It lasted {then['seconds']:.1f} s, {then['face_seconds']:.1f} s with a face, "
                f"and now lasts {now.seconds:.1f} s, {now.face_seconds:.1f} s with one.",
            )
    return result
