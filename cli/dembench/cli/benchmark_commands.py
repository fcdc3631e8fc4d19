"""The `models`, `run` and `score` commands."""

from pathlib import Path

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
    "--model", required=True, metavar="NAME", help="A name from `dembench models`, or module:Class."
)
@options.out("RUN")
@options.task
@options.config
@options.sets
@options.seed
@options.as_json
def run(
    release: Path,
    model: str,
    out: Path,
    task: str | None,
    config: Path | None,
    sets: tuple[str, ...],
    seed: int,
    as_json: bool,
) -> None:
    """Fit a model on a release, and score it on the test split.

    The settings are the model's own, such as window_seconds and hop_seconds for microdynamics-rf.
    """
    from dembench.core.settings import gather_settings

    settings = gather_settings(config, sets)
    with redirected(STDOUT, STDERR):  # a user's model may print
        done = benchmark.run(release, model, out, task=task, settings=settings, seed=seed, progress=True)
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
@click.option("--out", type=options.PATH, metavar="DIR", help="Write report.json and report.html here.")
@options.positive
@options.task
@options.independent_rows
@click.option("--resamples", default=2000, metavar="N", help="Bootstrap resamples.")
@options.seed
@options.as_json
def score(
    predictions: Path,
    labels: Path,
    out: Path | None,
    positive: str | None,
    task: str | None,
    independent_rows: bool,
    resamples: int,
    seed: int,
    as_json: bool,
) -> None:
    """Score predictions, with intervals from resampling subjects.

    PREDICTIONS is a CSV file with id, and one of probability, score, or p_<class> for each class;
    or the folder of a run.
    """
    report = benchmark.score(
        predictions, labels, resamples, seed, positive=positive, task=task, independent_rows=independent_rows
    )
    page = None if out is None else report.save(out)
    if as_json:
        output.show_json(report.to_dict())
        return
    output.show_report(report)
    if page is not None:
        output.show_paths({"Report": page})
