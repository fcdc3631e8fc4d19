"""The settings of `score` and `compare`. docs/scoring.md explains each."""

from typing import Literal

from pydantic import Field

from dembench.core.errors import InputError
from dembench.core.settings import Settings

RESAMPLES = 2000
_RESAMPLE_LIMITS = 100, 1_000_000


class ScoreSettings(Settings):
    level: Literal["recording", "subject"] = "recording"
    interval: Literal["bca", "plain"] = "bca"
    group: str | None = None
    threshold: float | None = None
    specificity: float = Field(default=0.9, gt=0, lt=1)
    prevalence: float | None = Field(default=None, gt=0, lt=1)
    permutations: int = Field(default=5000, ge=100, le=1_000_000)


def check_resamples(resamples: int) -> None:
    if not _RESAMPLE_LIMITS[0] <= resamples <= _RESAMPLE_LIMITS[1]:
        raise InputError(
            f"resamples is {resamples}. Choose from {_RESAMPLE_LIMITS[0]} to {_RESAMPLE_LIMITS[1]}."
        )


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise InputError(f"seed is {seed}. Choose a whole number from 0 to {2**32 - 1}.")
