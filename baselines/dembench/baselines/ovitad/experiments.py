"""`paper ovitad`: the paper's tables and figures, and what a leaky split would add to them."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, cast

import numpy as np
import torch
from pydantic import Field, field_validator

from dembench.baselines.charts import Chart
from dembench.baselines.findings import Findings
from dembench.baselines.ovitad import figures, tables
from dembench.baselines.ovitad.leakage import Leak, leaks
from dembench.baselines.ovitad.networks import VisionTransformer
from dembench.baselines.ovitad.outcomes import (
    LEVELS,
    Confusions,
    Outcome,
    fitted_model,
    labelled_cases,
    metrics,
    outcome_of,
)
from dembench.baselines.trials import open_study
from dembench.benchmark.running.models import find_model
from dembench.core.files import PathLike
from dembench.core.release import Release
from dembench.core.settings import Settings, check_settings, dotted, refuse_unknown

type Name = Literal["ovitad", "vit", "vit-224-8", "deepvit", "cait", "resnet50"]

_WITH_PLAIN_ATTENTION = "ovitad", "vit", "vit-224-8"
_SHOWN_SLICES = 7


class PaperSettings(Settings):
    """Any other key goes to each of the models that has it."""

    models: tuple[Name, ...] = Field(default=("ovitad",), min_length=1)
    leakage: bool = True

    @field_validator("models", mode="before")
    @classmethod
    def _listed(cls, value: object) -> object:
        return [name.strip() for name in value.split(",")] if isinstance(value, str) else value


def ovitad_paper(
    release: PathLike | Release,
    out: PathLike,
    *,
    task: str | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = False,
) -> Findings:
    """Run each model on every task of the release, or on `task` alone. A rerun reuses the finished fits.

    The attention maps and the leaky splits are those of the first task.
    """
    chosen, by_model = _settings(dict(dotted(settings or {})), seed)
    with open_study(release, out, task=task, seed=seed, jobs=jobs, progress=progress) as study:
        outcomes = [
            outcome_of(model, study.trial(model, own, task=name))
            for name in ([task] if task else study.release.manifest.tasks)
            for model, own in by_model.items()
        ]
        first, leaky = outcomes[: len(by_model)], leaks(outcomes[0]) if chosen.leakage else []
        findings = Findings(
            f"OViTAD's experiments on {study.release.manifest.name}",
            summary=_summary(first[0], leaky),
            method=_method(first[0], leaky),
            tables=[
                tables.headline_table(outcomes),
                *(tables.level_table(outcomes, level) for level in reversed(LEVELS)),
                tables.size_table(first),
                *([tables.leakage_table(leaky, first[0])] if leaky else []),
            ],
            charts=[
                *(
                    draw([each for each in outcomes if each.model == model])
                    for model in by_model
                    for draw in (figures.confusion_chart, figures.training_chart)
                ),
                *_attention_charts(first),
                *([figures.leakage_chart(leaky, first[0])] if leaky else []),
            ],
            data={"results": list(map(_record, outcomes)), "leakage": list(map(_leak_record, leaky))},
            notes=[note for each in outcomes for note in each.trial.notes],
            synthetic=study.synthetic,
        )
        return study.finish(
            findings, {f"{each.model}_{each.trial.task.name}": each.trial for each in outcomes}
        )


def _settings(given: Mapping[str, Any], seed: int) -> tuple[PaperSettings, dict[str, dict[str, Any]]]:
    """Everything is checked before the first model is fitted."""
    own = PaperSettings.model_fields
    chosen = check_settings(PaperSettings, {key: value for key, value in given.items() if key in own})
    known = {model: find_model(model, None, seed).settings for model in chosen.models}
    refuse_unknown(given, {*own, *(key for keys in known.values() for key in keys)})
    by_model = {
        str(model): {key: given[key] for key in keys if key in given} for model, keys in known.items()
    }
    for model, values in by_model.items():
        find_model(model, values, seed).make()
    return chosen, by_model


def _attention_charts(outcomes: Sequence[Outcome]) -> list[Chart]:
    """For one test scan of the first repeat: one with AD, as in the paper, if there is any."""
    outcome = next((each for each in outcomes if each.model in _WITH_PLAIN_ATTENTION), None)
    if outcome is None:
        return []
    trial, kept = outcome.trial, outcome.trial.study.release.kept
    ids = sorted(trial.folds[0].ids, key=lambda key: kept[key].label != "AD")
    model = fitted_model(trial, 0)
    examples = model.slices(labelled_cases(trial, ids)[0])
    rows = np.flatnonzero(examples.owners == examples.owners[0])
    shown = np.unique(rows[np.linspace(0, len(rows), _SHOWN_SLICES + 2)[1:-1].astype(int)])
    resize, network = model.network.children()
    pictures = resize(torch.tensor(examples.fetch(shown), device=next(network.parameters()).device))
    words = f"a test scan labelled {kept[ids[examples.owners[0]]].label} ({outcome.model}, {trial.task.name})"
    transformer = cast(VisionTransformer, network)
    return [
        figures.heads_chart(transformer, pictures[len(shown) // 2], f"the middle slice of {words}"),
        figures.global_chart(transformer, pictures, f"slices of {words}"),
    ]


def _summary(outcome: Outcome, leaky: Sequence[Leak]) -> list[str]:
    on_slices = np.mean(tables.over_repeats(outcome.confusions["test"], "slice"))
    sentences = [
        f"On {outcome.trial.task.name}, split by person, {outcome.model} has a test accuracy of "
        f"{outcome.trial.report.metrics['accuracy']} on scans and {on_slices:.3f} on slices.",
        f"Always naming the largest class gives {tables.largest_share(outcome):.3f} on scans.",
    ]
    if leaky:
        by_scan, by_slice = (tables.inflation(leak, leaky[0], "slice") for leak in leaky[1:])
        sentences.append(
            f"A split by scan changes the accuracy on slices by {by_scan:+z.3f}, and a split by slice by "
            f"{by_slice:+z.3f}."
        )
    return sentences


def _method(outcome: Outcome, leaky: Sequence[Leak]) -> str:
    used, modality = outcome.trial.settings, outcome.trial.descriptions[0]["modality"]
    thinned = f", and one height in {used['slice_step']} was used" * (used["slice_step"] > 1)
    return (
        f"Each {modality} scan was cut into axial slices, without the top ten "
        f"and the empty ones{thinned}. Networks were trained with Adam for up to {used['epochs']} epochs, in "
        f"batches of {used['batch_size']}, at a rate of {used['learning_rate']:g} that was multiplied by "
        f"{used['rate_decay']:g} after each epoch. The epoch with the best accuracy on validation slices was "
        "kept. A scan's class is the majority vote of its slices. Precision, recall and F1 are weighted by "
        f"class size, and averaged over {len(outcome.trial.folds)} splits that keep each person together. "
        "The first table counts a scan once however many repeats test it, and its intervals resample people."
    ) + (
        " For the leaky splits, each split's roles were shuffled within each class, among scans or among "
        "slices, and the network was trained anew."
    ) * bool(leaky)


def _record(outcome: Outcome) -> dict[str, Any]:
    trial = outcome.trial
    return {
        "task": trial.task.name,
        "classes": trial.task.classes,
        "model": outcome.model,
        "settings": trial.settings,
        "metrics": {name: vars(estimate) for name, estimate in trial.report.metrics.items()},
        **{role: _repeat_records(repeats) for role, repeats in outcome.confusions.items()},
        "fitted": trial.descriptions,
    }


def _leak_record(leak: Leak) -> dict[str, Any]:
    return {
        "split_by": leak.unit,
        "person_trained_on": leak.familiar,
        "test": _repeat_records(leak.confusions),
    }


def _repeat_records(repeats: Sequence[Confusions]) -> list[dict[str, Any]]:
    return [
        {level: metrics(counts) | {"confusion": counts} for level, counts in at.items()} for at in repeats
    ]
