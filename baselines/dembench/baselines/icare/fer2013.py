"""Reading FER2013, as its CSV file or as folders of pictures."""

import csv
import io
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from dembench.core.arrays import Integers, Pixels
from dembench.core.errors import InputError
from dembench.core.limits import refuse_large_file, refuse_over
from dembench.curation.readers.number_table import lines_of

EMOTIONS = "angry", "disgust", "fear", "happy", "sad", "surprise", "neutral"
MAX_BYTES = 2**30
MAX_PIXELS = 1024**2
MAX_PICTURE_BYTES = 2**24
_SIDE = 48
_IS_TRAINING = {"training": True, "publictest": False, "privatetest": False}


@dataclass(frozen=True, eq=False)
class Faces:
    pictures: list[Pixels]  # grey
    labels: Integers


def read_fer2013(path: Path) -> tuple[Faces, Faces]:
    """The training pictures, and the test pictures if there are any."""
    if not path.exists():
        raise InputError(f"{path} is missing. Name fer2013.csv, or the folder that holds FER2013's train/.")
    found = list(_folders(path) if path.is_dir() else _rows(path))
    train, test = (
        Faces([picture for _, picture, _ in part], np.array([label for _, _, label in part], int))
        for part in ([each for each in found if each[0] == training] for training in (True, False))
    )
    if len(set(train.labels)) < 2:
        raise InputError(
            f"{path} has training pictures of fewer than two emotions. Name fer2013.csv, or a folder "
            f"that holds {', '.join(f'train/{emotion}' for emotion in EMOTIONS[:2])} and so on."
        )
    return train, test


def _rows(path: Path) -> Iterator[tuple[bool, Pixels, int]]:
    # At 300 MB the file is past the limit for tables, so it is read a line at a time.
    refuse_large_file(path, MAX_BYTES, "FER2013")
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        lines = csv.reader(lines_of(path, file))
        try:
            header = [name.strip().casefold() for name in next(lines, [])]
            if not {"emotion", "pixels"} <= set(header):
                raise InputError(f"{path} needs the columns emotion and pixels. Name FER2013's fer2013.csv.")
            for row in (dict(zip(header, cells, strict=True)) for cells in lines if "".join(cells).strip()):
                picture = np.array(row["pixels"].split(), np.uint8).reshape(_SIDE, _SIDE)
                label = range(len(EMOTIONS)).index(int(row["emotion"]))
                yield _IS_TRAINING[row.get("usage", "training").strip().casefold()], picture, label
        except csv.Error, ValueError, OverflowError, KeyError:
            raise InputError(
                f"{path}, line {lines.line_num}: expected an emotion from 0 to {len(EMOTIONS) - 1}, "
                f"{_SIDE**2} pixels from 0 to 255, and Training, PublicTest or PrivateTest. Get a new copy."
            ) from None


def _folders(root: Path) -> Iterator[tuple[bool, Pixels, int]]:
    for part in ("train", "test"):
        for label, emotion in enumerate(EMOTIONS):
            for file in sorted((root / part / emotion).glob("[!.]*")):
                if file.suffix.lower() in (".jpg", ".jpeg", ".png"):
                    yield part == "train", _grey(file), label


def _grey(file: Path) -> Pixels:
    """Pillow tells a picture's size before decoding it, which OpenCV does not."""
    refuse_large_file(file, MAX_PICTURE_BYTES, "a picture")
    try:
        content = io.BytesIO(file.read_bytes())  # a file would allocate whatever length a chunk claims
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(content, formats=("JPEG", "PNG")) as picture,
        ):
            refuse_over(file, picture.width * picture.height, MAX_PIXELS, "pixels", "Make it smaller.")
            return np.array(picture.convert("L"))
    except OSError, ValueError, SyntaxError, Image.DecompressionBombError:
        raise InputError(
            f"{file} is damaged, too large or not a picture. Delete it, or get a new copy."
        ) from None
