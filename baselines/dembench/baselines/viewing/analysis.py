"""What the page shows of a tracked clip, whether that is a whole file or the last seconds of a live one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dembench.baselines.microdynamics.signals import GRID_HZ, channel_signals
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

# Each channel's name on the page, the top of its trace, and its badge's scale and unit.
_CHANNELS = {
    "blink": ("Blink", 3.6, 60, "a minute"),
    "eyelid": ("Eyelid", 0.6, 100, "% of open eye/s"),
    "mouth": ("Mouth, jaw", 1.0, 100, "% of eye distance/s"),
    "brow": ("Brow", 0.1, 100, "% of eye distance/s"),
    "gaze": ("Gaze", 0.15, 100, "% of eye width"),
    "head": ("Head", 0.8, 180 / np.pi, "degrees/s"),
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
    signals, start = channel_signals(landmarks, pose), float(landmarks.coordinates[0])
    names, tops, _, _ = zip(*(_CHANNELS[name] for name in signals.channels), strict=True)
    return {
        "start": start,
        "hertz": GRID_HZ,
        "steps": len(signals),
        "channels": names,
        "tops": tops,
        "traces": packed(signals.values, "<f4"),
        "stability": packed(
            stability_map(landmarks, GRID_HZ, (start, start + len(signals) / GRID_HZ)), "<f4"
        ),
        "gated": [(*span, code.replace("_", " ")) for *span, code in judgement.verdict.unusable],
        "badges": list(_badges(signals.within(judgement.verdict.spans), judgement.score, scorer)),
    }


def score_wording(score: Score, model: str) -> tuple[str, str, str]:
    """A heading, the score, and what must be said with it."""
    if score.probabilities is None:
        return f"Score of {model}", "None", score.withheld
    shown = list(score.probabilities.items())[1 if len(score.probabilities) == 2 else 0 :]
    calibration = "Calibrated on the run's validation set" if score.calibrated else "Not calibrated"
    threshold = "" if score.threshold is None else f"; threshold {score.threshold:.2f}"
    value = ", ".join(f"p({name}) = {probability:.2f}" for name, probability in shown)
    return f"Score of {model}", value, f"{RESEARCH} {calibration}{threshold}."


def _badges(usable: Stream, score: Score | None, scorer: Scorer | None) -> Iterator[dict[str, object]]:
    if score and scorer:
        name, value, note = score_wording(score, scorer.name)
        yield {"name": name, "value": value, "note": note, "score": True}
    for channel, values in zip(usable.channels, usable.values[usable.valid].T, strict=True):
        name, _, scale, unit = _CHANNELS[channel]
        value = f"{scale * values.mean():.1f}" if values.size else "-"
        yield {"name": name, "value": value, "note": unit, "score": False}
