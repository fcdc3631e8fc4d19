"""From rows of a list to tracks: downloading the links, and then decoding everything once."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from dembench.curation.clip_list import Clip
from dembench.curation.download.failures import Failure
from dembench.curation.download.fetching import fetch_links
from dembench.curation.download.store import Downloads, Outcome
from dembench.curation.measuring import Tracked, measure_videos
from dembench.curation.reasons import Refusal
from dembench.curation.settings import CurateSettings
from dembench.curation.video.source import Video

_BAD_DOWNLOADS = ("truncated", "unreadable", "no_video")


@dataclass(frozen=True)
class Sourced:
    result: Tracked | Refusal
    path: Path | None = None
    page: dict[str, str] = field(default_factory=dict)


def source_clips(
    clips: Sequence[Clip], root: Path, settings: CurateSettings, *, jobs: int | None, progress: bool
) -> dict[str, Sourced]:
    downloads = Downloads(root)
    outcomes = fetch_links(
        (clip.link for clip in clips if clip.link), downloads, settings.download, progress=progress
    )
    sourced, videos = {}, {}
    for clip in clips:
        if clip.link and (failure := outcomes[clip.link].failure):
            sourced[clip.id] = Sourced(Refusal(failure.code, failure.explanation))
        elif path := downloads.video(clip.link) if clip.link else clip.path:
            videos[clip.id] = Video(path, clip.start, clip.end, settings.folder_fps)
    measured = measure_videos(list(videos.values()), root.absolute(), jobs=jobs, progress=progress)
    # One span that does not decode must not cost the others their video.
    in_use = {
        clip.link for clip in clips if clip.id in videos and isinstance(measured[videos[clip.id]], Tracked)
    }
    cut_short = {
        clip.link
        for clip in clips
        if clip.id in videos
        and isinstance(found := measured[videos[clip.id]], Refusal)
        and found.code == "truncated"
    }
    for link in filter(None, cut_short & in_use):
        downloads.record(link, replace(outcomes[link], cut_short=True))
    for clip in clips:
        if video := videos.get(clip.id):
            result = measured[video]
            if (
                clip.link
                and clip.link not in in_use
                and isinstance(result, Refusal)
                and result.code in _BAD_DOWNLOADS
            ):
                downloads.remove(clip.link)  # so that a rerun fetches it again
                if result.code != "truncated":  # unless it was no video at all
                    failure = Failure("not_one_video", "what it served cannot be decoded as video")
                    downloads.record(clip.link, Outcome(failure))
                    sourced[clip.id] = Sourced(Refusal(failure.code, failure.explanation))
                    continue
            sourced[clip.id] = Sourced(result, video.path, outcomes[clip.link].facts if clip.link else {})
    return sourced
