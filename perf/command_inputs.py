"""The inputs of every_command.py, all synthetic. Large ones are tables, or hard links to a few files.

usage: python perf/command_inputs.py KIND SIZE SEED STORE URL

It fills STORE/KIND-SIZE. URL is where STORE is served on loopback.
"""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
from measuring import looped_clip
from microdynamics_faces import moved_face

from dembench import benchmark, curation, leaderboards
from dembench.core import Release
from dembench.core.files import sha256
from dembench.core.task import Assignment
from dembench.curation.decisions import Decisions
from dembench.curation.measuring import inspection_path
from dembench.curation.releasing.writing import write_curated
from dembench.curation.synthetic.adni_people import participants
from dembench.curation.synthetic.adni_tables import clinical_tables
from dembench.curation.synthetic.behaviour import Habits, Motion
from dembench.curation.synthetic.brains import draw_brain
from dembench.curation.tracking.track_file import track_streams

KIND, SIZE, SEED, STORE, URL = sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), Path(sys.argv[4]), sys.argv[5]
SHORT = {"gate.min_seconds": 1, "identity.faces": False, "download.pause_seconds": 0}
DISTINCT_TRACKS, DISTINCT_BRAINS, ROWS_A_BOARD = 120, 6, 300
# Stands in for GitHub's program, with a bare repository beside the board.
GH = """#!/bin/sh
case "$1 $2" in
  "repo create") git init -q --bare -b main "../$3.git" && git remote add origin "../$3.git" ;;
  "secret set") cat > /dev/null ;;
esac
"""


def made(kind, size):
    """The folder of an input, which is made once."""
    folder = STORE / f"{kind}-{size}"
    if not (folder / ".made").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        globals()[kind](folder, size, np.random.default_rng([SEED, size]))
        (folder / ".made").touch()
    return folder


