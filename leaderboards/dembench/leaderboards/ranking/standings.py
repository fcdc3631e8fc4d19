"""What a site publishes: leaderboard.json, as data."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal

from dembench.benchmark.statistics.estimate import Estimate
from dembench.leaderboards.ranking.results import CalibrationError, GroupResult

type Kind = Literal["predictions only", "run by the board", "reference"]


@dataclass(frozen=True, kw_only=True)
class Standing:
    name: str
    kind: Kind
    rank: int | None = None  # equal results share one, and a reference has none
    rank_low: int | None = None
    rank_high: int | None = None
    tied_with_leader: bool  # the paired test cannot tell them apart
    metrics: dict[str, Estimate]
    calibration: CalibrationError | None
    worst_group: GroupResult | None
    groups: tuple[GroupResult, ...]
    folder: str = ""
    team: str = ""
    attempts: int = 0
    authors: str = ""
    description: str = ""
    code: str = ""
    training_data: str = ""
    run: dict[str, Any] | None = None


@dataclass(frozen=True)
class Unranked:
    folder: str
    reason: str  # in our own words: a fault's details can quote ids and paths


@dataclass(frozen=True, kw_only=True)
class Ranking:
    task: str
    split: Literal["public", "final"]
    version: int
    classes: tuple[str, ...]
    recordings: int
    subjects: int
    synthetic: bool
    cross_validated: bool
    final_pending: bool
    method: str
    entries: tuple[Standing, ...]  # best first
    references: tuple[Standing, ...]
    p_holm: list[list[float]]  # between all of `entries` and then `references`
    invalid: tuple[Unranked, ...]

    @property
    def standings(self) -> tuple[Standing, ...]:
        return self.entries + self.references

    @cached_property
    def order(self) -> list[int]:
        """Places in `standings`, best first. A reference goes before an entry that only equals it."""
        standings = self.standings
        return sorted(
            range(len(standings)),
            key=lambda at: (-standings[at].metrics["auroc"].value, standings[at].kind != "reference"),
        )


@dataclass(frozen=True)
class Leaderboard:
    title: str
    decimals: int
    quota: int
    closed: bool
    rankings: tuple[Ranking, ...]

    @property
    def entries(self) -> tuple[Standing, ...]:
        """Those of the first ranking."""
        return self.rankings[0].entries

    @property
    def synthetic(self) -> bool:
        return any(ranking.synthetic for ranking in self.rankings)

    def to_dict(self) -> dict[str, Any]:
        """The first ranking's fields stand at the top, and any others under `other_rankings`."""
        own = {key: value for key, value in vars(self).items() if key != "rankings"}
        first, *others = (asdict(ranking) for ranking in self.rankings)
        return own | {"metric": "auroc"} | first | {"other_rankings": others}
