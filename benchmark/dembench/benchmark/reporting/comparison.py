"""What `compare` found."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from dembench.benchmark.evaluation import Evaluation
from dembench.benchmark.reporting import wording
from dembench.benchmark.reporting.document import Document
from dembench.benchmark.reporting.report_tables import metric_title
from dembench.benchmark.reporting.tables import Table, shown, shown_p
from dembench.benchmark.statistics.estimate import Estimate
from dembench.benchmark.statistics.metrics import HEADLINE
from dembench.core.pages import render
from dembench.core.stored import FORMAT_VERSION

_MOST_SENTENCES = 10


@dataclass(frozen=True, kw_only=True)
class Pair:
    """The tests take units whole, except those `by_row`. A p-value is None where the data allow none."""

    a: str
    b: str
    difference: float  # in AUROC: a's less b's
    low: float
    high: float
    p_permutation: float
    p_delong: float | None
    p_mcnemar: float | None
    p_permutation_holm: float = 1.0
    p_delong_holm: float | None = None
    p_mcnemar_holm: float | None = None
    p_delong_by_row: float | None
    p_mcnemar_by_row: float | None
    p_mcnemar_exact_by_row: float | None
    differences: dict[str, Estimate]  # in each metric


class Comparison(Document):
    kind = "comparison"

    def __init__(self, models: Mapping[str, Evaluation], comparisons: tuple[Pair, ...]) -> None:
        self.comparisons = comparisons
        self.metrics = {name: found.estimates.metrics for name, found in models.items()}
        self._any = next(iter(models.values()))

    def __repr__(self) -> str:
        return f"<Comparison: {' '.join(self.summary)}>"

    @property
    def synthetic(self) -> bool:
        return self._any.labels.synthetic

    @property
    def summary(self) -> list[str]:
        sentences = []
        for pair in sorted(self.comparisons, key=lambda pair: pair.p_permutation)[:_MOST_SENTENCES]:
            p = ("adjusted " if len(self.comparisons) > 1 else "") + wording.p_is(pair.p_permutation_holm)
            better, worse = (pair.a, pair.b) if pair.difference > 0 else (pair.b, pair.a)
            if pair.p_permutation_holm <= 0.05:
                sentences.append(
                    f"{better} has a higher AUROC than {worse}, by {abs(pair.difference):.3f} ({p})."
                )
            else:
                sentences.append(f"These data cannot tell {pair.a} from {pair.b} by AUROC ({p}).")
        return sentences

    @property
    def method(self) -> str:
        units = f"{self._any.labels.unit_name}s"
        return (
            f"{' '.join(wording.scoring_method(self._any))} Intervals of differences combine the two models' "
            "by Newcombe's method, with their correlation over the same resamples. "
            f"AUROC was compared by {self._any.settings.permutations} swaps of the two models' ranks on "
            f"whole {units}, "
            f"and by DeLong's test in Obuchowski's form for {units}. Decisions were compared by McNemar's "
            "test in "
            f"Durkalski's form for {units}. Tests are two-sided, and each was adjusted over all pairs by "
            "Holm's method."
        )

    def tables(self) -> list[Table]:
        names = [name for name in HEADLINE if any(name in each for each in self.metrics.values())]
        titles = [metric_title(name, self._any.settings) for name in names]

        def both(p: float | None, adjusted: float | None) -> str:
            return shown_p(p) + (
                f" ({shown_p(adjusted)})" if p is not None and len(self.comparisons) > 1 else ""
            )

        tests = [
            (
                f"{p.a} less {p.b}",
                shown(p.differences["auroc"]),
                both(p.p_permutation, p.p_permutation_holm),
                both(p.p_delong, p.p_delong_holm),
                both(p.p_mcnemar, p.p_mcnemar_holm),
            )
            for p in self.comparisons
        ]
        title = "Paired tests" + ", with adjusted p in brackets" * (len(tests) > 1)
        models = [
            (model, *(shown(found.get(name)) for name in names)) for model, found in self.metrics.items()
        ]
        gaps = [
            (f"{p.a} less {p.b}", *(shown(p.differences.get(name)) for name in names))
            for p in self.comparisons
        ]
        return [
            Table(title, ("Pair", "AUROC difference", "Permutation p", "DeLong p", "McNemar p"), tests),
            Table("Models", ("Model", *titles), models),
            Table("Differences", ("Pair", *titles), gaps),
        ]

    def to_dict(self) -> dict[str, Any]:
        found = self._any
        return {
            "format_version": FORMAT_VERSION,
            "comparisons": [asdict(pair) for pair in self.comparisons],
            "models": {
                model: {name: asdict(e) for name, e in each.items()} for model, each in self.metrics.items()
            },
            "recordings": found.labels.recording_count,
            "subjects": len(found.labels.subject_names),
            "resamples": found.draws.count,
            "seed": found.draws.seed,
            "settings": found.settings.model_dump(),
            **{name: getattr(self, name) for name in ("synthetic", "summary", "method")},
        }

    def to_html(self, title: str | None = None) -> str:
        values = {"title": title or "Model comparison", "synthetic": self.synthetic, "comparison": self}
        return render("dembench.benchmark", "comparison.html", **values)
