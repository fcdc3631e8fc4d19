"""Which spans of a clip show its main person: the one with the most time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from dembench.core.arrays import Booleans, Floats
from dembench.core.stream import Span
from dembench.curation.gate.inspection import Inspection
from dembench.curation.gate.looks import typical_looks

_MOST_LOOKS = 8


@dataclass(frozen=True, eq=False)
class Likenesses:
    """Some vectors for each span. Two spans show one person if any two of theirs lie within `limit`."""

    vectors: Sequence[Floats]
    limit: float


type Recogniser = Callable[[Sequence[Span]], Likenesses]


def by_looks(inspection: Inspection, spans: Sequence[Span], limit: float) -> Likenesses:
    samples = inspection.samples
    parts = (samples["look"][slice(*np.searchsorted(samples["time"], span))] for span in spans)
    return Likenesses([typical_looks(part, _MOST_LOOKS) for part in parts], limit)


def main_person(spans: Sequence[Span], likenesses: Likenesses) -> Booleans:
    """A span that is too brief to have a likeness counts as someone else."""
    owners = np.repeat(np.arange(len(spans)), [len(vectors) for vectors in likenesses.vectors])
    known = {span: vectors for span, vectors in enumerate(likenesses.vectors) if len(vectors)}
    every = np.concatenate(list(known.values()) or [np.empty((0, 1))])
    squares = (every**2).sum(axis=1)
    person = np.arange(len(spans))
    for span, vectors in known.items():
        distances = (vectors**2).sum(axis=1)[:, None] + squares - 2 * vectors @ every.T
        alike = person[owners[(distances <= likenesses.limit**2).any(axis=0)]]
        person[np.isin(person, alike)] = person[span]
    seconds = np.bincount(person, [end - start for start, end in spans])
    return np.asarray(person == person[seconds[person].argmax()])
