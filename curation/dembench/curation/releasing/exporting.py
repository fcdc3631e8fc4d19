"""`export`: each kept recording as a video file of its own."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import quote

import av

from dembench.core.committing import commit, scratch_folder
from dembench.core.errors import InputError
from dembench.core.files import PathLike, text_sha256
from dembench.core.folders import output_folder
from dembench.core.parallel import parallel_map
from dembench.core.release import Release
from dembench.core.stored import document_text
from dembench.curation.local import Local
from dembench.curation.video.export import export_span
from dembench.curation.video.faults import VideoError
from dembench.curation.video.frame_rate import FOLDER_FPS
from dembench.curation.video.source import Video

_INDEX, _CLIPS = "export.json", "clips"


@dataclass(frozen=True)
class Export:
    files: dict[str, Path]  # by recording id
    failed: dict[str, str]  # why, by recording id


def export_clips(
    release: PathLike | Release,
    out: PathLike,
    *,
    lossless: bool = False,
    jobs: int | None = None,
    progress: bool = False,
) -> Export:
    """Write the frames between each kept recording's start and end. A rerun writes only what is missing."""
    opened, folder = Release.open(release), Path(out)
    if opened.data:
        raise InputError(
            f"{opened.root} was imported, and `export` is for curated clips. Its files are in {opened.data}."
        )
    targets = {}
    for key, row in opened.kept.items():
        made_from = text_sha256(repr((key, row.streams, row.start, row.end, lossless)))[:8]
        targets[key] = folder / _CLIPS / f"{quote(key, safe='@')[:100].lstrip('.-')}-{made_from}.mp4"
    with output_folder(folder, "export", (_INDEX, _CLIPS)):
        missing = {key: path for key, path in targets.items() if not path.exists()}
        failed = export_rows(opened, missing, folder, lossless=lossless, jobs=jobs, progress=progress)
        files = {key: path for key, path in targets.items() if key not in failed}
        stale = set((folder / _CLIPS).glob(f"*-{'[0-9a-f]' * 8}.mp4")) - set(files.values())
        index = document_text({"files": {key: f"{_CLIPS}/{path.name}" for key, path in files.items()}})
        commit(folder, {**dict.fromkeys(f"{_CLIPS}/{path.name}" for path in stale), _INDEX: index})
    return Export(files, failed)


def export_rows(
    release: Release,
    targets: Mapping[str, Path],
    held: Path,
    *,
    lossless: bool,
    jobs: int | None,
    progress: bool,
) -> dict[str, str]:
    """Write recordings to the paths given by id, within the `held` folder. Say why for those that fail."""
    paths, rows = Local.read(release.root).videos, release.kept
    fps = release.manifest.settings.get("folder_fps", FOLDER_FPS)
    known = [key for key in targets if key in paths]
    work = [
        (
            Video(Path(paths[key]), rows[key].start, rows[key].end, fps),
            targets[key].absolute(),
            rows[key].measured["frames"],
        )
        for key in known
    ]
    whys = parallel_map(
        partial(_export, scratch=scratch_folder(held).absolute(), lossless=lossless),
        work,
        jobs=jobs,
        on_crash=lambda _: "Decoding it crashed the worker.",
        progress="Exporting" if progress else None,
    )
    unknown = "Its video is not on this machine. Run `dembench curate` or `dembench rebuild` first."
    results = dict.fromkeys(targets, unknown) | dict(zip(known, whys, strict=True))
    return {key: why for key, why in results.items() if why}


def _export(job: tuple[Video, Path, float], scratch: Path, lossless: bool) -> str:
    """A file gets its name only once its frames have been counted, since a rerun trusts that name."""
    video, target, frames = job
    try:
        if export_span(video, scratch / target.name, lossless=lossless) == frames:
            target.parent.mkdir(exist_ok=True)
            (scratch / target.name).replace(target)
            return ""
    except VideoError as error:
        return error.reason
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise
        return f"It cannot be encoded: {error.strerror}."
    return "Its video has changed. Run `dembench curate` again."