def link(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    os.link(source, target)


def nothing(folder, size, random):
    pass


def clips(folder, subjects, random):
    curation.synth_clips(folder, subjects=subjects, seconds=2, seed=SEED)


def video(folder, seconds, random):
    looped_clip(made("clips", 4) / "videos/s001-1.mp4", folder / "video.mp4", seconds)


def track(folder, seconds, random):
    np.savez(folder / "track.npz", **moved_face(Motion.draw(random, Habits(), seconds, 30)))


def curated(folder, subjects, random):
    curation.curate(made("clips", subjects) / "clips.csv", folder / "release", settings=SHORT)


def links(folder, subjects, random):
    """That release, as if its videos had come from the server."""
    old = Release.open(made("curated", subjects) / "release")
    rows = [replace(row, source=f"{URL}/clips-{subjects}/{row.source}", streams={}) for row in old.recordings]
    write_curated(folder / "release", replace(old.manifest, checksums={}), rows, [old.task()], old.ties, None)


def people(recordings, random):
    """Two recordings for each person."""
    person = np.arange(recordings) // 2
    sex, age = random.choice(["f", "m"], recordings)[person], random.integers(55, 90, recordings)[person]
    named = {"id": [f"r{at}" for at in range(recordings)], "subject": [f"p{at}" for at in person]}
    return pd.DataFrame(named | {"label": person % 2, "sex": sex, "age": age, "synthetic": True})


def predictions(table, random):
    odds = random.uniform(1, 2) * (table["label"] - 0.5) + random.normal(size=len(table))
    return table[["id"]].assign(probability=1 / (1 + np.exp(-odds)))


def release(folder, recordings, random):
    """Rows like a curated one, with tracks of 8 s. Past the first 120, the tracks are links."""
    small, root = Release.open(made("curated", 4) / "release"), folder / "release"
    like, rows, checksums, names = next(iter(small.kept.values())), [], {}, small.task().classes
    for at, each in enumerate(people(recordings, random).itertuples()):
        path, first = f"streams/track-{at}.npz", f"streams/track-{at % DISTINCT_TRACKS}.npz"
        if path == first:
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            arrays = moved_face(Motion.draw(random, Habits.draw(random, each.label), 8, 15))
            np.savez(root / path, **arrays, size=np.tile([320, 240], (len(arrays["time"]), 1)))
        else:
            link(root / first, root / path)
        checksums[path] = checksums.get(first) or sha256(root / path)
        link(inspection_path(small.root, like.streams["pose"].path), inspection_path(root, path))
        own = {"id": each.id, "subject": each.subject, "group": each.subject, "label": names[each.label]}
        own |= {"split": ("train", "test", "validation", "train", "train")[at // 4 % 5], "spans": ((0, 8),)}
        own |= {"source": f"{each.id}.mp4", "content": f"{at:064x}", "streams": track_streams(path)}
        measured = like.measured | {"brightness": random.normal(120, 20), "seconds": random.uniform(7, 9)}
        rows.append(
            replace(like, **own, measured=measured, attributes={"sex": each.sex, "age": str(each.age)})
        )
    task = replace(small.task(), assignments=tuple(Assignment(0, 0, row.id, row.split) for row in rows))
    write_curated(root, replace(small.manifest, checksums=checksums), rows, [task], (), Decisions())


def tables(folder, rows, random):
    labels = people(rows, random)
    labels.to_csv(folder / "labels.csv", index=False)
    for name in "abc":
        predictions(labels, random).to_csv(folder / f"{name}.csv", index=False)
    features = pd.DataFrame(random.normal(size=(rows, 20)) + 0.2 * labels[["label"]].to_numpy())
    labels.join(features.add_prefix("x").round(4)).to_csv(folder / "table.csv", index=False)


def table_release(folder, rows, random):
    curation.import_cohort("table", made("tables", rows) / "table.csv", folder / "release")


def fitted(folder, recordings, random):
    copy = shutil.copytree(made("release", recordings) / "release", folder / "release", copy_function=os.link)
    benchmark.run(copy, "microdynamics-rf", folder / "run")
    shutil.rmtree(copy)


def brains(folder, count, random):
    for at in range(count):
        nibabel.save(draw_brain(SEED + at, at % 3 / 2, at), folder / f"{at}.nii.gz")


def adni(folder, scans, random):
    """Preprocessed phantoms, two for each person. Import reads none of them."""
    everyone, phantoms = list(participants(scans // 2, SEED)), made("brains", DISTINCT_BRAINS)
    for at in range(scans):
        person = everyone[at // 2]
        place = f"data/ADNI/{person.ptid}/MPRAGE/{person.visits[at % 2].date}_09_00_00.0/I{at + 1000}"
        name = f"ADNI_{person.ptid}_MR_MPRAGE_br_raw_20200101_S{at}_I{at + 1000}.nii.gz"
        link(phantoms / f"{at % DISTINCT_BRAINS}.nii.gz", folder / place / name)
    for name, table in clinical_tables(everyone, old=False).items():
        table.to_csv(folder / "data" / name, index=False)


def scans(folder, count, random):
    data = made("adni", count) / "data"
    curation.import_cohort("adni", data, folder / "release", settings={"split.repeats": 1})
    (folder / "data").symlink_to(data)


def interviews(folder, subjects, random):
    settings = {"forms": ["openface"], "seconds": 1}
    curation.synth_prompt(folder / "data", subjects=subjects, seed=SEED, settings=settings)
    curation.import_cohort("prompt", folder / "data", folder / "release")


def sessions(folder, subjects, random):
    settings = {"forms": ["openface"], "seconds": 1.5}
    curation.synth_icare(folder / "data", subjects=subjects, seed=SEED, settings=settings)
    curation.import_cohort("icare", folder / "data", folder / "release", settings={"folds": 3})


def faces(folder, pictures, random):
    """Noise in FER2013's form, and an AlexNet with 8 channels in each layer."""
    from safetensors.numpy import save_file

    pixels = [" ".join(map(str, row)) for row in random.integers(256, size=(pictures, 48 * 48))]
    pd.DataFrame({"emotion": np.arange(pictures) % 7, "pixels": pixels}).to_csv(
        folder / "fer.csv", index=False
    )
    shapes = {f"features.{at}": (8, 8 if at else 3, side, side) for at, side in enumerate((11, 5, 3, 3, 3))}
    shapes |= {"fc6": (8, 8 * 36), "fc7": (8, 8)}
    tensors = {f"{name}.weight": random.normal(0, 0.1, shape) for name, shape in shapes.items()}
    save_file(tensors | {f"{name}.bias": np.zeros(8) for name in shapes}, folder / "tiny.safetensors")


def board(folder, entries, random):
    """A git repository, in which the branch `offer` adds one more entry."""
    source = made("tables", ROWS_A_BOARD)
    labels, settings = (
        pd.read_csv(source / "labels.csv"),
        {"ci.source": "git+https://example.org/dembench@v1"},
    )
    root = leaderboards.init_board(folder / "board", source / "labels.csv", settings=settings).root
    for at in range(entries):
        leaderboards.submit(root, predictions(labels, random), f"entry {at}")
    git = "git init -qb main && git config user.name Test && git config user.email test@example.org"
    commit = "git add --all && git commit -qm Entries"
    subprocess.run(f"{git} && {commit} && git switch -qc offer", shell=True, cwd=root, check=True)
    leaderboards.submit(root, source / "a.csv", "offered", team="@author")
    back = "git rev-parse HEAD > ../commit && git switch -q main"
    subprocess.run(f"{commit} && {back}", shell=True, cwd=root, check=True)
    link(source / "b.csv", folder / "b.csv")
    (folder / "gh").write_text(GH)
    (folder / "gh").chmod(0o755)


def sandboxed(folder, recordings, random):
    root = leaderboards.init_board(folder / "board", made("release", recordings) / "release").root
    model = Path(__file__).resolve().parents[1] / "leaderboards/example/head_motion.py"
    leaderboards.submit(root, model, "head motion", command="python head_motion.py", streams=["pose"])


if __name__ == "__main__":
    made(KIND, SIZE)
