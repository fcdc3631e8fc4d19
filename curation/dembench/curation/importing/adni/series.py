"""What a scan's description says: its modality, and how good a copy of its visit it is."""

import re
from functools import cache

_FUNCTIONAL = re.compile(r"fmri|fcmri|resting|bold|mocoseries")
_STRUCTURAL = re.compile(r"mp_?rage|spgr|(^|_)(mpr|mt1|t1w?|t1_weighted)(_|$)")
_OTHER = re.compile(
    r"mask|locali[sz]er|scout|calibration|survey|field_?map|phase_direction|flair|dti|asl|(^|_)(t2|pd|pet)(_|$)"
)
# From the most to the least wanted. Scaled_2 is the same acquisition, scaled a second time.
_PROCESSING = r"scaled$", r"n3m?$", r"scaled_2$", r"b1_correction|gradwarp|^mpr(_r)?$"
_SECOND_BEST = (
    r"_mpr_(cor|tra)",
    r"moco",
    r"(^|_)mb(_|$)",
    r"repeat|^mpr_r(_|$)",
    r"_nd$",
    r"sense|grappa|accel",
)


def _plain(description: str) -> str:
    """As a folder's name spells it, and as a table does, alike."""
    return re.sub(r"[^a-z0-9]+", "_", description.partition("<-")[0].casefold()).strip("_")


@cache
def modality(description: str, listed: str) -> str:
    """`T1`, `fMRI` or `other`. `listed` is a table's modality or series type. A bare volume is a T1."""
    text = f"{_plain(description)}_{_plain(listed)}".strip("_")
    if _OTHER.search(text):
        return "other"
    if _FUNCTIONAL.search(text):
        return "fMRI"
    return "T1" if _STRUCTURAL.search(text) or text in ("", "mri", "mr") else "other"


@cache
def rank(description: str) -> tuple[int, ...]:
    """Lower is better: the most corrected version of the plain, first acquisition."""
    text = _plain(description)
    processing = next((at for at, each in enumerate(_PROCESSING) if re.search(each, text)), len(_PROCESSING))
    return processing, *(bool(re.search(each, text)) for each in _SECOND_BEST)
