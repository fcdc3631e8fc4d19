"""The page, and the mesh in the form that its script reads."""

import base64
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import Delaunay

from dembench.baselines.viewing.preview import Preview
from dembench.baselines.viewing.scoring import Scorer
from dembench.baselines.viewing.stability import REGIONS
from dembench.core.arrays import Floats, Integers
from dembench.core.pages import render

_MESH_POINTS = 468  # the rest are the irises
_PICTURE_UNITS = 10_000  # from one edge of the picture to the other
_NO_FACE = -(2**15)


def view_page(name: str, preview: Preview | None, scorer: Scorer | None, data: dict[str, Any]) -> str:
    """Without a preview, the page shows the camera."""
    shared = {
        "video": preview and base64.b64encode(preview.mp4).decode(),
        "origin": preview.origin if preview else 0,
        "regions": list(REGIONS),
        "units": _PICTURE_UNITS,
        "noFace": _NO_FACE,
    }
    return render(
        __package__,
        "view.html",
        title=name,
        synthetic=bool(scorer and scorer.synthetic),
        model=scorer and scorer.name,
        live="visit" in data,
        data=shared | data,
    )


def packed(values: NDArray[Any], kind: str) -> str:
    """For a typed array in the script, such as `<f4` for a Float32Array."""
    return base64.b64encode(np.ascontiguousarray(values, kind).tobytes()).decode()


def packed_mesh(landmarks: Floats, sizes: Integers) -> str:
    """(frames, 478, 2) as 16-bit shares of each frame's width and height."""
    places = landmarks[..., :2] * (_PICTURE_UNITS / sizes[:, None]).astype(np.float32)
    return packed(np.nan_to_num(places.round().clip(_NO_FACE + 1, -_NO_FACE - 1), nan=_NO_FACE), "<i2")


def mesh_edges(landmarks: Floats) -> list[list[int]]:
    """Pairs of landmarks to join: the Delaunay triangles of one frame's face."""
    corners = Delaunay(landmarks[:_MESH_POINTS, :2].astype(np.float64)).simplices
    sides = np.sort(np.stack([corners, np.roll(corners, 1, axis=1)], axis=2).reshape(-1, 2), axis=1)
    edges: list[list[int]] = np.unique(sides, axis=0).tolist()
    return edges
