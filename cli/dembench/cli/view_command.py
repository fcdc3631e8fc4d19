"""The `view` command."""

import sys
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from dembench import baselines
from dembench.cli import options, output


@click.command()
@click.argument("video", type=options.PATH, required=False)
@click.option("--run", type=options.PATH, metavar="RUN", help="Add the score of this run's model.")
@click.option("--fold", default=0, metavar="N", help="Which of the run's models.")
@click.option(
    "--out", type=options.PATH, metavar="FILE.html", help="The page to write.  [default: NAME.view.html]"
)
@click.option("--start", type=float, metavar="SECONDS", help="Leave out what comes before.")
@click.option("--end", type=float, metavar="SECONDS", help="Leave out what comes after.")
@click.option("--live", is_flag=True, help="Analyse VIDEO as it plays, or the camera if there is no VIDEO.")
@click.option("--port", type=int, metavar="N", help="For --live.  [default: a free one]")
@options.config
@options.sets
@options.jobs
@options.as_json
def view(
    video: Path | None,
    out: Path | None,
    live: bool,
    port: int | None,
    config: Path | None,
    sets: tuple[str, ...],
    jobs: int | None,
    as_json: bool,
    **chosen: Any,
) -> None:
    """Show a video with its face mesh, micro-dynamics, gated stretches and score, in the browser.

    VIDEO is a file, or a folder of JPEG frames. The page holds a copy of it.
    """
    settings = options.settings(config, sets)
    if live and out:
        raise click.UsageError("--live writes no page. Leave out --out or --live.")
    if live:
        with (
            suppress(KeyboardInterrupt),
            baselines.live_view(video, port=port or 0, settings=settings, progress=True, **chosen) as url,
        ):
            _wait(url, as_json)
        return
    if video is None or port is not None:
        raise click.UsageError("Give --live for the camera or for --port, and a VIDEO otherwise.")
    page = out or Path(f"{video.resolve().stem}.view.html")
    found = baselines.view(video, page, settings=settings, jobs=jobs, progress=True, **chosen)
    if as_json:
        output.show_json(asdict(found))
        return
    output.show(*found.summary)
    output.show_paths({"Page": found.page})


def _wait(url: str, as_json: bool) -> None:
    if as_json:
        output.show_json({"url": url})
    else:
        output.show(f"Open {url} in a browser on this machine. Press Ctrl-C to stop.")
    sys.stdout.flush()
    while True:
        time.sleep(3600)
