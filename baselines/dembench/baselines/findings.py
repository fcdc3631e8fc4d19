"""The tables and figures of a paper's experiments."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from dembench.baselines.charts import Chart
from dembench.benchmark.reporting.document import Document
from dembench.benchmark.reporting.tables import Table
from dembench.core.committing import commit
from dembench.core.files import PathLike
from dembench.core.folders import output_folder
from dembench.core.pages import markdown_text, render
from dembench.core.stored import FORMAT_VERSION, plain_json

FIGURES = "figures"


class Findings(Document):
    """`data` holds the numbers behind the tables and figures. Arrays become lists."""

    kind = "findings"

    def __init__(
        self,
        title: str,
        *,
        summary: Sequence[str],
        method: str,
        tables: Sequence[Table],
        charts: Sequence[Chart] = (),
        data: Mapping[str, Any],
        notes: Sequence[str] = (),
        synthetic: bool,
    ) -> None:
        self.title, self.charts, self.data = title, tuple(charts), plain_json(dict(data))
        self.notes = list(dict.fromkeys(notes))
        self._summary, self._method, self._tables, self._synthetic = summary, method, tables, synthetic
        self._pictures = [each.encoded("png", synthetic) for each in charts]

    def __repr__(self) -> str:
        return f"<Findings: {self.title}>"

    @property
    def synthetic(self) -> bool:
        return self._synthetic

    @property
    def summary(self) -> list[str]:
        return list(self._summary)

    @property
    def method(self) -> str:
        return self._method

    def tables(self) -> list[Table]:
        return list(self._tables)

    def to_dict(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            **{name: getattr(self, name) for name in ("title", "synthetic", "summary", "notes", "method")},
            "tables": [asdict(table) for table in self._tables],
            "figures": [
                {"file": f"{FIGURES}/{each.name}.png", "caption": each.caption, "alt": each.alt}
                for each in self.charts
            ],
            "data": self.data,
        }

    def to_html(self, title: str | None = None) -> str:
        pictures = [
            (each, base64.b64encode(picture).decode())
            for each, picture in zip(self.charts, self._pictures, strict=True)
        ]
        values = {"title": title or self.title, "synthetic": self.synthetic, "pictures": pictures}
        return render("dembench.baselines", "findings.html", findings=self, **values)

    def to_markdown(self) -> str:
        figures = [
            f"![{markdown_text(each.alt)}]({FIGURES}/{each.name}.png)\n\n{markdown_text(each.caption)}"
            for each in self.charts
        ]
        parts = [f"# {markdown_text(self.title)}", super().to_markdown().rstrip(), *figures]
        return "\n\n".join([*parts, *map(markdown_text, self.notes)]) + "\n"

    def save(self, folder: PathLike) -> Path:
        with output_folder(Path(folder), self.kind, [*self.file_names(), FIGURES]):
            commit(Path(folder), self.files())
        return Path(folder) / f"{self.kind}.html"

    def files(self, title: str | None = None) -> dict[str, str | bytes]:
        figures: dict[str, str | bytes] = {
            f"{FIGURES}/{each.name}.{ending}": content
            for each, picture in zip(self.charts, self._pictures, strict=True)
            for ending, content in (("png", picture), ("pdf", each.encoded("pdf", self.synthetic)))
        }
        return figures | super().files(title)
