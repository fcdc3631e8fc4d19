"""Writing a release with all its documents. They follow from its rows, so every command makes them anew."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from dembench.core.cache import forget_others
from dembench.core.errors import InputError
from dembench.core.integrity import own_files
from dembench.core.release import (
    CARD,
    MANIFEST,
    RECORDINGS,
    STREAMS,
    TASKS,
    TIES,
    Manifest,
    Recording,
    Release,
    Tie,
    write_release,
)
from dembench.core.stored import read_document
from dembench.core.task import Task
from dembench.curation.decisions import Decisions
from dembench.curation.releasing.card import dataset_card
from dembench.curation.releasing.cohort_review import cohort_review_page
from dembench.curation.releasing.croissant import CROISSANT, croissant
from dembench.curation.releasing.review import REVIEW, review_page
from dembench.curation.releasing.split_tables import DATA, split_tables

RELEASE_NAMES = MANIFEST, RECORDINGS, TIES, CARD, CROISSANT, REVIEW, TASKS, DATA, STREAMS


def write_curated(
    root: Path,
    manifest: Manifest,
    rows: Sequence[Recording],
    tasks: Sequence[Task],
    ties: Sequence[Tie],
    decisions: Decisions | None,
) -> Release:
    """`manifest.checksums` are of the files already in place. A published copy has no decisions."""
    tables = split_tables(rows)
    documents = {table.path: table.content for table in tables}
    documents[CARD] = dataset_card(manifest, rows, tasks, ties, tables).encode()
    documents[CROISSANT] = croissant(manifest, tables).encode()
    if manifest.origin:
        documents[REVIEW] = cohort_review_page(root, manifest, rows).encode()
    elif decisions is not None:
        documents[REVIEW] = review_page(root, manifest, rows, ties, decisions).encode()
    own: set[str] = set()
    with suppress(InputError):
        own = set(read_document(root / MANIFEST, Manifest).checksums)
    found = [*(root / DATA).glob("*.parquet"), *(root / TASKS).glob("*.json")]
    dropped = sorted(own & {path.relative_to(root).as_posix() for path in found})
    release = write_release(root, manifest, rows, tasks, ties, documents, dropped)
    forget_others(root, (row.id for row in rows), shared=False)
    return release


def documents_intact(release: Release) -> bool:
    """Whether every file is there, and all but the streams, which are too large to read, are unchanged."""
    names = release.manifest.checksums
    documents = [name for name in names if not name.startswith(STREAMS)]
    return all((release.root / name).is_file() for name in names) and not release.damaged(documents)


def stream_checksums(manifest: Manifest, rows: Sequence[Recording]) -> dict[str, str]:
    files = own_files(rows)
    return {name: checksum for name, checksum in manifest.checksums.items() if name in files}


def tasks_on(release: Release, ids: dict[str, str]) -> list[Task]:
    """The release's tasks on just these recordings, each under its new id."""
    return [release.task(name, checked=False).renamed(ids) for name in release.manifest.tasks]
