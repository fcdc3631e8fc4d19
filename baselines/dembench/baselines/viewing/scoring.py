"""A run's score for one clip, or the reason why it gives none."""

import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dembench.baselines.prompt.clips import SHORTER_USED
from dembench.benchmark.running.saving import PROVENANCE, load_model
from dembench.core.errors import InputError
from dembench.core.files import PathLike
from dembench.core.model import Case, Model
from dembench.core.stored import read_document
from dembench.curation.gate.verdict import Verdict


@dataclass(frozen=True)
class Score:
    """Research output, not a diagnosis."""

    probabilities: dict[str, float] | None  # by class; of two, the second is the positive one
    withheld: str = ""  # why there are none
    calibrated: bool = False
    threshold: float | None = None  # for the positive class
    caveat: str = ""  # what the model said of a clip that it did score


@dataclass(frozen=True)
class _Record:
    model: str
    task: dict[str, Any]
    synthetic: bool


@dataclass(frozen=True, eq=False)
class Scorer:
    name: str
    model: Model
    classes: tuple[str, ...]
    synthetic: bool

    @classmethod
    def of(cls, run: PathLike, fold: int) -> Scorer:
        if not (Path(run) / PROVENANCE).is_file():
            raise InputError(f"{run} is not a run: it has no {PROVENANCE}. Make one with `dembench run`.")
        record, model = read_document(Path(run) / PROVENANCE, _Record), load_model(run, fold)
        if getattr(model, "facts", ()):
            raise InputError(
                f"{record.model} reads facts from a release's table, which a lone video lacks. "
                "Give --run a run of another model."
            )
        return cls(record.model, model, tuple(record.task["classes"]), record.synthetic)

    def score(self, case: Case, verdict: Verdict) -> Score:
        """Only a clip that the gate would keep is scored, as the model has seen no other kind."""
        if verdict.refusals:
            return Score(None, " ".join(refusal.explanation for refusal in verdict.refusals))
        model = copy.copy(self.model)  # a baseline remembers its cases, and a copy starts with none
        earlier = _described(model).get("notes", ())
        try:
            (probabilities,) = np.asarray(model.predict_proba([case]), float).tolist()
        except InputError as error:
            return Score(None, str(error))
        described = _described(model)
        # A model that cannot use a clip answers with class shares, which are no score, and adds a note.
        new = [str(note) for note in described.get("notes", ()) if note not in earlier]
        if not all(note.endswith(SHORTER_USED) for note in new):
            return Score(None, " ".join(new))
        if not np.isfinite(probabilities).all():
            return Score(None, "The model's answer is not a number.")
        return Score(
            dict(zip(self.classes, probabilities, strict=True)),
            calibrated=described.get("temperature", 1) != 1,
            # A threshold on the share of votes does not apply to the probability.
            threshold=None if "votes" in described else described.get("threshold"),
            caveat=" ".join(new),
        )


def _described(model: Model) -> dict[str, Any]:
    return copy.deepcopy(model.describe()) if hasattr(model, "describe") else {}
