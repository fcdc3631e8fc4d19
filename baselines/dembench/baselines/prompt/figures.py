"""The figures of `paper prompt`."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.ticker import MaxNLocator

from dembench.baselines.action_units import INTENSITIES
from dembench.baselines.charts import GREY, Chart, chart
from dembench.baselines.prompt.votes import Votes
from dembench.baselines.trials import Trial
from dembench.core.arrays import Floats


def hog_frames(trials: Mapping[int, Trial]) -> Chart:
    caption = "hog-lstm by the length of its clip, with 95% intervals. One frame shows no movement."
    with chart("hog-frames", caption, "AUROC for each number of frames.", inches=(5, 3.2)) as drawn:
        (axes,) = drawn.axes
        aurocs = [trial.report.metrics["auroc"] for trial in trials.values()]
        places = np.arange(len(aurocs))
        axes.vlines(places, [each.low for each in aurocs], [each.high for each in aurocs])
        axes.plot(places, [each.value for each in aurocs], "o")
        axes.axhline(0.5, ls=":", c=GREY)
        axes.set_xticks(places, [f"{frames:,}" for frames in trials])
        axes.set(xlabel="Frames", ylabel="Test AUROC", xlim=(-0.5, len(places) - 0.5), ylim=(0, 1.03))
    return drawn


def learning(trials: Mapping[str, Trial]) -> Chart:
    caption = "Loss by epoch in the first fold. The dotted line marks the epoch that was kept."
    alt, columns = f"Training and validation loss of {len(trials)} networks.", min(3, len(trials))
    rows = -(-len(trials) // columns)
    with chart(
        "learning", caption, alt, rows=rows, columns=columns, inches=(1 + 3 * columns, 2.6 * rows)
    ) as drawn:
        for axes, (name, trial) in zip(drawn.axes, trials.items(), strict=False):
            history = trial.descriptions[0]["history"]
            for role in ("train", "validation"):
                losses = np.array([epoch[f"{role}_loss"] for epoch in history], float)
                axes.plot(np.arange(len(losses)) + 1, losses, label=role, marker="." * (len(losses) < 20))
            axes.axvline(trial.descriptions[0]["best_epoch"], ls=":", c=GREY)
            axes.set(title=name, xlabel="Epoch", ylabel="Loss", ylim=(0, None))
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        for axes in drawn.axes[len(trials) :]:
            axes.remove()
        drawn.axes[0].legend()
    return drawn


def thresholds(name: str, votes: Votes) -> Chart:
    caption = (
        f"Accuracy of au-svm ({name}) on test recordings at each vote threshold. The paper reports the top "
        "of this curve, which no one could have known beforehand."
    )
    with chart("vote-thresholds", caption, "Accuracy against the vote threshold.") as drawn:
        (axes,), cuts = drawn.axes, np.linspace(0, 0.999, 400)
        axes.plot(cuts, votes.accuracies(cuts), label="One threshold for all folds")
        honest = votes.results()["accuracy"] or 0
        axes.axhline(honest, ls="--", c="C1", label="Thresholds chosen inside the folds")
        axes.set(xlabel="Share of segments that must be exceeded", ylabel="Accuracy", ylim=(0, 1.03))
        axes.legend(loc="lower center")
    return drawn


def unit_differences(by_class: Mapping[str, Sequence[Floats]]) -> Chart:
    """Each subject gives (2, 17): the units' means and variances."""
    caption = (
        "Figure 4. Each action unit's mean and variance, averaged over subjects, with standard errors. "
        "It describes all the data, and nothing was chosen from it."
    )
    alt = "Bars for each class and action unit."
    with chart("figure-4-action-units", caption, alt, rows=2, inches=(8, 4.8), sharex=True) as drawn:
        places = np.arange(len(INTENSITIES))
        for row, (axes, title) in enumerate(zip(drawn.axes, ("Mean", "Variance"), strict=True)):
            for shift, (name, subjects) in zip((-0.2, 0.2), by_class.items(), strict=True):
                values = np.array(subjects)[:, row]
                errors = values.std(axis=0) / max(1, len(values) - 1) ** 0.5
                axes.bar(places + shift, values.mean(axis=0), 0.4, yerr=errors, label=name, ecolor=GREY)
            axes.set_ylabel(title)
        drawn.axes[1].set_xticks(places, [name[2:4] for name in INTENSITIES])
        drawn.axes[1].set_xlabel("Action unit")
        drawn.figure.legend(*drawn.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return drawn
