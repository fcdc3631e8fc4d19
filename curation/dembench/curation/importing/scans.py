"""The filters that every cohort of brain scans gets: one modality, and a range of ages."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from dembench.core.numbers import to_number
from dembench.core.release import Recording
from dembench.curation.importing.cohort import Account, excluded
from dembench.curation.importing.settings import ScanSettings

MODALITIES = "T1", "fMRI"


def filter_scans(rows: Sequence[Recording], settings: ScanSettings, account: Account) -> Iterator[Recording]:
    """A model cannot learn from two modalities at once, so by default the one with most people is kept."""
    people = Counter(kind for kind, _ in {(row.attributes["modality"], row.subject) for row in rows})
    commonest = max(MODALITIES, key=people.__getitem__)
    modality = settings.modality or commonest
    if not settings.modality and all(people[kind] for kind in MODALITIES):
        other = next(kind for kind in MODALITIES if kind != modality)
        account.notes.append(
            f"This release holds the {modality} scans. For the others, set modality={other}."
        )
    low, high = settings.min_age or -math.inf, settings.max_age or math.inf
    for row in rows:
        age = to_number(row.attributes.get("age", "").removesuffix("+"))
        if row.attributes["modality"] != modality:
            row = excluded(row, "other_modality", f"It is not a {modality} scan.")
        elif math.isnan(age) and (settings.min_age or settings.max_age):
            row = excluded(row, "age", "The age at the scan is not known, and the settings limit it.")
        elif age < low or age > high:
            row = excluded(row, "age", f"The age at the scan, {age:g}, is outside the settings' limits.")
        yield row
