"""What one experiment or analysis adds to a paper's findings."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from dembench.baselines.charts import Chart
from dembench.baselines.findings import Findings
from dembench.benchmark.reporting.tables import Table


@dataclass(kw_only=True)
class Section:
    summary: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    data: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def findings_of(title: str, sections: Sequence[Section], *, method: str, synthetic: bool) -> Findings:
    return Findings(
        title,
        summary=[sentence for section in sections for sentence in section.summary],
        method=method,
        tables=[table for section in sections for table in section.tables],
        charts=[chart for section in sections for chart in section.charts],
        data={key: value for section in sections for key, value in section.data.items()},
        notes=[note for section in sections for note in section.notes],
        synthetic=synthetic,
    )
