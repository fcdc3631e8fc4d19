"""Results on stdout, as text or as one JSON document."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dembench.baselines import Findings
    from dembench.benchmark import Audit, Comparison, Report
    from dembench.benchmark.reporting.tables import Table
    from dembench.core import Recording, Release

_MOST_LINES = 20


def show_json(document: object) -> None:
    import json

    print(json.dumps(document, indent=2, allow_nan=False, default=str))


def show(*lines: str) -> None:
    print(*map(_printable, lines), sep="\n")


def warn(*lines: str) -> None:
    for line in lines:
        print(_printable(line), file=sys.stderr)


def show_paths(paths: Mapping[str, Path]) -> None:
    width = max(map(len, paths)) + 1
    show("", *(f"{name + ':':<{width}} {path}" for name, path in paths.items()))


def synthetic_note(synthetic: bool) -> list[str]:
    from dembench.core.pages import SYNTHETIC

    return [SYNTHETIC] * synthetic


def show_report(report: Report) -> None:
    from dembench.benchmark.reporting.report_tables import sections
    from dembench.benchmark.reporting.wording import interval_method

    show_tables(table for name, tables in sections(report).items() if name != "data" for table in tables)
    show(
        *report.summary,
        "",
        interval_method(report.evaluation),
        *report.notes,
        *synthetic_note(report.synthetic),
    )


def show_comparison(comparison: Comparison) -> None:
    show_tables(comparison.tables()[:2])
    show(*comparison.summary, *synthetic_note(comparison.synthetic))


def show_findings(findings: Findings) -> None:
    show_tables(findings.tables())
    show(*findings.summary, *synthetic_note(findings.synthetic))


def show_audit(audit: Audit) -> None:
    from dembench.benchmark.reporting.tables import shown_p

    rows = [(f.name, f.kind, str(f.auroc), shown_p(f.p), "yes" if f.predicts else "") for f in audit.findings]
    show_table(("From", "Kind", "AUROC [95% interval]", "Adjusted p", "Predicts"), rows)
    show("", audit.verdict, *synthetic_note(audit.synthetic))


def show_tables(tables: Iterable[Table]) -> None:
    for table in tables:
        show(table.title)
        show_table(table.header, table.rows)
        show("")


def release_summary(release: Release) -> dict[str, object]:
    from dembench.core.task import ROLES

    return {
        "release": release.root,
        "offered": len(release.recordings),
        "kept": len(release.kept),
        "subjects": {
            role: len({row.subject for row in release.recordings if row.split == role}) for role in ROLES
        },
        "excluded": {row.id: row.excluded for row in release.recordings if row.excluded},
        "withdrawn": release.manifest.withdrawn,
        "faces_checked": release.manifest.face_model is not None,
        "tasks": release.manifest.tasks,
    }


def warn_if_unusable(release: Release) -> None:
    if not release.manifest.tasks:
        warn("Fewer than two classes, or too few people, were kept, so the release has no task to run.")
        return
    task = release.task()
    for role in ("train", "test"):
        found = {task.label_map[release.kept[row.id].label] for row in task.assignments if row.role == role}
        if lacking := set(task.classes) - found:
            warn(
                f"The {role} split has no recording labelled {' or '.join(sorted(lacking))}, so no model "
                "can run. "
                "Check that label's spelling, or add subjects."
            )


def show_splits(release: Release) -> None:
    from dembench.core.release import split_sizes

    show(
        f"Kept {len(release.kept)} of {len(release.recordings)} recordings. Subjects (recordings) by split:",
        "",
    )
    labels = sorted({row.label for row in release.kept.values()})
    sizes = split_sizes(release.recordings, labels)
    show_table(
        ("Split", *labels), ((role, *(f"{s} ({r})" for s, r in cells)) for role, cells in sizes.items())
    )


def show_release(release: Release, flags: Sequence[str] = ()) -> None:
    show_splits(release)
    show_exclusions([row for row in release.recordings if row.excluded])
    notes = list(flags[:_MOST_LINES])
    if len(flags) > _MOST_LINES:
        notes.append(f"review.html shows the other {len(flags) - _MOST_LINES} things to look at.")
    if release.manifest.withdrawn:
        notes.append(f"Left out as withdrawn: {release.manifest.withdrawn} of the list's recordings.")
    if release.manifest.face_note:
        notes.append(f"Faces were not checked, because {release.manifest.face_note}.")
    if notes:
        show("", *notes)


def show_exclusions(rows: Sequence[Recording]) -> None:
    if rows:
        show("")
    for row in rows[:_MOST_LINES]:
        show(f"Excluded {row.id} ({', '.join(row.excluded)}): {' '.join(row.explanations)}")
    if len(rows) > _MOST_LINES:
        show(f"review.html explains the other {len(rows) - _MOST_LINES}.")


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*map(_printable, header), box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*map(_printable, row))
    Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 200).print(
        table
    )


def _printable(text: str) -> str:
    """Users' text must not carry commands to the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
