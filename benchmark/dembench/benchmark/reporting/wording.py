"""A report in sentences: what was found, what to beware of, and how it was worked out."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from dembench.benchmark.evaluation import Evaluation
from dembench.benchmark.sections.calibration import BINS
from dembench.benchmark.sections.fairness import FEWEST_UNITS
from dembench.benchmark.statistics.metrics import TITLES
from dembench.core.errors import examples
from dembench.core.stored import versions

if TYPE_CHECKING:
    from dembench.benchmark.reporting.report import Report

_FEW_UNITS = 10


def p_is(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def _percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.01 else "over 99%" if 0.99 < share < 1 else f"{share:.0%}"


def summary(report: Report) -> Iterator[str]:
    auroc = report.metrics["auroc"]
    what = (
        f"for {report.positive} against {report.classes[0].name}"
        if report.positive
        else f"averaged over {len(report.classes)} classes"
    )
    yield (
        f"On {report.recordings} recordings of {report.subjects} subjects, the AUROC {what} is "
        f"{auroc.value:.3f}, "
        f"with a 95% interval from {auroc.low:.3f} to {auroc.high:.3f}."
    )
    if report.folds and report.folds.straddling:
        yield (
            f"Beware: {report.folds.straddling} {report.resampled}s are in several test folds, and so on "
            "both sides of a split: the model was also trained on them, and these results are inflated."
        )
    elif report.shares_people:
        yield "Beware: this task puts the same people on both sides of its splits, so results are inflated."
    if auroc.high < 0.5:
        yield (
            "The whole interval lies below chance, which is 0.5. Check that higher scores mean the "
            "positive class."
        )
    elif auroc.low > 0.5 and report.p_chance <= 0.05:
        yield f"That is better than chance, which is 0.5 ({p_is(report.p_chance)})."
    else:
        yield "These data do not clearly show the model to be better than chance, which is 0.5."
    yield from _in_use(report)
    if (shortcut := report.references.get("shortcut")) and (area := shortcut.metrics["auroc"]).low > 0.5:
        yield f"Beware: how the clips were filmed gives an AUROC of {area.value:.3f} by itself."
    if report.fairness:
        yield from _gaps(report)


def _in_use(report: Report) -> Iterator[str]:
    metrics, settings = report.metrics, report.evaluation.settings
    if report.positive and "sensitivity" in metrics:
        found, flagged = metrics["sensitivity"].value, 1 - metrics["specificity"].value
        yield (
            f"It finds {_percent(found)} of the {settings.level}s labelled {report.positive}, and wrongly "
            "flags "
            f"{_percent(flagged)} of the others."
        )
    if "ppv" in metrics and settings.prevalence:
        right = metrics["ppv"].value
        yield (
            f"At a prevalence of {100 * settings.prevalence:g}%, {_percent(right)} of its flags would be "
            "right."
        )
    if fit := report.calibration:
        verdict = "more than" if fit.ece > fit.ece_floor_high else "no more than"
        yield (
            f"Its probabilities are off by {100 * fit.ece:.0f} in 100 on average, which is {verdict} "
            "chance explains in a sample of this size."
        )


def _gaps(report: Report) -> Iterator[str]:
    """The largest clear gap of each attribute, and of their intersections where no attribute has one."""
    clearest = {}
    for attribute, each in report.fairness.items():
        if gaps := [(name, gap) for name, gap in each.gaps.items() if gap]:
            clearest[attribute] = min(gaps, key=lambda named: (named[1].p_holm > 0.05, -named[1].value))
    clear = [attribute for attribute, (_, gap) in clearest.items() if gap.p_holm <= 0.05]
    for attribute in [attribute for attribute in clear if " & " not in attribute] or clear[:1]:
        name, gap = clearest[attribute]
        title = TITLES[name] if name == "auroc" else TITLES[name].lower()
        yield (
            f"By {attribute}, {title} is {gap.value:.2f} lower for {gap.lowest} than for {gap.highest} "
            f"(adjusted {p_is(gap.p_holm)})."
        )
    if not clearest:
        yield "The groups are too small to compare."
    elif not clear:
        yield "No gap between groups is beyond chance, but see how wide their intervals are."


def notes(report: Report) -> Iterator[str]:
    found = report.evaluation
    if few := [count for count in report.classes if count.units < _FEW_UNITS]:
        rests = examples(
            f"class {count.name} rests on only {count.units} {report.resampled}{'s' * (count.units > 1)}"
            for count in sorted(few, key=lambda count: count.units)
        )
        yield f"Read the intervals, not the values: {rests}."
    if found.settings.interval == "plain":
        yield (
            "These intervals count every recording as a person, and are too narrow wherever one has several."
        )
    if report.folds and report.folds.kind == "fold" and report.metrics["auroc"].value < 0.5:
        yield (
            "Pooling folds can push a weak model below 0.5, because each fold trains on what its test set "
            "lacks."
        )
    if "brier" not in report.metrics:
        yield "The scores are not probabilities, so there is no Brier score, log loss or calibration."
    if found.decisions is None:
        yield (
            "Accuracy, F1 and the like need probabilities, a prediction column, a threshold or validation "
            "data."
        )
    elif "precision" not in report.metrics:
        yield "Precision is not estimable, because a class was never predicted."


def interval_method(found: Evaluation) -> str:
    draws = f"({found.draws.count} resamples, seed {found.draws.seed})"
    if found.settings.interval == "plain":
        return (
            f"95% intervals are percentiles of a label-stratified bootstrap of {found.settings.level}s "
            f"{draws}."
        )
    return (
        f"95% intervals come from a label-stratified BCa bootstrap of {len(found.sample.held)} "
        f"{found.labels.unit_name}s "
        f"{draws}, widened to a score interval where that is wider."
    )


def scoring_method(found: Evaluation) -> Iterator[str]:
    if found.settings.level == "subject":
        yield (
            "Each subject was scored once for each of their labels, on the mean of their recordings' scores."
        )
    else:
        yield "Metrics were computed over recordings."
    if len(found.sample) > len(found.labels.ids):
        yield "The predictions of all repeats were pooled, and each person's were resampled together."
    if len(found.labels.classes) > 2:
        yield "Metrics of one class were averaged over the classes, each against the rest."
    yield interval_method(found)


def method(report: Report) -> Iterator[str]:
    found, units = report.evaluation, f"{report.resampled}s"
    yield (
        f"Predictions for {report.recordings} recordings of {report.subjects} subjects were scored with "
        f"dembench {versions()['dembench']}."
    )
    yield from scoring_method(found)
    cut = f"a threshold of {found.threshold or 0:.8g}"
    if found.decisions:
        yield {
            "model": "Decisions were the model's own.",
            "given": f"Decisions used {cut}, which was given beforehand.",
            "validation": f"Decisions used {cut}, which maximised Youden's index on validation data.",
            "likeliest": f"Decisions used {cut}."
            if report.positive
            else "Decisions took the likeliest class.",
        }[found.decisions]
    yield (
        f"AUROC was tested against chance, one-sided, by {found.settings.permutations} permutations of the "
        f"labels among {units}."
    )
    if report.calibration:
        yield (
            f"Calibration{'' if report.positive else ' of the likeliest class'} was assessed by the "
            f"expected calibration error in {BINS} equal-width bins, beside its value for "
            "simulated calibrated outcomes, and by logistic regression with errors clustered by "
            f"{report.resampled}."
        )
        if report.calibration.scaled:
            yield "A temperature was fitted on validation data."
    if report.fairness:
        yield (
            f"A group's metric was estimated where it rested on {FEWEST_UNITS} or more {units}. Gaps "
            "between groups were "
            f"tested by permuting group membership among {units}, with Holm's correction over all gaps."
        )
