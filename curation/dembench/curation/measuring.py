"""Decoding every clip of a release once. Finished clips are remembered, so a rerun or a resume skips them."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from dembench.core.files import PARTIAL_SUFFIX, sha256, text_sha256
from dembench.core.folders import WORK_FOLDER
from dembench.core.parallel import has_cluster, parallel_map, worker_count
from dembench.core.release import STREAMS
from dembench.core.stored import read_note, write_note
from dembench.curation.gate.inspection import INSPECTION_VERSION, write_inspection
from dembench.curation.gate.probe import Probe
from dembench.curation.reasons import Refusal
from dembench.curation.tracking.track_file import TRACKER_VERSION, TrackSummary, track_watched
from dembench.curation.video.faults import VideoError
from dembench.curation.video.folder import frame_files
from dembench.curation.video.source import Video

_CACHE = f"{WORK_FOLDER}/measured"
_BY_FILE = f"{WORK_FOLDER}/seen"


@dataclass(frozen=True)
class Tracked:
    content: str  # SHA-256 of the source
    summary: TrackSummary
    kilobits_per_second: float
    file: str  # the track, within the release
    checksums: tuple[str, str]  # of the track and the inspection
    stamps: str = ""  # of the same two; while these hold, the files need not be read


@dataclass(frozen=True)
class _Note:
    result: Tracked | Refusal


def inspection_path(root: Path, track: str) -> Path:
    return root / _CACHE / Path(track).name


def measure_videos(
    videos: Sequence[Video], root: Path, *, jobs: int | None, progress: bool
) -> dict[Video, Tracked | Refusal]:
    results: dict[Video, Tracked | Refusal] = {}
    pending: dict[Video, int] = {}
    for video in dict.fromkeys(videos):
        try:
            if result := _remembered(_note(video, root), root):
                results[video] = result
            else:
                pending[video] = sum(path.stat().st_size for path in _files(video))
        except (OSError, ValueError, VideoError) as error:
            results[video] = _refusal(error)
    # The largest go first, so that no worker is left alone with one at the end.
    order = sorted(pending, key=pending.__getitem__, reverse=True)
    cores = _cores_for_each([pending[video] for video in order], 1 if has_cluster() else worker_count(jobs))
    measured = parallel_map(
        partial(_measure, root=root),
        list(zip(order, cores, strict=True)),
        jobs=jobs,
        on_crash=lambda _: Refusal("crashed", "Decoding it crashed the worker. Convert it to H.264."),
        progress="Tracking" if progress else None,
    )
    return results | dict(zip(order, measured, strict=True))


def remove_unused(root: Path, tracks: Iterable[str]) -> None:
    """Delete all that was measured of clips with none of these tracks, and what a killed run half wrote."""
    used = {Path(track).stem for track in tracks}
    for path in [*(root / STREAMS).glob("track-*"), *(root / _CACHE).glob("*")]:
        if path.name.partition(".")[0] not in used:
            path.unlink(missing_ok=True)
    for path in [*root.glob(f".*{PARTIAL_SUFFIX}"), *root.glob(f"*/.*{PARTIAL_SUFFIX}")]:
        path.unlink(missing_ok=True)
    for path in (root / _BY_FILE).glob("*"):
        result = _read(path)
        if result is None or (isinstance(result, Tracked) and Path(result.file).stem not in used):
            path.unlink(missing_ok=True)


def _cores_for_each(sizes: Sequence[int], workers: int) -> list[int]:
    """One each, except where cores would idle: beside a clip that dwarfs the rest, or in the last round."""
    cores = [max(1, round(workers * size / max(1, sum(sizes)))) for size in sizes[:workers]]
    cores += [1] * (len(sizes) - len(cores))
    if left_over := len(sizes) % workers:
        cores[-left_over:] = [max(each, workers // left_over) for each in cores[-left_over:]]
    return cores


def _measure(job: tuple[Video, int], root: Path) -> Tracked | Refusal:
    video, cores = job
    try:
        note = _note(video, root)
        video.estimated_frames()  # refuses most bad files before they are read whole
        content = _content_hash(video)
    except VideoError as error:
        result: Tracked | Refusal = _refusal(error)
    except (OSError, ValueError) as error:
        return _refusal(error)
    else:
        result = _track(video, content, root, cores)
    with suppress(OSError, VideoError):  # the video went away meanwhile
        if note == _note(video, root):
            write_note(note, asdict(_Note(result)))
    return result


def _track(video: Video, content: str, root: Path, cores: int) -> Tracked | Refusal:
    # The name shows nothing of the source, whose own name often holds a label.
    file = f"{STREAMS}/track-{_digest(content, video)}.npz"
    inspection = inspection_path(root, file)
    note = inspection.with_suffix(".json")
    tracked = _remembered(note, root)  # if the video was only moved, copied or touched
    if not isinstance(tracked, Tracked):
        try:
            summary, noted = track_watched(video, root / file, Probe, jobs=cores, progress=False)
            kilobits = sum(path.stat().st_size for path in _files(video)) / 125
            rate = round(kilobits * summary.fps / (video.estimated_frames() or summary.frames), 1)
        except VideoError as error:
            return _refusal(error)
        write_inspection(inspection, root / file, noted)
        tracked = Tracked(content, summary, rate, file, (sha256(root / file), sha256(inspection)))
        write_note(note, asdict(_Note(tracked)))
    return replace(tracked, stamps=_stamps([root / file, inspection]))


def _refusal(error: Exception) -> Refusal:
    if isinstance(error, VideoError):
        return Refusal(error.code, error.reason)
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return Refusal("missing", "There is no such file. Check the path.")
    return Refusal("unreadable", f"It cannot be read: {getattr(error, 'strerror', error)}.")


def _read(note: Path) -> Tracked | Refusal | None:
    found = read_note(note, _Note)
    return found.result if found else None


def _remembered(note: Path, root: Path) -> Tracked | Refusal | None:
    """What a note says, unless it or one of its files is missing or damaged."""
    result = _read(note)
    if not isinstance(result, Tracked):
        return result
    files = [root / result.file, inspection_path(root, result.file)]
    with suppress(OSError):
        if _stamps(files) == result.stamps or tuple(map(sha256, files)) == result.checksums:
            return result
    return None


def _files(video: Video) -> list[Path]:
    return frame_files(video.path) if video.path.is_dir() else [video.path]


def _stamps(files: Iterable[Path]) -> str:
    """Any change to one of the files changes this."""
    stats = [(str(path), (s := path.stat()).st_size, s.st_mtime_ns, s.st_ctime_ns) for path in files]
    return text_sha256(json.dumps(stats))


def _note(video: Video, root: Path) -> Path:
    """Where the result for this very file is noted."""
    return root / _BY_FILE / f"{_digest(_stamps(_files(video)), video)}.json"


def _content_hash(video: Video) -> str:
    hashes = [sha256(path) for path in _files(video)]
    return hashes[0] if len(hashes) == 1 else text_sha256("".join(hashes))


def _digest(source: str, video: Video) -> str:
    fps = video.folder_fps if video.path.is_dir() else None
    return text_sha256(
        json.dumps([source, video.start, video.end, fps, TRACKER_VERSION, INSPECTION_VERSION])
    )[:24]
