"""`mesh-lstm`: an LSTM over the principal components of the centred and scaled face mesh."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from sklearn.utils.extmath import randomized_svd

from dembench.baselines.prompt.extraction import Extraction
from dembench.baselines.prompt.features import mesh_rows, normalised_mesh
from dembench.baselines.prompt.lstm import Clip, ClipLstm
from dembench.baselines.training.model import Count, Patience
from dembench.core.arrays import Floats
from dembench.core.errors import InputError
from dembench.core.model import Case


@dataclass(kw_only=True)
class MeshLstm(ClipLstm):
    frames: Annotated[int, Field(ge=0)] = 0  # 0 takes the longest stretch with a face
    components: Annotated[int, Field(ge=0, le=256)] = 16  # 0 does without PCA
    hidden: Annotated[int, Field(ge=1, le=4096)] = 32
    epochs: Count = 338
    batch_size: Count = 1024  # the paper's full batch
    patience: Patience = 40

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"explained_variance": self._explained}

    def _lacking(self) -> str:
        return "face mesh"

    def _extraction_for(self, stream_sets: Sequence[Collection[str]]) -> Extraction:
        return Extraction(mesh_rows, "landmarks", (self.frames, self.clips))

    def _clip(self, case: Case, name: str, extracted: Any) -> Clip:
        rows = np.array(extracted)
        return Clip(len(rows), lambda part: normalised_mesh(case.stream("landmarks").values[rows[part]]))

    def _axes_of(self, centred: Floats) -> Floats | None:
        """Each component gets unit variance."""
        self._explained: list[float] = []
        if not self.components:
            return None
        if len(centred) <= self.components:
            raise InputError(
                f"{len(centred)} training frames cannot give {self.components} components. "
                "Lower the setting 'components', or raise 'frames'."
            )
        _, sizes, axes = randomized_svd(centred, self.components, random_state=self.seed % 2**32)
        self._explained = (np.cumsum(sizes**2) / (np.square(centred).sum() or 1)).clip(max=1).tolist()
        return np.asarray(axes.T * len(centred) ** 0.5 / sizes.clip(1e-4), np.float32)
