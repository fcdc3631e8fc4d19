"""CSV files for people to open, in which users' text stays text."""

import csv
import io
from collections.abc import Iterable, Sequence


def spreadsheet_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Text is always quoted, or a spreadsheet that splits at semicolons would start a cell within it."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(_no_formula, row) for row in (header, *rows))
    return text.getvalue()


def _no_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
