"""The settings of `view`."""

from pydantic import Field

from dembench.core.settings import Settings
from dembench.curation.settings import GateSettings
from dembench.curation.video.frame_rate import FOLDER_FPS


class ViewSettings(Settings):
    folder_fps: float = Field(default=FOLDER_FPS, gt=0)
    gate: GateSettings = GateSettings()
