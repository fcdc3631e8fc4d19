"""A report's tables, by the section that they belong to."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from dembench.benchmark.reporting.tables import Table, shown, shown_p
from dembench.benchmark.sections.calibration import Calibration
from dembench.benchmark.sections.fairness import GAPS, Breakdown
from dembench.benchmark.settings import ScoreSettings
from dembench.benchmark.statistics.estimate import Estimate
from dembench.benchmark.statistics.metrics import HEADLINE, LOWER_IS_BETTER, TITLES

if TYPE_CHECKING:
    from dembench.benchmark.reporting.report import Report


def sections(report: Report) -> dict[str, list[Table]]:
    settings = report.evaluation.settings
    rows = [
        (metric_title(name, settings), f"{e.value:.3f}", f"{e.low:.3f} to {e.high:.3f}")
        for name, e in report.metrics.items()
    ]
    counts = [(count.name, str(count.units), str(count.recordings)) for count in report.classes]
    return {
        "metrics": [Table("Metrics", ("Metric", "Value", "95% interval"), rows)],
        "results": list(_results(report)),
        "calibration": [_calibration(report.calibration)] if report.calibration else [],
        "fairness": [
            table for name, each in report.fairness.items() for table in _fairness(name, each, report)
        ],
        "data": [Table("Data", ("Class", f"{report.resampled.capitalize()}s", "Rows scored"), counts)],
    }


def metric_title(name: str, settings: ScoreSettings) -> str:
    if name == "sensitivity_at_specificity":
        return f"Sensitivity at {100 * settings.specificity:g}% specificity"
    if name in ("ppv", "npv"):
        return f"{TITLES[name]} at {100 * (settings.prevalence or 0):g}% prevalence"
    return TITLES[name] + " (lower is better)" * (name in LOWER_IS_BETTER)


def _results(report: Report) -> Iterator[Table]:
    if report.references:
        names = [
            name for name in HEADLINE if name in ("auroc", "brier", "accuracy") and name in report.metrics
        ]
        rows = [("this model", *(shown(report.metrics[name]) for name in names), "")]
        rows += [
            (model, *(shown(each.metrics.get(name)) for name in names), shown_p(each.p_permutation))
            for model, each in report.references.items()
        ]
        yield Table(
            "Beside the models to beat", ("Model", *(TITLES[name] for name in names), "p for AUROC"), rows
        )
    if report.confusion:
        classes = [count.name for count in report.classes]
        cells = [
            (name, *(f"{cell:g}" if cell % 1 else str(cell) for cell in row))
            for name, row in zip(classes, report.confusion, strict=True)
        ]
        yield Table("Confusion matrix", ("True class", *(f"Called {name}" for name in classes)), cells)
    if (folds := report.folds) and folds.mean is not None:
        known = [area for area in folds.auroc if area is not None]
        row = (
            f"{len(known)} of {len(folds.auroc)}",
            *map(shown, (folds.mean, folds.deviation, min(known), max(known))),
        )
        yield Table(
            f"AUROC by {folds.kind}",
            (f"{folds.kind.capitalize()}s with one", "Mean", "SD", "Lowest", "Highest"),
            [row],
        )


def _calibration(found: Calibration) -> Table:
    rows = [
        (
            "Expected calibration error",
            shown(found.ece),
            f"{found.ece_floor:.3f}, seldom over {found.ece_floor_high:.3f}",
        ),
        ("Slope", shown(found.slope), "1"),
        ("Intercept, with the slope at 1", shown(found.intercept), "0"),
    ]
    if scaled := found.scaled:
        rows.append(("Temperature, from validation", shown(scaled.temperature), "1"))
        after = {"ECE": scaled.ece, "Brier score": scaled.brier, "Log loss": scaled.log_loss}
        rows += [(f"{name} at that temperature", shown(value), "") for name, value in after.items()]
    return Table("Calibration", ("Measure", "Value", "If perfectly calibrated"), rows)


def _fairness(attribute: str, found: Breakdown, report: Report) -> Iterator[Table]:
    names = [name for name in GAPS if name in found.gaps]
    rows = [
        (
            group.level + " (worst)" * (group.level == found.worst),
            f"{group.subjects} ({'/'.join(map(str, group.subjects_by_class))})",
            *(shown(group.metrics[name]) for name in names),
        )
        for group in found.groups
    ]
    classes = "/".join(count.name for count in report.classes)
    yield Table(
        f"By {attribute}", ("Group", f"Subjects ({classes})", *(TITLES[name] for name in names)), rows
    )
    gaps = [
        (
            TITLES[name],
            shown(Estimate(gap.value, gap.low, gap.high)),
            gap.lowest,
            gap.highest,
            shown_p(gap.p),
            shown_p(gap.p_holm),
        )
        if gap
        else (TITLES[name], shown(None), "", "", "", "")
        for name, gap in found.gaps.items()
    ]
    yield Table(f"Gaps by {attribute}", ("Metric", "Gap", "Lowest", "Highest", "p", "Adjusted p"), gaps)
