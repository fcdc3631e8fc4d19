"""A report's plots, as series for the page's template to draw. Each series has a dash as well as a colour."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from dembench.benchmark.sections.calibration import Calibration
from dembench.benchmark.sections.curves import Sweep
from dembench.benchmark.statistics.metrics import TITLES
from dembench.core.arrays import Floats

if TYPE_CHECKING:
    from dembench.benchmark.reporting.report import Report

SIDE = 300


@dataclass(frozen=True, eq=False)
class Series:
    style: str  # CSS classes
    points: Floats
    legend: str = ""


@dataclass(frozen=True, eq=False)
class Plot:
    caption: str
    x_title: str
    y_title: str
    series: Sequence[Series]
    x_range: tuple[float, float] = 0, 1
    y_range: tuple[float, float] = 0, 1

    def pixels(self, series: Series) -> list[list[float]]:
        low, high = np.transpose([self.x_range, self.y_range[::-1]])
        return list(
            ((series.points - low) / (high - low) * SIDE).clip(-10 * SIDE, 10 * SIDE).round(1).tolist()
        )

    def ticks(self) -> Iterator[tuple[float, str, str]]:
        for share in (0, 0.25, 0.5, 0.75, 1):
            x, y = (low + share * (high - low) for low, high in (self.x_range, self.y_range))
            yield share * SIDE, f"{x:.3g}", f"{round(y, 9) + 0:.3g}"


def sections(report: Report) -> dict[str, list[Plot]]:
    return {
        "curves": list(_curves(report)),
        "scores": list(_scores(report)) if report.positive else [],
        "calibration": list(_calibration(report.calibration)) if report.calibration else [],
    }


def _guide(*points: tuple[float, float], legend: str = "") -> Series:
    return Series("chance", np.array(points), legend)


def _band(rows: Floats) -> Series:
    return Series("band", np.concatenate([rows[:, [0, 1]], rows[::-1][:, [0, 2]]]))


def _curves(report: Report) -> Iterator[Plot]:
    rest = "with its pointwise 95% band. The dashed line is chance."
    for each in report.curves:
        series = [_band(each.roc_band), _guide((0, 0), (1, 1)), Series("line", each.roc)]
        yield Plot(
            f"ROC curve for {each.name}, {rest}", "1 \N{MINUS SIGN} specificity", "Sensitivity", series
        )
        series = [
            _band(each.precision_band),
            _guide((0, each.prevalence), (1, each.prevalence)),
            Series("line", each.precision_recall),
        ]
        yield Plot(
            f"Precision and recall for {each.name}, {rest}", "Sensitivity (recall)", "Precision", series
        )


def _scores(report: Report) -> Iterator[Plot]:
    sample, threshold = report.evaluation.sample, report.evaluation.threshold
    spread, title = (
        Sweep.of(sample),
        f"Probability of {report.positive}" if sample.are_probabilities else "Score",
    )
    reach = float(spread.edges[0]), float(spread.edges[-1])
    used = [] if threshold is None else [_guide((threshold, 0), (threshold, 1), legend="threshold used")]
    steps = [
        Series(
            f"{style} filled",
            np.column_stack([spread.edges.repeat(2), np.pad(shares.repeat(2), 1)]),
            count.name,
        )
        for style, shares, count in zip(("line second", "line"), spread.shares, report.classes, strict=True)
    ]
    top = float(np.ceil(spread.shares.max() * 5) / 5)
    yield Plot("How each class's scores lie.", title, "Share of the class", [*steps, *used], reach, (0, top))
    lines = [
        Series(style, np.column_stack([spread.thresholds, rates]), TITLES[name])
        for style, (name, rates) in zip(
            ("line", "line second", "line third"), spread.rates.items(), strict=True
        )
    ]
    caption = "What each threshold would have given. One picked from this plot would flatter the model."
    yield Plot(caption, "Threshold", "Value", [*lines, *used], reach)


def _calibration(found: Calibration) -> Iterator[Plot]:
    rows = np.array(
        [(each.predicted, each.observed.low, each.observed.high, each.observed.value) for each in found.bins]
    )
    whiskers = [Series("whisker", np.array([(x, low), (x, high)])) for x, low, high, _ in rows]
    series = [_band(rows), _guide((0, 0), (1, 1)), *whiskers, Series("line dots", rows[:, [0, 3]])]
    yield Plot(
        "Reliability, with a 95% band. The dashed line is perfect.",
        "Predicted probability",
        "Observed share",
        series,
    )
    if found.decision_curve:
        curve = np.array([(each.threshold, each.model, each.treat_all) for each in found.decision_curve])
        step = float(np.ceil(curve[:, 1:].max().clip(0.01) / 3 * 50) / 50)
        series = [
            Series("line", curve[:, :2], "the model"),
            Series("line second", curve[:, [0, 2]], "flag everyone"),
            _guide((0, 0), (1, 0), legend="flag no one"),
        ]
        caption = (
            "Decision curve, at this sample's prevalence. The model helps where it lies above both others."
        )
        yield Plot(caption, "Risk at which to act", "Net benefit", series, y_range=(-step, 3 * step))
