"""`relocate`: telling a release where its data folder now is."""

from dataclasses import asdict, replace
from pathlib import Path

from dembench.core.errors import InputError, examples
from dembench.core.files import PathLike
from dembench.core.folders import output_folder
from dembench.core.integrity import changed_data
from dembench.core.release import MANIFEST, Release
from dembench.core.stored import write_document
from dembench.curation.importing.importer import places
from dembench.curation.releasing.writing import RELEASE_NAMES


def relocate(release: PathLike, data: PathLike) -> Release:
    """`data` must hold the kept recordings' files, at the sizes that they were imported with."""
    root, folder = Release.open(release).root, Path(data)
    folder = folder.parent if folder.is_file() else folder  # a table stands for its folder, as in `import`
    with output_folder(root, "release", RELEASE_NAMES):
        opened = Release.open(root)
        if (origin := opened.manifest.origin) is None:
            raise InputError(f"{root} was curated, not imported, so it has no data folder to move.")
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder. Check the path.")
        if changed := changed_data(folder, opened.kept.values()):
            raise InputError(
                f"{folder} lacks {examples(changed, 3)}, or holds another version. Name the folder that was "
                f"{origin.folder} before."
            )
        absolute, beside = places(folder, root)
        moved = replace(opened.manifest, origin=replace(origin, folder=absolute, beside=beside))
        write_document(root / MANIFEST, asdict(moved))
    return Release.open(root)
