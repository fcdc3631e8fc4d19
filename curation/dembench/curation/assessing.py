"""Gating each tracked clip from its stored measurements, and describing its face for linking."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from dembench.core.arrays import Floats
from dembench.core.parallel import parallel_map
from dembench.curation.gate.inspection import Inspection
from dembench.curation.gate.verdict import Verdict, judge
from dembench.curation.identity.embeddings import Embeddings
from dembench.curation.identity.face_models import FaceModel
from dembench.curation.identity.fingerprint import Fingerprint
from dembench.curation.settings import CurateSettings

_FACES_PER_CLIP = 4
_OTHER_PEOPLE = ("other_person", "second_face")
_CLIPS_WORTH_WORKERS = 200


@dataclass(frozen=True, eq=False)
class Assessment:
    verdict: Verdict
    measured: dict[str, float]
    fingerprint: Fingerprint | None
    face: Floats | None


def assess_clips(
    clips: Mapping[str, tuple[Path, bool]],
    settings: CurateSettings,
    model: FaceModel | None,
    *,
    jobs: int | None,
    progress: bool,
) -> dict[str, Assessment]:
    """`clips` gives each id's inspection, and whether the maintainer decided to keep it."""
    assess = partial(_assess, settings=settings, model=model)
    distinct = list(dict.fromkeys(clips.values()))
    if model is None and len(distinct) < _CLIPS_WORTH_WORKERS:
        results = list(map(assess, distinct))
    else:
        results = parallel_map(assess, distinct, jobs=jobs, progress="Gating" if progress else None)
    by_clip = dict(zip(distinct, results, strict=True))
    return {key: by_clip[clip] for key, clip in clips.items()}


def _assess(clip: tuple[Path, bool], settings: CurateSettings, model: FaceModel | None) -> Assessment:
    inspection, keep = Inspection(clip[0]), clip[1]
    embeddings = Embeddings(inspection, model) if model else None

    recognise = embeddings.likenesses if embeddings else None
    verdict = judge(inspection, settings.gate, recognise)
    if keep and verdict.refusals:
        verdict = judge(inspection, settings.gate, recognise, keep=True)
    face = None
    if model and embeddings and not verdict.refusals:
        vectors = embeddings.within(verdict.spans, _FACES_PER_CLIP)
        face = model.average(vectors) if len(vectors) else None
    others = [(start, end) for start, end, code in verdict.unusable if code in _OTHER_PEOPLE]
    fingerprint = Fingerprint.of(inspection, others) if settings.identity.duplicates else None
    return Assessment(verdict, _measured(inspection, verdict), fingerprint, face)


def _measured(inspection: Inspection, verdict: Verdict) -> dict[str, float]:
    series = {
        "brightness": inspection.glances["brightness"],
        "eye_pixels": inspection.frames["eye_pixels"][inspection.frames["valid"]],
        "sharpness": inspection.samples["sharpness"],
    }
    medians = {name: round(float(np.median(values)), 2) for name, values in series.items() if len(values)}
    return {"usable_seconds": round(math.fsum(end - start for start, end in verdict.spans), 3), **medians}
