"""Figures in the papers' shared style."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

GREY = "#566173"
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
            mark = self.figure.text(1, 0, "Synthetic data" * synthetic, ha="right", va="top", color=GREY)
            undated = {"CreationDate": None} if ending == "pdf" else None
            self.figure.savefig(
                file, format=ending, dpi=_DOTS_PER_INCH, bbox_inches="tight", metadata=undated
            )
            mark.remove()
        self.figure.set_layout_engine("none")  # laying it out again for another file would take as long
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
