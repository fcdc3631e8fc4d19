"""The settings of `preprocess`. docs/mri.md explains each."""

from typing import Literal, Self

from pydantic import Field, model_validator

from dembench.core.settings import Settings
from dembench.curation.settings import Amount, Share

type SliceOrder = Literal["ascending", "descending", "odd-first", "even-first"]


class TemplateSettings(Settings):
    kind: Literal["study", "icbm152"] = "study"
    min_people: int = Field(default=8, ge=1)
    max_people: int = Field(default=60, ge=1)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min_people > self.max_people:
            raise ValueError("template.min_people must not be more than template.max_people")
        return self


class StructuralSettings(Settings):
    sigma_mm: float = Field(default=3.0, ge=0, le=20)
    modulation: Literal["nonlinear", "full", "none"] = "nonlinear"


class FunctionalSettings(Settings):
    fwhm_mm: float = Field(default=5.0, ge=0, le=40)
    highpass_sigma_seconds: float = Field(default=90.0, ge=10)


class TimingSettings(Settings):
    repetition_seconds: float | None = Field(default=None, gt=0, le=30)
    slice_order: SliceOrder | None = None
    slice_seconds: tuple[Amount, ...] | None = None
    override: bool = False

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.slice_order and self.slice_seconds:
            raise ValueError("give timing.slice_order or timing.slice_seconds, not both")
        return self


class QualitySettings(Settings):
    min_brain_ml: Amount = 800.0
    max_brain_ml: Amount = 2400.0
    max_cut_cm2: Amount = 30.0
    min_affine_fit: float = Field(default=0.25, ge=-1, le=1)
    min_warp_fit: float = Field(default=0.5, ge=-1, le=1)
    max_volume_error: Amount = 0.05
    min_volumes: int = Field(default=20, ge=3)
    max_mean_motion_mm: Amount = 0.5
    max_shift_mm: Amount = 5.0
    min_overlap: Share = 0.8
    min_coverage: Share = 0.7


class PreprocessSettings(Settings):
    finished: Literal["auto", "all", "none"] = "auto"
    template: TemplateSettings = TemplateSettings()
    structural: StructuralSettings = StructuralSettings()
    functional: FunctionalSettings = FunctionalSettings()
    timing: TimingSettings = TimingSettings()
    quality: QualitySettings = QualitySettings()
