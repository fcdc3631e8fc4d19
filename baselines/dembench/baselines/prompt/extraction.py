"""What a model takes from a recording, worked out once and then read from the release's cache."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from dembench.core.cache import Arrays, cached
from dembench.core.errors import InputError
from dembench.core.model import Case
from dembench.core.parallel import parallel_map
from dembench.curation.tracking.track_file import TRACKER_VERSION

# Raise this when clips, segments, the mesh's action units or HOG are worked out differently.
_VERSION = 2
_DECODED = "video", "tracked"  # the formats that are slow to read, and can crash their reader


@dataclass(frozen=True)
class Extraction:
    """`compute(case, source, *settings)`, where `source` is the stream that it reads."""

    compute: Callable[..., Arrays]
    source: str
    settings: tuple[int, ...]
    _crashed: set[Path] = field(default_factory=set)

    def read(self, case: Case) -> Arrays:
        """Empty if the case lacks the source, or has too little of it."""
        if self.source not in case.streams:
            return {}
        if (path := self._file(case)) in self._crashed:
            raise InputError(
                f"{case.path(self.source)} crashed its reader. Get a new copy, or try fewer jobs."
            )
        return cached(path, lambda: self.compute(case, self.source, *self.settings))

    def prepare(self, cases: Sequence[Case], jobs: int | None, progress: bool) -> None:
        """Fill the cache in worker processes, for the cases whose video must be decoded."""
        pending = []
        for case in cases:
            with suppress(InputError, KeyError):  # reported when the case is read
                if case.streams[self.source].format in _DECODED and not self._file(case).exists():
                    pending.append(case)
        title = "Reading video" if progress else None
        lived = parallel_map(self._fill, pending, jobs=jobs, on_crash=lambda _: False, progress=title)
        self._crashed.update(self._file(case) for case, fine in zip(pending, lived, strict=True) if not fine)

    def _fill(self, case: Case) -> bool:
        with suppress(InputError):
            self.read(case)
        return True

    def _file(self, case: Case) -> Path:
        name = f"prompt-{self.compute.__name__.replace('_', '-')}"
        return case.cache_file(name, [self.source], (_VERSION, TRACKER_VERSION, self.source, self.settings))
