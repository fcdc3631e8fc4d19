"""The study template: who may be in it, and building it from them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np

from dembench.core.arrays import Floats
from dembench.core.cache import CACHE, Arrays, cache_file, cached
from dembench.core.errors import DembenchError
from dembench.core.files import text_sha256
from dembench.core.model import Case
from dembench.core.release import Recording
from dembench.core.task import Task
from dembench.curation.mri.anatomy import anatomy_of
from dembench.curation.mri.places import anatomy_file
from dembench.curation.mri.quality import judge
from dembench.curation.mri.settings import PreprocessSettings
from dembench.curation.mri.workers import Workers
from dembench.curation.reasons import Refusal

_FOLDER = "mri-templates"


@dataclass(frozen=True)
class Template:
    """With no members, it is ICBM152's."""

    members: tuple[Case, ...] = ()

    @cached_property
    def file(self) -> Path | None:
        return self._stage("warped") if self.members else None

    def build(self, workers: Workers) -> None:
        """The mean of their grey matter after the affine step, and then the mean after warping to that."""
        if self.file:
            cached(self._stage("affine"), partial(self._mean, None, workers))
            cached(self.file, partial(self._mean, self._stage("affine"), workers))

    def _stage(self, name: str) -> Path:
        scans = [anatomy_file(case).stem for case in self.members]
        return cache_file(self.members[0].root / CACHE, _FOLDER, (name, scans))

    def _mean(self, target: Path | None, workers: Workers) -> Arrays:
        maps = []
        for case, grey in zip(
            self.members, workers.map(partial(_grey, target), self.members, "Template"), strict=True
        ):
            if isinstance(grey, Refusal):
                raise DembenchError(
                    f"The study template could not use {case.id}. {grey.explanation} "
                    "If that happens again, remove the scan or set template.kind=icbm152."
                )
            maps.append(grey)
        mean = np.mean(maps, axis=0)
        return {"grey": (mean + mean[::-1]) / 2}


def never_held_out(rows: Sequence[Recording], tasks: Iterable[Task]) -> list[Recording]:
    """The recordings of people whom no task validates or tests on, even through a scan that is set aside."""
    placed = [row for task in tasks for row in task.assignments + task.set_aside]
    held = {row.id for row in placed if row.role != "train"}
    trained = {row.id for row in placed} - held
    barred = {unit for row in rows if row.id in held for unit in row.units("group")}
    return [row for row in rows if row.id in trained and barred.isdisjoint(row.units("group"))]


def candidates(rows: Iterable[Recording]) -> list[Recording]:
    """One scan for each person, from each label in turn, in an order that others' leaving does not change."""
    by_label = defaultdict(list)
    people = {row.subject: row for row in sorted(rows, key=lambda row: text_sha256(row.id))}
    for subject in sorted(people, key=text_sha256):
        by_label[people[subject].label].append(people[subject])
    return [row for row in chain(*zip_longest(*(by_label[label] for label in sorted(by_label)))) if row]


def choose_template(waiting: Sequence[Case], settings: PreprocessSettings, workers: Workers) -> Template:
    """Take candidates in order, passing over those whose T1 fails."""
    wanted = settings.template
    members: list[Case] = []
    if wanted.kind == "icbm152" or len(waiting) < wanted.min_people:
        return Template()
    while waiting and (room := wanted.max_people - len(members)):
        tried, waiting = waiting[:room], waiting[room:]
        members += [
            case
            for case, figures in zip(tried, workers.map(_figures, tried, "Choosing"), strict=True)
            if not isinstance(figures, Refusal) and not judge(figures, settings.quality)
        ]
    return Template(tuple(members) if len(members) >= wanted.min_people else ())


def _figures(case: Case) -> Mapping[str, float]:
    return anatomy_of(case).figures


def _grey(target: Path | None, case: Case) -> Floats:
    grey = anatomy_of(case).grey.values
    if target is None:
        return grey
    from dembench.curation.mri.structural import warp_of

    return warp_of(case, target).apply(grey)
