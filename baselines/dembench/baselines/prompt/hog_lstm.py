"""`hog-lstm`: an LSTM over the HOG of the aligned face."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from dembench.baselines.prompt.extraction import Extraction
from dembench.baselines.prompt.features import hog_clips
from dembench.baselines.prompt.lstm import Clip, ClipLstm
from dembench.baselines.training.model import Count, Patience
from dembench.core.model import Case


@dataclass(kw_only=True)
class HogLstm(ClipLstm):
    frames: Annotated[int, Field(ge=1, le=8192)] = 1024
    hidden: Annotated[int, Field(ge=1, le=4096)] = 1024
    source: Literal["auto", "openface", "video"] = "auto"
    epochs: Count = 110
    batch_size: Count = 64
    patience: Patience = 5

    def _lacking(self) -> str:
        return "HOG from OpenFace" if self._extraction.source == "hog" else "video with a face"

    def _advice(self) -> str:
        if self._extraction.source == "hog":
            return "--set source=video extracts it for every recording."
        return "hog-lstm needs a release that was imported with video, frames or .hog files."

    def _extraction_for(self, stream_sets: Sequence[Collection[str]]) -> Extraction:
        """OpenFace aligns a face a little differently, so a model reads one kind alone."""
        stored = self.source == "openface" or (
            self.source == "auto" and any("hog" in names for names in stream_sets)
        )
        return Extraction(hog_clips, "hog" if stored else "video", (self.frames, self.clips))

    def _clip(self, case: Case, name: str, extracted: Any) -> Clip:
        # The file is mapped anew for each read, so that memory holds no more than a batch.
        return Clip(len(extracted), lambda part: self._extraction.read(case)[name][part])
