"""The settings of `import`. docs/importing.md explains each."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from dembench.core.settings import Settings
from dembench.curation.settings import Names, SplitSettings
from dembench.curation.video.frame_rate import FOLDER_FPS

Modality = Annotated[
    Literal["T1", "fMRI"],
    BeforeValidator(
        lambda name: {"t1": "T1", "t1w": "T1", "fmri": "fMRI", "bold": "fMRI"}.get(str(name).lower(), name)
    ),
]


class ImportSettings(Settings):
    name: str | None = None
    licence: str | None = None
    citation: str | None = None
    split: SplitSettings = SplitSettings()


class LabelledSettings(ImportSettings):
    labels: dict[str, Names] = {}  # noqa: RUF012 - the spellings of each class


class Columns(Settings):
    subject: str | None = None
    label: str | None = None


class PromptColumns(Columns):
    visit: str | None = None


class PromptPaths(Settings):
    subjects: str = "subjects.*"
    visits: str = "visits.*"
    frames: str = "frames/{subject}/{visit}/{task}"
    video: str = "video/{subject}/{visit}/{task}.*"
    mesh: str = "mesh/{subject}/{visit}/{task}.npz"
    openface: str = "openface/{subject}/{visit}/{task}.csv"
    hog: str = "openface/{subject}/{visit}/{task}.hog"
    audio: str = "audio/{subject}/{visit}/{task}.*"


class PromptSettings(LabelledSettings):
    paths: PromptPaths = PromptPaths()
    columns: PromptColumns = PromptColumns()
    interviews: Names = ()
    fps: float = Field(default=FOLDER_FPS, gt=0)


class IcareColumns(Columns):
    session: str | None = None
    activation: str | None = None
    start: str | None = None
    rating_time: str | None = None
    rater: str | None = None


class IcarePaths(Settings):
    participants: str = "participants.*"
    activations: str = "activations.*"
    engagement: str = "engagement.*"
    frames: str = "{subject}/{session}/frames"
    video: str = "{subject}/{session}/video.*"
    mesh: str = "{subject}/{session}/mesh.npz"
    audio: str = "{subject}/{session}/audio.*"
    openface: str = "{subject}/{session}/openface.csv"
    openpose: str = "{subject}/{session}/openpose"
    opensmile: str = "{subject}/{session}/opensmile.*"


class OpenPoseSettings(Settings):
    model: Literal["BODY_25", "BODY_25B", "COCO"] = "BODY_25"
    person: Literal["largest", "left", "right"] = "largest"


class IcareSettings(LabelledSettings):
    paths: IcarePaths = IcarePaths()
    columns: IcareColumns = IcareColumns()
    window_seconds: float = Field(default=30, gt=0)
    folds: int = Field(default=10, ge=3, le=100)
    fps: float = Field(default=FOLDER_FPS, gt=0)
    openpose: OpenPoseSettings = OpenPoseSettings()


class StageSplit(SplitSettings):
    validation: float = Field(default=0.1, ge=0, lt=1)
    test: float = Field(default=0.1, gt=0, lt=1)
    repeats: int = Field(default=3, ge=1, le=100)


class ScanSettings(ImportSettings):
    modality: Modality | None = None
    min_age: float | None = None
    max_age: float | None = None
    split: StageSplit = StageSplit()


class MmseSettings(Settings):
    exclude: bool = False
    lowest_cn: int = 24
    lowest_mci: int = 20
    highest_ad: int = 27


class AdniSettings(ScanSettings):
    tables: Path | None = Field(default=None, exclude=True)
    window_days: int = Field(default=90, ge=0)
    scans: Literal["every", "first"] = "every"
    converters: Literal["keep", "drop"] = "keep"
    mmse: MmseSettings = MmseSettings()


class BidsSettings(LabelledSettings, ScanSettings):
    split: StageSplit = StageSplit()
    columns: Columns = Columns()
    positive: str | None = None


class TableColumns(Columns):
    id: str | None = None
    group: str | None = None


class TableSettings(LabelledSettings):
    columns: TableColumns = TableColumns()
    features: Names | None = None
    ignore: Names = ()
    positive: str | None = None
    folds: int = Field(default=5, ge=3, le=100)
    fps: float = Field(default=FOLDER_FPS, gt=0)
