"""How `au-svm`'s votes fare at its own thresholds, and at the paper's, which are chosen on the test votes."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from dembench.baselines.trials import Trial
from dembench.core.arrays import Booleans, Floats


@dataclass(frozen=True, eq=False)
class Votes:
    """Of each tested recording or subject that had a segment."""

    shares: Floats  # of its segments that voted positive
    positive: Booleans
    thresholds: Floats  # its fold's

    @classmethod
    def of(cls, trial: Trial, *, by_subject: bool) -> Votes:
        """The paper pools all of a subject's segments. One whose diagnosis changed counts once for each."""
        task, kept = trial.task, trial.study.release.kept
        counts: dict[tuple[int, str, bool], Floats] = defaultdict(lambda: np.zeros(2))
        for number, fold in enumerate(trial.folds):
            for key in filter(fold.description["votes"].__contains__, fold.ids):
                positive = task.label_map[kept[key].label] == task.classes[1]
                counts[number, kept[key].subject if by_subject else key, positive] += fold.description[
                    "votes"
                ][key]
        return cls(
            np.array([given / segments for given, segments in counts.values()]),
            np.array([positive for *_, positive in counts]),
            np.array([trial.descriptions[number]["threshold"] for number, *_ in counts]),
        )

    def accuracies(self, thresholds: Floats) -> Floats:
        return np.asarray(((self.shares > thresholds[:, None]) == self.positive).mean(axis=1))

    def results(self) -> dict[str, float | None]:
        """Every figure but `accuracy` has seen the test labels. Of equal thresholds, the lowest is taken."""
        cuts = np.append(-1, np.unique(self.shares))
        called, accuracies = self.shares > cuts[:, None], self.accuracies(cuts)
        missed, false = (~called & self.positive).sum(axis=1), (called & ~self.positive).sum(axis=1)
        cases, controls = self.positive.sum(), (~self.positive).sum()
        best, even = accuracies.argmax(), np.abs(missed * controls - false * cases).argmin()
        found = cases - missed[best]
        return {
            "accuracy": float(((self.shares > self.thresholds) == self.positive).mean()),
            "best_threshold_accuracy": float(accuracies[best]),
            "best_threshold_recall": float(found / cases) if cases else None,
            "best_threshold_precision": float(found / called[best].sum()) if called[best].any() else None,
            "equal_error_accuracy": float(accuracies[even]),
        }
