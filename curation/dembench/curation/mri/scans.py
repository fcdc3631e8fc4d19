"""One scan's job: run its pipeline, and leave its file and its pictures."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dembench.core.files import atomic_writer
from dembench.core.model import Case
from dembench.curation.measuring import STREAMS
from dembench.curation.mri.faults import ScanFault
from dembench.curation.mri.loading import open_scan
from dembench.curation.mri.nifti import write_scan
from dembench.curation.mri.pictures import overlay
from dembench.curation.mri.places import UNPLACED
from dembench.curation.mri.products import Product
from dembench.curation.releasing.updating import pictures_folder


@dataclass(frozen=True)
class Job:
    case: Case
    name: str  # of the file to make
    make: Callable[[], Product | None]

    def run(self) -> bool:
        """False if the pipeline does not apply. The file is written last, as the sign of a finished job."""
        forget_pictures(self.case)
        try:
            product = self.make()
        except ScanFault:
            with suppress(ScanFault):
                self._show({"As given": overlay(open_scan(self.case).first_volume())})
            raise
        if product is None:
            return False
        self._show(product.pictures)
        figures = {name: round(value, 4) for name, value in product.figures.items()}
        write_scan(self.case.root / UNPLACED / self.name, product.volume, figures)
        return True

    def _show(self, pictures: dict[str, bytes]) -> None:
        for caption, picture in pictures.items():
            with atomic_writer(pictures_folder(self.case.root, self.case.id) / f"{caption}.jpg") as file:
                file.write(picture)


def made_file(case: Case, name: str) -> Path | None:
    """The scan of that name, if this run or an earlier one finished it."""
    places = (case.root / folder / name for folder in (UNPLACED, STREAMS))
    return next(filter(Path.is_file, places), None) if pictures_folder(case.root, case.id).is_dir() else None


def forget_pictures(case: Case) -> None:
    shutil.rmtree(pictures_folder(case.root, case.id), ignore_errors=True)
