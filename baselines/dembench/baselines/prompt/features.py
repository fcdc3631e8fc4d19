"""The three kinds of feature. Worker processes import this, so it needs no torch."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dembench.baselines.action_units import INTENSITIES, MESH, OPENFACE, action_units
from dembench.baselines.prompt.clips import (
    clip_rows,
    clip_windows,
    is_sound,
    long_enough,
    spread,
    whole_windows,
)
from dembench.baselines.windows import step_seconds
from dembench.core.arrays import Floats
from dembench.core.cache import Arrays
from dembench.core.errors import InputError, examples
from dembench.core.model import Case
from dembench.core.stream import Stream
from dembench.curation.readers.video import windowed_video
from dembench.curation.tracking.aligned_face import video_hog
from dembench.curation.tracking.hog import HOG_VALUES

_NOSE_TIP = 1


def normalised_mesh(landmarks: Floats) -> Floats:
    """A row for each frame, with the tip of the nose at 0 and one scale that fits all axes into [-1, 1]."""
    centred = (landmarks - landmarks[:, _NOSE_TIP, None]).reshape(len(landmarks), -1)
    return np.asarray(centred / np.abs(centred).max(axis=1, keepdims=True))


def mesh_rows(case: Case, source: str, frames: int, clips: int) -> Arrays:
    """For each clip, its rows of the landmarks."""
    stream = case.stream(source)
    windows = (tries[0] for tries in spread(clip_windows(stream, frames), clips))
    return {str(number): clip_rows(stream, window, frames) for number, window in enumerate(windows)}


def hog_clips(case: Case, source: str, frames: int, clips: int) -> Arrays:
    """For each clip, (frames, 4464) in half precision. Of a video, only the clips are decoded."""
    stream, found = case.stream(source), list[Floats]()
    if source == "hog" and len(stream.channels) != HOG_VALUES:
        raise InputError(
            f"{case.path(source)} has {len(stream.channels)} values in a frame, where {HOG_VALUES} were "
            "expected. Run OpenFace at its default -simsize of 112."
        )

    def clips_in(windows: list[slice]) -> Iterator[Floats]:
        """Where a video shows a face is known only once it is decoded."""
        for window in windows:
            part = stream[window] if source == "hog" else _video_hog(case, stream, window)
            for kept in [slice(0, len(part))] if is_sound(part) else clip_windows(part, frames)[:1]:
                yield np.asarray(part.values[clip_rows(part, kept, frames)], np.float16)

    for tries in spread(clip_windows(stream, frames), clips):
        longest: Floats = np.empty(0)
        for clip in clips_in(tries):
            if len(longest := max(longest, clip, key=len)) == frames:
                break
        found += [longest] * bool(len(longest))
    if not all(np.isfinite(clip).all() for clip in found):
        raise InputError(f"{case.path(source)} holds values that are no numbers. Extract it again.")
    return {str(number): clip for number, clip in enumerate(found)}


def unit_statistics(case: Case, source: str, frames: int) -> Arrays:
    """`segments` is (segments, 2, 17): each unit's mean and variance. `whole` is whether they are full."""
    stream = action_units(case, OPENFACE if source == OPENFACE else MESH)
    if stream is None or not long_enough(stream):
        return {}
    if missing := [name for name in INTENSITIES if name not in stream.channels]:
        raise InputError(f"{case.path(source)} lacks {examples(missing)}. Run OpenFace 2 with -aus.")
    values = np.asarray(stream.values, np.float64)[:, list(map(stream.channels.index, INTENSITIES))]
    windows = whole_windows(stream, frames)
    parts = [values[window][stream.valid[window]] for window in windows or [slice(None)]]
    segments = np.array([(part.mean(axis=0), part.var(axis=0)) for part in parts])
    return {"segments": segments, "whole": np.array(bool(windows) or not frames)}


def _video_hog(case: Case, stream: Stream, window: slice) -> Stream:
    times, half_step = stream.coordinates[window], step_seconds(stream) / 2 or 1.0
    video = windowed_video(case.path("video"), case.streams["video"])
    hog = video_hog(replace(video, start=float(times[0]), end=float(times[-1] + half_step)))
    return hog if case.spans is None else hog.within(case.spans)
