"""A recording's signals, worked out once and then read from the release's cache."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from weakref import WeakSet

from dembench.baselines.microdynamics.geometry import TRACES, face_traces
from dembench.baselines.microdynamics.prosody import audio_envelope
from dembench.baselines.microdynamics.signals import SignalSettings, trace_signals
from dembench.core.cache import Arrays, cached
from dembench.core.errors import InputError
from dembench.core.model import Case
from dembench.core.parallel import has_cluster, parallel_map, worker_count
from dembench.core.stream import Stream
from dembench.curation.tracking.track_file import TRACKER_VERSION

# Raise this when the traces or the signals are worked out differently.
VERSION = 5
_FACE = "landmarks", "pose"
_TRACKS_WORTH_WORKERS = 1000
# Tracking these killed a worker, and would kill this process too.
_crashed: WeakSet[Case] = WeakSet()


def case_signals(case: Case, settings: SignalSettings | None = None) -> Stream:
    """`trace_signals` of a case, valid only within its usable spans."""
    chosen = settings or SignalSettings()
    key = (
        VERSION,
        TRACKER_VERSION,
        {field.name: getattr(chosen, field.name) for field in fields(SignalSettings)},
    )
    path = case.cache_file("microdynamics-signals", [*_FACE, *["audio"] * chosen.prosody], key)

    def signals() -> Stream:
        return trace_signals(case_traces(case), chosen, _envelope(case) if chosen.prosody else None)

    return _cached_stream(path, signals, chosen.channel_names)


def case_traces(case: Case) -> Stream:
    """No setting changes these, so a sweep reads the landmarks once."""
    if case in _crashed:
        raise InputError(f"Tracking {case.path('landmarks')} crashed. Get a new copy, or try fewer jobs.")
    return _cached_stream(_traces_file(case), lambda: face_traces(*map(case.stream, _FACE)), TRACES)


def prepare_signals(cases: Sequence[Case], jobs: int | None = None, progress: bool = False) -> None:
    """Fill the cache in parallel for cases that must be tracked first, and for many stored tracks."""
    untracked: list[Case] = []
    stored: list[Case] = []
    for case in cases:
        with suppress(InputError, KeyError):  # reported when the case is read
            if not _traces_file(case).exists():
                (stored if case.streams["landmarks"].format == "npz" else untracked).append(case)
    many = worth_workers(len(stored), jobs)
    title = ("Tracking" if untracked else "Reading") if progress else None
    parallel_map(_trace, untracked + stored * many, jobs=jobs, on_crash=_crashed.add, progress=title)


def worth_workers(tracks: int, jobs: int | None) -> bool:
    """Whether reading this many stored tracks takes longer than starting workers for it."""
    return has_cluster() or (tracks >= _TRACKS_WORTH_WORKERS and worker_count(jobs) > 1)


def _envelope(case: Case) -> Stream:
    path = case.cache_file("microdynamics-envelope", ["audio"], VERSION)
    return _cached_stream(path, lambda: audio_envelope(case.stream("audio")), ("loudness",))


def _trace(case: Case) -> None:
    with suppress(InputError):
        case_traces(case)


def _traces_file(case: Case) -> Path:
    return case.cache_file("microdynamics-traces", _FACE, (VERSION, TRACKER_VERSION))


def _cached_stream(path: Path, compute: Callable[[], Stream], channels: tuple[str, ...]) -> Stream:
    def arrays() -> Arrays:
        stream = compute()
        return {"values": stream.values, "time": stream.coordinates, "valid": stream.valid}

    found = cached(path, arrays)
    return Stream(found["values"], found["time"], found["valid"], channels)
