"""Made-up skeletons, written as OpenPose writes them: a JSON file for each frame."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dembench.core.arrays import Floats
from dembench.curation.synthetic.behaviour import wander

_JOINTS = 25
_WRISTS = [4, 7]
# BODY_25's joints above a table, from the nose, in shoulder widths. The person's right is the picture's left.
_SEATED = {
    0: (0, 0),
    1: (0, 0.5),
    2: (-0.5, 0.52),
    3: (-0.62, 1.0),
    4: (-0.3, 0.9),
    5: (0.5, 0.52),
    6: (0.62, 1.0),
    7: (0.3, 0.9),
    15: (-0.09, -0.09),
    16: (0.09, -0.09),
    17: (-0.21, -0.03),
    18: (0.21, -0.03),
}


def seated_person(
    random: np.random.Generator, time: Floats, nose: tuple[float, float], shoulders: float
) -> Floats:
    """(frames, 25, 3): x and y in pixels, and confidence. An undetected joint is all zero."""
    joints, seen = np.zeros((len(time), _JOINTS, 3)), list(_SEATED)

    def drift(*shape: int) -> Floats:
        lines = [wander(random, time, 0.05, 0.6) for _ in range(np.prod(shape))]
        return np.column_stack(lines).reshape(-1, *shape)

    joints[:, seen, :2] = np.array(list(_SEATED.values())) + 0.03 * drift(1, 2)
    joints[:, _WRISTS, :2] += 0.12 * drift(2, 2)
    joints[:, seen, :2] = joints[:, seen, :2] * shoulders * (1 + 0.03 * drift(1, 1)) + nose
    joints[:, seen, :2] += random.normal(0, 0.7, (len(time), len(seen), 2))
    joints[:, seen, 2] = random.uniform(0.55, 0.9, (len(time), len(seen)))
    joints[:, _WRISTS] *= drift(2, 1) > 0
    return joints


def write_openpose(folder: Path, people: Sequence[Floats], random: np.random.Generator) -> None:
    """People come in no stable order, and one with no joint in a frame is not listed there."""
    folder.mkdir(parents=True, exist_ok=True)
    for frame, poses in enumerate(np.stack(people, axis=1).round(3)):
        listed = [
            {"person_id": [-1], "pose_keypoints_2d": [value or 0 for value in pose.ravel().tolist()]}
            for pose in random.permutation(poses)
            if pose.any()
        ]
        text = json.dumps({"version": 1.3, "people": listed}, separators=(",", ":"))
        (folder / f"video_{frame:012}_keypoints.json").write_text(text)
