"""Finding scans by their image ids, in the archive's tree or in a flattened folder."""

import datetime
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dembench.core.integrity import size_of
from dembench.core.stream import StreamFile
from dembench.curation.importing.cohort import Account
from dembench.curation.importing.media import ENDINGS, TABLE_ENDINGS
from dembench.curation.importing.walking import Folder, walk

PTID = re.compile(r"(?<![0-9])([0-9]{3})_S_([0-9]{4,5})(?![0-9])", re.IGNORECASE)
_IMAGE = re.compile(r"(?<![a-zA-Z0-9])[Ii]([0-9]{3,})(?![0-9])")
_TREE = re.compile(r"([^/]+)/([0-9]{4}-[0-9]{2}-[0-9]{2})_[^/]*/[^/]+/$")
_NAME = re.compile(r"_S_[0-9]+_(MR|PT)_(.+?)_br_", re.IGNORECASE)
_ARCHIVE_NAME = re.compile(r"ADNI_.*_I[0-9]+\.\w+(\.gz)?")
_SIDECARS = ".xml", ".json", ".txt", ".pdf", ".md", ".png", ".jpg", ".mat", ".bval", ".bvec"


@dataclass(frozen=True)
class Scan:
    """What a path says. The stamp in a file's name is not the date of the scan, so it is not read."""

    image: str  # such as I123456
    file: StreamFile
    ptid: str
    description: str
    date: datetime.date | None
    is_pet: bool


def find_scans(account: Account) -> tuple[dict[str, Scan], list[Path]]:
    """The scans by image id, and every table."""
    copies: dict[str, list[Scan]] = defaultdict(list)
    tables = []
    for folder in walk(account.root, account):
        others = [name for name in folder.files if not name.endswith(".dcm")]
        tables += [
            account.root / folder.path / name for name in others if name.lower().endswith(TABLE_ENDINGS)
        ]
        for scan in _scans(account, folder, others):
            copies[scan.image].append(scan)
    scans = {}
    for image, found in copies.items():
        # A user's own w..._N4.nii.gz may be anything, so the file as the archive named it comes first.
        scans[image], *rest = sorted(
            found, key=lambda scan: (_is_renamed(scan.file), scan.file.format == "dicom", scan.file.path)
        )
        account.unmatched["is another copy of an image that was found"] += (scan.file.path for scan in rest)
    return scans, sorted(tables)


def _is_renamed(file: StreamFile) -> bool:
    return file.format == "nifti" and not _ARCHIVE_NAME.fullmatch(file.path.rpartition("/")[2])


def _scans(account: Account, folder: Folder, others: list[str]) -> Iterator[Scan]:
    leaf = _IMAGE.fullmatch(folder.path[:-1].rpartition("/")[2])
    volumes = sorted(name for name in others if name.lower().endswith(ENDINGS["nifti"]))
    headers = {name for name in volumes if name.lower().endswith(".hdr")}  # an .img stands for its pair
    stems = {name[:-4] for name in volumes if name not in headers}
    account.unmatched["is a header without its .img"] += folder.unmatched(
        [name for name in headers if name[:-4] not in stems]
    )
    nameless = []
    for name in (name for name in volumes if name not in headers):
        if image := _IMAGE.findall(name)[-1:] or ([leaf[1]] if leaf else []):
            path = folder.path + name
            file = StreamFile(path, format="nifti", external=True, size=size_of(account.root / path))
            yield _scan(image[0], file, folder, name)
        else:
            nameless.append(name)

    # A newer download may keep the scanner's own file names, with any ending or none.
    rest = [
        name for name in others if not name.lower().endswith((*ENDINGS["nifti"], *TABLE_ENDINGS, *_SIDECARS))
    ]
    own = [name for name in rest if (leaf and not volumes) or name.lower().endswith(ENDINGS["dicom"])]
    slices = own + [name for name in folder.files if name.endswith(".dcm")]
    nameless += sorted(set(rest) - set(own))
    series = {leaf[1]: min(slices)} if leaf and slices else {}
    for name in () if leaf else slices:
        if image := _IMAGE.findall(name):
            series[image[-1]] = name
        else:
            nameless.append(name)
    for key, name in series.items():
        alone = leaf or (len(series) == 1 and not volumes and not nameless)
        pattern = {} if alone else {"pattern": f"*[Ii]{key}[!0-9]*"}
        yield _scan(
            key,
            StreamFile(folder.path[:-1] or ".", "", (), "dicom", True, folder.entries, options=pattern),
            folder,
            name,
        )
    account.unmatched["has no image id in its name or its folder's"] += folder.unmatched(nameless)


def _scan(image: str, file: StreamFile, folder: Folder, name: str) -> Scan:
    ptid = PTID.search(name) or PTID.search(folder.path)
    tree, named = _TREE.search(folder.path), _NAME.search(name)
    date = None
    with suppress(ValueError):
        date = datetime.date.fromisoformat(tree[2]) if tree else None
    description = tree[1] if tree else named[2] if named else ""
    is_pet = named is not None and named[1].upper() == "PT"
    return Scan(f"I{int(image)}", file, ptid[0].upper() if ptid else "", description, date, is_pet)
