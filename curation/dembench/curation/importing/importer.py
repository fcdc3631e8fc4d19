"""`import`: from a loader's rows to a release."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dembench.core.collector import collecting_rarely
from dembench.core.errors import InputError, examples, suggestion
from dembench.core.files import PathLike
from dembench.core.folders import output_folder
from dembench.core.release import Manifest, Origin, Recording, Release
from dembench.core.settings import check_settings
from dembench.core.stored import versions
from dembench.curation.earlier import Earlier
from dembench.curation.identity.groups import join, loose_spelling
from dembench.curation.importing.adni.loader import load_adni
from dembench.curation.importing.bids import load_bids
from dembench.curation.importing.cohort import Cohort
from dembench.curation.importing.icare import load_icare
from dembench.curation.importing.prompt import load_prompt
from dembench.curation.importing.settings import (
    AdniSettings,
    BidsSettings,
    IcareSettings,
    ImportSettings,
    PromptSettings,
    TableSettings,
)
from dembench.curation.importing.table import load_table
from dembench.curation.importing.walking import SYNTH_RECORD
from dembench.curation.marks import WITHDRAWN, read_withdrawn, row_marks, without_mentions
from dembench.curation.releasing.updating import with_later_steps
from dembench.curation.releasing.writing import RELEASE_NAMES, stream_checksums, write_curated

LAYOUTS: dict[str, tuple[type[ImportSettings], Callable[[Path, Any], Cohort]]] = {
    "prompt": (PromptSettings, load_prompt),
    "icare": (IcareSettings, load_icare),
    "adni": (AdniSettings, load_adni),
    "bids": (BidsSettings, load_bids),
    "table": (TableSettings, load_table),
}


@collecting_rarely()
def import_cohort(
    layout: str, root: PathLike, out: PathLike, *, settings: Mapping[str, Any] | None = None
) -> Release:
    """Wrap the data at `root` as a release, without copying or changing it.

    Importing again into the same folder keeps people in their splits, and keeps out those who withdrew.
    """
    if layout not in LAYOUTS:
        raise InputError(f"Unknown layout '{layout}'. {suggestion(layout, LAYOUTS)}")
    shape, load = LAYOUTS[layout]
    chosen, source, folder = check_settings(shape, settings), Path(root).resolve(), Path(out)
    if not (source.is_dir() or (layout == "table" and source.is_file())):
        raise InputError(f"{root} is not a {'table' if layout == 'table' else 'folder'}. Check the path.")
    if folder.resolve() == (source if source.is_dir() else source.parent):
        raise InputError(
            f"{out} is the data's own folder, which dembench leaves as it is. Choose another --out."
        )
    cohort = load(source, chosen)
    _refuse_unusable(cohort, layout)
    with output_folder(folder, "release", RELEASE_NAMES):
        earlier = Earlier.read([folder], fresh=chosen.split.fresh)
        last = earlier.last
        if last and (last.manifest.origin is None or last.manifest.origin.layout != layout):
            raise InputError(f"{out} is a release of another kind. Choose a new folder.")
        withdrawn = read_withdrawn(folder / WITHDRAWN)
        gone = [row for row in cohort.rows if withdrawn and not withdrawn.isdisjoint(row_marks(row))]
        ids = {row.id for row in gone}
        rows = sorted((row for row in cohort.rows if row.id not in ids), key=lambda row: row.id)
        design = cohort.design(_regrouped(rows), earlier.placed)
        if last and last.manifest.tasks and not design.tasks:
            reasons = examples(
                code for code, _ in Counter(row.excluded[0] for row in rows if row.excluded).most_common()
            )
            raise InputError(
                f"This import would leave {out} with no task (excluded as: {reasons or 'nothing'}), so it "
                "was left as it is. Check the settings, or import into a new folder to see each reason."
            )
        rows, later = with_later_steps(design.rows, None if chosen.split.fresh else last)
        tasks = [task.using({row.id for row in rows if not row.excluded}) for task in design.tasks]
        account = cohort.account
        unmatched = {why: sorted(set(names)) for why, names in sorted(account.unmatched.items()) if names}
        manifest = Manifest(
            name=chosen.name or source.stem,
            synthetic=cohort.synthetic or (account.root / SYNTH_RECORD).is_file(),
            tasks=tuple(task.name for task in tasks),
            settings=(later.settings if later else {}) | chosen.model_dump(mode="json"),
            versions=versions(),
            checksums=stream_checksums(later, rows) if later else {},
            split_supplied=any(row.split for row in cohort.rows),
            withdrawn=max(len(gone), last.manifest.withdrawn if last else 0),
            audit=earlier.audit_of(rows),
            placed=design.placed,
            origin=Origin(
                layout,
                *places(account.root, folder),
                tables=account.tables,
                notes=tuple(account.notes),
                unmatched=without_mentions(unmatched, withdrawn),
            ),
            restricted=True,
            learnt_from=later.learnt_from if later else (),
        )
        return write_curated(folder, manifest, rows, tasks, (), None)


def _regrouped(rows: Sequence[Recording]) -> list[Recording]:
    """P01 may be p1, so they stay together. A group is named after a subject who is still there."""
    first: dict[tuple[str, str], str] = {}
    shared = (
        (key, row.subject)
        for row in rows
        for key in (("group", row.group), ("name", loose_spelling(row.subject)))
    )
    groups = join(
        sorted(row.subject for row in rows), [(first.setdefault(key, each), each) for key, each in shared]
    )
    return [
        row if row.group == groups[row.subject] else replace(row, group=groups[row.subject]) for row in rows
    ]


def places(data: Path, release: Path) -> tuple[str, str]:
    """The data folder's absolute path, and its path from the release if they are on one drive."""
    data, release = data.resolve(), release.resolve()
    return str(data), Path(
        os.path.relpath(data, release) if data.anchor == release.anchor else data
    ).as_posix()


def _refuse_unusable(cohort: Cohort, layout: str) -> None:
    """Before anything is written, so that a wrong path or pattern costs no earlier release."""
    root = cohort.account.root
    if not cohort.rows:
        why, names = max(cohort.account.unmatched.items(), key=lambda item: len(item[1]), default=("", []))
        seen = f" For example, {names[0]} {why}." if names else ""
        raise InputError(
            f"No recording in the {layout} layout was found in {root}.{seen} See docs/importing.md."
        )
    if twice := [key for key, count in Counter(row.id for row in cohort.rows).items() if count > 1]:
        raise InputError(
            f"In {root}, several recordings would have the id {examples(twice)}. Rename one of each."
        )
