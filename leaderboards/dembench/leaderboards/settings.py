"""A board's settings. docs/leaderboards.md explains each."""

from pydantic import Field

from dembench.core.settings import Settings


class Limits(Settings):
    """For one model on one task."""

    seconds: float = Field(default=600, gt=0)
    memory_megabytes: int = Field(default=4096, ge=64)
    processes: int = Field(default=64, ge=4)  # threads count too
    scratch_megabytes: int = Field(default=512, ge=1)
    output_megabytes: int = Field(default=16, ge=1)


class CiSettings(Settings):
    # Both are written into workflows, so neither may hold a quote, a dollar sign or a password.
    source: str = Field(default="", pattern=r"^((git\+)?https://[A-Za-z0-9.-]+/[A-Za-z0-9._~/@+-]+)?$")
    inputs: str = Field(default="", pattern=r"^([A-Za-z0-9][A-Za-z0-9._-]*/[A-Za-z0-9._-]+)?$")


class BoardSettings(Settings):
    quota: int = Field(default=5, ge=1)  # submissions of one team to one task
    decimals: int = Field(default=3, ge=1, le=6)
    closed: bool = False
    entry_megabytes: int = Field(default=25, ge=1)
    sandbox: Limits = Limits()
    ci: CiSettings = CiSettings()
