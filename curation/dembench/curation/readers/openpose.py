"""One person's skeleton from a folder of OpenPose JSON files, one for each frame."""

import json
import os
import re
from pathlib import Path

import numpy as np

from dembench.core.arrays import Floats
from dembench.core.errors import InputError, suggestion
from dembench.core.files import read_text
from dembench.core.limits import MAX_FRAMES, refuse_large_file, refuse_long, refuse_over
from dembench.core.stream import Stream, StreamFile
from dembench.curation.readers.clock import ALWAYS, frame_rate
from dembench.curation.readers.participant import RULES, participant
from dembench.curation.video.folder import frame_times, natural_key

MAX_BYTES = 2**22
MAX_PEOPLE = 127  # as in OpenPose
_FARTHEST_PIXEL = 1e9
_FEET = "LBigToe LSmallToe LHeel RBigToe RSmallToe RHeel"
_ARMS = "RShoulder RElbow RWrist LShoulder LElbow LWrist"
_LEGS_AND_FACE = "RHip RKnee RAnkle LHip LKnee LAnkle REye LEye REar LEar"
_MODELS = {
    "BODY_25": f"Nose Neck {_ARMS} MidHip {_LEGS_AND_FACE} {_FEET}".split(),
    "BODY_25B": (
        "Nose LEye REye LEar REar LShoulder RShoulder LElbow RElbow LWrist RWrist "
        f"LHip RHip LKnee RKnee LAnkle RAnkle UpperNeck HeadTop {_FEET}"
    ).split(),
    "COCO": f"Nose Neck {_ARMS} {_LEGS_AND_FACE}".split(),
}
JOINTS = tuple(_MODELS["BODY_25"])
_MIDPOINTS = {"Neck": ("RShoulder", "LShoulder"), "MidHip": ("RHip", "LHip")}
_VIDEO_FRAME = re.compile(r"(.*?)_?([0-9]{12})_keypoints\.json")


def read_openpose(path: Path, file: StreamFile, cache: Path | None) -> Stream:
    """Joints are in the order of `JOINTS` whatever the model, and NaN where they were not detected."""
    model, rule = str(file.options.get("model", "BODY_25")), str(file.options.get("person", "largest"))
    for option, chosen, choices in (("model", model, _MODELS), ("person", rule, RULES)):
        if chosen not in choices:
            raise InputError(f"{path}: '{chosen}' is no OpenPose {option}. {suggestion(chosen, choices)}")
    names, times = _frames(path, frame_rate(path, file))
    refuse_long(path, times)
    window = slice(*np.searchsorted(times, file.window or ALWAYS))
    names, times = names[window], times[window]
    frames, poses = participant((_people(path / name, model) for name in names), rule)
    values, valid = np.full((len(names), len(JOINTS), 3), np.nan, np.float32), np.zeros(len(names), bool)
    if frames:
        values[frames], valid[frames] = _as_body_25(np.array(poses), _MODELS[model]), True
    return Stream(values, times, valid, ("x", "y", "confidence"))


def _frames(folder: Path, fps: float) -> tuple[list[str], Floats]:
    try:
        # Names alone are far quicker than paths, and an hour has 100,000 of them.
        names = sorted(name for name in os.listdir(folder) if name.endswith(".json") and name[0] != ".")  # noqa: PTH208
    except OSError as error:
        raise InputError(f"{folder} cannot be listed: {error.strerror}. Name OpenPose's folder.") from None
    refuse_over(folder, len(names), MAX_FRAMES, "frames")
    if not names:
        raise InputError(
            f"{folder} holds no JSON files. Name the folder that OpenPose's --write_json filled."
        )
    if numbered := [match for name in names if (match := _VIDEO_FRAME.fullmatch(name))]:
        if numbered[0][1] != numbered[-1][1]:
            raise InputError(
                f"{folder} holds frames of several videos, such as {numbered[0][0]} and {numbered[-1][0]}. "
                "Give each video a folder of its own."
            )
        return [match[0] for match in numbered], np.array([int(match[2]) for match in numbered]) / fps
    files = sorted(map(Path, names), key=natural_key)  # named after pictures, and so timed as those are
    return [each.name for each in files], np.array(frame_times(files, fps))


def _people(path: Path, model: str) -> Floats:
    joints = len(_MODELS[model])
    refuse_large_file(path, MAX_BYTES, "a frame")
    try:
        listed = json.loads(read_text(path))["people"]
        refuse_over(path, len(listed), MAX_PEOPLE, "people")
        people = [
            each["pose_keypoints" if "pose_keypoints" in each else "pose_keypoints_2d"] for each in listed
        ]
        if odd := [len(numbers) for numbers in people if len(numbers) not in (0, 3 * joints)]:
            raise InputError(
                f"{path} has {odd[0]} numbers for a person, and {model} has {3 * joints}. Set the model "
                "that OpenPose ran with: BODY_25 and BODY_25B have 75, and COCO has 54."
            )
        people = [numbers for numbers in people if len(numbers)]
        poses = np.array(people, float).reshape(len(people), joints, 3)
    except ValueError, KeyError, TypeError, OverflowError, RecursionError:
        raise InputError(f"{path} is damaged or not OpenPose's JSON. Restore it, or delete it.") from None
    found = (poses[..., 2] > 0) & (np.abs(poses) < _FARTHEST_PIXEL).all(axis=2)
    poses[~found] = np.nan
    return np.asarray(poses[found.any(axis=1)], np.float32)


def _as_body_25(poses: Floats, order: list[str]) -> Floats:
    result = np.full((len(poses), len(JOINTS), 3), np.nan, np.float32)
    for at, joint in enumerate(JOINTS):
        if joint in order:
            result[:, at] = poses[:, order.index(joint)]
        elif joint in _MIDPOINTS:
            result[:, at] = poses[:, [order.index(end) for end in _MIDPOINTS[joint]]].mean(axis=1)
    return result
