"""The `import`, `relocate` and `tasks` commands."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dembench import core, curation
from dembench.cli import options, output
from dembench.core.errors import examples

if TYPE_CHECKING:
    from dembench.core import Release, Task


@click.command("import")
@click.argument("layout", type=click.Choice(["prompt", "icare", "adni", "bids", "table"]))
@click.argument("root", type=options.PATH)
@options.out("RELEASE")
@options.config
@options.sets
@options.as_json
def import_cohort(
    layout: str, root: Path, out: Path, config: Path | None, sets: tuple[str, ...], as_json: bool
) -> None:
    """Wrap data already on disk as a release, without copying it.

    ROOT is the cohort's folder, or the file of a table.
    """
    release = curation.import_cohort(layout, root, out, settings=options.settings(config, sets))
    origin = release.manifest.origin
    assert origin
    streams = Counter(name for row in release.kept.values() for name in row.streams)
    if as_json:
        found = {"streams": streams, "notes": origin.notes, "unmatched": origin.unmatched}
        output.show_json(output.release_summary(release) | found)
    else:
        output.show_splits(release)
        counts = ", ".join(f"{name} ({count})" for name, count in streams.items())
        output.show(
            "", f"Streams: {counts or 'none'}.", f"Tasks: {', '.join(release.manifest.tasks) or 'none'}."
        )
        output.show(*origin.notes, "")
        _show_left_out(release, origin.unmatched)
        output.show_paths({"Dataset card": out / "README.md", "Review page": out / "review.html"})
    output.warn_if_unusable(release)


def _show_left_out(release: Release, unmatched: dict[str, list[str]]) -> None:
    rows = [row for row in release.recordings if row.excluded]
    first = {row.excluded[0]: row for row in reversed(rows)}
    for code, count in Counter(row.excluded[0] for row in rows).most_common():
        output.show(f"Excluded {count} as {code}, such as {first[code].id}: {first[code].explanations[0]}")
    for why, names in unmatched.items():
        output.show(f"Unmatched, as each {why}: {examples(names, 3)}")
    if not rows and not unmatched:
        output.show("Nothing was left out.")


@click.command()
@click.argument("release", type=options.PATH)
@click.argument("folder", type=options.PATH)
@options.as_json
def relocate(release: Path, folder: Path, as_json: bool) -> None:
    """Tell an imported release where its data folder now is."""
    data = curation.relocate(release, folder).data
    if as_json:
        output.show_json({"data": data})
    else:
        output.show(f"{release} now reads its data from {data}.")


@click.command()
@click.argument("release", type=options.PATH)
@options.as_json
def tasks(release: Path, as_json: bool) -> None:
    """List a release's tasks. The first is the default."""
    opened = core.Release.open(release)
    found = [_described(opened, opened.task(name)) for name in opened.manifest.tasks]
    if as_json:
        output.show_json({"tasks": found})
        return
    header = "Task", "Classes", "Holds out", "Repeats", "Folds", "Subjects in the first train/validation/test"
    output.show_table(
        header,
        (
            [
                task["name"],
                ", ".join(task["classes"]),
                task["held_out"],
                str(task["repeats"]),
                str(task["folds"]),
                "/".join(map(str, task["subjects"].values())),
            ]
            for task in found
        ),
    )


def _described(release: Release, task: Task) -> dict[str, Any]:
    first = next(iter(task.folds()), {})
    return {
        "name": task.name,
        "classes": task.classes,
        "held_out": task.held_out,
        "repeats": len({row.repeat for row in task.assignments}),
        "folds": len({row.fold for row in task.assignments}),
        "subjects": {role: len({release.kept[key].subject for key in ids}) for role, ids in first.items()},
        "recordings": {role: len(ids) for role, ids in first.items()},
    }
