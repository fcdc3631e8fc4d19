"""Scoring every entry afresh, and putting them in order."""

from dataclasses import asdict, dataclass
from pathlib import Path

from dembench.benchmark.evaluation import evaluate
from dembench.benchmark.reporting.wording import interval_method
from dembench.benchmark.scoring import checked_draws
from dembench.benchmark.settings import RESAMPLES, ScoreSettings
from dembench.benchmark.statistics.estimate import Estimate
from dembench.benchmark.statistics.metrics import HEADLINE
from dembench.core.errors import InputError
from dembench.core.labels import Labels
from dembench.core.progress import progress_bar
from dembench.leaderboards.board import Board
from dembench.leaderboards.entries import entry_folders, read_entry

# Exact scores would let a submitter work out the labels.
_DECIMALS = 3


@dataclass(frozen=True)
class Standing:
    rank: int  # equal results share one
    name: str
    metrics: dict[str, Estimate]


@dataclass(frozen=True)
class Leaderboard:
    title: str
    metric: str
    classes: tuple[str, ...]
    recordings: int
    subjects: int
    synthetic: bool
    method: str | None
    entries: tuple[Standing, ...]  # best first
    invalid: tuple[str, ...]  # the folders of entries that could not be scored


def rank_entries(
    root: Path, board: Board, labels: Labels, *, progress: bool
) -> tuple[Leaderboard, list[str]]:
    """Also returns what is wrong with each invalid entry, which names local paths and is not for the site."""
    results, problems, method = [], {}, None
    folders = entry_folders(root)
    with progress_bar("Scoring", len(folders), show=progress) as advance:
        for folder in folders:
            try:
                entry, predictions = read_entry(folder, board)
            except InputError as error:
                problems[folder.name] = str(error)
            else:
                scored = evaluate(predictions, labels, ScoreSettings(), checked_draws(RESAMPLES, 0, None))
                found = scored.estimates.metrics
                results.append(
                    (entry.name, {name: _rounded(found[name]) for name in HEADLINE if name in found})
                )
                method = interval_method(scored)
            advance()
    results.sort(key=lambda result: (-result[1]["auroc"].value, result[0]))
    values = [metrics["auroc"].value for _, metrics in results]
    leaderboard = Leaderboard(
        title=board.title,
        metric="auroc",
        classes=board.classes,
        recordings=len(labels.ids),
        subjects=len(labels.subject_names),
        synthetic=labels.synthetic,
        method=method,
        entries=tuple(
            Standing(values.index(metrics["auroc"].value) + 1, name, metrics) for name, metrics in results
        ),
        invalid=tuple(problems),
    )
    return leaderboard, list(problems.values())


def _rounded(estimate: Estimate) -> Estimate:
    return Estimate(**{key: round(value, _DECIMALS) for key, value in asdict(estimate).items()})
