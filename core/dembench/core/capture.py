"""How an imported video was filmed. `import` reads no pixels, so this is measured on first use."""

import numpy as np

from dembench.core.cache import Arrays, cache_file, cached, recording_cache
from dembench.core.errors import DembenchError
from dembench.core.model import Case

PICTURE_FACTS = frozenset({"width", "height", "brightness", "fps", "seconds"})
_PLACES = 0.1, 0.5, 0.9
_LUMA = 0.299, 0.587, 0.114


def picture_facts(case: Case) -> dict[str, float]:
    """Empty if the video cannot be read. Once measured, they are known without the data folder too."""
    path = cache_file(recording_cache(case.root, case.id), "capture", case.streams["video"])
    try:
        return {name: round(float(value), 2) for name, value in cached(path, lambda: _measure(case)).items()}
    except DembenchError:
        return {}


def _measure(case: Case) -> Arrays:
    video = case.stream("video")
    if len(video) < 2:
        return {}
    frames = [np.asarray(video.values[int(place * len(video))]) for place in _PLACES]
    fps = (len(video) - 1) / np.ptp(video.coordinates)
    facts = {
        "height": frames[0].shape[0],
        "width": frames[0].shape[1],
        "brightness": np.median([frame[::4, ::4].mean(axis=(0, 1)) @ _LUMA for frame in frames]),
        "fps": fps,
        "seconds": len(video) / fps,
    }
    return {name: np.asarray(value) for name, value in facts.items()}
