"""ADNI's tables under their old and new names. Each is known by its columns, whatever its file is called."""

import datetime
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from dembench.core.errors import InputError
from dembench.core.tables import Synonyms, Table, read_any_table
from dembench.curation.importing.cohort import Account

_PERSON = {"rid": (), "ptid": ()}
_VISIT = _PERSON | {"examdate": ("visdate",), "viscode2": ("viscode",), "phase": ("colprot",)}
_IMAGE = {
    "image": ("image_data_id", "image_id", "imageuid"),
    "subject": ("subject_id", "subjectid"),
    "date": ("acq_date", "image_date", "study_date", "scandate"),
    "description": ("image_description", "series_description", "sequence"),
    "group": ("research_group",),
    **dict.fromkeys(("sex", "age", "modality", "series_type"), ()),
}
_CODINGS = "diagnosis", "dxchange", "dxcurren"
_DXSUM = _VISIT | dict.fromkeys(_CODINGS, ())
_MERGE = _VISIT | {
    "dx": (),
    "mmse": (),
    "age": (),
    "ptgender": (),
    "pteducat": (),
    "examdate_bl": ("examdate.bl",),
}
_KINDS: dict[str, tuple[Synonyms, Sequence[str]]] = {
    "ADNIMERGE": (_MERGE, ("rid", "examdate", "dx")),
    **{f"DXSUM {name}": (_DXSUM, ("rid", "examdate", name)) for name in _CODINGS},
    "images": (_IMAGE, ("image", "subject")),
    "MMSE": (_VISIT | {"mmse": ("mmscore",)}, ("rid", "examdate", "mmse")),
    "PTDEMOG": (_PERSON | {"ptgender": (), "ptdobyy": (), "pteducat": ()}, ("rid", "ptgender")),
}
_KNOWN_NAME = re.compile(r"DXSUM|ADNIMERGE|All_Images|Key_MRI", re.IGNORECASE)
_DATED = re.compile(r"_([0-9]{2}[a-zA-Z]{3}[0-9]{4})")


def read_tables(paths: Sequence[Path], account: Account) -> dict[str, list[Table]]:
    """By kind, oldest first. Every list of images is used, and of each clinical table only the newest."""
    found: dict[str, list[Table]] = defaultdict(list)
    for path in sorted(paths, key=_age):
        try:
            read = read_any_table(path, _KINDS)
        except InputError:
            if _KNOWN_NAME.search(path.name):
                raise
            read = None
        if (
            read is None
            and re.search("DXSUM|ADNIMERGE", path.name, re.IGNORECASE)
            and "DICT" not in path.name.upper()
        ):
            raise InputError(
                f"{path} lacks RID, EXAMDATE or a diagnosis column. Download it again, or move it away."
            )
        if read is None:
            account.unmatched["is no table of images, diagnoses, MMSE scores or demographics"].append(
                account.name(path)
            )
        else:
            found[read[0].split()[0]].append(read[1])
    for kind, tables in found.items():
        if kind != "images":
            account.unmatched["is an older copy of a table"] += (
                account.name(each.name) for each in tables[:-1]
            )
            del tables[:-1]
        for table in tables:
            account.read(Path(table.name))
    return found


def _age(path: Path) -> tuple[datetime.date, int, str]:
    """By the date in its name. Without one, DXSUM_PDXCONV_ADNIALL came before DXSUM_PDXCONV and DXSUM."""
    date = datetime.date.min
    if dated := _DATED.search(path.name):
        with suppress(ValueError):
            month = "janfebmaraprmayjunjulaugsepoctnovdec".index(dated[1][2:5].lower()) // 3 + 1
            date = datetime.date(int(dated[1][5:]), month, int(dated[1][:2]))
    return date, -len(path.stem), path.name
