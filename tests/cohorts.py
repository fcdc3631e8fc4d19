"""Synthetic tables to score."""

import numpy as np
import pandas as pd


def cohort(subjects=40, clips=3, shift=1.0, seed=0):
    """One table that serves as both predictions and labels."""
    random = np.random.default_rng(seed)
    subject = np.arange(subjects).repeat(clips)
    noise = random.normal(size=subjects)[subject] + 0.3 * random.normal(size=len(subject))
    table = pd.DataFrame(
        {"id": [f"r{row:04}" for row in range(len(subject))], "subject": subject, "label": subject % 2}
    )
    return table.assign(probability=1 / (1 + np.exp(-shift * (subject % 2 - 0.5) - noise)))


def values(report, *names):
    return {name: report.metrics[name].value for name in names or report.metrics}
