"""Why a recording is left out of a release."""

from dataclasses import dataclass

from dembench.core.release import Evidence


@dataclass(frozen=True)
class Refusal:
    code: str
    explanation: str
    evidence: Evidence | None = None
