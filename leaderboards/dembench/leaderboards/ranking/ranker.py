"""From a board's entries and one split's labels to a ranking."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dembench.benchmark.reporting.wording import scoring_method
from dembench.core.predictions import Predictions
from dembench.core.stored import plain_json
from dembench.leaderboards.board import Board
from dembench.leaderboards.entries.checking import Inspected
from dembench.leaderboards.entries.entry import Entry
from dembench.leaderboards.ranking.paired import LEVEL, holm_over_pairs, p_swapped_pairs, rank_intervals
from dembench.leaderboards.ranking.results import Scored, Scorer, aligned
from dembench.leaderboards.ranking.splits import Split
from dembench.leaderboards.ranking.standings import Ranking, Standing, Unranked
from dembench.leaderboards.sandbox.results import Result

INVALID = "Its files are invalid, it is over its team's quota, or it is for another version of the task."
_STRADDLING = "It tests one person in several folds, so it was also trained on them."
_REFERENCES = {
    "chance": "Gives every recording the same probabilities.",
    "shortcut": "Knows only how each recording was made, and nothing of who is in it.",
}
_P_DECIMALS = 3


def rank(
    board: Board, split: Split, inspected: Sequence[Inspected], score: Scorer, advance: Callable[[], None]
) -> Ranking:
    task, labels = split.task, split.hidden.labels
    valid: list[tuple[dict[str, Any], Scored]] = []
    invalid = []
    for found in inspected:
        if found.entry is None or task.name in found.entry.tasks:
            predictions, reason = _predictions(board, split, found)
            scored = predictions and score(predictions)
            if scored and scored.evaluation.folds and scored.evaluation.folds.straddling:
                scored, reason = None, _STRADDLING
            if scored and found.entry:
                valid.append((_about(found.entry, task.name) | {"folder": found.folder.name}, scored))
            else:
                invalid.append(Unranked(found.folder.name.encode(errors="replace").decode(), reason))
        advance()
    # By the rounded value, or the order would tell what the rounding hides.
    valid.sort(key=lambda row: (-row[1].results.metrics["auroc"].value, row[0]["name"]))

    even = np.full((len(task.ids), len(task.classes)), 1 / len(task.classes))
    references = {
        "chance": Predictions(task.ids, task.classes, even, True, None),
        "shortcut": split.hidden.shortcut,
    }
    rows = valid + [
        ({"name": name, "kind": "reference", "description": _REFERENCES[name]}, score(predictions))
        for name, predictions in references.items()
        if predictions
    ]
    samples, any_evaluation = aligned([scored for _, scored in rows]), rows[-1][1].evaluation
    p = p_swapped_pairs(samples, any_evaluation.permutations)
    adjusted, shown = holm_over_pairs(p), [scored.results.metrics["auroc"].value for _, scored in rows]
    # Rows that round alike stand in the order of their names, so parting them could crown the worse one.
    alike = np.equal.outer(shown, shown)
    p[alike] = adjusted[alike] = 1
    places = _places([scored for _, scored in valid], p)
    standings = [
        Standing(
            **about,
            **(places[at] if at < len(valid) else {}),
            tied_with_leader=bool(valid and adjusted[0, at] > LEVEL),
            metrics=scored.results.metrics,
            calibration=scored.results.calibration,
            worst_group=next(iter(scored.results.groups), None),
            groups=scored.results.groups,
        )
        for at, (about, scored) in enumerate(rows)
    ]
    units = f"{labels.unit_name}s"
    return Ranking(
        task=task.name,
        split=split.name,
        version=task.version,
        classes=task.classes,
        recordings=len(labels.ids),
        subjects=len(labels.subject_names),
        synthetic=labels.synthetic,
        cross_validated=task.cross_validated,
        final_pending=bool(task.final) and not board.settings.closed,
        method=(
            f"{' '.join(scoring_method(any_evaluation))} Rank intervals come from the same resamples. "
            f"Each pair's AUROC was compared by {any_evaluation.permutations.count} swaps of their ranks on "
            f"whole {units}, two-sided, or by Hoeffding's bound on that test where it is smaller, with "
            "Holm's correction over all pairs."
        ),
        entries=tuple(standings[: len(valid)]),
        references=tuple(standings[len(valid) :]),
        # Upwards, so that a p just over the level does not show as on it.
        p_holm=(np.ceil(adjusted * 10**_P_DECIMALS).clip(1) / 10**_P_DECIMALS).tolist(),
        invalid=tuple(invalid),
    )


def _predictions(board: Board, split: Split, found: Inspected) -> tuple[Predictions | None, str]:
    """Or else why there are none."""
    name = split.task.name
    if found.entry is None or not found.is_valid_for(name):
        return None, INVALID
    if found.entry.tasks[name].kind == "predictions":
        return found.predictions[name], ""
    return Result.of(board, split.task, found.folder, found.entry.tasks[name]).predictions()


def _about(entry: Entry, task: str) -> dict[str, Any]:
    submission = entry.tasks[task]
    return {key: value for key, value in vars(entry).items() if key != "tasks"} | {
        "kind": "predictions only" if submission.kind == "predictions" else "run by the board",
        "attempts": submission.attempts,
        "run": plain_json(submission.run) or None,
    }


def _places(entries: Sequence[Scored], p: np.ndarray) -> list[dict[str, Any]]:
    """`entries` are in order, and are the first in `p`."""
    if not entries:
        return []
    shown = [each.results.metrics["auroc"].value for each in entries]
    intervals = rank_intervals(
        np.array([each.auroc for each in entries]),
        np.array([each.resampled for each in entries]),
        p[: len(entries), : len(entries)],
        int(entries[0].evaluation.sample.held.sum(axis=0).min()),
    )
    ranks = [shown.index(value) + 1 for value in shown]
    return [
        {"rank": place, "rank_low": min(place, low), "rank_high": max(place, high)}
        for place, (low, high) in zip(ranks, intervals, strict=True)
    ]
