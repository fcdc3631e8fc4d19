"""`curate` on many recordings: an unchanged rerun of 300, and linking and splitting 10,000. All synthetic.

usage: python perf/curate_scale.py [RECORDINGS], which only links and splits that many
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measuring import DEMBENCH, cost
from scipy.ndimage import gaussian_filter1d

from dembench.core import Recording
from dembench.curation import synth_clips
from dembench.curation.clip_list import read_clip_list
from dembench.curation.decisions import Decisions
from dembench.curation.gate.looks import LOOK_SIZE
from dembench.curation.identity.duplicates import duplicate_ties
from dembench.curation.identity.faces import face_ties
from dembench.curation.identity.fingerprint import HZ, Fingerprint
from dembench.curation.identity.linking import link_people
from dembench.curation.settings import SplitSettings
from dembench.curation.splits.placing import place

RECORDINGS = int(sys.argv[1]) if sys.argv[1:] else 10_000
PEOPLE, PLANTED = RECORDINGS // 2, 100


def reruns(folder: Path) -> None:
    listed = synth_clips(folder, subjects=230, seconds=3)
    listed.write_text("".join(listed.read_text().splitlines(keepends=True)[:301]))
    command = DEMBENCH, "curate", listed, "--out", folder / "release", "--set"
    first, again, regated = (cost(*command, f"gate.min_seconds={limit}").wall for limit in (2, 2, 2.5))
    print(f"300 clips of 3 s: {first:.0f} s at first, {again:.2f} s unchanged, {regated:.1f} s to gate anew.")


def linking(folder: Path) -> None:
    """One-minute recordings that all look alike, so that each has every candidate to compare with."""
    random = np.random.default_rng(0)
    person = random.integers(PEOPLE, size=RECORDINGS)
    lines = (
        f"r{at}.mp4,{'ab'[who % 2]},p{who},{50 + who % 40},{'fm'[who % 3 % 2]}\n"
        for at, who in enumerate(person)
    )
    (folder / "many.csv").write_text("source,label,subject,age,sex\n" + "".join(lines))
    ids = [f"r{at}" for at in range(RECORDINGS)]
    prints = {}
    for key in ids:
        motion = gaussian_filter1d(random.normal(0, 60, (60 * HZ, 9)), 2, axis=0).astype(np.int8)
        looks = random.normal(0, 0.02, LOOK_SIZE) + random.normal(0, 0.003, (3, LOOK_SIZE))
        prints[key] = Fingerprint(looks.astype(np.float32), motion, 0, 60)
    for original, copy in zip(ids[:PLANTED], ids[-PLANTED:], strict=True):
        prints[copy] = Fingerprint(prints[original].looks, prints[original].motion[7 * HZ + 1 :], 0, 53)
    faces = random.normal(size=(PEOPLE, 128))[person] + random.normal(0, 0.5, (RECORDINGS, 128))
    faces /= np.linalg.norm(faces, axis=1, keepdims=True)

    began = time.perf_counter()
    clips = read_clip_list(folder / "many.csv").clips
    subjects = {clip.id: clip.subject for clip in clips}
    found = [
        *duplicate_ties(prints, subjects),
        *face_ties(dict(zip(ids, faces, strict=True)), subjects, 1.128),
    ]
    people = link_people(clips, Decisions(), (), pages={}, contents={}, found=found)
    rows = [
        Recording(c.id, c.subject, people.groups[c.id], c.label, None, attributes=c.attributes) for c in clips
    ]
    place(rows, SplitSettings(), {}, ["age", "sex"])
    kinds = [tie.kind for tie in people.ties]
    print(
        f"Linking and splitting {RECORDINGS:,}: {time.perf_counter() - began:.1f} s, "
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB. "
        f"Copies: {kinds.count('duplicate')} of {PLANTED}. False face ties: {kinds.count('face')}."
    )


with tempfile.TemporaryDirectory() as scratch:
    if not sys.argv[1:]:
        reruns(Path(scratch))
    linking(Path(scratch))
