"""The test recordings as a model is handed them: bare arrays, under names and in an order drawn by lot."""

import os
import secrets
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from dembench.core.errors import InputError
from dembench.core.release import Release
from dembench.core.stored import write_document
from dembench.core.stream import Stream
from dembench.leaderboards.board import BoardTask

INPUTS = "/inputs"
_TASK = "task.json"
_BYTES_AT_ONCE = 2**26


class Inputs:
    """Each stream is written when a model first asks for it."""

    def __init__(self, folder: Path, release: Release, task: BoardTask) -> None:
        self._folder, self._release, self._classes = folder, release, task.classes
        # By the name that the model sees. Sorted, so that files are also made in a random order.
        self.ids = dict(sorted((f"c{secrets.token_hex(8)}", key) for key in task.ids))
        self._channels: dict[str, tuple[str, ...]] = {}

    def mounts(self, streams: Iterable[str]) -> dict[str, Path]:
        mounts = {f"{INPUTS}/{_TASK}": self._folder / _TASK}
        channels = {}
        for name in streams:
            mounts[f"{INPUTS}/{name}"] = self._folder / "streams" / name
            if name not in self._channels:
                self._channels[name] = self._write(name, self._folder / "streams" / name)
            channels[name] = self._channels[name]
        described = {"classes": self._classes, "cases": list(self.ids), "streams": channels}
        write_document(self._folder / _TASK, described)
        open_to_all(self._folder)
        return mounts

    def _write(self, name: str, folder: Path) -> tuple[str, ...]:
        folder.mkdir(parents=True)
        channels: tuple[str, ...] = ()
        for case, key in self.ids.items():
            try:
                stream = self._release.case(self._release.kept[key]).stream(name)
                _write_stream(stream, folder / case)
                channels = stream.channels
            except InputError:  # the model must do without, as one that `run` fits has to
                for path in folder.glob(f"{case}.*"):
                    path.unlink()
        return channels


def open_to_all(folder: Path) -> None:
    """Let the sandbox's user read and run everything, and erase when it was written."""
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755)
        os.utime(path, (0, 0))


def _write_stream(stream: Stream, stem: Path) -> None:
    """Rows that are not valid may show someone else, and where a clip starts may tell which video it is."""
    np.save(f"{stem}.coordinates.npy", stream.coordinates - stream.coordinates[:1])
    np.save(f"{stem}.valid.npy", stream.valid)
    first = np.asarray(stream.values[:1])
    header = np.lib.format.header_data_from_array_1_0(first)
    step = max(1, _BYTES_AT_ONCE // max(1, first.nbytes))
    with Path(f"{stem}.values.npy").open("wb") as file:
        shape = len(stream), *first.shape[1:]
        np.lib.format.write_array_header_1_0(file, header | {"shape": shape, "fortran_order": False})
        for start in range(0, len(stream), step):
            rows = np.array(stream.values[start : start + step], order="C")
            rows[~stream.valid[start : start + step]] = np.nan if rows.dtype.kind == "f" else 0
            file.write(rows.data)
