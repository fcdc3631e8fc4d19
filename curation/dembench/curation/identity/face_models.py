"""Face recognition models: SFace from the Hugging Face Hub, or a file that the user names."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from dembench.core.arrays import Floats, Pixels
from dembench.core.errors import InputError
from dembench.core.files import sha256
from dembench.curation.tracking.model_files import cache_folder, offline_folder

SFACE_REPOSITORY = "opencv/face_recognition_sface"
SFACE_FILE = "face_recognition_sface_2021dec.onnx"
SFACE_SHA256 = "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79"
_ASK_AGAIN_SECONDS = 600


@dataclass(frozen=True)
class FaceModel:
    path: Path
    checksum: str

    @property
    def is_dlib(self) -> bool:
        return self.path.suffix.lower() == ".dat"

    @property
    def name(self) -> str:
        if self.checksum == SFACE_SHA256:
            return "SFace"
        return f"{'a dlib' if self.is_dlib else 'an ONNX'} model (SHA-256 {self.checksum[:12]})"

    @property
    def same_distance(self) -> float:
        """Two faces this close are one person. OpenCV documents SFace's; dlib's own 0.6 links strangers."""
        return 0.45 if self.is_dlib else 1.128

    @property
    def within_clip_distance(self) -> float:
        """Within one clip there are few strangers to mistake, and one person's expressions vary widely."""
        return 0.55 if self.is_dlib else self.same_distance

    def embed(self, rgb: Pixels, key_points: Floats) -> Floats:
        return _load(self)(rgb, key_points)

    def average(self, vectors: Floats) -> Floats:
        mean = vectors.mean(axis=0)
        return np.asarray(mean if self.is_dlib else mean / np.linalg.norm(mean))


def named_model(path: Path) -> FaceModel:
    if not path.is_file() or path.suffix.lower() not in (".onnx", ".dat"):
        raise InputError(f"{path} is not a face model. Name SFace's .onnx file, or dlib's ResNet .dat file.")
    model = FaceModel(path.absolute(), sha256(path))
    _load(model)
    return model


def default_model(*, insist: bool) -> FaceModel | None:
    """SFace, or None if it cannot be had. Unless one insists, a failed download rests for some minutes."""
    path = chosen / SFACE_FILE if (chosen := offline_folder()) else downloaded_sface(insist=insist)
    return FaceModel(path, SFACE_SHA256) if path and (not chosen or _intact(path)) else None


def downloaded_sface(*, insist: bool) -> Path | None:
    path = cache_folder() / SFACE_FILE
    failed = path.with_suffix(".failed")
    resting = not insist and failed.exists() and time.time() - failed.stat().st_mtime < _ASK_AGAIN_SECONDS
    return path if _intact(path) or (not resting and _download(path, failed) and _intact(path)) else None


def _intact(path: Path) -> bool:
    return path.is_file() and sha256(path) == SFACE_SHA256


def _download(path: Path, failed: Path) -> bool:
    from dembench.curation.hub import HUB_ERRORS, hub  # slow to import

    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch, hub() as api:
        try:
            Path(api.hf_hub_download(SFACE_REPOSITORY, SFACE_FILE, local_dir=scratch, token=False)).replace(
                path
            )
        except HUB_ERRORS:
            failed.touch()
            return False
    return True


@cache
def _load(model: FaceModel) -> Callable[[Pixels, Floats], Floats]:
    try:
        return _dlib(model.path) if model.is_dlib else _sface(model.path)
    except cv2.error, RuntimeError, UnicodeDecodeError:
        raise InputError(f"{model.path} cannot be loaded as a face model. Download it again.") from None


def _sface(path: Path) -> Callable[[Pixels, Floats], Floats]:
    network = cv2.FaceRecognizerSF.create(str(path), "")

    def embed(rgb: Pixels, key_points: Floats) -> Floats:
        left_eye, right_eye = key_points[:4].reshape(2, 2, 2).mean(axis=1)
        # OpenCV takes a row of its face detector: a box, which it ignores, and then five points.
        row = np.concatenate([np.zeros(4), left_eye, right_eye, key_points[4], *key_points[6:]])
        aligned = network.alignCrop(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), row[None].astype(np.float32))
        vector = network.feature(aligned).ravel()
        return np.asarray(vector / np.linalg.norm(vector), np.float32)

    return embed


def _dlib(path: Path) -> Callable[[Pixels, Floats], Floats]:
    try:
        import dlib
    except ImportError:
        raise InputError(f"{path} is a dlib model. Install dlib for it: pip install dlib-bin") from None
    network = dlib.face_recognition_model_v1(str(path))

    def embed(rgb: Pixels, key_points: Floats) -> Floats:
        # dlib's five points are each eye's outer and inner corner, the right one first, and the nose's base.
        points = [dlib.point(x, y) for x, y in key_points[[3, 2, 0, 1, 5]].round().astype(int).tolist()]
        shape = dlib.full_object_detection(dlib.rectangle(0, 0, rgb.shape[1], rgb.shape[0]), points)
        return np.array(network.compute_face_descriptor(rgb, shape), np.float32)

    return embed
