"""What a user should know of how a release's scans were preprocessed."""

from collections.abc import Iterator, Sequence

from dembench.core.errors import examples
from dembench.core.release import Manifest, Recording


def preprocessing_notes(rows: Sequence[Recording], manifest: Manifest) -> Iterator[str]:
    scans = [row for row in rows if not row.excluded and "preprocessed" in row.streams]
    template = manifest.settings.get("preprocess", {}).get("template", {})
    if people := len(manifest.learnt_from):
        yield f"People in the study template: {people}. It takes no one whom a task validates or tests on."
    elif template.get("kind") == "study" and any("warp_fit" in row.measured for row in scans):
        yield (
            "T1 scans were warped to ICBM152. A study template needs good T1 scans of "
            f"{template['min_people']} people whom no task validates or tests on (template.min_people)."
        )
    for modality in ("T1", "fMRI"):
        kind = [row for row in scans if row.attributes.get("modality") == modality]
        taken = [row.id for row in kind if row.measured.get("taken_as_is")]
        if len(taken) == len(kind) > 0:
            yield f"Every {modality} scan was already preprocessed, and was taken as it is."
        elif taken:
            yield (
                f"Only some {modality} scans were taken as already preprocessed: {examples(taken)}. "
                "A model can tell two pipelines apart, so give every scan in the same state."
            )
    if other := [row.id for row in scans if row.measured.get("on_paper_grid") == 0]:
        yield f"These are not on the paper's grid: {examples(other)}."
    if untimed := [row.id for row in scans if row.measured.get("slice_times_known") == 0]:
        yield (
            f"Slice timing was not corrected in {examples(untimed)}, whose files give no usable slice times. "
            "Set timing.slice_order or timing.slice_seconds from the study's protocol."
        )
