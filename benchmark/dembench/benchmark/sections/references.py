"""The models to beat on a release: one that knows the class shares, and one that knows the camera."""

from dataclasses import dataclass, replace

from dembench.benchmark.evaluation import Evaluation, evaluate
from dembench.benchmark.running.folds import checked_folds, fit_fold, pooled
from dembench.benchmark.running.models import find_model
from dembench.benchmark.statistics.estimate import Estimate
from dembench.benchmark.statistics.intervals import estimate_metrics
from dembench.benchmark.statistics.metrics import HEADLINE
from dembench.benchmark.statistics.permutation import p_swapped
from dembench.core.labels import task_labels
from dembench.core.release import Release
from dembench.core.task import Task


@dataclass(frozen=True)
class Reference:
    metrics: dict[str, Estimate]
    p_permutation: float | None  # of its AUROC against the model's; None if their repeats differ


def references(release: Release, task: Task, model: Evaluation) -> dict[str, Reference]:
    task = replace(task, classes=model.labels.classes)  # another positive class may have been named
    folds, labels, found = checked_folds(release, task), task_labels(release, task), {}
    settings = model.settings.model_copy(update={"threshold": None})
    for name in ("chance", "shortcut"):
        recipe = find_model(name, None, model.draws.seed)
        predictions = pooled(task, [fit_fold(recipe, release, task, fold).test for fold in folds])
        sample = evaluate(predictions, labels, settings, model.draws).sample
        paired = sample.recordings.tolist() == model.sample.recordings.tolist()
        found[name] = Reference(
            estimate_metrics(sample, HEADLINE, model.draws, settings).metrics,
            p_swapped(model.sample, sample, model.permutations) if paired else None,
        )
    return found
