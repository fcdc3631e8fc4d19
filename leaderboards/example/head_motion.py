"""A model that the board runs in its sandbox: the stiller the head, the higher the score."""

import json
from pathlib import Path

import numpy as np

print("id,score")
for case in json.loads(Path("/inputs/task.json").read_bytes())["cases"]:
    pose = np.load(f"/inputs/pose/{case}.values.npy")
    print(case, -np.nanstd(pose[:, :3], axis=0).sum(), sep=",")
