"""The report: a pure function of predictions and labels. Each part is worked out when it is first read."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from dembench.benchmark.evaluation import Evaluation
from dembench.benchmark.reporting import plots, report_tables, wording
from dembench.benchmark.reporting.document import Document
from dembench.benchmark.reporting.tables import Table
from dembench.benchmark.running.saving import PROVENANCE
from dembench.benchmark.sections.calibration import Calibration, calibrate
from dembench.benchmark.sections.curves import Curves
from dembench.benchmark.sections.fairness import Breakdown, fairness
from dembench.benchmark.sections.references import Reference, references
from dembench.benchmark.statistics.estimate import Estimate
from dembench.benchmark.statistics.permutation import p_chance
from dembench.core.errors import InputError
from dembench.core.files import PathLike
from dembench.core.pages import render
from dembench.core.release import Release
from dembench.core.stored import FORMAT_VERSION
from dembench.core.task import Task

_MOST_CLASSES_DRAWN = 8


@dataclass(frozen=True)
class ClassCount:
    name: str
    recordings: int
    units: int


class Report(Document):
    kind = "report"

    def __init__(
        self,
        evaluation: Evaluation,
        levels: Mapping[str, Sequence[str]],
        origin: tuple[Release, Task] | None = None,
        scored_in: Path | None = None,  # the predictions' folder
    ) -> None:
        self.evaluation, self._levels, self._origin, self._scored_in = evaluation, levels, origin, scored_in
        labels, self._sample = evaluation.labels, evaluation.sample
        self.metrics: dict[str, Estimate] = evaluation.estimates.metrics
        self.folds = evaluation.folds
        self.shares_people = origin is not None and origin[1].held_out != "group"
        self.positive = labels.classes[1] if len(labels.classes) == 2 else None
        self.recordings, self.subjects = labels.recording_count, len(labels.subject_names)
        self.resampled, self.units = labels.unit_name, len(self._sample.held)
        counts = np.bincount(labels.truth).tolist(), self._sample.held.sum(axis=0).tolist()
        self.classes = tuple(ClassCount(*each) for each in zip(labels.classes, *counts, strict=True))

    def __repr__(self) -> str:
        return (
            f"<Report on {self.recordings} recordings of {self.subjects} subjects: AUROC "
            f"{self.metrics['auroc']}>"
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Report) and self.to_dict() == other.to_dict()

    @property
    def synthetic(self) -> bool:
        return self.evaluation.labels.synthetic

    @cached_property
    def p_chance(self) -> float:
        return p_chance(self._sample, self.evaluation.permutations)

    @cached_property
    def confusion(self) -> list[list[float]] | None:
        """A row for each true class and a column for each decision. Repeats share a recording's count."""
        sample, size = self._sample, len(self.classes)
        if sample.decided is None:
            return None
        shares = 1 / np.bincount(sample.recordings)[sample.recordings]
        cells = (
            np.bincount(sample.truth * size + sample.decided, shares, size**2).reshape(size, size).round(6)
        )
        return [[int(cell) if cell % 1 == 0 else cell for cell in row] for row in cells.tolist()]

    @cached_property
    def calibration(self) -> Calibration | None:
        found = self.evaluation
        return (
            calibrate(self._sample, found.draws, found.temperature)
            if self._sample.are_probabilities
            else None
        )

    @cached_property
    def fairness(self) -> dict[str, Breakdown]:
        found = self.evaluation
        return (
            fairness(self._sample, found.labels.subjects, self._levels, found.draws, found.settings)
            if self._levels
            else {}
        )

    @cached_property
    def references(self) -> dict[str, Reference]:
        """`chance` and `shortcut`, where the labels are a release's."""
        return references(*self._origin, self.evaluation) if self._origin else {}

    @cached_property
    def curves(self) -> tuple[Curves, ...]:
        drawn = self._sample.scored_classes[:_MOST_CLASSES_DRAWN]
        return tuple(
            Curves.of(self.classes[at].name, self._sample, at, self.evaluation.draws) for at in drawn
        )

    @property
    def summary(self) -> list[str]:
        return list(wording.summary(self))

    @property
    def notes(self) -> list[str]:
        return list(wording.notes(self))

    @property
    def method(self) -> str:
        return " ".join(wording.method(self))

    def tables(self) -> list[Table]:
        return [table for tables in report_tables.sections(self).values() for table in tables]

    def to_dict(self) -> dict[str, Any]:
        found = self.evaluation
        return {
            "format_version": FORMAT_VERSION,
            "metrics": {name: asdict(estimate) for name, estimate in self.metrics.items()},
            "p_chance": self.p_chance,
            "confusion": self.confusion,
            "classes": [asdict(count) for count in self.classes],
            **{
                name: getattr(self, name)
                for name in ("positive", "recordings", "subjects", "resampled", "units")
            },
            "resamples": found.draws.count,
            "seed": found.draws.seed,
            "settings": found.settings.model_dump(),
            "decisions": found.decisions,
            "threshold": found.threshold,
            "folds": self.folds and asdict(self.folds),
            "calibration": self.calibration and asdict(self.calibration),
            "fairness": {name: asdict(breakdown) for name, breakdown in self.fairness.items()},
            "references": {name: asdict(reference) for name, reference in self.references.items()},
            **{name: getattr(self, name) for name in ("synthetic", "summary", "notes", "method")},
        }

    def to_html(self, title: str | None = None) -> str:
        return render(
            "dembench.benchmark",
            "report.html",
            title=title or "Benchmark report",
            synthetic=self.synthetic,
            report=self,
            tables=report_tables.sections(self),
            plots=plots.sections(self),
        )

    def save(self, folder: PathLike) -> Path:
        if (Path(folder) / PROVENANCE).exists() and Path(folder).resolve() != self._scored_in:
            raise InputError(f"{folder} is another run, with a report of its own. Choose a different folder.")
        return super().save(folder)
