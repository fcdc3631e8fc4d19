"""HOG from video against tracking alone, and the mesh's action units against OpenFace's.

With the Python of an environment that has pyfhog, it also compares the two HOGs on real faces.

usage: python perf/prompt_hog.py [PYTHON]
"""

import subprocess
import sys
import tempfile
import time
from collections import deque
from pathlib import Path
from statistics import median

import cv2
import numpy as np
from measuring import CLIPS, SHARED, looped_clip
from threadpoolctl import threadpool_limits

from dembench.baselines.action_units import INTENSITIES, estimate_units
from dembench.core.stream import StreamFile
from dembench.curation import track, track_frames
from dembench.curation.tracking.aligned_face import aligned_face, video_hog
from dembench.curation.tracking.hog import face_hog
from dembench.curation.tracking.track_file import track_streams
from dembench.curation.tracking.tracker import track_pictures
from dembench.curation.video.source import Video

SOURCES = {360: "pexels_expressions.mp4", 720: "opendbm_subj01.mp4", 1080: "openwillis_baseline.mp4"}
PYFHOG = """import sys, numpy, pyfhog
numpy.save(sys.argv[1], [pyfhog.extract_fhog_features(face) for face in numpy.load(sys.argv[1])])"""


def seconds(job) -> float:
    began = time.process_time()
    job()
    return time.process_time() - began


def speed(clip: Path) -> str:
    jobs = lambda: deque(track_frames(clip, threads=1), 0), lambda: video_hog(Video(clip))
    rounds = [list(map(seconds, jobs)) for _ in range(3)]
    tracking, hog = map(median, zip(*rounds, strict=True))
    return f"HOG {hog:.2f} s / tracking {tracking:.2f} s = {hog / tracking:.2f}x"


def agreement(name: str, scratch: Path) -> list[str]:
    track(CLIPS / f"{name}.mp4", scratch / "track.npz", jobs=1)
    ours = estimate_units(track_streams("track.npz")["landmarks"].open(scratch))
    table = StreamFile(f"{name}.openface.csv", "action_units", format="openface")
    theirs = table.open(SHARED / "data" / "features" / "openface")
    both = ours.valid & theirs.valid
    return [
        f"{np.corrcoef(a, b)[0, 1]:5.2f} ({b.std():.2f})" if a.std() and b.std() else "  constant  "
        for a, b in zip(ours.values[both].T, theirs.values[both].T, strict=True)
    ]


cv2.setNumThreads(1)
with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
    scratch = Path(folder)
    print(
        "Correlation with OpenFace over frames, and in brackets the standard deviation of OpenFace's values:"
    )
    columns = [agreement(name, scratch) for name in ("opendbm_subj01", "opendbm_subj02")]
    for row in zip(INTENSITIES, *columns, strict=True):
        print("  " + "   ".join(row))
    print("CPU time, the median of 3 rounds. HOG includes its own tracking. Target: at most 1.5x.")
    for height, name in SOURCES.items():
        print(
            f"  {height:>4}p  {speed(looped_clip(CLIPS / name, scratch / 'clip.mp4', 15, height))}",
            flush=True,
        )
    if len(sys.argv) > 1:
        tracked = (
            each for name in SOURCES.values() for each in track_pictures(Video(CLIPS / name).pictures())
        )
        faces = np.array(
            [aligned_face(picture, frame.landmarks) for picture, frame in tracked if frame.valid]
        )
        np.save(scratch / "faces.npy", faces[..., ::-1])
        subprocess.run([sys.argv[1], "-c", PYFHOG, scratch / "faces.npy"], check=True)
        errors = np.abs(face_hog(faces).reshape(len(faces), -1) - np.load(scratch / "faces.npy"))
        print(
            f"Against pyfhog on {len(faces)} faces: {(errors < 1e-5).mean():.4%} of values within 1e-5, "
            f"and none further off than {errors.max():.1e}."
        )
