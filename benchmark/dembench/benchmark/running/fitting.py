"""Fitting the folds of a task that are not finished yet: here, in local workers or on a cluster."""

import sys
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace

from threadpoolctl import threadpool_limits

from dembench.benchmark.running.folds import Fold, fit_fold
from dembench.benchmark.running.models import Recipe
from dembench.benchmark.running.saving import Finished, Progress
from dembench.core.parallel import has_cluster, parallel_map, worker_count
from dembench.core.progress import progress_bar
from dembench.core.release import Release
from dembench.core.task import Task
from dembench.core.worker import CannotSend

type Numbered = tuple[int, Fold]

# Workers take seconds to import a model. They start once folds have taken this long, with twice that to go.
_SECONDS_WORTH_WORKERS = 3
# With one of these, a single fold fills every core or the GPU.
_DEEP_LEARNING = {"torch", "jax", "tensorflow"}


@dataclass(frozen=True)
class Fitting:
    recipe: Recipe
    release: Release
    task: Task
    kept: Progress
    with_validation: bool
    jobs: int | None
    progress: bool

    def fit(self, folds: Sequence[Fold]) -> tuple[list[Finished], int]:
        """Every fold, and how many of them had been finished before."""
        done = {number: found for number in range(len(folds)) if (found := self.kept.finished(number))}
        rest = [(number, fold) for number, fold in enumerate(folds) if number not in done]
        if rest and has_cluster():
            self._fill_cache()
        with progress_bar(self.recipe.name, len(rest), show=self.progress and bool(rest)) as advance:
            if has_cluster():
                fitted = self._in_workers(rest, self.jobs or 1, advance)
            else:
                # As in a worker, because sums can round differently on several threads.
                with threadpool_limits(1) if len(folds) > 1 and not _is_deep() else nullcontext():
                    fitted = self._locally(rest, advance)
        new = {number: each for (number, _), each in zip(rest, fitted, strict=True)}
        return [done.get(number) or new[number] for number in range(len(folds))], len(done)

    def _fill_cache(self) -> None:
        """Or else each fold's worker would read every recording by itself."""
        model = self.recipe.given(jobs=self.jobs, progress=self.progress).make()
        if hasattr(model, "fill_cache"):
            rows = self.release.kept
            model.fill_cache([self.release.case(rows[key]) for key in sorted(self.task.used)])

    def _locally(self, folds: Sequence[Numbered], advance: Callable[[], None]) -> list[Finished]:
        """The first always runs in this process, and fills the cache with every core."""
        done, began, may_share = [], time.monotonic(), worker_count(self.jobs) > 1
        for fold in folds:
            started = time.monotonic()
            done.append(self._one(fold))
            advance()
            rest, now = folds[len(done) :], time.monotonic()
            slow = min(now - began, (now - started) * len(rest) / 2) > _SECONDS_WORTH_WORKERS
            if may_share and slow and len(rest) > 1 and not _is_deep():
                with suppress(CannotSend):
                    return done + self._in_workers(rest, 1, advance)
                may_share = False
        return done

    def _in_workers(
        self, folds: Sequence[Numbered], cores: int, advance: Callable[[], None]
    ) -> list[Finished]:
        quiet = replace(self, jobs=cores, progress=False)
        return parallel_map(quiet._as_worker, folds, jobs=self.jobs, progress=advance)

    def _as_worker(self, fold: Numbered) -> Finished:
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(self.jobs)
        return self._one(fold)

    def _one(self, numbered: Numbered) -> Finished:
        number, fold = numbered
        placed = self.recipe.given(
            jobs=self.jobs, progress=self.progress, workspace=self.kept.workspace(number)
        )
        fitted = fit_fold(placed, self.release, self.task, fold, with_validation=self.with_validation)
        return self.kept.finish(number, fitted)


def _is_deep() -> bool:
    return bool(_DEEP_LEARNING & sys.modules.keys())
