"""What each analysis adds to the findings."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from dembench.baselines.findings import Chart
from dembench.benchmark.reporting.tables import Table


@dataclass(frozen=True, kw_only=True)
class Section:
    summary: Sequence[str] = ()
    tables: Sequence[Table] = ()
    charts: Sequence[Chart] = ()
    data: dict[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()
