"""The `fetch` command."""

import sys
from dataclasses import asdict
from pathlib import Path

import click

from dembench import baselines
from dembench.cli import options, output


@click.command()
@options.out("DIR")
@click.option("--icare/--no-icare", default=True, help="Include I-CARE's image network, of 553 MB.")
@options.as_json
def fetch(out: Path, icare: bool, as_json: bool) -> None:
    """Download every model, for an offline machine.

    Copy DIR there, and set DEMBENCH_MODELS to it. Exits with 1 if a model is missing.
    """
    fetched = baselines.fetch_models(out, icare=icare)
    if as_json:
        output.show_json(asdict(fetched))
    else:
        output.show(*map(str, fetched.files))
        output.show(f"Copy {out} to the offline machine, and set DEMBENCH_MODELS to its path there.")
    output.warn(*fetched.missing)
    if fetched.missing:
        sys.exit(1)
