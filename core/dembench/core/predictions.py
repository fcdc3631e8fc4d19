"""Predictions: a table keyed by id, joined to labels by id and by nothing else."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from dembench.core.arrays import Floats, Integers
from dembench.core.classes import find_class, obvious_positive
from dembench.core.committing import finish_commit
from dembench.core.errors import InputError, examples, suggestion
from dembench.core.labels import ID_NAMES
from dembench.core.stored import refuse_newer_format
from dembench.core.tables import Table, TableSource, column_key, read_table

PREDICTIONS, PROVENANCE = "predictions.csv", "run.json"

COLUMNS = {
    "id": ID_NAMES,
    "probability": ("prob", "proba", "y_prob"),
    "score": ("y_score",),
    "prediction": ("y_pred", "predicted"),
    "repeat": (),
    "fold": (),
}
# Probabilities that were rounded to two decimals still pass.
_ROUNDING_PER_CLASS = 0.005 + 1e-9


@dataclass(frozen=True, eq=False)
class Predictions:
    ids: Sequence[str]
    classes: tuple[str, ...]
    scores: Floats  # (recordings, classes); higher means likelier
    are_probabilities: bool
    decided: Integers | None  # the model's own decisions, as indices into `classes`
    repeats: Integers | None = None  # with these, an id has a row for each repeat that predicted it
    folds: Integers | None = None

    def take(self, rows: Integers) -> Predictions:
        decided, repeats, folds = (
            None if each is None else each[rows] for each in (self.decided, self.repeats, self.folds)
        )
        ids = [self.ids[at] for at in rows.tolist()]
        return Predictions(
            ids, self.classes, self.scores[rows], self.are_probabilities, decided, repeats, folds
        )

    def decisions(self) -> Integers | None:
        """The model's decisions, or else the likeliest class. Bare scores decide nothing."""
        if self.decided is not None or not self.are_probabilities:
            return self.decided
        if len(self.classes) == 2:
            return (self.scores[:, 1] >= 0.5).astype(np.intp)
        return np.asarray(self.scores.argmax(axis=1))

    def to_csv(self) -> str:
        columns: dict[str, Sequence[object]] = {"id": self.ids}
        columns |= {
            name: each.tolist()
            for name, each in (("repeat", self.repeats), ("fold", self.folds))
            if each is not None
        }
        if self.are_probabilities:
            columns |= {f"p_{name}": self.scores[:, at].tolist() for at, name in enumerate(self.classes)}
        else:
            columns["score"] = self.scores[:, 1].tolist()
        if self.decided is not None:
            columns["prediction"] = [self.classes[at] for at in self.decided]
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([list(columns), *zip(*columns.values(), strict=True)])
        return text.getvalue()


def read_predictions(
    source: TableSource, ids: Sequence[str], classes: tuple[str, ...], *, repeats: bool = False
) -> Predictions:
    """Read a row for each of `ids`, from a table or a run's folder, and return them in that order.

    With `repeats`, a repeat column lets an id have a row for each.
    """
    if not isinstance(source, pd.DataFrame) and Path(source).is_dir():
        finish_commit(Path(source))
        refuse_newer_format(Path(source) / PROVENANCE)
        source = Path(source) / PREDICTIONS
    table = read_table(source, "predictions", COLUMNS, required=("id",))
    repeat, fold = (read_numbering(table, name) if name in table else None for name in ("repeat", "fold"))
    place = row_places(table, ids, repeat if repeats else None)
    order = np.argsort(place) if repeat is None else np.lexsort((repeat, place))
    scores, are_probabilities = read_scores(table, classes)
    decided = read_decisions(table, classes) if "prediction" in table else None
    return Predictions(
        table.cells["id"].tolist(), classes, scores, are_probabilities, decided, repeat, fold
    ).take(order)


def read_numbering(table: Table, column: str) -> Integers:
    """Any names will do. Shorter ones come first, so that numbers keep their order."""
    cells = table.filled(column)
    return np.asarray(
        pd.Index(sorted(cells.unique(), key=lambda name: (len(name), name))).get_indexer(pd.Index(cells))
    )


