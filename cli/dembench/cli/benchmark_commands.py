"""The `models`, `run` and `score` commands."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from dembench import benchmark
from dembench.cli import options, output
from dembench.core.redirect import STDERR, STDOUT, redirected


@click.command()
@options.as_json
def models(as_json: bool) -> None:
    """List the models that can be run."""
    names = benchmark.available_models()
    if as_json:
        output.show_json({"models": names})
    else:
        output.show(*names)


@click.command()
@click.argument("release", type=options.PATH)
@click.option(
    "--model",
    required=True,
    metavar="NAME",
    help="A name from `dembench models`, or module:Class, which may be scikit-learn's.",
)
@options.out("RUN")
@options.task
@options.by
@options.config
@options.sets
@options.seed
@options.jobs
@options.scheduler
@options.as_json
def run(
    release: Path,
    model: str,
    out: Path,
    config: Path | None,
    sets: tuple[str, ...],
    as_json: bool,
    **choices: Any,
) -> None:
    """Fit a model on a release, and score it on the test split.

    The settings are the model's own, such as window_seconds and hop_seconds for microdynamics-rf.
    """
    settings = options.settings(config, sets)
    with redirected(STDOUT, STDERR):  # a user's model may print
        done = benchmark.run(release, model, out, settings=settings, progress=True, **choices)
    output.warn(*done.notes)
    if done.report is None or done.page is None:
        output.warn("The release's test labels are withheld, so send the predictions to its maintainer.")
        if as_json:
            output.show_json({"predictions": done.predictions})
        else:
            output.show_paths({"Predictions": done.predictions})
    elif as_json:
        output.show_json(done.report.to_dict())
    else:
        output.show_report(done.report)
        output.show_paths({"Predictions": done.predictions, "Report": done.page})


@click.command()
@click.argument("predictions", type=options.PATH)
@options.labels
@click.option("--out", type=options.PATH, metavar="DIR", help="Write report.html, .json, .md and .tex here.")
@options.by
@click.option(
    "--validation",
    type=options.PATH,
    metavar="PREDICTIONS",
    help="Fit a threshold and a temperature on these.",
)
@click.option(
    "--validation-labels", type=options.PATH, metavar="TABLE", help="Their labels.  [default: the release's]"
)
@options.scoring
def score(
    predictions: Path,
    out: Path | None,
    config: Path | None,
    sets: tuple[str, ...],
    as_json: bool,
    **choices: Any,
) -> None:
    """Score predictions, with intervals from resampling subjects.

    PREDICTIONS is a table with id, and one of probability, score, or p_<class> for each class; or the folder
    of a run. Settings include level=subject, prevalence, specificity, threshold, group and interval=plain.
    """
    report = benchmark.score(predictions, settings=options.settings(config, sets), **choices)
    page = None if out is None else report.save(out)
    if as_json:
        output.show_json(report.to_dict())
        return
    output.show_report(report)
    if page is not None:
        output.show_paths({"Report": page})


@click.command()
@click.argument("predictions", type=options.PATH, nargs=-1, required=True)
@options.labels
@click.option(
    "--out", type=options.PATH, metavar="DIR", help="Write comparison.html, .json, .md and .tex here."
)
@options.scoring
def compare(
    predictions: tuple[Path, ...],
    out: Path | None,
    config: Path | None,
    sets: tuple[str, ...],
    as_json: bool,
    **choices: Any,
) -> None:
    """Test the differences between two or more tables of predictions, or runs.

    The settings are those of score.
    """
    comparison = benchmark.compare(predictions, settings=options.settings(config, sets), **choices)
    page = None if out is None else comparison.save(out)
    if as_json:
        output.show_json(comparison.to_dict())
        return
    output.show_comparison(comparison)
    if page is not None:
        output.show_paths({"Comparison": page})


@click.command()
@click.argument("release", type=options.PATH)
@options.task
@click.option("--card/--no-card", default=True, help="Put the verdict on the dataset card.")
@options.seed
@options.jobs
@options.as_json
def audit(release: Path, as_json: bool, **choices: Any) -> None:
    """Ask whether a release can be solved without looking at the person. Exits with 1 if it can."""
    found = benchmark.audit(release, **choices)
    if as_json:
        output.show_json({"confounded": found.confounded, **asdict(found)})
    else:
        output.show_audit(found)
    if found.confounded:
        sys.exit(1)
