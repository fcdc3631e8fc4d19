"""Simulated cohorts with correlated clips, for the scripts that check intervals and tests."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtri

from dembench.benchmark.sample import Sample

CORRELATION = 0.7  # between two clips of a subject


@dataclass(frozen=True)
class Scenario:
    subjects: int
    auroc: float
    prevalence: float = 0.5
    ties: bool = False  # probabilities in five steps
    changing: bool = False  # a third of the cases are controls in their first clips
    uneven: bool = False  # cases have one clip and controls ten, which are less alike

    def people(self, random, subjects=None):
        """Each row's subject and label. A subject has 1 to 10 clips."""
        subjects = subjects or self.subjects
        sizes = random.integers(1, 11, subjects)
        cases = round(self.prevalence * subjects)
        sizes = np.where(np.arange(subjects) < cases, 1, 10) if self.uneven else sizes
        units = np.repeat(np.arange(subjects), sizes)
        truth = units < cases
        if self.changing:
            visit = np.arange(len(units)) - (sizes.cumsum() - sizes)[units]
            truth &= (random.random(subjects) > 1 / 3)[units] | (visit >= sizes[units] // 2)
        return units, truth.astype(int)

    def noise(self, random, units):
        shared, own = random.normal(size=units[-1] + 1)[units], random.normal(size=len(units))
        alike = 0.3 if self.uneven else CORRELATION
        return np.sqrt(alike) * shared + np.sqrt(1 - alike) * own

    def scored(self, units, truth, noise):
        shift = np.sqrt(2) * ndtri(self.auroc)
        p = expit(max(shift, 0.5) * (noise + shift * (truth - 0.5)) + logit(self.prevalence))
        p = (np.floor(p * 5).clip(max=4) + 0.5) / 5 if self.ties else p
        return Sample(
            truth, units, np.column_stack([1 - p, p]), True, (p >= 0.5).astype(int), np.arange(len(p))
        )

    def sample(self, random, subjects=None):
        units, truth = self.people(random, subjects)
        return self.scored(units, truth, self.noise(random, units))

    def __str__(self):
        kind = "ties" if self.ties else "changing labels" if self.changing else f"{self.prevalence:.0%} cases"
        kind = "uneven clips" if self.uneven else kind
        return f"{kind:15} AUROC {self.auroc:<4} {self.subjects:3} subjects"
