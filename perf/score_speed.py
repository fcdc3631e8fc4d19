"""`score` against two peers, for 2,000-resample intervals of AUROC, average precision, Brier score and F1.

`score` works out all its metrics, and reads its tables. The peers draw plain percentile intervals, which is
less work, and are timed on fewer resamples and scaled up. rapidstats needs an old polars, so name a Python
that has `rapidstats`, `pyarrow` and `polars==1.33.*` as the argument.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import DEMBENCH, cost
from scipy import stats
from sklearn import metrics

from dembench.benchmark import score

RESAMPLES = 2000
RAPIDSTATS = """
import sys, time, polars, rapidstats
table = polars.read_csv(sys.argv[1])
y, p = table["label"].cast(bool), table["probability"]
began, draw = time.perf_counter(), rapidstats.Bootstrap(int(sys.argv[2]), method="percentile", seed=0)
draw.roc_auc(y, p), draw.average_precision(y, p), draw.brier_loss(y, p), draw.confusion_matrix(y, p >= 0.5)
print(time.perf_counter() - began)
"""


def scipy_seconds(table, resamples):
    truth, p = table["label"].to_numpy(), table["probability"].to_numpy()
    rows_of = list(table.groupby("subject").indices.values())
    by_label = [[at for at, rows in enumerate(rows_of) if truth[rows[0]] == label] for label in (0, 1)]

    def statistic(controls, cases):
        rows = np.concatenate([rows_of[at] for at in (*controls, *cases)])
        y, q = truth[rows], p[rows]
        ranking = metrics.roc_auc_score, metrics.average_precision_score, metrics.brier_score_loss
        return [*(f(y, q) for f in ranking), metrics.f1_score(y, q >= 0.5)]

    began = time.perf_counter()
    stats.bootstrap(by_label, statistic, n_resamples=resamples, method="percentile", rng=0)
    return (time.perf_counter() - began) * RESAMPLES / resamples


with tempfile.TemporaryDirectory() as scratch:
    for size, clips in ((300, 3), (10_000, 3), (200_000, 3), (200_000, 1)):
        random = np.random.default_rng(size)
        subject = random.integers(size // clips, size=size) if clips > 1 else np.arange(size)
        logit = subject % 2 - 0.5 + random.normal(size=size)[subject] + 0.5 * random.normal(size=size)
        table = pd.DataFrame({"id": range(size), "subject": subject, "label": subject % 2})
        table = table.assign(probability=1 / (1 + np.exp(-logit)), sex=np.array(["f", "m"])[subject // 2 % 2])
        table.to_csv(path := Path(scratch) / "table.csv", index=False)
        times = []
        for _ in range(3):
            began = time.perf_counter()
            score(table, table, RESAMPLES)
            times.append(time.perf_counter() - began)
        ours, few = np.median(times), 500 if size < 100_000 else 100
        line = f"{size:6} rows, {clips} a subject: {ours:.3f} s."
        if size < 100_000:
            theirs = scipy_seconds(table, few)
            line += f" SciPy {theirs:.1f} s = {theirs / ours:.0f}x."
        if sys.argv[1:]:
            theirs = (
                float(subprocess.check_output([sys.argv[1], "-c", RAPIDSTATS, path, str(few)]))
                * RESAMPLES
                / few
            )
            line += f" rapidstats {theirs:.1f} s = {theirs / ours:.0f}x."
        by = ("--by", "sex") if size == 300 else ()
        whole = cost(DEMBENCH, "score", path, "--labels", path, "--out", scratch, *by)
        print(
            f"{line} The command with its whole report: {whole.wall:.1f} s, {whole.megabytes:.0f} MB.",
            flush=True,
        )
