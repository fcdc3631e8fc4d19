"""The `synth` commands."""

from pathlib import Path

import click

from dembench import curation
from dembench.cli import options, output

_effect = click.option("--effect", default=1.0, metavar="E", help="0 is pure noise, and 1 is clear.")


@click.group()
def synth() -> None:
    """Make synthetic data with a planted effect."""


@synth.command()
@options.out("DIR")
@click.option("--subjects", default=40, metavar="N", help="People, with one or two clips each.")
@_effect
@click.option("--seconds", default=16.0, help="The length of each clip.")
@options.seed
@options.jobs
@options.as_json
def clips(
    out: Path, subjects: int, effect: float, seconds: float, seed: int, jobs: int | None, as_json: bool
) -> None:
    """Draw talking faces as video files, with a clip list."""
    path = curation.synth_clips(
        out, subjects=subjects, effect=effect, seed=seed, seconds=seconds, jobs=jobs, progress=True
    )
    if as_json:
        output.show_json({"clips": path, "subjects": subjects, "synthetic": True})
    else:
        output.show(f"Drew {subjects} synthetic subjects.")
        output.show_paths({"Clip list": path})


def _add_layout(layout: str, text: str) -> None:
    @synth.command(layout, help=text)
    @options.out("DIR")
    @click.option("--subjects", type=int, metavar="N", help="People.  [default: enough for its tasks]")
    @_effect
    @options.config
    @options.sets
    @options.seed
    @options.jobs
    @options.as_json
    def command(
        out: Path,
        subjects: int | None,
        effect: float,
        config: Path | None,
        sets: tuple[str, ...],
        seed: int,
        jobs: int | None,
        as_json: bool,
    ) -> None:
        size = {} if subjects is None else {"subjects": subjects}
        settings, write = options.settings(config, sets), getattr(curation, f"synth_{layout}")
        root = write(out, **size, effect=effect, seed=seed, settings=settings, jobs=jobs, progress=True)
        if as_json:
            output.show_json({"root": root, "synthetic": True})
        else:
            output.show(f"Wrote a synthetic cohort. Next: dembench import {layout} {root} --out RELEASE")


_add_layout("prompt", "Write interviews in the PROMPT layout.")
_add_layout("icare", "Write activation sessions in the I-CARE layout.")
_add_layout("adni", "Write brain scans and clinical tables as the ADNI archive delivers them.")
