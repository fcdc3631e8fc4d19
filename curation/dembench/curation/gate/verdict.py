"""From a clip's measurements to its usable spans, or the reasons why it has too few."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dembench.core.arrays import Booleans
from dembench.core.release import Evidence
from dembench.core.stream import Span
from dembench.curation.gate.boundaries import cuts, dissolves
from dembench.curation.gate.checks import checks
from dembench.curation.gate.inspection import Inspection
from dembench.curation.gate.people import Recogniser, by_looks, main_person
from dembench.curation.gate.runs import runs
from dembench.curation.reasons import Refusal
from dembench.curation.settings import GateSettings

# Left out on both sides of a cut or a lost face. The tracker settles in it, and models see a clear gap.
_MARGIN_SECONDS = 0.15
_FLICKER_SECONDS = 0.5  # a face that is back this soon was lost by the tracker
_NAMED_SHARE = 0.25  # a fault is named as a reason if it touches this much of the time that was lost


@dataclass(frozen=True)
class Verdict:
    spans: tuple[Span, ...]
    unusable: tuple[tuple[float, float, str], ...]  # the rest of the clip: start, end and a reason code
    refusals: tuple[Refusal, ...]


@dataclass(frozen=True, eq=False)
class _Fault:
    code: str
    frames: Booleans
    evidence: Evidence


class _Timeline:
    """A clip's frames, and the faults found in them so far. The first fault in a frame gives it its code."""

    def __init__(self, frames: np.ndarray) -> None:
        self.time = frames["time"]
        steps = np.diff(self.time)
        self.period = float(np.median(steps)) if len(steps) else 1 / 30
        # A frame before a hole in the video counts for no longer than others.
        self.shown_for = np.append(np.minimum(steps, max(0.5, 2 * self.period)), self.period)
        self.usable = np.ones(len(frames), bool)
        self.faults: list[_Fault] = []

    def seconds(self, frames: Booleans | slice) -> float:
        return round(float(self.shown_for[frames].sum()), 3)

    def span(self, run: slice) -> Span:
        # Rounded down, the bounds still part the same frames.
        bounds = np.array([self.time[run.start], self.time[run.stop - 1] + self.shown_for[run.stop - 1]])
        start, end = (np.floor(bounds * 1e5 + 1e-4) / 1e5).tolist()
        return start, end

    def around(self, boundaries: Booleans) -> Booleans:
        """The frames in the margins of boundaries, each of which lies just before a marked frame."""
        margin = np.zeros(len(self.time), bool)
        for at in np.flatnonzero(boundaries).tolist():
            before, after = self.time[at - 1] - _MARGIN_SECONDS, self.time[at] + _MARGIN_SECONDS
            margin[
                slice(*np.searchsorted(self.time, [before + self.period / 2, after - self.period / 2]))
            ] = True
            margin[at - 1 : at + 1] = True
        return margin

    def spoil(self, code: str, frames: Booleans, evidence: Evidence) -> None:
        if frames.any():
            self.faults.append(_Fault(code, frames, evidence))
            self.usable &= ~frames

    def unusable(self) -> Iterator[tuple[float, float, str]]:
        told = self.usable.copy()
        for fault in self.faults:
            yield from ((*self.span(run), fault.code) for run in runs(fault.frames & ~told))
            told |= fault.frames


def judge(
    inspection: Inspection, limits: GateSettings, recognise: Recogniser | None = None, *, keep: bool = False
) -> Verdict:
    """Without `recognise`, people are told apart by their looks.

    With `keep`, quality and length are waived. Cuts, other people and the lack of a face still count.
    """
    frames, timeline = inspection.frames, _Timeline(inspection.frames)
    face, fps = frames["valid"], 1 / timeline.period
    cut = cuts(frames, fps, limits) & face & np.roll(face, 1)
    comes_or_goes = np.diff(face, prepend=face[0])
    shots = (cut | comes_or_goes).cumsum()
    flicker = np.zeros_like(face)
    for run in runs(~face):
        flicker[run] = run.start > 0 and run.stop < len(face) and timeline.seconds(run) <= _FLICKER_SECONDS

    absent = (~face & ~flicker) | (timeline.around(np.diff(~face & ~flicker, prepend=~face[0])) & face)
    timeline.spoil(
        "no_face",
        absent,
        _needs("time with a face in seconds", timeline.seconds(face), limits, "min_seconds"),
    )
    for check in () if keep else checks(inspection, shots, fps, limits):
        if (failing := check.failing(limits) & face).any():
            value = float(np.median(check.values[failing]))
            timeline.spoil(check.code, failing, _needs(check.measure, value, limits, check.setting))
    breaks = {
        "unstable_tracking": flicker | timeline.around(np.diff(flicker, prepend=False)),
        "scene_cuts": timeline.around(cut) | dissolves(inspection, shots, limits),
    }
    _spoil_breaks(timeline, breaks, limits)
    refusals = _spoil_other_people(timeline, inspection, limits, recognise)

    spans = tuple(timeline.span(run) for run in runs(timeline.usable))
    if keep and spans:
        refusals = []
    elif not spans or timeline.seconds(timeline.usable) < limits.min_seconds:
        refusals = [*refusals, *_reasons(timeline, limits)]
    return Verdict(spans, tuple(sorted(timeline.unusable())), tuple(refusals))


