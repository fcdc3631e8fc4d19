"""`microdynamics-linear`: the head of the paper's equation 1.

On fixed mixes, that equation's composition term would be a constant. So the head also learns a power of at
most 1 for each channel, which draws its share towards the usual one, and the term acts on those powers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from scipy.optimize import approx_fprime, minimize
from scipy.special import log_softmax, rel_entr, softmax
from sklearn.preprocessing import StandardScaler

from dembench.baselines.fitted import Usable
from dembench.baselines.microdynamics.base import MixBaseline
from dembench.baselines.microdynamics.composition import closed, pivot_basis
from dembench.core.arrays import Floats, Integers

type _Weight = Annotated[float, Field(ge=0, le=1e6)]
_MOST_STEPS = 300


class Mixes:
    """Recordings' windows as log-ratios to a centre, ready to be summarised under any powers."""

    def __init__(self, mixes: Sequence[Floats], centre: Floats) -> None:
        ratios = [np.log(mix / centre) for mix in mixes]
        ratios = [each - each.mean(axis=1, keepdims=True) for each in ratios]
        self._centre, self._basis = np.log(centre), pivot_basis(len(centre))
        self._windows, self._counts = np.concatenate(ratios), np.array([len(each) for each in ratios])
        self._means = np.array([each.mean(axis=0) for each in ratios])
        self._covariances = np.array([np.cov(each, rowvar=False, bias=True) for each in ratios])

    def features(self, powers: Floats) -> Floats:
        """The mean and the standard deviation of the ILR coordinates."""
        means = (self._centre + powers * self._means) @ self._basis.T
        return np.hstack([means, np.sqrt(self._variances(powers))])

    def aitchison_variance(self, powers: Floats) -> float:
        return float(self._variances(powers).sum(axis=1).mean())

    def divergence(self, powers: Floats) -> float:
        """Of a window's mix from its recording's mean mix. Each recording counts alike, however long."""
        shares, starts = (
            softmax(self._centre + powers * self._windows, axis=1),
            self._counts.cumsum() - self._counts,
        )
        means = np.add.reduceat(shares, starts) / self._counts[:, None]
        each = rel_entr(shares, means.repeat(self._counts, axis=0)).sum(axis=1)
        return float((np.add.reduceat(each, starts) / self._counts).mean())

    def _variances(self, powers: Floats) -> Floats:
        basis = self._basis * powers
        return np.asarray(((basis @ self._covariances) * basis).sum(axis=2).clip(0))


def augmented(
    mix: Floats, centre: Floats, random: np.random.Generator, noise: float, dropout: float
) -> Floats:
    """Give each channel a random gain, and drop some: those keep the centre's share in every window."""
    kept = random.random(len(centre)) >= dropout
    parts = mix * random.lognormal(0, noise, len(centre)) * kept
    return np.where(kept, closed(parts + 1e-300) * centre[kept].sum(), centre)


@dataclass(kw_only=True)
class MicrodynamicsLinear(MixBaseline):
    regularisation: _Weight = 0.1
    beta: _Weight = 1.0
    gamma: _Weight = 1.0
    weight_decay: Annotated[float, Field(gt=0, le=1e6)] = 0.03
    noise: Annotated[float, Field(ge=0, le=3)] = 0.1
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.1
    copies: Annotated[int, Field(ge=0, le=1000)] = 8

    def _fit(self, train: Usable[Floats], validation: Usable[Floats]) -> None:
        self._centre = closed(np.exp(np.mean([np.log(mix).mean(axis=0) for mix in train.inputs], axis=0)))
        random = np.random.default_rng(self.seed)
        copies = [
            augmented(mix, self._centre, random, self.noise, self.dropout)
            for _ in range(self.copies)
            for mix in train.inputs
        ]
        plain, every = Mixes(train.inputs, self._centre), Mixes([*train.inputs, *copies], self._centre)
        # The scale is fixed first, so that a lower power costs the head a larger weight.
        self._scaler = StandardScaler().fit(every.features(np.ones_like(self._centre)))
        self._minimise(plain, every, np.tile(train.labels, self.copies + 1), len(train.classes))
        self._align_to(plain.features(self._powers))

    def _minimise(self, plain: Mixes, every: Mixes, labels: Integers, classes: int) -> None:
        channels, truth = len(self._centre), np.eye(classes)[labels]

        def loss(powers: Floats, head: Floats) -> float:
            logs = log_softmax(self._design(every.features(powers)) @ head, axis=1)
            composition = self.beta * plain.aitchison_variance(powers) + self.gamma * plain.divergence(powers)
            decay = self.weight_decay * (head[:-1] ** 2).sum()
            return float(-(truth * logs).sum(axis=1).mean() + self.regularisation * composition + decay)

        def with_slope(values: Floats) -> tuple[float, Floats]:
            powers, head = values[:channels], values[channels:].reshape(-1, classes)
            design = self._design(every.features(powers))
            slope = design.T @ (softmax(design @ head, axis=1) - truth) / len(truth)
            slope[:-1] += 2 * self.weight_decay * head[:-1]
            return loss(powers, head), np.append(approx_fprime(powers, loss, 1e-7, head), slope)

        weights = (2 * (channels - 1) + 1) * classes
        found = minimize(
            with_slope,
            np.append(np.ones(channels), np.zeros(weights)),
            jac=True,
            method="L-BFGS-B",
            # At a power of 0 a channel gets no weight, and so no slope that could bring it back.
            bounds=[(0.05, 1.0)] * channels + [(-np.inf, np.inf)] * weights,
            options={"maxiter": _MOST_STEPS, "ftol": 1e-7},
        )
        self._powers, self._head = found.x[:channels], found.x[channels:].reshape(-1, classes)

    def _design(self, features: Floats) -> Floats:
        return np.column_stack(
            [(features - self._scaler.mean_) / self._scaler.scale_, np.ones(len(features))]
        )

    def _probabilities(self, inputs: Sequence[Floats]) -> Floats:
        features = self._aligned(Mixes(inputs, self._centre).features(self._powers))
        return np.asarray(softmax(self._design(features) @ self._head, axis=1))

    def describe(self) -> dict[str, Any]:
        return {"powers": dict(zip(self._channels, self._powers.tolist(), strict=True))} | super().describe()
