"""Building a board of 100 entries of 1,000 rows, and adding one more. The peer is scikit-learn."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from measuring import DEMBENCH, cost
from sklearn.metrics import roc_auc_score

from dembench.leaderboards import init_board, submit

ENTRIES, ROWS, PEER_RESAMPLES = 100, 1000, 200


def measure(folder: Path, clips: int) -> None:
    random, subject = np.random.default_rng(0), np.arange(ROWS) // clips
    people = ROWS // clips
    label, sex, age = (random.integers(*ends, people)[subject] for ends in ((0, 2), (0, 2), (55, 90)))
    labels = pd.DataFrame({"id": range(ROWS), "subject": subject, "label": label, "sex": sex, "age": age})
    labels.to_csv(folder / "labels.csv", index=False)
    board = init_board(folder / "board", folder / "labels.csv").root

    def entry() -> pd.DataFrame:
        odds = random.uniform(1, 2) * (label - 0.5) + random.normal(size=people)[subject]
        return labels[["id"]].assign(probability=1 / (1 + np.exp(-odds - 0.3 * random.normal(size=ROWS))))

    for number in range(ENTRIES):
        submit(board, entry(), f"entry {number}")
    build = DEMBENCH, "leaderboard", "build", board, "--out", folder / "site"
    first = cost(*build)
    (last := entry()).to_csv(folder / "last.csv", index=False)
    added = (
        cost(DEMBENCH, "leaderboard", "submit", board, folder / "last.csv", "--name", "last"),
        cost(*build),
    )

    began, scores = time.process_time(), last["probability"].to_numpy()
    for _ in range(PEER_RESAMPLES):
        roc_auc_score(label, scores, sample_weight=random.multinomial(people, [1 / people] * people)[subject])
    peer = (time.process_time() - began) * 2000 / PEER_RESAMPLES * ENTRIES
    print(f"{people} subjects, with groups by sex and age:")
    print(f"  first build      {first.wall:5.1f} s ({first.cpu:.1f} s CPU, {first.megabytes:.0f} MB)")
    for name, each in zip(("submit one more", "build again"), added, strict=True):
        print(f"  {name:<16} {each.wall:5.1f} s ({each.cpu:.1f} s CPU)")
    print(f"  AUROC intervals alone by scikit-learn: {peer:.0f} s CPU, {peer / first.cpu:.0f} times ours")


if __name__ == "__main__":
    with TemporaryDirectory() as place:
        for clips in (1, 4):
            (folder := Path(sys.argv[1] if sys.argv[1:] else place, str(clips))).mkdir(parents=True)
            measure(folder, clips)
