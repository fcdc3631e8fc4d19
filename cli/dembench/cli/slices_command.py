"""The `slices` command."""

from pathlib import Path

import click

from dembench import baselines
from dembench.cli import options, output


@click.command()
@click.argument("release", type=options.PATH)
@options.out("DIR")
@options.task
@options.jobs
@options.scheduler
@options.as_json
def slices(release: Path, out: Path, task: str | None, jobs: int | None, as_json: bool) -> None:
    """Write the axial slices of preprocessed scans as PNG files."""
    export = baselines.export_slices(release, out, task=task, jobs=jobs, progress=True)
    if as_json:
        folders = {key: str(path) for key, path in export.folders.items()}
        output.show_json({"index": str(export.index), "folders": folders, "failed": export.failed})
        return
    for key, why in export.failed.items():
        output.warn(f"{key} was left out. {why}")
    output.show(f"Sliced {len(export.folders)} of {len(export.folders) + len(export.failed)} scans.")
    output.show_paths({"Index": export.index})
