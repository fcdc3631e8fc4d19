"""The settings of `curate`. docs/curation.md, docs/gate.md and docs/downloads.md explain each."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from dembench.core.settings import Settings
from dembench.curation.video.frame_rate import FOLDER_FPS


def _listed(value: object) -> object:
    return (
        [name.strip() for name in value.strip("[]").split(",") if name.strip()]
        if isinstance(value, str)
        else value
    )


Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
Amount = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]


class DownloadSettings(Settings):
    max_height: int = Field(default=720, gt=0)
    # Only the height shapes a release, so the rest is left out of its record.
    cookies: Path | None = Field(default=None, exclude=True)
    pause_seconds: Amount = Field(default=0.75, exclude=True)
    youtube_pause_seconds: Amount = Field(default=10, exclude=True)
    retries: int = Field(default=3, ge=0, le=20, exclude=True)
    backoff_seconds: Amount = Field(default=1, exclude=True)
    timeout_seconds: float = Field(default=20, gt=0, exclude=True)
    retry_all: bool = Field(default=False, exclude=True)


class GateSettings(Settings):
    min_seconds: Amount = 10.0
    min_span_seconds: Amount = 2.0
    min_eye_pixels: Amount = 30.0
    max_second_face: Amount = 0.5
    max_yaw: Amount = 40.0
    max_pitch: Amount = 35.0
    min_eye_contrast: Amount = 0.025
    min_mouth_contrast: Amount = 0.022
    min_sharpness: Amount = 2.4
    max_quantiser: Amount = 41.0
    max_blockiness: Amount = 1.6
    min_highlights: Amount = 45.0
    max_burnt_share: Share = 0.4
    max_jitter: Amount = 0.1
    min_life: Amount = 0.29
    still_seconds: Amount = 8.0
    min_fps: Amount = 10.0
    cut_change: Amount = 4.0
    cut_jump: Amount = 0.08
    person_change: Amount = 0.75
    same_look: Amount = 0.6
    min_main_share: Share = 0.6


class IdentitySettings(Settings):
    faces: bool = True
    face_distance: float | None = Field(default=None, gt=0)
    duplicates: bool = True
    ignore_channels: Names = ()
    one_clip_per_person: bool = False


class SplitSettings(Settings):
    validation: float = Field(default=0.2, ge=0, lt=1)
    test: float = Field(default=0.2, gt=0, lt=1)
    seed: int = Field(default=0, ge=0)
    balance: Names = ()
    fresh: bool = Field(default=False, exclude=True)

    @model_validator(mode="after")
    def _leaves_training_data(self) -> Self:
        if self.validation + self.test >= 1:
            raise ValueError("split.validation and split.test must add up to less than 1")
        return self


class CurateSettings(Settings):
    name: str | None = None
    positive: str | None = None
    licence: str | None = None
    citation: str | None = None
    folder_fps: float = Field(default=FOLDER_FPS, gt=0)
    audio: bool = False
    download: DownloadSettings = DownloadSettings()
    gate: GateSettings = GateSettings()
    identity: IdentitySettings = IdentitySettings()
    split: SplitSettings = SplitSettings()


class LinkSettings(Settings):
    """The settings of the commands that only follow a release's links."""

    download: DownloadSettings = DownloadSettings()
