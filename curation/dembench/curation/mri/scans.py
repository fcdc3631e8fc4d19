"""One scan's job: run its pipeline, and leave its file and its pictures."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from dembench.core.files import atomic_writer
from dembench.core.model import Case
from dembench.curation.mri.faults import ScanFault
from dembench.curation.mri.loading import open_scan
from dembench.curation.mri.nifti import write_scan
from dembench.curation.mri.pictures import overlay
from dembench.curation.mri.places import UNPLACED
from dembench.curation.mri.products import Product
from dembench.curation.releasing.cohort_review import pictures_folder


@dataclass(frozen=True)
class Job:
    case: Case
    name: str  # of the file to make
    make: Callable[[], Product | None]

    def run(self) -> bool:
        """False if the pipeline does not apply. The file is written last, as the sign of a finished job."""
        try:
            product = self.make()
        except Exception:
            self._show({})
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
        folder = pictures_folder(self.case.root, self.case.id)
        shutil.rmtree(folder, ignore_errors=True)
        for caption, picture in pictures.items():
            with atomic_writer(folder / f"{caption}.jpg") as file:
                file.write(picture)
