"""The `demo` command."""

from pathlib import Path

import click

from dembench.cli import options, output
from dembench.cli.leaderboard_output import show_leaderboard


@click.command()
@click.option("--out", type=options.PATH, default="demo", metavar="DIR", help="The folder to write.")
@options.jobs
@options.as_json
def demo(out: Path, jobs: int | None, as_json: bool) -> None:
    """Run the whole flow on a synthetic cohort."""
    from dembench.cli.demo import MODEL, run_demo
    from dembench.core.release import CARD
    from dembench.curation.releasing.review import REVIEW

    done = run_demo(out, jobs=jobs, progress=True)
    assert done.run.report is not None
    assert done.run.page is not None
    pages = {
        "Dataset card": done.release.root / CARD,
        "Review page": done.release.root / REVIEW,
        "Report": done.run.page,
        "Leaderboard": done.site.page,
    }
    if as_json:
        results = {"report": done.run.report.to_dict(), "leaderboard": done.site.leaderboard.to_dict()}
        output.show_json(results | {"pages": list(pages.values())})
        return
    output.show("", f"{MODEL} on the test split:")
    output.show_report(done.run.report)
    output.show("")
    show_leaderboard(done.site.leaderboard)
    output.show_paths(pages)
    output.show("", "Next, read docs/maintainer.md, docs/researcher.md or docs/organiser.md.")
