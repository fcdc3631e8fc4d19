"""I-CARE: activations within sessions, each rated by its participant. The label is liking, not diagnosis."""

import math
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from dembench.core.attributes import is_missing
from dembench.core.classes import class_key
from dembench.core.labels import SUBJECT_NAMES
from dembench.core.release import Recording
from dembench.core.stream import Span
from dembench.core.tables import Table
from dembench.curation.columns import read_seconds
from dembench.curation.importing.cohort import Account, Cohort, excluded
from dembench.curation.importing.designs import liking_design
from dembench.curation.importing.naming import id_key, label_lookup, sort_facts
from dembench.curation.importing.patterned import Key, Patterned, keyed
from dembench.curation.importing.settings import IcareSettings
from dembench.curation.importing.table_features import numeric_columns

_KEY = "subject", "session", "activation"
_COLUMNS = {
    "subject": SUBJECT_NAMES,
    "session": ("session_id",),
    "activation": ("activation_id",),
    "label": ("rating", "liking"),
    "start": ("start_time", "start_seconds"),
    "rating_time": ("rated_at", "rating_seconds", "end"),
    "rater": ("coder", "rater_id"),
}
_RATINGS = {
    "positive": ("+", "like", "liked"),
    "neutral": (),
    "negative": ("dislike", "disliked"),
}
_SHORTEST_SECONDS = 1


def load_icare(root: Path, settings: IcareSettings) -> Cohort:
    account, columns = Account(root), settings.columns
    layout = Patterned(account, settings.paths, _KEY[:2], {"fps": settings.fps, **dict(settings.openpose)})
    table = layout.needed("activations", _COLUMNS, (*_KEY, "label", "rating_time"), columns)
    people = keyed(
        layout.table("participants", {"subject": (*SUBJECT_NAMES, "id")}, _KEY[:1], columns), _KEY[:1]
    )
    coding = _coding(layout.table("engagement", _COLUMNS, (*_KEY, "rater"), columns), account)
    ratings, windows = _ratings(table, settings), _windows(table, settings.window_seconds)
    activations = keyed(table, _KEY)
    # Folders keep the zeros that a spreadsheet drops, so their spelling comes first.
    names = {key[:1]: listed["subject"] for key, listed in activations.items()}
    names |= {key[:2]: listed["session"] for key, listed in activations.items()}
    for key, files in layout.files.items():
        names |= {key[:1]: files.fields["subject"], key[:2]: files.fields.get("session", "")}

    rows = []
    for key, listed in activations.items():
        subject, session = names[key[:1]], names[key[:2]]
        window = windows[listed.get("start", ""), listed["rating_time"]]
        streams = layout.files[key[:2]].streams if key[:2] in layout.files and window else {}
        attributes, clinical = sort_facts(people.get(key[:1], {}) | listed, _COLUMNS)
        row = Recording(
            id=f"{subject}-{session}-{listed['activation'].removesuffix('.0')}",
            subject=subject,
            group=subject,
            label=ratings.get(class_key(listed["label"]), ""),
            split=None,
            start=window and window[0],
            end=window and window[1],
            attributes=attributes | {"session": session},
            clinical=clinical,
            measured={"seconds": round(window[1] - window[0], 3)} if window else {},
            streams={name: replace(file, window=window) for name, file in streams.items()},
            coding=coding.pop(key, {}),
            person=key[0],
        )
        if not row.label:
            row = excluded(row, "no_label", "The activation was not rated.")
        elif window is None:
            row = excluded(
                row, "no_time", "It has no rating time, or was rated within a second of its start."
            )
        elif not streams:
            row = excluded(row, "no_files", "No file of its session was found.")
        rows.append(row)

    sessions = {key[:2] for key in activations}
    unlisted = (files for key, files in layout.files.items() if key not in sessions)
    account.unmatched["is of a session that has no activation"] += sorted(
        {file.path for files in unlisted for file in files.streams.values()}
    )
    account.unmatched["is engagement coding of an activation that is not listed"] += map("-".join, coding)
    account.unmatched["is a participant who has no activation"] += (
        row["subject"] for key, row in people.items() if key not in {session[:1] for session in sessions}
    )
    account.notes += [
        "The label is how much the participant liked an activation. It is not a diagnosis.",
        f"Each recording is the last {settings.window_seconds:g} s before the rating, "
        "or less if the activation was shorter.",
    ]
    return Cohort(rows, account, partial(liking_design, settings=settings))


def _ratings(table: Table, settings: IcareSettings) -> dict[str, str]:
    """The rating behind each spelling. Numbers are taken as they are only where they run from -1 to 1."""
    cells = table.cells["label"]
    found = {class_key(cell) for cell in cells if not is_missing(cell)}
    signed = (
        {"1": "positive", "+1": "positive", "0": "neutral", "-1": "negative"}
        if "-1" in found and not settings.labels
        else {}
    )
    lookup = signed | label_lookup(settings.labels, _RATINGS, closed=True)
    unknown = cells.map(
        lambda cell: class_key(cell) in found - lookup.keys() or (cell == "-" and "+" in found)
    )
    fix = "Say what it means, as in --set labels.positive=3 --set labels.neutral=2 --set labels.negative=1."
    table.refuse(
        unknown & ~cells.map(class_key).isin(lookup), "label", "is not positive, neutral or negative", fix
    )
    return lookup


def _windows(table: Table, seconds: float) -> dict[tuple[str, str], Span | None]:
    """The stretch before each rating, by how its start and its time are spelled."""
    starts, ends = (np.array(read_seconds(table, name), float) for name in ("start", "rating_time"))
    table.refuse(
        ends < starts, "rating_time", "is before the start", "Count both from the session's beginning."
    )
    firsts = np.fmax(starts, ends - seconds).clip(0).round(6)
    spellings = zip(table.optional("start"), table.optional("rating_time"), strict=True)
    return {
        spelled: (first, end) if end - first >= min(seconds, _SHORTEST_SECONDS) - 1e-6 else None
        for spelled, first, end in zip(spellings, firsts.tolist(), ends.tolist(), strict=True)
    }


def _coding(table: Table | None, account: Account) -> dict[Key, dict[str, dict[str, float]]]:
    """By activation, dimension and rater."""
    found: dict[Key, dict[str, dict[str, float]]] = defaultdict(dict)
    if table is None:
        return found
    keyed(table, (*_KEY, "rater"))  # refuses a rater who marks an activation in two ways
    keys = list(zip(*(table.cells[name].map(id_key) for name in _KEY), strict=True))
    raters = table.categories("rater", id_key)
    others = [str(name) for name in table.cells if name not in _COLUMNS]
    dimensions = numeric_columns(table, others)
    account.unmatched["is a column of engagement coding that holds no numbers"] += set(others) - set(
        dimensions
    )
    for dimension in dimensions:
        for key, rater, mark in zip(keys, raters, table.numbers_with_gaps(dimension).tolist(), strict=True):
            if not math.isnan(mark):
                found[key].setdefault(dimension, {})[rater] = mark
    return found
