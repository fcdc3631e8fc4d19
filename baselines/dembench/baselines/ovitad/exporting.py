"""`slices`: every scan's slices as PNG files, for tools that want the paper's form."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import quote

import cv2

from dembench.baselines.ovitad.slices import read_slices, stream_name
from dembench.core.committing import commit, scratch_folder
from dembench.core.errors import InputError
from dembench.core.files import PathLike
from dembench.core.folders import output_folder
from dembench.core.model import Case
from dembench.core.parallel import parallel_map
from dembench.core.release import Release
from dembench.core.stored import document_text

_INDEX, _SCANS = "slices.json", "scans"
_VERSION = 1  # raise it when the pixels change


@dataclass(frozen=True)
class SliceExport:
    index: Path
    folders: dict[str, Path]  # by recording id
    failed: dict[str, str]  # why, by recording id


def export_slices(
    release: PathLike | Release,
    out: PathLike,
    *,
    task: str | None = None,
    jobs: int | None = None,
    progress: bool = False,
) -> SliceExport:
    """Write a folder for each scan of a task, and an index with its person, class and roles.

    A rerun writes only what is missing, and deletes the folders of scans that have changed or gone.
    """
    opened, folder = Release.open(release), Path(out)
    chosen = opened.task(task)
    roles = [{key: role for role, ids in fold.items() for key in ids} for fold in chosen.folds()]
    rows = [opened.kept[key] for key in sorted({row.id for row in chosen.assignments})]
    with output_folder(folder, "slice export", (_INDEX, _SCANS)):
        results = parallel_map(
            partial(_export, parent=folder.absolute() / _SCANS, scratch=scratch_folder(folder).absolute()),
            [opened.case(row) for row in rows],
            jobs=jobs,
            on_crash=lambda _: "Reading it crashed the worker.",
            progress="Slicing" if progress else None,
        )
        made = dict(zip((row.id for row in rows), results, strict=True))
        folders = {key: folder / _SCANS / path.name for key, path in made.items() if isinstance(path, Path)}
        failed = {key: why for key, why in made.items() if isinstance(why, str)}
        if not folders:
            raise InputError(f"No scan of {opened.root} can be sliced. {next(iter(failed.values()), '')}")
        stale = set((folder / _SCANS).glob(f"*-{'[0-9a-f]' * 8}*/")) - set(folders.values())
        scans = [
            {"id": row.id, "subject": row.subject, "group": row.group}
            | {"class": chosen.label_map.get(row.label), "roles": [fold.get(row.id) for fold in roles]}
            | {"folder": f"{_SCANS}/{folders[row.id].name}"}
            for row in rows
            if row.id in folders
        ]
        index = document_text({"task": chosen.name, "scans": scans})
        commit(folder, {**dict.fromkeys(f"{_SCANS}/{path.name}" for path in stale), _INDEX: index})
    return SliceExport(folder / _INDEX, folders, failed)


def _export(case: Case, parent: Path, scratch: Path) -> Path | str:
    """The scan's folder, which appears only once it is whole, or why there is none."""
    try:
        made_from = case.cache_file("slices", [stream_name(case)], (_VERSION, case.id)).stem[:8]
        target = parent / f"{quote(case.id, safe='@')[:100].lstrip('.-')}-{made_from}"
        if target.exists():
            return target
        slices = read_slices(case)
    except InputError as error:
        return str(error)
    unfinished = scratch / target.name
    unfinished.mkdir(parents=True, exist_ok=True)
    for pixels, z, time in zip(slices.pixels, slices.z, slices.time, strict=True):
        (unfinished / f"z{z:02}-t{time:03}.png").write_bytes(cv2.imencode(".png", pixels)[1].tobytes())
    parent.mkdir(exist_ok=True)
    return unfinished.rename(target)
