"""Which quality figures exclude a scan."""

from collections.abc import Mapping
from typing import NamedTuple

from dembench.core.release import Evidence
from dembench.curation.mri.settings import QualitySettings
from dembench.curation.reasons import Refusal


class _Limit(NamedTuple):
    figure: str
    setting: str  # min_ or max_
    code: str
    finding: str


_LIMITS = (
    _Limit("brain_ml", "min_brain_ml", "no_brain", "The brain mask holds {:.0f} ml"),
    _Limit("brain_ml", "max_brain_ml", "no_brain", "The brain mask holds {:.0f} ml"),
    _Limit("cut_cm2", "max_cut_cm2", "brain_cut_off", "The brain meets the scan's edge over {:.0f} cm²"),
    _Limit("affine_fit", "min_affine_fit", "poor_registration", "The brain correlates {:.2f} with ICBM152"),
    _Limit(
        "warp_fit", "min_warp_fit", "poor_registration", "Grey matter correlates {:.2f} with the template"
    ),
    _Limit(
        "volume_error",
        "max_volume_error",
        "poor_registration",
        "Warping lost or gained {:.3f} of the grey matter",
    ),
    _Limit("volumes", "min_volumes", "few_volumes", "The scan has {:.0f} volumes"),
    _Limit("mean_motion_mm", "max_mean_motion_mm", "head_motion", "The head moved {:.2f} mm a volume"),
    _Limit("shift_mm", "max_shift_mm", "head_motion", "The head strayed {:.1f} mm"),
    _Limit("overlap", "min_overlap", "poor_registration", "The brain overlaps its T1's by {:.2f}"),
    _Limit("coverage", "min_coverage", "brain_cut_off", "The scan shows {:.2f} of the brain"),
)
_OF_ITS_T1 = "anatomy_"
_T1_FIGURES = "brain_ml", "cut_cm2", "affine_fit"

FLAGS = frozenset({"slice_times_known", "taken_as_is", "on_paper_grid"})  # 1 for yes, 0 for no
# All that `preprocess` adds to a row's measurements, and so replaces when it runs again.
FIGURES = frozenset(
    {limit.figure for limit in _LIMITS}
    | {_OF_ITS_T1 + name for name in _T1_FIGURES}
    | {"grey_ml", "repetition_seconds"}
    | FLAGS
)


def of_its_t1(figures: Mapping[str, float]) -> dict[str, float]:
    """A T1's figures, as those of a functional scan that was registered through it."""
    return {_OF_ITS_T1 + name: figures[name] for name in _T1_FIGURES}


def judge(figures: Mapping[str, float], settings: QualitySettings) -> list[Refusal]:
    """The first failure of each kind."""
    found: dict[str, Refusal] = {}
    for prefix in ("", _OF_ITS_T1):
        for limit in _LIMITS:
            value, bound = figures.get(prefix + limit.figure), getattr(settings, limit.setting)
            least = limit.setting.startswith("min_")
            if value is None or (value >= bound if least else value <= bound):
                continue
            code, setting = "no_anatomy" if prefix else limit.code, f"quality.{limit.setting}"
            explanation = (
                f"{'Its T1 cannot be used. ' if prefix else ''}{limit.finding.format(value)}, "
                f"and the {'least' if least else 'most'} allowed is {bound:g} ({setting})."
            )
            evidence = Evidence(prefix + limit.figure, value, bound, setting)
            found.setdefault(code, Refusal(code, explanation, evidence))
    return list(found.values())
