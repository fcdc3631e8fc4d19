"""A layout that is described by path patterns: its tables, and its files by whose they are."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from dembench.core.errors import InputError, examples
from dembench.core.settings import Settings
from dembench.core.stream import StreamFile
from dembench.core.tables import Synonyms, Table, read_table
from dembench.curation.importing.cohort import Account
from dembench.curation.importing.media import ENDINGS, FOLDER_KINDS, TABLE_ENDINGS, media_streams, sound_of
from dembench.curation.importing.naming import id_key, records, renamed, with_names
from dembench.curation.importing.walking import Match, compile_pattern, match_paths

Key = tuple[str, ...]


@dataclass
class Files:
    fields: dict[str, str]  # as the first of its paths spells them
    streams: dict[str, StreamFile] = field(default_factory=dict)


class Patterned:
    def __init__(
        self, account: Account, paths: Settings, fields: Sequence[str], options: Mapping[str, Any]
    ) -> None:
        self._account, self._paths = account, dict(paths)
        patterns = {
            kind: compile_pattern(kind, pattern, fields if kind in ENDINGS else ())
            for kind, pattern in self._paths.items()
        }
        endings = {kind: ENDINGS.get(kind, TABLE_ENDINGS) for kind in patterns}
        self._tables: dict[str, list[str]] = defaultdict(list)
        slots: dict[Key, dict[str, list[Match]]] = defaultdict(lambda: defaultdict(list))
        for match in match_paths(account, patterns, endings, FOLDER_KINDS):
            if match.kind in ENDINGS:
                slots[tuple(id_key(match.fields.get(name, "")) for name in fields)][match.kind].append(match)
            else:
                self._tables[match.kind].append(match.path)
        self.files = {key: self._files(matches, options) for key, matches in sorted(slots.items())}

    def table(self, kind: str, known: Synonyms, required: Sequence[str], columns: Settings) -> Table | None:
        if len(found := self._tables[kind]) > 1:
            raise InputError(
                f"{self._account.root} has several {kind} tables: {examples(found)}. "
                f"Name one with --set paths.{kind}=FILE."
            )
        if not found:
            return None
        wanted, keys = with_names(known, columns)
        # One setting serves every table, and another may give the column its usual name.
        wanted = {**wanted, **{key: (main, *known[main]) for main, key in keys.items() if key != main}}
        path = self._account.read(self._account.root / found[0])
        return renamed(read_table(path, kind, wanted, [keys[name] for name in required]), keys)

    def needed(self, kind: str, known: Synonyms, required: Sequence[str], columns: Settings) -> Table:
        if (table := self.table(kind, known, required, columns)) is None:
            raise InputError(
                f"{self._account.root} has no table at {self._paths[kind]}. Add one with the columns "
                f"{', '.join(required)}, or name yours with --set paths.{kind}=FILE."
            )
        return table

    def _files(self, matches: Mapping[str, Sequence[Match]], options: Mapping[str, Any]) -> Files:
        root, unmatched = self._account.root, self._account.unmatched
        files = Files(next(iter(matches.values()))[0].fields)
        sources: dict[str, dict[str, StreamFile]] = {}
        for kind in (kind for kind in ENDINGS if kind in matches):
            for match in matches[kind]:
                if kind in sources:
                    unmatched[f"is a second {kind} file of its recording"].append(match.path)
                    continue
                try:
                    sources[kind] = media_streams(kind, root, match.path, options, match.entries)
                except InputError as error:
                    unmatched[str(error)].append(match.path)
        for streams in sources.values():
            files.streams |= streams
        if "video" in sources and "audio" not in sources:
            files.streams |= sound_of(root, sources["video"]["video"])
        if "video" in sources and "frames" in sources:
            unmatched["is a video whose frames are used in its place"].append(sources["video"]["video"].path)
        return files


def keyed(table: Table | None, columns: Sequence[str]) -> dict[Key, dict[str, str]]:
    """The rows by these columns. A row may be there twice, but two rows may not differ under one key."""
    if table is None:
        return {}
    keys = pd.DataFrame({name: table.filled(name).map(id_key) for name in columns})
    distinct = np.asarray(~table.cells.assign(**keys).duplicated())
    clash = np.zeros(len(keys), bool)
    clash[distinct] = keys[distinct].duplicated(keep=False)
    table.refuse(clash, columns[-1], "is repeated", f"Keep one row for each {' and '.join(columns)}.")
    return dict(zip(keys.itertuples(index=False, name=None), records(table), strict=True))
