"""How often a board claims too much: false leads among equal entries, and rank intervals that miss."""

import numpy as np
from scipy.special import ndtri

from dembench.benchmark.sample import Sample
from dembench.benchmark.statistics.metrics import Metrics
from dembench.benchmark.statistics.resampling import Draws, bootstrap
from dembench.leaderboards.ranking.paired import LEVEL, holm_over_pairs, p_swapped_pairs, rank_intervals

BOARDS, ENTRIES = 400, 10


def entries(random: np.random.Generator, subjects: int, areas: np.ndarray) -> list[Sample]:
    """Each subject has 1 to 5 clips. Entries' errors are correlated, as are a subject's."""
    unit = np.arange(subjects).repeat(random.integers(1, 6, subjects))
    truth, common, found = unit % 2, random.normal(size=subjects), []
    for area in areas:
        own = (0.4**0.5 * (common + random.normal(size=subjects)))[unit] + 0.2**0.5 * random.normal(
            size=len(unit)
        )
        score = 2**0.5 * ndtri(area) * truth + own
        found.append(Sample(truth, unit, np.column_stack([-score, score]), False, None, np.arange(len(unit))))
    return found


def measure(subjects: int, low: float, high: float) -> str:
    random, areas = np.random.default_rng(subjects), np.linspace(high, low, ENTRIES)
    ranks, parted, held, by_percentile, widths = np.arange(1, ENTRIES + 1), [], [], [], []
    for seed in range(BOARDS):
        samples = entries(random, subjects, areas)
        metrics = [Metrics(sample, ("auroc",)) for sample in samples]
        values = np.array([each.observed()["auroc"] for each in metrics])
        resampled = np.array([bootstrap(each, Draws(500, seed))["auroc"] for each in metrics])
        p = p_swapped_pairs(samples, Draws(5000, seed))
        parted.append((holm_over_pairs(p)[values.argmax()] <= LEVEL).any())
        best, worst = np.transpose(rank_intervals(values, resampled, p, subjects // 2))
        held.append((best <= ranks) & (ranks <= worst))
        widths.append(worst - best + 1)
        best, worst = np.quantile((-resampled).argsort(axis=0).argsort(axis=0) + 1, [0.025, 0.975], axis=1)
        by_percentile.append((best <= ranks) & (ranks <= worst))
    shares = np.mean(parted), np.mean(held, axis=0).min(), np.mean(by_percentile, axis=0).min()
    cells = " | ".join(f"{share:.1%}" for share in shares)
    return f"| {subjects} | {low} to {high} | {cells} | {np.mean(widths):.1f} |"


if __name__ == "__main__":
    print(
        "| Subjects | True AUROC | Leader parted from any | Worst coverage | By percentiles | Ranks spanned |"
    )
    for subjects in (12, 30, 120):
        for ends in ((0.8, 0.8001), (0.95, 0.9501), (0.6, 0.95)):
            print(measure(subjects, *ends), flush=True)
