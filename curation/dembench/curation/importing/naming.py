"""Making sense of a lab's own column names, ids and label spellings."""

import re
from collections.abc import Collection, Mapping, Sequence

from dembench.core.attributes import is_missing
from dembench.core.classes import class_key, name_key
from dembench.core.errors import InputError, examples
from dembench.core.settings import Settings
from dembench.core.tables import Synonyms, Table, column_key

# Columns that restate a diagnosis, or score what it is made from.
_RESTATES = re.compile(r"(^|_)(cdr|dx)|(^|_)(diagnosis|group|label|stage)([\W_\d]|$)|date([\W_]|$)")
_SCORES = re.compile(r"(^|_)(mmse|mmscore|moca|adas|faq|hds|wms|ravlt)|(^|_)ace([\W_\d]|$)")


def restates_label(column: str) -> bool:
    return bool(_RESTATES.search(column_key(column)))


def id_key(name: str) -> str:
    """As `name_key`, and 007, 7 and 7.0 are one, since a spreadsheet turns each into another."""
    key = name_key(name)
    return re.sub(r"^0+(?=\d)", "", key.removesuffix(".0")) if re.fullmatch(r"[0-9]+(\.0)?", key) else key


def with_names(known: Synonyms, columns: Settings) -> tuple[Synonyms, dict[str, str]]:
    """The columns to look for. A named one goes by a key of its own, so that no usual name can outrank it."""
    named = {main: column_key(name) for main, name in columns if name and main in known}
    wanted = {
        main: [name for name in others if name not in named.values()]
        for main, others in known.items()
        if main not in named
    }
    return wanted | dict.fromkeys(named.values(), ()), {main: named.get(main, main) for main in known}


def renamed(table: Table, keys: Mapping[str, str]) -> Table:
    """Undo `with_names`. A column that a named one displaces gets an underscore."""
    moves = {key: main for main, key in keys.items() if key != main}
    moves |= {main: f"{main}_" for key, main in moves.items() if main not in moves and key in table}
    return Table(table.name, table.cells.rename(columns=moves), table.row_word)


def label_lookup(
    given: Mapping[str, Sequence[str]], usual: Mapping[str, Sequence[str]], *, closed: bool
) -> dict[str, str]:
    """The class of each spelling, by `class_key`. With `closed`, only the usual classes exist."""
    classes = {name.casefold(): name for name in usual}
    if closed and (unknown := [name for name in given if name.casefold() not in classes]):
        raise InputError(f"Unknown setting 'labels.{unknown[0][:200]}'. The classes are: {examples(usual)}.")
    lookup = {class_key(each): name for name, spellings in usual.items() for each in (name, *spellings)}
    own: dict[str, str] = {}
    for name, spellings in given.items():
        for each in spellings:
            if own.setdefault(class_key(each), name) != name:
                raise InputError(f"The settings put the label '{each}' in two classes. Keep it in one.")
    return lookup | {key: classes.get(name.casefold(), name) for key, name in own.items()}


def records(table: Table) -> list[dict[str, str]]:
    names = list(map(str, table.cells.columns))
    return [dict(zip(names, row, strict=True)) for row in table.cells.to_numpy(dtype=object).tolist()]


def sort_facts(record: Mapping[str, str], used: Collection[str]) -> tuple[dict[str, str], dict[str, str]]:
    """A row's other filled cells, as attributes and as clinical facts."""
    attributes, clinical = {}, {}
    for name, cell in record.items():
        if name not in used and not is_missing(cell):
            if restates_label(name) or _SCORES.search(column_key(name)):
                clinical[name] = cell
            else:
                attributes[name] = cell
    return attributes, clinical
