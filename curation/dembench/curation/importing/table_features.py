"""Which columns of a table are a model's features."""

import re
from collections.abc import Sequence

from dembench.core.attributes import DEMOGRAPHICS, SITES, is_missing
from dembench.core.errors import InputError, suggestion
from dembench.core.labels import LABEL_NAMES, SUBJECT_NAMES
from dembench.core.tables import Table, column_key
from dembench.curation.importing.naming import restates_label

# Numbers that describe the person, the site or the table itself.
CONTEXT = (*DEMOGRAPHICS, *SITES, "group", "visit", "session", "year", "index", "fold", "split")
_BOOKKEEPING = "educ", "pteducat", "ptgender", "rid", "imageuid", "month", "delay", "mr_delay"
_LIKE_A_NUMBER = re.compile(r"[-+\N{MINUS SIGN}(<>.,]*\d[\d.,'\s]*([eE][-+]?\d+)?[-%)]?")
_DATE = re.compile(r"\d\d?\.\d\d?\.(\d\d){1,2}")


def named_columns(table: Table, columns: Sequence[str], names: Sequence[str], setting: str) -> list[str]:
    keys = {column_key(name): name for name in columns}
    for name in names:
        if column_key(name) not in keys:
            raise InputError(
                f"The setting {setting} names '{name}', which is not among the other columns of "
                f"{table.name}. {suggestion(name, columns)}"
            )
    return list(dict.fromkeys(keys[column_key(name)] for name in names))


def numeric_columns(table: Table, columns: Sequence[str]) -> list[str]:
    """Those that mostly look like numbers, so that an odd cell is reported instead of costing its column."""
    found = []
    for name in columns:
        filled = [cell for cell in table.optional(name)[:10_000] if not is_missing(cell)]
        numbers = [cell for cell in filled if _LIKE_A_NUMBER.fullmatch(cell) and not _DATE.fullmatch(cell)]
        if filled and 2 * len(numbers) >= len(filled):
            found.append(name)
    return found


def is_safe_feature(name: str, label_column: str) -> bool:
    """Not context, an id, or named after the label, as PAQUID's `agedem` is after `dem`."""
    key, label = column_key(name).rstrip("_"), column_key(label_column)
    words = key.split("_")
    return not (
        key in (*CONTEXT, *SUBJECT_NAMES, *_BOOKKEEPING)
        or restates_label(name)
        or words[0] in ("age", "unnamed:")
        or words[-1] == "id"
        or not {label, *LABEL_NAMES}.isdisjoint((key, *words))
        or (len(label) > 2 and (key.startswith(label) or key.endswith(label)))
    )
