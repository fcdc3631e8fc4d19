"""`features`: the channels' activity, and measures that people can read, of a video or a release."""

import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from dembench.baselines.microdynamics.extraction import (
    case_signals,
    case_traces,
    prepare_signals,
    worth_workers,
)
from dembench.baselines.microdynamics.geometry import face_traces
from dembench.baselines.microdynamics.prosody import audio_envelope
from dembench.baselines.microdynamics.readable import MEASURES, readable_measures
from dembench.baselines.microdynamics.signals import UNITS, SignalSettings, trace_signals
from dembench.benchmark.reporting.tables import Table
from dembench.core.errors import InputError
from dembench.core.files import PathLike, write_text
from dembench.core.integrity import refuse_changed_streams
from dembench.core.model import Case
from dembench.core.parallel import parallel_map
from dembench.core.progress import progress_bar
from dembench.core.release import MANIFEST, Release
from dembench.core.settings import convert, refuse_unknown
from dembench.core.spreadsheets import spreadsheet_csv
from dembench.core.stored import FORMAT_VERSION
from dembench.core.stream import Stream, StreamFile
from dembench.curation.tracking.track_file import track, track_streams
from dembench.curation.video.frame_rate import FOLDER_FPS

_CRASHED = "Reading it crashed a worker. Get a new copy, or try fewer jobs."
_NO_FACE = "No face could be followed. It needs 0.1 s of one, at 4 frames a second or more."


@dataclass(frozen=True)
class Measured:
    """One recording. With a `problem`, it has no numbers."""

    id: str
    channels: dict[str, float] = field(default_factory=dict)  # each one's mean activity
    measures: dict[str, float | None] = field(default_factory=dict)
    problem: str = ""


@dataclass(frozen=True)
class Features:
    recordings: tuple[Measured, ...]
    settings: SignalSettings
    release: Release | None = None

    @property
    def synthetic(self) -> bool:
        return self.release is not None and self.release.manifest.synthetic

    def to_dict(self) -> dict[str, Any]:
        rows = list(map(asdict, self.recordings))
        found = {"recordings": rows, "synthetic": self.synthetic} if self.release else rows[0]
        return {"format_version": FORMAT_VERSION, **found, "settings": asdict(self.settings)}

    def to_csv(self) -> str:
        """A row for each recording. A release's rows carry their subject and label."""
        facts = ("subject", "label") if self.release else ()
        names = [*self.settings.channel_names, *MEASURES]

        def cells(row: Measured) -> list[object]:
            known = [getattr(self.release.kept[row.id], name) for name in facts] if self.release else []
            return [row.id, *known, *map({**row.channels, **row.measures}.get, names), row.problem]

        return spreadsheet_csv(["id", *facts, *names, "problem"], map(cells, self.recordings))

    def tables(self) -> list[Table]:
        """A single recording's values, or the median and quartiles of many."""

        rows = [{**row.channels, **row.measures} for row in self.recordings]
        shares = {"Median": 0.5, "Lower quartile": 0.25, "Upper quartile": 0.75}
        shares = shares if self.release else {"Value": 0.5}

        def cells(name: str) -> list[str]:
            known = [value for row in rows if (value := row.get(name)) is not None]
            form = "g" if name == "blinks" else ".3f"
            return [f"{np.quantile(known, share):{form}}" if known else "" for share in shares.values()]

        channels = [[name, UNITS[name], *cells(name)] for name in self.settings.channel_names]
        return [
            Table("Mean activity", ["Channel", "Unit", *shares], channels),
            Table("Measures", ["Measure", *shares], [[name, *cells(name)] for name in MEASURES]),
        ]


