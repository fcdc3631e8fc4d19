"""The paper's sets of features, and whether each comes from precomputed files or from raw recordings."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from dembench.baselines.action_units import estimate_presence, estimate_units
from dembench.baselines.icare.extraction.raw import (
    PRODUCTS,
    VERSION,
    Extractor,
    has_stored_track,
    kept_stream,
)
from dembench.baselines.icare.extraction.skeleton import CHANNELS, OPENPOSE_JOINTS, skeleton_measures
from dembench.baselines.microdynamics.geometry import face_traces
from dembench.core.errors import InputError
from dembench.core.model import Case
from dembench.core.stream import Stream

type FeatureSet = Literal[
    "action_units", "action_unit_presence", "head_pose", "gaze", "skeleton", "fc6", "descriptors", "fc7"
]
type Source = Literal["precomputed", "raw"]

_FROM_THE_MESH = "action_units", "action_unit_presence", "head_pose", "gaze"
_PRECOMPUTED = *_FROM_THE_MESH, "skeleton", "descriptors"  # each is the release's stream of that name
_RAW: dict[str, Collection[str]] = {
    **dict.fromkeys(_FROM_THE_MESH, ("landmarks", "video")),
    **dict.fromkeys(("skeleton", "fc6"), ("video",)),
    **dict.fromkeys(("descriptors", "fc7"), ("audio",)),
}
_LEAST_SHARE = 0.25


def choose_sources(
    recordings: Sequence[Collection[str]], names: Sequence[str], allowed: Source | Literal["auto"]
) -> dict[str, Source]:
    """One source for each set, since two tools never measure alike. Sets that few have are left out.

    `recordings` holds the names of each one's streams.
    """

    def share(streams: Collection[str], source: Source) -> float:
        having = sum(any(stream in held for stream in streams) for held in recordings)
        return having / len(recordings) if allowed in (source, "auto") else 0.0

    sources: dict[str, Source] = {}
    for name in names:
        files = share([name] if name in _PRECOMPUTED else [], "precomputed")
        raw = share(_RAW[name], "raw")
        if max(files, raw) >= _LEAST_SHARE:
            sources[name] = "precomputed" if files >= min(raw, 0.5) and files else "raw"
    # OpenFace's sets never stand beside estimates from the mesh.
    given = any(sources.get(name) == "precomputed" for name in _FROM_THE_MESH)
    return {
        name: source
        for name, source in sources.items()
        if not (given and name in _FROM_THE_MESH and source == "raw")
    }


def raw_products(sources: Mapping[str, Source]) -> frozenset[str]:
    raw = {name for name, source in sources.items() if source == "raw"}
    from_mesh = raw & set(_FROM_THE_MESH)
    return frozenset(raw - from_mesh | ({"landmarks", "pose"} if from_mesh else set()))


def read_features(
    case: Case, sources: Mapping[str, Source], extractor: Extractor, avoid: Collection[str] = ()
) -> tuple[dict[str, Stream], list[str]]:
    """The sets that the case has, and why any of its files could not be read. `avoid` names raw streams."""
    found: dict[str, Stream] = {}
    errors: list[str] = []

    def attempt(read: Callable[..., Mapping[str, Stream]], *arguments: object) -> None:
        try:
            found.update(read(case, *arguments))
        except InputError as error:
            errors.append(str(error))

    for recording in PRODUCTS:
        if recording not in avoid:
            attempt(extractor.read, recording)
    if "landmarks" in extractor.products and has_stored_track(case):
        attempt(lambda case: {name: case.stream(name) for name in ("landmarks", "pose")})
    if "landmarks" in found:
        measures = _mesh_measures(found.pop("landmarks"), found.pop("pose"))
        found |= {name: stream for name, stream in measures.items() if sources.get(name) == "raw"}
    for name, source in sources.items():
        if source == "precomputed" and name in case.streams:
            attempt(_precomputed, name)
    return {name: stream for name, stream in found.items() if stream.valid.any()}, errors


def _precomputed(case: Case, name: str) -> dict[str, Stream]:
    """Cached too, as every fold would otherwise parse the file of a whole session for each activation."""

    def read() -> Stream:
        stream = case.stream(name)
        if name != "skeleton":
            return stream
        return replace(
            stream, values=skeleton_measures(stream.values[:, OPENPOSE_JOINTS, :2]), channels=CHANNELS
        )

    return {name: kept_stream(case, case.cache_file(f"icare-given-{name}", [name], VERSION), read)}


def _mesh_measures(landmarks: Stream, pose: Stream) -> dict[str, Stream]:
    traces, gaze = face_traces(landmarks, pose), ("gaze_x", "gaze_y")
    looking = np.column_stack([traces.values[:, traces.channels.index(name)] for name in gaze])
    units = estimate_units(landmarks)
    return {
        "action_units": units,
        "action_unit_presence": estimate_presence(units),
        "head_pose": pose,
        "gaze": replace(traces, values=looking, channels=gaze),
    }
