"""The `paper` command."""

from pathlib import Path

import click

from dembench import baselines
from dembench.cli import options, output
from dembench.core.extras import needing_extras


@click.command()
@click.argument("name", type=click.Choice(["microdynamics", "prompt", "icare", "ovitad"]))
@click.argument("release", type=options.PATH)
@options.out("DIR")
@options.task
@options.config
@options.sets
@options.seed
@options.jobs
@options.scheduler
@options.as_json
def paper(
    name: str,
    release: Path,
    out: Path,
    task: str | None,
    config: Path | None,
    sets: tuple[str, ...],
    seed: int,
    jobs: int | None,
    as_json: bool,
) -> None:
    """Run one paper's experiments on a release, and write its tables and figures."""
    settings = options.settings(config, sets)
    with needing_extras(f"`paper {name}`"):
        experiments = getattr(baselines, f"{name}_paper")
        findings = experiments(
            release, out, task=task, settings=settings, seed=seed, jobs=jobs, progress=True
        )
    if as_json:
        output.show_json(findings.to_dict())
        return
    output.show_findings(findings)
    output.show_paths({"Tables and figures": out / "findings.html"})