def features(
    source: PathLike | Release,
    out: PathLike | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    fps: float = FOLDER_FPS,
    jobs: int | None = None,
    progress: bool = False,
) -> Features:
    """Measure a video, a folder of JPEG frames, a file that `track` wrote, or a release's kept recordings.

    `out` is a .csv file to write the table to. `fps` is the rate of a folder of frames.
    """
    refuse_unknown(settings or {}, asdict(SignalSettings()))
    chosen = convert(TypeAdapter(SignalSettings), settings or {})
    if out is not None:
        _check_out(Path(out))
    if isinstance(source, Release) or (Path(source) / MANIFEST).is_file():
        release = Release.open(source)
        found = Features(tuple(_of_release(release, chosen, jobs, progress)), chosen, release)
    else:
        found = Features((_of_file(Path(source), chosen, fps, jobs, progress),), chosen)
    if all(row.problem for row in found.recordings):
        why = found.recordings[0].problem if found.recordings else "It has no kept recording."
        raise InputError(
            f"Nothing in {found.release.root if found.release else source} could be measured. {why}"
        )
    if out is not None:
        write_text(Path(out), found.to_csv())
    return found


def _check_out(out: Path) -> None:
    if out.suffix.lower() != ".csv":
        raise InputError(f"{out} does not end in .csv. Name the table to write, such as features.csv.")
    if out.is_file():
        with out.open("rb") as file:
            if not file.readline(4096).rstrip().endswith(b'"problem"'):
                raise InputError(f"{out} is not a table that `features` wrote. Name a new file.")


def _of_release(
    release: Release, settings: SignalSettings, jobs: int | None, progress: bool
) -> Iterator[Measured]:
    refuse_changed_streams(release)
    cases = [release.case(row) for row in release.kept.values()]
    measure = partial(_of_case, settings=settings)
    if worth_workers(len(cases), jobs):
        title = "Measuring" if progress else None
        yield from parallel_map(
            measure,
            cases,
            jobs=jobs,
            on_crash=lambda case: Measured(case.id, problem=_CRASHED),
            progress=title,
        )
        return
    prepare_signals(cases, jobs, progress)
    with progress_bar("Measuring", len(cases), show=progress) as advance:
        for case in cases:
            yield measure(case)
            advance()


def _of_case(case: Case, settings: SignalSettings) -> Measured:
    try:
        return _measured(case.id, case_traces(case), case_signals(case, settings), settings)
    except InputError as error:
        return Measured(case.id, problem=str(error))


def _of_file(path: Path, settings: SignalSettings, fps: float, jobs: int | None, progress: bool) -> Measured:
    tracked = path.suffix.lower() == ".npz"
    if settings.prosody and (tracked or path.is_dir()):
        raise InputError(f"{path} holds no sound, which prosody needs. Give the video, or leave prosody out.")
    envelope = None
    if settings.prosody:
        envelope = audio_envelope(StreamFile(path.name, format="audio").open(path.parent))
    if tracked:
        traces = _traces(path)
    else:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # Windows keeps a mapped file
            track(path, Path(folder) / "track.npz", fps=fps, jobs=jobs, progress=progress)
            traces = _traces(Path(folder) / "track.npz")
    return _measured(path.stem, traces, trace_signals(traces, settings, envelope), settings)


def _traces(path: Path) -> Stream:
    landmarks, pose = (file.open(path.parent) for file in track_streams(path.name).values())
    frames = len(landmarks)
    if (landmarks.values.shape, pose.values.shape, landmarks.valid.shape) != (
        (frames, 478, 3),
        (frames, 6),
        (frames,),
    ):
        raise InputError(
            f"{path} does not hold 478 landmarks and a pose a frame. Write it with `dembench track`."
        )
    return face_traces(landmarks, pose)


def _measured(name: str, traces: Stream, signals: Stream, settings: SignalSettings) -> Measured:
    if not signals.valid.any():
        return Measured(name, problem=_NO_FACE)
    means = signals.values[signals.valid].mean(axis=0, dtype=np.float64).tolist()
    return Measured(
        name, dict(zip(signals.channels, means, strict=True)), readable_measures(traces, settings)
    )