def row_places(table: Table, ids: Sequence[str], repeat: Integers | None) -> Integers:
    """Each row's place among `ids`."""
    given = table.unique("id") if repeat is None else table.filled("id")
    if repeat is not None:
        twice = pd.DataFrame({"id": given, "repeat": repeat}).duplicated(keep=False)
        table.refuse(twice, "id", "is repeated within a repeat", "Give it one row in each.")
    place = np.asarray(pd.Index(ids).get_indexer(pd.Index(given)))
    extra, seen = place < 0, np.bincount(place[place >= 0], minlength=len(ids))
    missing = [ids[at] for at in np.flatnonzero(seen == 0).tolist()]
    if extra.all() and len(given) > 1:
        raise InputError(
            f"{table.name}: none of its {len(given)} ids, such as {given.iloc[0][:60]!r}, is among the "
            f"{len(ids)} to predict, such as {examples(map(repr, ids[:1]))}. Ids must match exactly. "
            "Check that it is for the same release, task and split."
        )
    lacks = f"no row for {len(missing)} of the {len(ids)} ids to predict: {examples(missing)}"
    fix = f"It also has {lacks}. Ids must match exactly." if missing else "Remove those rows."
    table.refuse(extra, "id", "is not one of the ids to predict", fix)
    if missing:
        raise InputError(f"{table.name} has {lacks}. Predict every one.")
    return place


def read_scores(table: Table, classes: tuple[str, ...]) -> tuple[Floats, bool]:
    columns = [str(column) for column in table.cells]
    by_class = {
        find_class(column[2:], classes): column for column in columns if column_key(column[:2]) == "p_"
    }
    stray = by_class.pop(None, None)
    if stray and 0 < len(by_class) < len(classes):
        raise InputError(
            f"{table.name}: column {stray[:60]} names no class. {suggestion(stray[2:], classes)}"
        )
    wanted = ", ".join(f"p_{name}" for name in classes)
    forms = [form for form in ("probability", "score") if form in table] + list(by_class.values())[:1]
    if len(forms) > 1:
        raise InputError(
            f"{table.name} has both {forms[0]} and {forms[1]}. Keep the one that should be scored."
        )
    if len(by_class) == len(classes):
        scores = np.column_stack([_probabilities(table, by_class[at]) for at in range(len(classes))])
        off = np.abs(scores.sum(axis=1) - 1) > _ROUNDING_PER_CLASS * len(classes)
        table.refuse(off, "id", "has probabilities that do not sum to 1", f"Check {wanted}.")
        return scores, True
    if len(classes) == 2 and "score" in table:
        positive = table.numbers("score")
        table.refuse(
            np.abs(positive) > 1e300, "score", "is beyond 1e300", "Put the scores on a smaller scale."
        )
        return np.column_stack([-positive, positive]), False
    if len(classes) == 2 and forms:
        given = _probabilities(table, forms[0])
        scores = np.column_stack([1 - given, given])
        return (scores[:, ::-1] if 0 in by_class else scores), True
    if len(classes) == 2:
        needs = f"needs the columns probability, score, or {wanted}"
    else:
        needs = (
            f"needs the columns {wanted}, because the labels hold {len(classes)} classes (is one misspelt?)"
        )
    raise InputError(f"{table.name} {needs}. It has {examples((name[:40] for name in columns), 10)}.")


def _probabilities(table: Table, column: str) -> Floats:
    values = table.numbers(column)
    fix = "For values on another scale, name the column score."
    table.refuse((values < 0) | (values > 1), column, "is not between 0 and 1", fix)
    return values


def read_decisions(table: Table, classes: tuple[str, ...]) -> Integers:
    cells = table.filled("prediction")
    found = {cell: find_class(cell, classes) for cell in cells.unique()}
    # 1 stands for the positive class, unless it could as well mean another.
    if len(classes) == 2 and not any(map(str.isdigit, classes)) and obvious_positive(classes) != classes[0]:
        found = {cell: find_class(cell, ("0", "1")) if at is None else at for cell, at in found.items()}
    decided = cells.map(found)
    table.refuse(decided.isna(), "prediction", "is not a class", f"Use {' or '.join(classes)}.")
    return decided.to_numpy(dtype=np.intp)
