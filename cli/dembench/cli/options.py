"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

type Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

# Whether a path exists is for the function behind the command to say, in its own words.
PATH = click.Path(path_type=Path, readable=False)

as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document instead of text.")
jobs = click.option("--jobs", type=int, metavar="N", help="Cores to use.  [default: all]")
seed = click.option("--seed", default=0, metavar="S", help="The same seed gives the same result.")
config = click.option("--config", type=PATH, metavar="FILE.toml", help="A file of settings.")
sets = click.option(
    "--set", "sets", multiple=True, metavar="KEY=VALUE", help="Overrides the file. Repeatable."
)
cookies = click.option(
    "--cookies", type=PATH, metavar="FILE", help="Cookies for downloads, in the Netscape format."
)
task = click.option("--task", metavar="NAME", help="The release's task.  [default: its first]")
by = click.option(
    "--by",
    multiple=True,
    metavar="COLUMN",
    help="Break the results down, as in sex or age:65,75. Repeatable.",
)
resamples = click.option("--resamples", default=2000, metavar="N", help="Bootstrap resamples.")
positive = click.option("--positive", metavar="CLASS", help="The positive class, where that is not obvious.")
independent_rows = click.option(
    "--independent-rows",
    is_flag=True,
    help="Accept labels with no subject column: each row is another person.",
)
labels = click.option(
    "--labels",
    type=PATH,
    required=True,
    metavar="TABLE|RELEASE",
    help="A table of id, subject and label, or a release.",
)


def _join_cluster(context: click.Context, _: click.Parameter, address: str | None) -> None:
    if address is not None:
        from dembench.core.parallel import on_cluster

        context.with_resource(on_cluster(address))


scheduler = click.option(
    "--scheduler",
    metavar="ADDRESS",
    callback=_join_cluster,
    expose_value=False,
    help="Do the work on this Dask cluster, which must see the same files.",
)


def out(metavar: str, text: str = "The folder to write.") -> Decorator:
    return click.option("--out", type=PATH, required=True, metavar=metavar, help=text)


def settings(config: Path | None, sets: tuple[str, ...], cookies: Path | None = None) -> dict[str, Any]:
    from dembench.core.settings import gather_settings

    return gather_settings(config, sets) | ({"download.cookies": cookies} if cookies else {})


def scoring(command: Callable[..., Any]) -> Callable[..., Any]:
    """The options that `score` and `compare` share."""
    for option in reversed((positive, task, independent_rows, config, sets, resamples, seed, jobs, as_json)):
        command = option(command)
    return command
