"""The `track` and `curate` commands."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from dembench import curation
from dembench.cli import options, output


@click.command()
@click.argument("video", type=options.PATH)
@options.out("FILE.npz", "The file to write.")
@click.option("--fps", default=30.0, help="The frame rate of a folder. A file has its own timestamps.")
@options.jobs
@options.as_json
def track(video: Path, out: Path, fps: float, jobs: int | None, as_json: bool) -> None:
    """Track 478 face landmarks and the head pose in every frame.

    VIDEO is a file, or a folder of JPEG frames.
    """
    summary = curation.track(video, out, fps=fps, jobs=jobs, progress=True)
    if as_json:
        output.show_json(asdict(summary) | {"out": out})
        return
    rate = f", taking {fps:g} frames a second (see --fps)" if video.is_dir() else ""
    output.show(
        f"Found a face in {summary.face_frames} of {summary.frames} frames ({summary.seconds:.1f} s{rate})."
    )
    output.show_paths({"Track": out})


@click.command()
@click.argument("clips", type=options.PATH)
@options.out("RELEASE")
@click.option(
    "--decisions",
    type=options.PATH,
    metavar="FILE",
    help="Your keep, drop, same and different.  [default: decisions.csv beside CLIPS]",
)
@click.option(
    "--face-model",
    type=options.PATH,
    metavar="FILE",
    help="SFace's .onnx or dlib's .dat.  [default: SFace, downloaded]",
)
@click.option(
    "--previous",
    type=options.PATH,
    metavar="RELEASE",
    help="An earlier version elsewhere, whose splits and withdrawals hold.",
)
@options.cookies
@options.config
@options.sets
@options.jobs
@options.scheduler
@options.as_json
def curate(
    clips: Path,
    out: Path,
    cookies: Path | None,
    config: Path | None,
    sets: tuple[str, ...],
    as_json: bool,
    **choices: Any,
) -> None:
    """Download, gate, link and split clips into a release with its card.

    CLIPS is a table with the columns source (a link, a YouTube id or a path), label and subject. Settings
    include gate.min_seconds, identity.faces, split.test, split.balance, download.max_height and licence.
    """
    from dembench.core.parallel import warm_up

    if not out.exists():  # then there will be clips to track
        warm_up("dembench.curation.measuring", choices["jobs"])
    from dembench.core.release import CARD
    from dembench.curation.releasing.review import REVIEW

    before = _recorded_settings(out)
    release = curation.curate(
        clips, out, settings=options.settings(config, sets, cookies), progress=True, **choices
    )
    now = _recorded_settings(out)
    if changed := [
        f"{key} from {_shown(old)} to {_shown(now[key])}"
        for key, old in before.items()
        if now.get(key, old) != old
    ]:
        output.warn(f"This run's settings differ from the last one's: {', '.join(changed)}.")
    flags = curation.review_flags(release)
    if as_json:
        output.show_json(output.release_summary(release) | {"flags": [asdict(flag) for flag in flags]})
    else:
        output.show_release(release, [flag.text for flag in flags])
        output.show_paths({"Dataset card": out / CARD, "Review page": out / REVIEW})
    output.warn_if_unusable(release)


def _shown(value: object) -> str:
    return "unset" if value is None else str(value)


def _recorded_settings(release: Path) -> dict[str, Any]:
    from dembench.core.errors import InputError
    from dembench.core.release import MANIFEST, Manifest
    from dembench.core.settings import dotted
    from dembench.core.stored import read_document

    try:
        return dict(dotted(read_document(release / MANIFEST, Manifest).settings))
    except InputError:
        return {}
