"""The kept recordings as one Parquet file for each split, which is what `datasets` and mlcroissant load.

From CSV or JSON, both would turn the id 007 into a number.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow
import pyarrow.parquet

from dembench.core.integrity import own_files
from dembench.core.release import Recording
from dembench.core.task import ROLES, Role

DATA = "data"
NUMBERS = ("start", "end", "usable_seconds", "fps")


@dataclass(frozen=True)
class SplitTable:
    role: Role
    columns: tuple[str, ...]  # text, but for NUMBERS; the lists in `spans` are not among them
    content: bytes

    @property
    def path(self) -> str:
        return f"{DATA}/{self.role}.parquet"


def split_tables(rows: Sequence[Recording]) -> list[SplitTable]:
    """An empty split gets no file, since one would fail the whole load."""
    kept = [row for row in rows if row.split]
    columns: dict[str, list[object]] = {
        name: [getattr(row, name) or None for row in kept]
        for name in ("id", "subject", "group", "label", "source")
    }
    columns["start"], columns["end"] = [row.start for row in kept], [row.end for row in kept]
    columns |= {name: [row.measured.get(name) for row in kept] for name in ("usable_seconds", "fps")}
    columns["track"] = [min(own_files([row]), default=None) for row in kept]
    for name in sorted({name for row in kept for name in row.page}):
        columns[name] = [row.page.get(name) for row in kept]
    for name in sorted({name for row in kept for name in row.attributes}):
        column = name
        while column in (*columns, "spans"):
            column += "_"
        columns[column] = [row.attributes.get(name) for row in kept]
    types = {name: pyarrow.float64() if name in NUMBERS else pyarrow.string() for name in columns}
    schema = pyarrow.schema(types | {"spans": pyarrow.list_(pyarrow.list_(pyarrow.float64()))})
    whole = pyarrow.table(columns | {"spans": [row.spans for row in kept]}, schema)

    tables = []
    for role in ROLES:
        if members := [at for at, row in enumerate(kept) if row.split == role]:
            content = io.BytesIO()
            pyarrow.parquet.write_table(whole.take(members), content)
            tables.append(SplitTable(role, tuple(columns), content.getvalue()))
    return tables
