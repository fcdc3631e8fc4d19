"""Which of the people in view is the participant. OpenPose lists them in no steady order."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from dembench.core.arrays import Floats

_REACH = 0.25  # of a person's size: how far their joints may lie, on average, from where they were last seen
_REGULAR = 0.5  # of the frames of whoever is seen most; anyone seen less is passing through
_PATIENCE = 30  # frames that a person is waited for, for each frame in which they were seen


def _size(poses: Floats) -> Floats:
    """The diagonal of the box around each pose's joints."""
    sides = np.fmax.reduce(poses[..., :2], axis=-2) - np.fmin.reduce(poses[..., :2], axis=-2)
    return np.asarray(np.hypot(sides[..., 0], sides[..., 1]))


RULES: dict[str, Callable[[Floats], Floats]] = {
    "largest": _size,
    "left": lambda poses: -np.nanmean(poses[..., 0], axis=-1),
    "right": lambda poses: np.nanmean(poses[..., 0], axis=-1),
}


@dataclass(eq=False)
class _Person:
    joints: Floats  # where each was last seen
    frames: list[int] = field(default_factory=list)
    poses: list[Floats] = field(default_factory=list)


def participant(frames: Iterable[Floats], rule: str) -> tuple[list[int], list[Floats]]:
    """The frames that show the participant, and their pose in each. A frame is (people, joints, 3).

    Everyone is followed, and the rule is applied to their median over all frames. So it does not matter who
    is in view first, and nobody stands in for a participant who is hidden.
    """
    everyone: list[_Person] = []
    awaited: list[_Person] = []
    for frame, poses in enumerate(frames):
        awaited = [each for each in awaited if frame - each.frames[-1] <= _PATIENCE * len(each.frames)]
        awaited.sort(key=lambda each: -len(each.frames))
        for pose, person in zip(poses, _recognise(awaited, poses), strict=True):
            if person is None:
                person = _Person(pose)
                everyone.append(person)
                awaited.append(person)
            person.joints = np.where(np.isnan(pose), person.joints, pose)
            person.frames.append(frame)
            person.poses.append(pose)
    if not everyone:
        return [], []
    most = max(len(each.frames) for each in everyone)
    regulars = [each for each in everyone if len(each.frames) >= _REGULAR * most]
    chosen = max(regulars, key=lambda each: float(np.median(RULES[rule](np.array(each.poses)))))
    return chosen.frames, chosen.poses


def _recognise(people: list[_Person], poses: Floats) -> list[_Person | None]:
    """Whose each pose is. People choose in turn, so a stray limb that was seen once cannot take a body."""
    owners: list[_Person | None] = [None] * len(poses)
    if not people or not len(poses):
        return owners
    known = np.array([each.joints for each in people])
    moves = known[:, None] - poses
    reach = _REACH * np.maximum(_size(known)[:, None], _size(poses)) + 1e-9
    apart = np.hypot(moves[..., 0], moves[..., 1]) / reach[..., None]
    near = np.nansum(apart, axis=2) < (~np.isnan(apart)).sum(axis=2)
    likeness = np.where(near, np.fmax(1 - apart, 0).sum(axis=2), -1)
    for person, row in zip(people, likeness, strict=True):
        if row[best := int(row.argmax())] >= 0:
            owners[best], likeness[:, best] = person, -1
    return owners
