"""The `features` command."""

from pathlib import Path

import click

from dembench import baselines
from dembench.cli import options, output


@click.command()
@click.argument("source", type=options.PATH, metavar="VIDEO")
@click.option(
    "--out", type=options.PATH, metavar="FILE.csv", help="A table to write, with a row for each recording."
)
@click.option("--fps", default=30.0, help="The frame rate of a folder. A file has its own timestamps.")
@options.config
@options.sets
@options.jobs
@options.as_json
def features(
    source: Path,
    out: Path | None,
    fps: float,
    config: Path | None,
    sets: tuple[str, ...],
    jobs: int | None,
    as_json: bool,
) -> None:
    """Measure blinks, lids, mouth, brows, gaze and head.

    VIDEO is a file, a folder of JPEG frames, a file that `track` wrote, or a whole release.
    """
    settings = options.settings(config, sets)
    found = baselines.features(source, out, settings=settings, fps=fps, jobs=jobs, progress=True)
    for row in found.recordings:
        if row.problem:
            output.warn(f"{row.id} was not measured. {row.problem}")
    if as_json:
        output.show_json(found.to_dict())
        return
    output.show_tables(found.tables())
    if found.synthetic:
        output.show(*output.synthetic_note(True))
    if out:
        output.show_paths({"Table": out})
