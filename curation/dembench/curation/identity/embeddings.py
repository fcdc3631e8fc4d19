"""The face embeddings of one clip. They identify a person, so they never leave the local cache."""

from collections.abc import Sequence

import numpy as np

from dembench.core.arrays import Floats
from dembench.core.cache import is_whole
from dembench.core.files import atomic_writer
from dembench.core.stream import Span, in_spans
from dembench.curation.gate.inspection import Inspection
from dembench.curation.gate.people import Likenesses
from dembench.curation.gate.portrait import from_jpeg
from dembench.curation.gate.runs import nearest
from dembench.curation.identity.face_models import FaceModel

_FACES_PER_SPAN = 2


class Embeddings:
    """Worked out from the stored portraits when first asked for, and kept."""

    def __init__(self, inspection: Inspection, model: FaceModel) -> None:
        self._inspection, self._model = inspection, model
        self._path = inspection.path.with_suffix(f".{model.checksum[:12]}.npz")
        self._known: dict[int, Floats] = {}
        if is_whole(self._path):
            with np.load(self._path) as stored:
                self._known = dict(zip(stored["glances"].tolist(), stored["vectors"], strict=True))

    def likenesses(self, spans: Sequence[Span]) -> Likenesses:
        vectors = [self.within([span], _FACES_PER_SPAN) for span in spans]
        return Likenesses(vectors, self._model.within_clip_distance)

    def within(self, spans: Sequence[Span], most: int) -> Floats:
        """Of the most frontal portrait in each of up to `most` equal parts of the spans."""
        glances, frames = self._inspection.glances, self._inspection.frames
        usable = np.flatnonzero(in_spans(glances["time"], spans) & (glances["portrait_bytes"] > 0))
        at = nearest(frames["time"], glances["time"])
        turned = np.hypot(frames["yaw"][at], frames["pitch"][at])
        chosen = [int(part[turned[part].argmin()]) for part in np.array_split(usable, most) if len(part)]
        if new := [glance for glance in chosen if glance not in self._known]:
            for glance, jpeg in zip(new, self._inspection.jpegs("portrait", new), strict=True):
                self._known[glance] = self._model.embed(from_jpeg(jpeg), glances["key_points"][glance])
            with atomic_writer(self._path) as file:
                np.savez(file, glances=list(self._known), vectors=list(self._known.values()))
        return np.array([self._known[glance] for glance in chosen])
