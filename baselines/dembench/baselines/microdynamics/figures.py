"""The paper's Figures 3 to 7, and the sweeps."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import precision_recall_curve, roc_curve

from dembench.baselines.charts import COLOURS, GREY, Chart, chart
from dembench.baselines.trials import Trial
from dembench.benchmark.statistics.estimate import Estimate
from dembench.core.arrays import Booleans, Floats

_THRESHOLDS = np.linspace(0, 1, 201)


def _scored(trial: Trial) -> Iterator[tuple[str, Booleans, Floats]]:
    """Each scored class, with whether each test row is of it, and the row's probability of it."""
    sample = trial.report.evaluation.sample
    for at in sample.scored_classes:
        yield trial.task.classes[at], sample.truth == at, sample.scores[:, at]


def threshold_used(trial: Trial) -> float:
    return float(np.median([each["threshold"] for each in trial.descriptions]))


def curves(trials: Mapping[str, Trial]) -> Iterator[Chart]:
    """Figures 3 and 4. The first trial is the main one."""
    panels = len(list(_scored(next(iter(trials.values())))))
    for name, title, metric, across, up in (
        ("figure-3-roc", "Figure 3. ROC curves", "auroc", "False positive rate", "True positive rate"),
        (
            "figure-4-precision-recall",
            "Figure 4. Precision and recall",
            "average_precision",
            "Recall",
            "Precision",
        ),
    ):
        caption = (
            f"{title} on the test set. The key gives each model's {'AUROC' if metric == 'auroc' else 'AP'}."
        )
        alt = f"{up} against {across.lower()} for {len(trials)} models."
        with chart(name, caption, alt, columns=panels, inches=(3.2 + 4 * panels, 4)) as drawn:
            for number, (model, trial) in enumerate(trials.items()):
                style = {
                    "color": COLOURS[number % len(COLOURS)],
                    "ls": "--" if number >= len(COLOURS) else "-",
                }
                style |= {"label": f"{model}  {trial.report.metrics[metric].value:.3f}"}
                for axes, (positive, truth, scores) in zip(drawn.axes, _scored(trial), strict=True):
                    if metric == "auroc":
                        (line,) = axes.plot(*roc_curve(truth, scores)[:2])
                    else:
                        precision, recall, _ = precision_recall_curve(truth, scores)
                        (line,) = axes.step(recall, precision, where="post")
                    line.set(**style, lw=1.2 if number else 3, zorder=2 if number else 3)
                    if not number:
                        axes.plot([0, 1], [0, 1] if metric == "auroc" else [truth.mean()] * 2, ":", c=GREY)
                        axes.set(
                            title=positive, xlabel=across, ylabel=up, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02)
                        )
            drawn.figure.legend(*drawn.axes[0].get_legend_handles_labels(), loc="outside right center")
        yield drawn


def errors(model: str, trial: Trial) -> Chart:
    """Figure 5."""
    classes, sample, counts = (
        trial.task.classes,
        trial.report.evaluation.sample,
        np.array(trial.report.confusion),
    )
    caption = f"Figure 5. Left: {model}'s decisions on the test set. Right: its probabilities, by true class."
    alt = "A confusion matrix beside histograms of predicted probability."
    with chart("figure-5-errors", caption, alt, columns=2, inches=(8, 3.5)) as drawn:
        left, right = drawn.axes
        left.imshow(counts, cmap="Blues", vmin=0)
        for (row, column), count in np.ndenumerate(counts):
            ink = "white" if count > 0.6 * counts.max() else "black"
            left.text(column, row, f"{count:.4g}", ha="center", va="center", color=ink)
        left.set_xticks(range(len(classes)), classes)
        left.set_yticks(range(len(classes)), classes)
        left.set(xlabel="Decided", ylabel="True")
        by_class = [sample.scores[sample.truth == at, -1] for at in range(len(classes))]
        right.hist(by_class, np.linspace(0, 1, 11).tolist(), label=list(classes))
        if len(classes) == 2:
            right.axvline(threshold_used(trial), c=GREY, ls="--", label="threshold")
        right.set(xlabel=f"Probability of {classes[-1]}", ylabel="Predictions")
        right.yaxis.set_major_locator(MaxNLocator(integer=True))
        right.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
    return drawn


def threshold_sweep(trial: Trial) -> dict[str, Floats]:
    ((_, truth, scores),) = _scored(trial)
    called = scores >= _THRESHOLDS[:, None]
    hits, calls = (called & truth).sum(axis=1), called.sum(axis=1)
    return {
        "threshold": _THRESHOLDS,
        "accuracy": (called == truth).mean(axis=1),
        "F1": 2 * hits / (calls + truth.sum()),
        "precision": hits / np.where(calls, calls, np.nan),
        "recall": hits / truth.sum(),
    }


def thresholds(model: str, trial: Trial) -> Chart:
    """Figure 6, for two classes."""
    caption = (
        f"Figure 6. {model}'s test results at each threshold. The dashed line is the one that it used"
        f"{', as the median over folds' * (len(trial.folds) > 1)}. None is chosen from this figure."
    )
    with chart(
        "figure-6-thresholds", caption, "Accuracy, F1, precision and recall against the threshold."
    ) as drawn:
        (axes,), values = drawn.axes, threshold_sweep(trial)
        for name in list(values)[1:]:
            axes.plot(_THRESHOLDS, values[name], label=name)
        axes.axvline(threshold_used(trial), c=GREY, ls="--")
        axes.set(xlabel="Threshold", ylim=(-0.02, 1.02))
        drawn.figure.legend(loc="outside right center")
    return drawn


def ablation(model: str, aurocs: Mapping[str, Estimate]) -> Chart:
    """Figure 7. The first estimate is that with every channel."""
    caption = f"Figure 7. {model}'s test AUROC when fitted anew without each channel, with 95% intervals."
    with chart("figure-7-ablation", caption, "AUROC with all channels and without each.") as drawn:
        (axes,) = drawn.axes
        for row, found in enumerate(aurocs.values()):
            axes.plot([found.low, found.high], [row, row], c="C0" if row else "C1")
            axes.plot(found.value, row, "o", c="C0" if row else "C1")
        axes.axvline(next(iter(aurocs.values())).value, c="C1", lw=0.8)
        axes.axvline(0.5, c=GREY, ls=":")
        axes.set_yticks(range(len(aurocs)), list(aurocs))
        axes.set(xlabel="AUROC", xlim=(-0.02, 1.02), ylim=(len(aurocs) - 0.5, -0.5))
    return drawn


def sweeps(model: str, found: Mapping[str, Sequence[tuple[object, float | None]]]) -> Chart:
    """For each setting, its values with their validation AUROC."""
    caption = f"Sweeps. {model}'s validation AUROC as one setting changes. The dotted line is chance."
    alt = f"Validation AUROC against {', '.join(found)}."
    with chart("sweeps", caption, alt, columns=len(found), inches=(9, 2.8), sharey=True) as drawn:
        for axes, (setting, points) in zip(drawn.axes, found.items(), strict=True):
            axes.plot(np.array([auroc for _, auroc in points], float), "o")
            axes.axhline(0.5, c=GREY, ls=":")
            axes.set_xticks(range(len(points)), [str(value) for value, _ in points])
            axes.set(xlabel=setting, xlim=(-0.5, len(points) - 0.5), ylim=(-0.03, 1.03))
        drawn.axes[0].set_ylabel("Validation AUROC")
    return drawn
