"""The `shortcut` model: ridge regression on facts about a recording, none of which shows the person."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dembench.benchmark.statistics.permutation import placements
from dembench.core.arrays import Floats
from dembench.core.attributes import SITES, commonest_levels
from dembench.core.classes import name_key
from dembench.core.model import Case, LabelledCases
from dembench.core.numbers import to_number

CAPTURE = {
    "resolution": ("width", "height"),
    "frame rate": ("fps",),
    "bitrate": ("kilobits_per_second",),
    "lighting": ("brightness",),
    "duration": ("seconds",),
    "site": SITES,
}
_KNOTS = np.linspace(0, 1, 4)
_MOST_LEVELS = 50
_PENALTY = 1.0  # in groups
_LEAST_PROBABILITY = 0.01

Facts = Mapping[str, str]


class Encoding:
    """Numbers become their rank and bumps along it, so a U-shaped effect shows. Text becomes indicators."""

    def __init__(self, rows: Sequence[Facts], names: Sequence[str]) -> None:
        self._numbers, self._levels = {}, {}
        for name in names:
            cells = [row.get(name, "") for row in rows]
            numbers = np.array([to_number(cell) for cell in cells])
            known = np.isfinite(numbers)
            # Site 3 does not lie between sites 2 and 4.
            if name not in SITES and known.any() and known.sum() >= 0.8 * sum(map(bool, cells)):
                self._numbers[name] = numbers[known]
            else:
                self._levels[name] = commonest_levels(cells, _MOST_LEVELS)

    def __call__(self, rows: Sequence[Facts]) -> Floats:
        columns = [np.zeros((len(rows), 0))]
        for name, seen in self._numbers.items():
            numbers = np.array([to_number(row.get(name, "")) for row in rows])
            rank, missing = placements(numbers, seen)[:, None], np.isnan(numbers)[:, None]
            bumps = (1 - np.abs(rank - _KNOTS) * (len(_KNOTS) - 1)).clip(0)
            columns += [np.where(missing, 0, np.hstack([3 * (rank - 0.5), bumps])), missing]
        for name, levels in self._levels.items():
            columns.append(
                np.array([name_key(row.get(name, "")) for row in rows])[:, None] == np.array(levels)
            )
        return np.hstack(columns)


@dataclass(frozen=True, eq=False)
class Ridge:
    """Linear in the targets, so that thousands of shuffled labels cost one product."""

    centre: Floats
    solver: Floats  # (features, rows)

    @classmethod
    def of(cls, features: Floats, weights: Floats) -> Ridge:
        centre = weights @ features / weights.sum()
        centred = features - centre
        weighted = centred.T * weights
        return cls(centre, np.linalg.solve(weighted @ centred + _PENALTY * np.eye(len(centre)), weighted))

    def lift(self, features: Floats, targets: Floats) -> Floats:
        """How far above the mean target each row of `features` is predicted to lie."""
        return np.asarray((features - self.centre) @ (self.solver @ targets))


def group_weights(groups: Sequence[str]) -> Floats:
    """So that each group counts once, however many recordings it has."""
    _, number, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return np.asarray(1 / sizes[number])


class Shortcut:
    """Knows how a recording was made, and nothing of who is in it."""

    facts = tuple(name for names in CAPTURE.values() for name in names)

    def fit(self, train: LabelledCases, validation: LabelledCases) -> None:
        rows, weights = [case.facts for case in train.cases], group_weights(train.groups)
        self._encode = Encoding(rows, self.facts)
        self._ridge = Ridge.of(self._encode(rows), weights)
        self._targets = np.eye(len(train.classes))[train.labels]
        self._shares = train.shares

    def predict_proba(self, cases: Sequence[Case]) -> Floats:
        lift = self._ridge.lift(self._encode([case.facts for case in cases]), self._targets)
        # Rounded, so that recordings with the same facts tie exactly.
        shares = (self._shares + lift).round(9).clip(_LEAST_PROBABILITY)
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))
