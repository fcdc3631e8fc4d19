"""`synth adni`: phantom brains and clinical tables, named and arranged as the archive delivers them."""

import csv
import datetime
import gzip
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from dembench.core.files import PathLike, atomic_writer, write_text
from dembench.core.parallel import parallel_map
from dembench.core.settings import Settings, check_settings
from dembench.curation.importing.settings import Modality
from dembench.curation.synthetic.adni_people import STAGES, Participant, Visit, participants
from dembench.curation.synthetic.adni_tables import clinical_tables
from dembench.curation.synthetic.brains import draw_brain
from dembench.curation.synthetic.cohort_folder import new_cohort
from dembench.curation.synthetic.limits import check_cohort

_SCANS, _TABLES = "ADNI", "tables"
_SCALED = "MPR; GradWarp; B1 Correction; N3; Scaled"
# The copy that `import` should keep, and then those that it should not.
_DESCRIPTIONS = {
    "T1": (_SCALED, f"{_SCALED}_2", "MPR-R; GradWarp; N3; Scaled"),
    "fMRI": ("Resting State fMRI", "MoCoSeries", "Resting State fMRI REPEAT"),
}


class AdniSynthSettings(Settings):
    modality: Modality = "T1"
    tables: Literal["new", "old"] = "new"
    flattened: bool = False


@dataclass(frozen=True)
class _Image:
    number: int
    series: int
    description: str
    date: datetime.date
    person: Participant
    visit: Visit


def synth_adni(
    out: PathLike,
    *,
    subjects: int = 120,
    effect: float = 1.0,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    progress: bool = False,
) -> Path:
    """Write `ADNI/` and `tables/`, and return their folder. `synth.json` has each image's true stage.

    A third of the people start at each stage. With `effect` 0 their brains do not differ, and with 1 clearly.
    """
    check_cohort(subjects, effect, seed)
    chosen, root = check_settings(AdniSynthSettings, settings), Path(out)
    people = list(participants(subjects, seed))
    images = list(_images(people, chosen.modality, seed))
    tables = clinical_tables(people, old=chosen.tables == "old") | _image_lists(images, chosen)
    stages = {f"I{image.number}": STAGES[image.visit.stage] for image in images}
    made = {"layout": "adni", "subjects": subjects, "effect": effect, "seed": seed, **chosen.model_dump()}
    with new_cohort(root, (_SCANS, _TABLES), made | {"stages": stages}) as new:
        record = partial(_record, root=new, effect=effect, settings=chosen)
        # As in any download, one listed image never arrived.
        parallel_map(record, images[:-1], jobs=jobs, progress="Drawing" if progress else None)
        for name, table in tables.items():
            write_text(
                new / _TABLES / name, table.to_csv(index=False, quoting=csv.QUOTE_ALL, lineterminator="\n")
            )
    return root


def _images(people: Sequence[Participant], modality: str, seed: int) -> Iterator[_Image]:
    random, numbers = np.random.default_rng([seed, 0]), count(40_000, 7)
    best, *others = _DESCRIPTIONS[modality]
    scans = [(person, visit, visit.scanned) for person in people for visit in person.visits if visit.scanned]
    for series, (person, visit, date) in enumerate(scans, start=20_000):
        copies = [
            each
            for each in others
            if random.random() < 0.08 or (each == others[-1] and series == 19_999 + len(scans))
        ]
        for description in (best, *copies):
            yield _Image(next(numbers), series, description, date, person, visit)


def _image_lists(images: Sequence[_Image], settings: AdniSynthSettings) -> dict[str, pd.DataFrame]:
    old = settings.tables == "old"
    collection = [
        {
            "Image Data ID": f"{'' if old else 'I'}{image.number}",
            "Subject": image.person.ptid,
            "Group": image.person.enrolled,
            "Sex": image.person.sex,
            "Age": round(image.person.age + image.visit.month / 12),
            "Visit": 1 + image.visit.month // 6
            if old
            else f"m{image.visit.month}"
            if image.visit.month
            else "sc",
            "Modality": "MRI" if settings.modality == "T1" else "fMRI",
            "Description": image.description,
            "Type": "Processed",
            "Acq Date": f"{image.date.month}/{image.date.day}/{image.date.year}",
            "Format": "NiFTI",
            "Downloaded": "",
        }
        for image in images
    ]
    every = [
        {"image_id": each.number, "subject_id": each.person.ptid, "study_id": each.series}
        | {"image_date": each.date, "image_description": each.description, "image_type": "Pre-processed"}
        for each in images
    ]
    lists = {"collection.csv": collection} | ({} if old else {"Cohort_All_Images_28Oct2025.csv": every})
    return {name: pd.DataFrame(rows) for name, rows in lists.items()}


def _record(image: _Image, root: Path, effect: float, settings: AdniSynthSettings) -> None:
    ptid, description = image.person.ptid, re.sub(r"[^\w-]", "_", image.description)
    stamp = f"{image.date + datetime.timedelta(200):%Y%m%d}120000000"  # when it was processed, not scanned
    name = f"ADNI_{ptid}_MR_{description}_Br_{stamp}_S{image.series}_I{image.number}.nii.gz"
    leaf = f"S{image.series}" if image.person.phase == "ADNI1" else f"I{image.number}"
    place = (
        f"w{name}" if settings.flattened else f"{ptid}/{description}/{image.date}_09_30_00.0/{leaf}/{name}"
    )
    brain = draw_brain(
        image.person.seed, effect * image.visit.stage / 2, image.number, modality=settings.modality
    )
    with atomic_writer(root / _SCANS / place) as file:
        file.write(gzip.compress(brain.to_bytes(), 1, mtime=0))
