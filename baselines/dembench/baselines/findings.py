"""The tables and figures of a paper's experiments."""

import base64
import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dembench.benchmark.reporting.document import Document
from dembench.benchmark.reporting.tables import Table
from dembench.core.committing import commit
from dembench.core.files import PathLike
from dembench.core.folders import output_folder
from dembench.core.pages import markdown_text, render
from dembench.core.stored import FORMAT_VERSION, plain_json

FIGURES = "figures"

# Okabe and Ito's colours, which stay apart under common kinds of colour blindness. "C0" to "C6" name them.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#000000")
_STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.prop_cycle": f"cycler(color={[colour[1:] for colour in COLOURS]})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "font.size": 10,
    "grid.color": "#d9dee6",
    "image.cmap": "viridis",
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "text.parse_math": False,  # a dollar sign in a user's label stays one
}
_DOTS_PER_INCH = 160


@dataclass(eq=False)
class Chart:
    """A figure with its words. `chart` makes one."""

    name: str  # of its files
    caption: str
    alt: str  # what it shows, for those who cannot see it
    figure: Figure
    axes: list[Axes]  # row by row

    def encoded(self, ending: str, synthetic: bool) -> bytes:
        """The figure as a `png` or `pdf` file. It carries the mark of synthetic data with it."""
        file = io.BytesIO()
        with matplotlib.rc_context(_STYLE):
            mark = self.figure.text(1, 0, "Synthetic data" * synthetic, ha="right", va="top", color="#566173")
            undated = {"CreationDate": None} if ending == "pdf" else None
            self.figure.savefig(
                file, format=ending, dpi=_DOTS_PER_INCH, bbox_inches="tight", metadata=undated
            )
            mark.remove()
        return file.getvalue()


@contextmanager
def chart(
    name: str,
    caption: str,
    alt: str,
    *,
    rows: int = 1,
    columns: int = 1,
    inches: tuple[float, float] = (6.4, 3.6),
    **subplots: Any,
) -> Iterator[Chart]:
    """Draw on `.axes` within the block, where the shared style holds. `subplots` go to `Figure.subplots`."""
    with matplotlib.rc_context(_STYLE):
        figure = Figure(inches, layout="constrained")
        axes = figure.subplots(rows, columns, squeeze=False, **subplots)
        yield Chart(name, caption, alt, figure, list(axes.flat))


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
