"""How often each test gives p <= 0.05 where there is nothing to find, and a difference's interval holds 0.

usage: python perf/false_positives.py [COHORTS_PER_ROW]
"""

import sys
from collections import Counter
from dataclasses import replace

import numpy as np
from simulating import Scenario

from dembench.benchmark.comparing import bootstrap_correlation
from dembench.benchmark.settings import ScoreSettings
from dembench.benchmark.statistics.classical import p_delong, p_mcnemar_clustered
from dembench.benchmark.statistics.estimate import difference
from dembench.benchmark.statistics.heterogeneity import p_alike
from dembench.benchmark.statistics.intervals import estimate_metrics
from dembench.benchmark.statistics.permutation import p_chance, p_swapped
from dembench.benchmark.statistics.resampling import Draws
from dembench.core.parallel import parallel_map

COHORTS = int(sys.argv[1]) if len(sys.argv) > 1 else 2000


def rates(scenario):
    random, alarms = np.random.default_rng([scenario.subjects, 1]), Counter()
    for seed in range(COHORTS):
        draws, (units, truth) = Draws(499, seed), scenario.people(random)
        common = scenario.noise(random, units)
        a, b = (
            scenario.scored(units, truth, (common + scenario.noise(random, units)) / np.sqrt(2)) for _ in "ab"
        )
        levels = random.choice(["f", "m"], scenario.subjects, p=[0.6, 0.4])[units]
        found = {
            "swap": p_swapped(a, replace(b, scores=b.scores**3 + 5), draws),  # on another scale
            "DeLong": p_delong(a, b),
            "McNemar": p_mcnemar_clustered(a, b),
            "chance": p_chance(replace(scenario, auroc=0.5).scored(units, truth, common), draws),
        }
        grouped = a
        if scenario.uneven:  # then it is the groups that differ in their numbers of clips
            grouped, levels = (
                scenario.scored(units, random.integers(2, size=scenario.subjects)[units], common),
                np.where(truth, "f", "m"),
            )
        gaps = p_alike(grouped, levels, dict.fromkeys(("auroc", "calibration"), "fm"), draws)
        found |= {f"gap in {name}": p for name, p in gaps.items()}
        first, second = (estimate_metrics(each, ("auroc",), draws, ScoreSettings()) for each in (a, b))
        correlation = bootstrap_correlation(first.resampled["auroc"], second.resampled["auroc"])
        gap = difference(first.metrics["auroc"], second.metrics["auroc"], correlation)
        alarms.update({name: p is not None and p <= 0.05 for name, p in found.items()})
        alarms.update({"interval misses 0": not gap.low <= 0 <= gap.high})
    return {name: 100 * count / COHORTS for name, count in alarms.items()}


scenarios = [Scenario(subjects, 0.8) for subjects in (30, 60, 120)]
scenarios += [
    Scenario(60, 0.8, **awkward) for awkward in ({"prevalence": 0.2}, {"ties": True}, {"changing": True})
]
scenarios.append(Scenario(80, 0.8, prevalence=0.25, uneven=True))
results = parallel_map(rates, scenarios)
print(f"In % of {COHORTS} simulated cohorts:", ", ".join(results[0]))
for scenario, result in zip(scenarios, results, strict=True):
    print(scenario, *(f"{value:5.1f}" for value in result.values()))
