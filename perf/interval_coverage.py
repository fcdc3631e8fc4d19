"""How often the 95% intervals hold the true value, in simulated cohorts with correlated clips.

usage: python perf/interval_coverage.py [COHORTS_PER_ROW]
"""

import sys
from collections import Counter

import numpy as np
from simulating import Scenario

from dembench.benchmark.settings import ScoreSettings
from dembench.benchmark.statistics.estimate import predictive_values
from dembench.benchmark.statistics.intervals import estimate_metrics
from dembench.benchmark.statistics.metrics import REPORTED, Metrics
from dembench.benchmark.statistics.resampling import Draws
from dembench.core.parallel import parallel_map

COHORTS = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
PREVALENCE = 0.1  # for PPV and NPV


def coverage(scenario):
    random = np.random.default_rng([scenario.subjects, round(100 * scenario.auroc)])
    true = Metrics(scenario.sample(random, 300_000), REPORTED).observed()
    found, cleared = PREVALENCE * true["sensitivity"], (1 - PREVALENCE) * true["specificity"]
    true |= {
        "ppv": found / (found + 1 - PREVALENCE - cleared),
        "npv": cleared / (cleared + PREVALENCE - found),
    }
    hits, tries = Counter(), Counter()
    for seed in range(COHORTS):
        estimates = estimate_metrics(
            scenario.sample(random), REPORTED, Draws(2000, seed), ScoreSettings()
        ).metrics
        estimates |= predictive_values(estimates["sensitivity"], estimates["specificity"], PREVALENCE)
        tries.update(estimates.keys())
        hits.update(name for name, each in estimates.items() if each.low <= true[name] <= each.high)
    return {name: 100 * hits[name] / tries[name] for name in true}


sizes = [(subjects, auroc) for auroc in (0.75, 0.95) for subjects in (30, 60, 120)]
scenarios = [Scenario(*size) for size in sizes]
for awkward in ({"prevalence": 0.2}, {"ties": True}, {"changing": True}):
    scenarios += [Scenario(*size, **awkward) for size in sizes if size[0] != 60]
results = parallel_map(coverage, scenarios)
print(f"Coverage in % of {COHORTS} simulated cohorts, for", *results[0])
for scenario, result in zip(scenarios, results, strict=True):
    print(scenario, *(f"{value:5.1f}" for value in result.values()))
