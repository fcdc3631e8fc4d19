"""Tables of text, which the terminal, pages, Markdown and LaTeX all show."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from dembench.core.pages import markdown_text

NOT_ESTIMABLE = "not estimable"
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
_LATEX |= {char: f"\\{char}" for char in "&%$#_{}"}


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def shown(value: object) -> str:
    return NOT_ESTIMABLE if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)


def shown_p(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else shown(p)


def markdown(paragraphs: Iterable[str], tables: Iterable[Table]) -> str:
    def cell(text: str) -> str:
        return text if re.fullmatch(r"[-\d.]+ \[[-\d., ]+\]", text) else markdown_text(text)

    parts = list(map(markdown_text, paragraphs))
    for table in tables:
        head, *body = ("| " + " | ".join(map(cell, row)) + " |" for row in (table.header, *table.rows))
        rule = "|---" + "|--:" * (len(table.header) - 1) + "|"
        parts += [f"## {markdown_text(table.title)}", "\n".join([head, rule, *body])]
    return "\n\n".join(parts) + "\n"


def latex(tables: Iterable[Table], synthetic: bool) -> str:
    def text(cell: str) -> str:
        return "".join(_LATEX.get(char, char) for char in " ".join(cell.split()))

    parts = ["% These tables need \\usepackage{booktabs}."]
    for table in tables:
        head, *body = (" & ".join(map(text, row)) + r" \\" for row in (table.header, *table.rows))
        caption = text(table.title) + " (synthetic data)" * synthetic
        opening = [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}"]
        opening += [rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}", r"\toprule", head, r"\midrule"]
        parts.append("\n".join([*opening, *body, r"\bottomrule", r"\end{tabular}", r"\end{table}"]))
    return "\n\n".join(parts) + "\n"
