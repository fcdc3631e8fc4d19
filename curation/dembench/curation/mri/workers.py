"""Running one step for many scans, so that none of them can stop the rest."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from dembench.core.disk import refuse_full_disk
from dembench.core.errors import InputError
from dembench.core.parallel import parallel_map
from dembench.curation.mri.faults import ScanFault
from dembench.curation.mri.places import SCRATCH
from dembench.curation.mri.programs import scratch
from dembench.curation.reasons import Refusal

_DIED = Refusal("scan_failed", "Its worker died, perhaps out of memory. Run it again with fewer jobs.")


@dataclass(frozen=True)
class Workers:
    root: Path  # absolute
    jobs: int | None
    progress: bool

    def map[Item, Result](
        self, step: Callable[[Item], Result], items: Sequence[Item], title: str
    ) -> list[Result | Refusal]:
        """Each step runs within `scratch`."""
        try:
            return parallel_map(
                partial(_guarded, step, self.root / SCRATCH),
                items,
                jobs=self.jobs,
                on_crash=lambda _: _DIED,
                progress=title if self.progress else None,
            )
        finally:
            shutil.rmtree(self.root / SCRATCH, ignore_errors=True)  # what killed workers left


def _guarded[Item, Result](step: Callable[[Item], Result], folder: Path, item: Item) -> Result | Refusal:
    try:
        with scratch(folder):
            try:
                return step(item)
            except Exception:
                refuse_full_disk(Path.cwd())  # the tools do not say that this was why
                raise
    except ScanFault as fault:
        return Refusal(fault.code, str(fault))
    except ImportError, OSError, InputError:  # a missing extra or a full disk is not this scan's fault
        raise
    except Exception as error:
        return Refusal("scan_failed", f"Preprocessing failed with {type(error).__name__}: {error}")
