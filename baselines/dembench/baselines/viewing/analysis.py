"""What the page shows of a tracked clip, whether that is a whole file or the last seconds of a live one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dembench.baselines.microdynamics.composition import usual_activity
from dembench.baselines.microdynamics.geometry import face_traces
from dembench.baselines.microdynamics.readable import readable_measures
from dembench.baselines.microdynamics.signals import (
    GRID_HZ,
    NOISE_FLOOR,
    SignalSettings,
    grid_stretches,
    on_grid,
    trace_signals,
)
from dembench.baselines.viewing.page import packed
from dembench.baselines.viewing.scoring import Score, Scorer
from dembench.baselines.viewing.stability import stability_map
from dembench.core.model import Case
from dembench.core.stream import Stream, StreamFile
from dembench.curation.gate.inspection import Inspection, write_inspection
from dembench.curation.gate.probe import Noted
from dembench.curation.gate.verdict import Verdict, judge
from dembench.curation.settings import GateSettings
from dembench.curation.tracking.track_file import track_streams

RESEARCH = "Research output, not a diagnosis."

# Each channel's name on the page, and the top of its trace as a multiple of its usual activity.
_CHANNELS = {
    "blink": ("Blink", 12),
    "eyelid": ("Eyelid", 2.5),
    "mouth": ("Mouth, jaw", 1.25),
    "brow": ("Brow", 4),
    "gaze": ("Gaze", 4),
    "head": ("Head", 4),
}
_BADGES = {
    "blinks_per_minute": ("Blinks", "a minute"),
    "eyes_closed_percent": ("Eyes closed", "% of the time"),
    "mouth_openings_per_minute": ("Mouth openings", "a minute"),
    "brow_asymmetry_percent": ("Brow asymmetry", "% of eye distance"),
    "gaze_spread_percent": ("Gaze spread", "% of eye width"),
    "head_degrees_per_second": ("Head speed", "degrees a second"),
}


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    score: Score | None  # None without a run


def judge_track(
    track: Path,
    noted: Sequence[Noted],
    gate: GateSettings,
    scorer: Scorer | None,
    other_streams: Mapping[str, StreamFile],
) -> Judgement:
    """Gate and score a clip as `curate` and `run` would. Working files go into the track's folder."""
    inspection = track.with_name("inspection.npz")
    write_inspection(inspection, track, noted)
    verdict = judge(Inspection(inspection), gate)
    case = Case("this clip", {**track_streams(track.name), **other_streams}, track.parent, verdict.spans)
    return Judgement(verdict, scorer.score(case, verdict) if scorer else None)


def analysis(landmarks: Stream, pose: Stream, judgement: Judgement, scorer: Scorer | None) -> dict[str, Any]:
    """As JSON values for the page's script. Traces run through gated stretches; the badges skip those."""
    traces, start = face_traces(landmarks, pose), float(landmarks.coordinates[0])
    signals = trace_signals(traces, SignalSettings())
    names, multiples = zip(*(_CHANNELS[name] for name in signals.channels), strict=True)
    heights = (signals.values - NOISE_FLOOR) / (usual_activity(signals.channels) * multiples - NOISE_FLOOR)
    speeds = stability_map(landmarks, GRID_HZ, (start, start + len(signals) / GRID_HZ))
    return {
        "start": start,
        "hertz": GRID_HZ,
        "steps": len(signals),
        "channels": names,
        "traces": packed(heights.clip(0, 1), "<f4"),
        "stability": packed(speeds, "<f4"),
        "gated": [(*span, code.replace("_", " ")) for *span, code in judgement.verdict.unusable],
        "badges": list(_badges(traces.within(judgement.verdict.spans), judgement.score, scorer)),
    }


def score_wording(score: Score, model: str) -> tuple[str, str, str]:
    """A heading, the score, and what must be said with it."""
    if score.probabilities is None:
        return f"Score of {model}", "None", score.withheld
    shown = list(score.probabilities.items())[1 if len(score.probabilities) == 2 else 0 :]
    calibration = "Calibrated on the run's validation set" if score.calibrated else "Not calibrated"
    threshold = "" if score.threshold is None else f"; threshold {score.threshold:.2f}"
    value = ", ".join(f"p({name}) = {probability:.2f}" for name, probability in shown)
    caveat = score.caveat and f" Note: {score.caveat}"
    return f"Score of {model}", value, f"{RESEARCH} {calibration}{threshold}.{caveat}"


def _badges(usable: Stream, score: Score | None, scorer: Scorer | None) -> Iterator[dict[str, object]]:
    if score and scorer:
        name, value, note = score_wording(score, scorer.name)
        yield {"name": name, "value": value, "note": note, "score": True}
    settings = SignalSettings()
    measurable = grid_stretches(on_grid(usable, settings.baseline_seconds))
    measures = readable_measures(usable, settings) if measurable else {}
    for key, (name, unit) in _BADGES.items():
        found = measures.get(key)
        yield {"name": name, "value": "-" if found is None else f"{found:.1f}", "note": unit, "score": False}
