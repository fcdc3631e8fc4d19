"""The streams that each kind of file gives. At most a header is read."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from dembench.core.errors import InputError
from dembench.core.integrity import size_of
from dembench.core.stream import StreamFile
from dembench.curation.readers.openface import openface_streams
from dembench.curation.tracking.track_file import track_streams
from dembench.curation.video.endings import VIDEO_ENDINGS
from dembench.curation.video.opening import open_file

TABLE_ENDINGS = ".csv", ".tsv", ".xlsx", ".xlsm", ".parquet", ".jsonl"
FOLDER_KINDS = "frames", "openpose"
# Where two kinds give one stream, the later one wins.
ENDINGS = {
    "video": VIDEO_ENDINGS,
    "frames": (".jpg", ".jpeg"),
    "mesh": (".npz",),
    "openface": (".csv",),
    "hog": (".hog",),
    "openpose": (".json",),
    "opensmile": (".csv", ".arff"),
    "audio": (".wav", ".flac", ".mp3", ".m4a", ".ogg", ".opus", ".aac", ".aiff", ".wma"),
    "nifti": (".nii", ".nii.gz", ".hdr", ".img"),
    "dicom": (".dcm", ".ima"),
}
_ONE_STREAM = {
    "hog": "hog",
    "openpose": "skeleton",
    "opensmile": "descriptors",
    "audio": "audio",
    "nifti": "volume",
    "dicom": "volume",
}


def media_streams(
    kind: str, root: Path, path: str, options: Mapping[str, Any], size: int | None = None
) -> dict[str, StreamFile]:
    """`options` go to the readers of files that have no clock. A file of another kind is an InputError."""
    size = size_of(root / path) if size is None else size
    if not size:
        raise InputError("is missing" if size is None else "is empty")
    clockless = kind in ("frames", "hog", "openface", "openpose")  # OpenFace has none for a folder of frames
    wanted = {
        key: value for key, value in options.items() if clockless and (key == "fps" or kind == "openpose")
    }
    file = StreamFile(path, format=kind, external=True, size=size, options=wanted)
    if kind in _ONE_STREAM:
        return {_ONE_STREAM[kind]: file}
    if kind == "openface":
        try:
            names = openface_streams(root / path)
        except InputError:
            names = []
        if not names:
            raise InputError("is not OpenFace's output for a video")
        return {name: replace(file, array=name) for name in names}
    tracks = {
        name: replace(
            file, array=each.array, channels=each.channels, format="npz" if kind == "mesh" else "tracked"
        )
        for name, each in track_streams(path).items()
    }
    return tracks if kind == "mesh" else {"video": replace(file, format="video"), **tracks}


def sound_of(root: Path, video: StreamFile) -> dict[str, StreamFile]:
    """The `audio` stream of a video that has sound."""
    try:
        with open_file((root / video.path).absolute()) as container:
            return {"audio": replace(video, format="audio")} if container.streams.audio else {}
    except InputError:
        return {}
