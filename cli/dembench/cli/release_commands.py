"""The commands that work on a finished release."""

import sys
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from dembench import curation
from dembench.cli import options, output
from dembench.core.errors import examples

release_argument = click.argument("release", type=options.PATH)


@click.command()
@release_argument
@click.option(
    "--links", is_flag=True, help="Also ask each kept link's site whether the video is still there."
)
@options.cookies
@options.sets
@options.as_json
def verify(release: Path, links: bool, cookies: Path | None, sets: tuple[str, ...], as_json: bool) -> None:
    """Check a release's checksums, and that no one is on both sides of a split."""
    found = curation.verify(
        release, links=links, settings=options.settings(None, sets, cookies), progress=True
    )
    if as_json:
        output.show_json({"ok": found.ok, **asdict(found)})
    else:
        output.show(*found.problems or [f"All {found.files} files are intact, and no one is in two splits."])
        if found.links is not None:
            counts = Counter(found.links.values()).most_common()
            output.show(f"Links: {', '.join(f'{count} {state}' for state, count in counts) or 'none'}.")
    if not found.ok:
        sys.exit(1)


@click.command()
@click.argument("old", type=options.PATH)
@click.argument("new", type=options.PATH)
@options.as_json
def diff(old: Path, new: Path, as_json: bool) -> None:
    """Show what changed between two versions of a release."""
    found = curation.diff_releases(old, new)
    if as_json:
        output.show_json(asdict(found))
        return
    changed: dict[str, list[str]] = {}
    for key, fields in found.changed.items():
        for name, (before, after) in fields.items():
            brief = name in ("subject", "group", "label", "split", "excluded")
            changed.setdefault(f"Changed {name}", []).append(
                f"{key} ({_change(before, after)})" if brief else key
            )
    lists = {
        "Added": found.added,
        "Removed": found.removed,
        **changed,
        "Subjects who moved": [f"{name} ({_change(*roles)})" for name, roles in found.moved.items()],
        "Settings": [f"{name} ({_change(*values)})" for name, values in found.settings.items()],
    }
    lines = [f"{title} ({len(items)}): {examples(items, 10)}" for title, items in lists.items() if items]
    output.show(*lines or ["The two hold the same recordings, splits and settings."])
    if lines and not found.moved:
        output.show("No one moved to another split.")


def _change(*values: object) -> str:
    texts = (", ".join(map(str, value)) if isinstance(value, tuple | list) else value for value in values)
    return " to ".join("none" if text in (None, "") else str(text) for text in texts)


@click.command()
@release_argument
@click.argument("subjects", nargs=-1, required=True)
@options.as_json
def withdraw(release: Path, subjects: tuple[str, ...], as_json: bool) -> None:
    """Remove people from a release and its caches, and keep them out of rebuilds.

    Name each by subject, or by the id of one of their recordings. This cannot be undone.
    """
    done = curation.withdraw(release, subjects)
    if as_json:
        output.show_json(vars(done) | {"release": release})
        return
    removed = f"Removed {examples(done.subjects)}, with the recordings {examples(done.recordings, 10)}."
    output.show(removed if done.recordings else "Nothing of them is in the release, and they will stay out.")
    if done.related:
        output.show(f"Check that the rest of their group are other people: {examples(done.related, 10)}.")
    if done.without_video:
        output.show(f"{examples(done.without_video, 10)} shared a download with them, which was deleted too.")
    output.show(
        f"They stay out for as long as you keep {' or '.join(map(str, done.ledgers))}.",
        "Your own files were not touched: the clip list, local videos, exports, runs and other versions.",
        "If the release was published, publish it again with --history squash. That also renews the "
        "upload folder and the private test labels, which were deleted.",
    )


@click.command()
@release_argument
@options.out("RELEASE", "A new folder.")
@options.cookies
@options.sets
@options.jobs
@options.scheduler
@options.as_json
def rebuild(
    release: Path, out: Path, cookies: Path | None, sets: tuple[str, ...], jobs: int | None, as_json: bool
) -> None:
    """Download and track the links of a links-only release, and list what has gone."""
    done = curation.rebuild(
        release, out, settings=options.settings(None, sets, cookies), jobs=jobs, progress=True
    )
    if as_json:
        output.show_json(output.release_summary(done.release) | {"lost": done.lost})
        return
    output.show(f"Rebuilt {len(done.release.kept)} of {len(done.release.kept) + len(done.lost)} recordings.")
    output.show_exclusions([row for row in done.release.recordings if row.id in done.lost])
    if done.lost:
        output.show("", "Results on this copy do not compare with those on the whole release.")
    output.show_paths({"Release": out})


@click.command()
@release_argument
@options.out("DIR")
@click.option("--lossless", is_flag=True, help="Keep every pixel, in files many times larger.")
@options.jobs
@options.scheduler
@options.as_json
def export(release: Path, out: Path, lossless: bool, jobs: int | None, as_json: bool) -> None:
    """Write each kept recording as a video that holds exactly its frames."""
    done = curation.export_clips(release, out, lossless=lossless, jobs=jobs, progress=True)
    if as_json:
        output.show_json(asdict(done))
    else:
        output.show(
            f"Exported {len(done.files)} of {len(done.files) + len(done.failed)} recordings to {out}."
        )
        for key, why in done.failed.items():
            output.show(f"{key}: {why}")
    if done.failed:
        sys.exit(1)


@click.command()
@release_argument
@click.option("--repo", metavar="OWNER/NAME", help="The dataset repository, which is created if need be.")
@click.option("--dry-run", is_flag=True, help="Put the upload together for you to look at, and send nothing.")
@click.option("--public", is_flag=True, help="Let anyone see it.  [default: private]")
@click.option(
    "--include",
    multiple=True,
    metavar="WHAT",
    help="links, titles, names, paths, thumbnails or video. Repeatable.",
)
@click.option(
    "--attribute",
    "attributes",
    multiple=True,
    metavar="COLUMN",
    help="A column of the clip list to include. Repeatable.",
)
@click.option("--streams/--no-streams", default=True, help="Without them it is a links-only release.")
@click.option(
    "--withhold-test-labels", is_flag=True, help="Keep them, and all that could reveal them, at home."
)
@click.option(
    "--allow-unchecked-faces", is_flag=True, help="Publish though no face model compared the subjects."
)
@click.option(
    "--history", type=click.Choice(["keep", "squash"]), help="What becomes of earlier versions there."
)
@options.jobs
@options.as_json
def publish(release: Path, repo: str | None, as_json: bool, **choices: Any) -> None:
    """Upload a release to the Hugging Face Hub.

    By default the repository is private, people get pseudonyms, and nothing that ties a person to a label is
    sent: no video, thumbnails, links, titles, names, paths or attributes.
    """
    done = curation.publish(release, repo, progress=True, **choices)
    if as_json:
        output.show_json(asdict(done))
        return
    what = f"{len(done.files)} files ({sum(done.files.values()) / 1e6:.1f} MB)"
    where = f"a {'private' if done.private else 'public'} repository"
    output.show(
        f"Uploaded {what} to {where}: {done.url}"
        if done.url
        else f"Would upload {what} to {where}. Nothing was sent."
    )
    extras = [*choices["include"], *choices["attributes"]]
    output.show(f"Included on request: {', '.join(extras) or 'nothing'}.")
    output.show_paths({"The upload": done.folder, "Test labels, by published id": done.test_labels})
