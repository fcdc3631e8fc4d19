"""ADNI's tables under their old and new names. Each is known by its columns, whatever its file is called."""

import datetime
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from dembench.core.errors import InputError, examples
from dembench.core.tables import Synonyms, Table, read_any_table
from dembench.curation.importing.cohort import Account

_PERSON = {"rid": (), "ptid": ()}
_VISIT = _PERSON | {"examdate": (), "visdate": (), "viscode2": ("viscode",), "phase": ("colprot",)}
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
    "MMSE visdate": (_VISIT | {"mmse": ("mmscore",)}, ("rid", "visdate", "mmse")),
    "PTDEMOG": (_PERSON | {"ptgender": (), "ptdobyy": (), "pteducat": ()}, ("rid", "ptgender")),
}
_DIAGNOSES = re.compile(r"DXSUM|ADNIMERGE(?!.*DICT)", re.IGNORECASE)
_ADNI_NAME = re.compile(r"DXSUM|ADNIMERGE|All_Images|Key_MRI|MMSE|PTDEMOG", re.IGNORECASE)
_DATED = re.compile(r"_([0-9]{2}[a-zA-Z]{3}[0-9]{4})")


def read_tables(paths: Sequence[Path], account: Account) -> dict[str, list[Table]]:
    """By kind, oldest first. Every list of images is used, and of each clinical table only the newest."""
    found: dict[str, list[Table]] = defaultdict(list)
    for path in sorted(paths, key=_age):
        if read := _read(path):
            found[read[0].split()[0]].append(read[1])
        else:
            account.unmatched["is no table of images, diagnoses, MMSE scores or demographics"].append(
                account.name(path)
            )
    # A user's own table can have the same columns, and must not pass for ADNI's.
    has_own_names = any(_DIAGNOSES.search(path.name) for path in paths)
    for kind, tables in found.items():
        named = [each for each in tables if _ADNI_NAME.search(Path(each.name).name)]
        if kind != "images" and (named or (has_own_names and kind in ("DXSUM", "ADNIMERGE"))):
            for each in (each for each in tables if each not in named[-1:]):
                why = (
                    "is an older copy of a table" if each in named else "is a table that ADNI's own outranks"
                )
                account.unmatched[why].append(account.name(each.name))
            tables[:] = named[-1:]
        elif kind != "images" and len(tables) > 1:
            names = examples(each.name for each in tables)
            raise InputError(f"{names} could each be {kind}. Put {kind} in the name of the one to use.")
        for table in tables:
            account.read(Path(table.name))
    return found


def _read(path: Path) -> tuple[str, Table] | None:
    try:
        read = read_any_table(path, _KINDS)
    except InputError:
        if _ADNI_NAME.search(path.name):
            raise
        return None
    if read is None and _DIAGNOSES.search(path.name):
        raise InputError(
            f"{path} lacks RID, EXAMDATE or a diagnosis column. Download it again, or move it away."
        )
    return read


def _age(path: Path) -> tuple[datetime.date, int, str]:
    """By the date in its name. Without one, DXSUM_PDXCONV_ADNIALL came before DXSUM_PDXCONV and DXSUM."""
    date = datetime.date.min
    if dated := _DATED.search(path.name):
        with suppress(ValueError):
            month = "janfebmaraprmayjunjulaugsepoctnovdec".index(dated[1][2:5].lower()) // 3 + 1
            date = datetime.date(int(dated[1][5:]), month, int(dated[1][:2]))
    return date, -len(path.stem), path.name
