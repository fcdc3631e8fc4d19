"""`view --live`: the same page, analysed as the video plays."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from dembench.baselines.viewing.page import view_page
from dembench.baselines.viewing.preview import make_preview
from dembench.baselines.viewing.scoring import Scorer
from dembench.baselines.viewing.server import serving
from dembench.baselines.viewing.session import Session
from dembench.baselines.viewing.settings import ViewSettings
from dembench.baselines.viewing.viewer import chosen_video
from dembench.core.errors import InputError
from dembench.core.files import PathLike
from dembench.core.settings import check_settings


@contextmanager
def live_view(
    video: PathLike | None = None,
    *,
    run: PathLike | None = None,
    fold: int = 0,
    start: float | None = None,
    end: float | None = None,
    settings: Mapping[str, Any] | None = None,
    port: int = 0,
    progress: bool = False,
) -> Iterator[str]:
    """Serve the page on loopback while the block lasts, and yield its address.

    The browser plays the video in real time, or opens the camera if there is none. Port 0 is any free one.
    """
    chosen = check_settings(ViewSettings, settings)
    if video is None and (start, end) != (None, None):
        raise InputError("The camera has no --start or --end. Leave them out, or name a video.")
    source = None if video is None else chosen_video(video, start, end, chosen)
    scorer = None if run is None else Scorer.of(run, fold)
    preview = make_preview(source, progress=progress) if source else None
    name = source.path.resolve().name if source else "Camera"
    with serving(
        lambda visit: view_page(name, preview, scorer, {"visit": visit}),
        lambda: Session(chosen.gate, scorer),
        port,
    ) as url:
        yield url
