"""The `preprocess` command."""

from pathlib import Path

import click

from dembench import curation
from dembench.cli import options, output


@click.command()
@click.argument("release", type=options.PATH)
@options.config
@options.sets
@options.jobs
@options.scheduler
@options.as_json
def preprocess(
    release: Path, config: Path | None, sets: tuple[str, ...], jobs: int | None, as_json: bool
) -> None:
    """Bring a release's MRI scans onto the OViTAD paper's grids, and exclude those that fail.

    Raw scans need the mri extra, and 2 GB of memory for each job. Settings include structural.sigma_mm,
    timing.repetition_seconds, timing.slice_order, quality.max_mean_motion_mm and finished.
    """
    from dembench.curation.mri.notes import preprocessing_notes
    from dembench.curation.releasing.review import REVIEW

    done = curation.preprocess(release, settings=options.settings(config, sets), jobs=jobs, progress=True)
    notes = list(preprocessing_notes(done.recordings, done.manifest))
    if as_json:
        output.show_json(
            output.release_summary(done) | {"template_from": done.manifest.learnt_from, "notes": notes}
        )
    else:
        output.show_release(done, notes)
        output.show_paths({"Review page": release / REVIEW})
    output.warn_if_unusable(done)
