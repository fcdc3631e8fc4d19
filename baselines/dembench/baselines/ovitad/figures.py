"""The figures of `paper ovitad`."""

from collections.abc import Sequence

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from dembench.baselines.charts import Chart, chart
from dembench.baselines.ovitad.attention import attention_weights, global_attention, on_patches, rollout
from dembench.baselines.ovitad.leakage import Leak
from dembench.baselines.ovitad.networks import VisionTransformer
from dembench.baselines.ovitad.outcomes import LEVELS, Outcome
from dembench.baselines.ovitad.tables import largest_share, over_repeats
from dembench.core.arrays import Floats


def confusion_chart(outcomes: Sequence[Outcome]) -> Chart:
    """The outcomes are one model's."""
    name, columns = outcomes[0].model, len(outcomes)
    with chart(
        f"confusion-{name}",
        f"Confusion matrices of {name} on the test sets of all repeats, as shares of each true class.",
        "Matrices of true against predicted class, for slices and for scans in each task.",
        rows=2,
        columns=columns,
        inches=(0.8 + 2.2 * columns, 4.6),
    ) as drawn:
        panels = [(level, outcome) for level in LEVELS for outcome in outcomes]
        for axes, (level, outcome) in zip(drawn.axes, panels, strict=True):
            counts, classes = outcome.pooled(level), outcome.trial.task.classes
            shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
            axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
            for (row, column), share in np.ndenumerate(shares):
                colour = "white" if share > 0.6 else "black"
                axes.text(column, row, f"{share:.2f}", ha="center", va="center", color=colour, size="small")
            axes.set_xticks(range(len(classes)), classes, size="small")
            axes.set_yticks(range(len(classes)), classes, size="small", rotation=90, va="center")
            axes.set_title(f"{outcome.trial.task.name}, {level}s")
        drawn.figure.supxlabel("Predicted", size="medium")
        drawn.figure.supylabel("True", size="medium")
    return drawn


def training_chart(outcomes: Sequence[Outcome]) -> Chart:
    """The outcomes are one model's."""
    name, columns = outcomes[0].model, len(outcomes)
    with chart(
        f"training-{name}",
        f"Training curves of {name} on slices, a line for each repeat. Dots mark the epochs that were kept.",
        "Loss and accuracy against epoch, on the training and validation sets of each task.",
        rows=2,
        columns=columns,
        inches=(1.6 + 2 * columns, 4.4),
        sharex=True,
        sharey="row",
    ) as drawn:
        panels = [(measure, outcome) for measure in ("loss", "accuracy") for outcome in outcomes]
        for axes, (measure, outcome) in zip(drawn.axes, panels, strict=True):
            for fit in outcome.trial.descriptions:
                for colour, role in ("C0", "train"), ("C1", "validation"):
                    values = np.array([epoch[f"{role}_{measure}"] for epoch in fit["history"]], float)
                    epochs, kept = range(1, len(values) + 1), [fit["best_epoch"] - 1]
                    axes.plot(epochs, values, f"{colour}o-", lw=1, ms=4, markevery=kept, label=role)
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
            axes.set(**{"title": outcome.trial.task.name} if measure == "loss" else {"xlabel": "Epoch"})
        drawn.axes[0].set_ylabel("Loss")
        drawn.axes[columns].set_ylabel("Accuracy")
        drawn.figure.legend(handles=drawn.axes[0].lines[:2], loc="outside upper center", ncols=2)
    return drawn


def heads_chart(network: VisionTransformer, picture: torch.Tensor, words: str) -> Chart:
    maps = on_patches(attention_weights(network, picture[None]))[0].cpu().numpy()
    layers, heads = maps.shape[:2]
    with chart(
        "attention-heads",
        f"The class token's attention to each patch, by head and layer, in {words}. "
        "Each panel has its own scale, from none (dark) to its most (yellow).",
        "A grid of one brain slice under the attention map of each head in each layer.",
        rows=layers,
        columns=heads,
        inches=(0.5 + 1.15 * heads, 0.4 + 1.15 * layers),
    ) as drawn:
        for axes, (layer, head) in zip(drawn.axes, np.ndindex(layers, heads), strict=True):
            _overlay(axes, picture, maps[layer, head])
            axes.set(title=f"Head {head + 1}" * (layer == 0), ylabel=f"Layer {layer + 1}" * (head == 0))
    return drawn


def global_chart(network: VisionTransformer, pictures: torch.Tensor, words: str) -> Chart:
    maps = global_attention(network, pictures).cpu().numpy()
    carried = on_patches(rollout(attention_weights(network, pictures))).cpu().numpy()
    count = len(pictures)
    with chart(
        "attention-global",
        f"Above, the global attention map of equation 2 for {words}. It multiplies a slice by one number, so "
        "it shows the slice or its negative whatever the network has learnt. Below, the class token's "
        "attention carried through all layers (rollout), which does depend on the network.",
        "Brain slices from low to high, as global attention maps and under attention rollout.",
        rows=2,
        columns=count,
        inches=(0.5 + 1.4 * count, 3),
    ) as drawn:
        for at, picture in enumerate(pictures):
            drawn.axes[at].imshow(maps[at], cmap="cividis", vmin=0, vmax=255)
            drawn.axes[at].set(xticks=[], yticks=[])
            _overlay(drawn.axes[count + at], picture, carried[at])
        drawn.axes[0].set_ylabel("Equation 2")
        drawn.axes[count].set_ylabel("Rollout")
    return drawn


def leakage_chart(leaks: Sequence[Leak], outcome: Outcome) -> Chart:
    with chart(
        "leakage",
        f"Test accuracy of {outcome.model} on {outcome.trial.task.name} under each kind of split. Dots are "
        "repeats, and the dashed line is the largest class's share. Only the split by person is valid.",
        "Bars of accuracy for splits by person, scan and slice.",
        columns=2,
        inches=(6.4, 3),
        width_ratios=(3, 2),
        sharey=True,
    ) as drawn:
        for axes, level in zip(drawn.axes, LEVELS, strict=True):
            for leak in leaks:
                if values := over_repeats(leak.confusions, level):
                    axes.bar(leak.unit, np.mean(values), 0.6, color="C0" if leak is leaks[0] else "C1")
                    axes.plot([leak.unit] * len(values), values, "k.", clip_on=False)
            axes.axhline(largest_share(outcome), color="black", linestyle="--", linewidth=1)
            axes.set(title=f"{level.capitalize()} level", xlabel="Split by", ylim=(0, 1.03))
        drawn.axes[0].set_ylabel("Accuracy")
    return drawn


def _overlay(axes: Axes, picture: torch.Tensor, weights: Floats) -> None:
    axes.imshow(picture.cpu().numpy(), cmap="gray", extent=(0, 1, 0, 1))
    axes.imshow(weights, cmap="cividis", vmin=0, alpha=0.65, extent=(0, 1, 0, 1))
    axes.set(xticks=[], yticks=[])
