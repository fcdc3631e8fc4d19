"""I-CARE's raw features on real clips: the skeleton against MediaPipe Pose, and what each feature costs.

It downloads VGG-16 (553 MB) once.
"""

import subprocess
import tempfile
import time
from dataclasses import replace
from itertools import combinations, islice
from pathlib import Path

import numpy as np
import torch
from measuring import CLIPS, PEER_PYTHON

from dembench.baselines.icare.extraction.hub_weights import STAND_IN
from dembench.baselines.icare.extraction.image_network import build_network
from dembench.baselines.icare.extraction.skeleton import MEDIAPIPE_JOINTS, BodyFollower
from dembench.baselines.icare.extraction.sound import clean_sound, descriptors, spectrum_embeddings
from dembench.baselines.icare.extraction.video import face_picture
from dembench.baselines.icare.extraction.weights import find_weights
from dembench.core.stream import StreamFile
from dembench.curation.tracking.tracker import track_pictures
from dembench.curation.video.source import Video

FRAMES = 50
MEDIAPIPE = """
import sys, cv2, mediapipe, numpy
video, rows = cv2.VideoCapture(sys.argv[1]), []
with mediapipe.solutions.pose.Pose(smooth_landmarks=False) as pose:
    for _ in range(int(sys.argv[3])):
        rgb = cv2.cvtColor(video.read()[1], cv2.COLOR_BGR2RGB)
        points = pose.process(rgb).pose_landmarks.landmark
        rows.append([(p.x * rgb.shape[1], p.y * rgb.shape[0], p.visibility) for p in points])
numpy.save(sys.argv[2], rows)
"""


def tracked(name, frames):
    return list(islice(track_pictures(Video(CLIPS / name).pictures(1)), frames))


def timed(work, *arguments, **named):
    began = time.process_time()
    return work(*arguments, **named), time.process_time() - began


torch.set_num_threads(1)
for name in ("intel_asl_book.mkv", "intel_asl_thanks.mkv", "opendbm_subj01.mp4"):
    with tempfile.TemporaryDirectory() as scratch:
        command = [PEER_PYTHON, "-c", MEDIAPIPE, CLIPS / name, Path(scratch) / "pose.npy", str(FRAMES)]
        subprocess.run(command, check=True, capture_output=True)
        theirs = np.load(Path(scratch) / "pose.npy")[:, MEDIAPIPE_JOINTS]
    body, frames = BodyFollower(), tracked(name, FRAMES)
    ours, seconds = timed(
        list, (body.follow(each, face.landmarks if face.valid else None) for each, face in frames)
    )
    places, shoulders = (
        theirs[..., :2],
        np.median(np.linalg.norm(theirs[:, 1, :2] - theirs[:, 2, :2], axis=1)),
    )
    seen = (theirs[..., 2] > 0.5) & ((places >= 0) & (places < frames[0][1].size)).all(axis=2)
    error = np.nanmedian(np.linalg.norm(ours - places, axis=2)) / shoulders
    agreed = np.mean(seen == np.isfinite(ours)[..., 0])
    print(
        f"{name}: joints differ by {error:.1%} of the shoulders' width, and {agreed:.1%} agree on being "
        f"seen. {1000 * seconds / FRAMES:.0f} ms a frame."
    )

weights = find_weights(STAND_IN)
names = "s1_bbaf2n s1_bbaf3s s1_bbaf4p s1_bbaf5a brbk7n lbax4n lbbc2a sbia1a"  # the first four are one person
faces = [
    face_picture(each, face.landmarks)
    for name in names.split()
    for each, face in tracked(f"grid_{name}.mpg", 1)
]
vectors, seconds = timed(build_network(weights, "fc6").embed, faces)
apart = {
    pair: np.linalg.norm(np.subtract(*vectors[list(pair)], dtype=float)) for pair in combinations(range(8), 2)
}
same, other = ([each for (_, b), each in apart.items() if (b < 4) == one] for one in (True, False))
print(
    f"fc6: {seconds / 8:.2f} s a face. One person's faces lie at most {max(same):.0f} apart, "
    f"and two people's at least {min(other):.0f}."
)

audio = StreamFile("grid_lbax4n.mpg", format="audio", window=(0, 2)).open(CLIPS)
descriptors(clean_sound(audio, denoise=True))  # imports
sound, cleaning = timed(clean_sound, audio, denoise=True)
costs = (
    cleaning,
    timed(descriptors, sound)[1],
    timed(spectrum_embeddings, sound, build_network(weights, "fc7"))[1],
)
print(
    "For each second of sound: denoising {:.3f} s, descriptors {:.3f} s, fc7 {:.2f} s.".format(
        *np.divide(costs, 2)
    )
)

speech = clean_sound(StreamFile("grid_lbax4n.mpg", format="audio").open(CLIPS), denoise=False)
hiss = np.random.default_rng(0).normal(0, speech.values.std(), speech.values.shape)
for decibels in (0, 10, 30):
    noisy = replace(speech, values=speech.values + hiss * 10 ** (-decibels / 20))
    kept = np.corrcoef(speech.values.T, clean_sound(noisy, denoise=True).values.T)[0, 1] ** 2
    print(
        f"Speech {decibels} dB above a hiss is {10 * np.log10(kept / (1 - kept)):.1f} dB above what is left."
    )