def _spoil_breaks(timeline: _Timeline, breaks: dict[str, Booleans], limits: GateSettings) -> None:
    """Leave out each break, and the fragments that are too brief, under the code of what ended them."""
    setting = min("min_span_seconds", "min_seconds", key=lambda name: getattr(limits, name))
    pieces = runs(timeline.usable & ~np.logical_or.reduce(list(breaks.values())))
    brief = [run for run in pieces if timeline.seconds(run) < getattr(limits, setting)]
    longest = max(map(timeline.seconds, brief), default=0)
    evidence = _needs("longest unbroken stretch in seconds", longest, limits, setting)
    spoilt = {code: frames.copy() for code, frames in breaks.items()} | {
        "too_short": ~np.ones_like(timeline.usable)
    }
    for run in brief:
        beside = slice(max(0, run.start - 1), run.stop + 1)
        spoilt[next((code for code in breaks if breaks[code][beside].any()), "too_short")][run] = True
    for code, frames in spoilt.items():
        timeline.spoil(code, frames, evidence)


def _spoil_other_people(
    timeline: _Timeline, inspection: Inspection, limits: GateSettings, recognise: Recogniser | None
) -> list[Refusal]:
    """Leave out all but the main person. If no one clearly is that, the label cannot be given to anyone."""
    pieces = runs(timeline.usable)
    if len(pieces) < 2:
        return []
    spans = [timeline.span(run) for run in pieces]
    likenesses = recognise(spans) if recognise else by_looks(inspection, spans, limits.same_look)
    others = np.zeros_like(timeline.usable)
    for run, is_main in zip(pieces, main_person(spans, likenesses), strict=True):
        others[run] = not is_main
    share = 1 - timeline.seconds(others) / timeline.seconds(timeline.usable)
    left = timeline.seconds(timeline.usable & ~others)
    timeline.spoil(
        "other_person", others, _needs("main person's time in seconds", left, limits, "min_seconds")
    )
    if share >= limits.min_main_share:
        return []
    return [
        _refusal("several_people", _needs("main person's share of the time", share, limits, "min_main_share"))
    ]


def _reasons(timeline: _Timeline, limits: GateSettings) -> list[Refusal]:
    lost, whole, left = (
        timeline.seconds(frames) for frames in (~timeline.usable, slice(None), timeline.usable)
    )
    named: dict[str, Refusal] = {}
    for fault in sorted(timeline.faults, key=lambda fault: -timeline.seconds(fault.frames)):
        seconds = timeline.seconds(fault.frames)
        if fault.code not in (*named, "too_short") and seconds >= _NAMED_SHARE * lost:
            extent = f" That spoils {seconds:.1f} of {whole:.1f} s."
            named[fault.code] = _refusal(fault.code, fault.evidence, extent)
    if whole < limits.min_seconds:
        named["too_short"] = _refusal("too_short", _needs("length in seconds", whole, limits, "min_seconds"))
    if not named:
        setting = "min_seconds" if left < limits.min_seconds else "min_span_seconds"
        named["too_short"] = _refusal("too_short", _needs("usable time in seconds", left, limits, setting))
    return list(named.values())


def _needs(measure: str, value: float, limits: GateSettings, setting: str) -> Evidence:
    return Evidence(measure, float(f"{value:.4g}"), getattr(limits, setting), f"gate.{setting}")


def _refusal(code: str, evidence: Evidence, more: str = "") -> Refusal:
    found = f"The {evidence.measure} is {evidence.value:.3g}; {evidence.setting} is {evidence.threshold:g}."
    return Refusal(code, found + more, evidence)
