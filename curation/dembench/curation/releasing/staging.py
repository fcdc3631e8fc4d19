"""Putting together the folder that `publish` uploads, and the private tables that lead back from it."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from dembench.core.attributes import DEMOGRAPHICS
from dembench.core.committing import WORK_FOLDER, commit, scratch_folder
from dembench.core.errors import InputError
from dembench.core.files import sha256, to_json_lines, write_bytes
from dembench.core.parallel import worker_count
from dembench.core.release import Recording, Release
from dembench.curation.releasing.exporting import export_rows
from dembench.curation.releasing.pseudonyms import IDS, TEST_LABELS, UPLOAD, pseudonyms
from dembench.curation.releasing.redacting import Redaction, redacted_ties
from dembench.curation.releasing.review import thumbnails
from dembench.curation.releasing.writing import tasks_on, write_curated
from dembench.curation.tracking.track_file import copy_spans

VIDEOS, THUMBNAILS = "videos", "thumbnails"


def stage(release: Release, redaction: Redaction, name: str, *, jobs: int | None, progress: bool) -> Release:
    root, folder = release.root, scratch_folder(release.root)
    pseudonym = pseudonyms(root)
    # In the order of the pseudonyms, since that of the ids may follow the labels.
    pairs = sorted(
        ((row, redaction.row(row, pseudonym)) for row in release.recordings), key=lambda pair: pair[1].id
    )
    sources = {file.path: (row, key) for row, public in pairs for key, file in public.streams.items()}

    def copied(target: str) -> str:
        row, key = sources[target]
        copy_spans(root / row.streams[key].path, folder / target, row.spans)
        return sha256(folder / target)

    with ThreadPoolExecutor(worker_count(jobs)) as threads:
        checksums = dict(zip(sources, threads.map(copied, sources), strict=True))

    shown = [(row, public.id) for row, public in pairs if row.split and not redaction.hides(row)]
    if "video" in redaction.include:
        targets = {row.id: folder / VIDEOS / f"{key}.mp4" for row, key in shown}
        if failed := export_rows(release, targets, root, lossless=False, jobs=jobs, progress=progress):
            key, why = next(iter(failed.items()))
            raise InputError(f"The video of {key} cannot be included. {why}")
    for row, key in shown if "thumbnails" in redaction.include else ():
        if not (found := thumbnails(root, row, 1, row.spans)):
            raise InputError(f"{root} has no thumbnail of {row.id}. Run `dembench curate` again.")
        write_bytes(folder / THUMBNAILS / f"{key}.jpg", found[0][1])
    for path in [*folder.glob(f"{VIDEOS}/*"), *folder.glob(f"{THUMBNAILS}/*")]:
        checksums[path.relative_to(folder).as_posix()] = sha256(path)

    own = ({"id": public.id, "own_id": row.id, "own_subject": row.subject} for row, public in pairs)
    synthetic = {"synthetic": "true"} if release.manifest.synthetic else {}
    # Groups stand in for subjects, because they are what intervals must resample.
    labels = (
        {"id": public.id, "subject": public.group, "label": row.label} | _demographics(row) | synthetic
        for row, public in pairs
        if row.split == "test"
    )
    ids = {row.id: public.id for row, public in pairs}
    manifest = redaction.manifest(release.manifest, name, checksums)
    rows = [public for _, public in pairs]
    copy = write_curated(folder, manifest, rows, tasks_on(release, ids), redacted_ties(release, ids), None)
    shutil.rmtree(folder / WORK_FOLDER)
    commit(root, {IDS: to_json_lines(own), TEST_LABELS: to_json_lines(labels), UPLOAD: folder})
    return replace(copy, root=root / UPLOAD)


def _demographics(row: Recording) -> dict[str, str]:
    """For a board's worst group."""
    return {name: text for name, text in row.attributes.items() if name.casefold() in DEMOGRAPHICS}
