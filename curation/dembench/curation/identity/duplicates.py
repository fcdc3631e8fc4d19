"""Finding copies of the same footage, also re-encoded, resized, cropped, trimmed or mirrored.

Pixels cannot do it: two people filmed in one room share most of theirs. So looks only pick a few candidates
for each recording, and some seconds of the same motion prove one.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dembench.core.arrays import Floats, Integers
from dembench.core.release import Tie
from dembench.curation.identity.fingerprint import HZ, UNSIDED, Fingerprint

_PROBES = 16  # windows of the shorter recording, each tried all along the longer one
_CANDIDATES = 4
_OWN_CANDIDATES = 2
_MAX_LOOK_DISTANCE = 0.9
_SAME_SHOT_DISTANCE = 0.25  # different people on one backdrop lie over twice as far apart
_BRIEF_SECONDS = 6
_QUIET = 2  # what tracking noise amounts to in a step, so that a window without motion matches nothing


class _Proof(NamedTuple):
    seconds: int
    min_match: float
    min_match_if_brief: float  # a brief recording gives chance few tries, and has no longer window to offer


_PROOFS = _Proof(5, 0.75, 0.75), _Proof(2, 0.93, 0.82)


class _Match(NamedTuple):
    value: float
    step: int  # in the shorter recording
    other_step: int
    mirrored: bool


def duplicate_ties(prints: Mapping[str, Fingerprint], subjects: Mapping[str, str]) -> Iterator[Tie]:
    """`prints` and `subjects` are by recording id."""
    ids = sorted(prints, key=lambda key: (len(prints[key].motion), key))
    ordered = [prints[key] for key in ids]
    for longer, candidates in _candidates(ordered, [subjects[key] for key in ids]).items():
        for proof in _PROOFS:
            fitting = [at for at in sorted(candidates) if len(ordered[at].motion) >= proof.seconds * HZ]
            matches = _best_matches([ordered[at] for at in fitting], ordered[longer], proof.seconds)
            for shorter, match in zip(fitting, matches, strict=True):
                brief = min(ordered[at].longest_seconds for at in (shorter, longer)) < _BRIEF_SECONDS
                if match.value >= (least := proof.min_match_if_brief if brief else proof.min_match):
                    candidates.remove(shorter)
                    (a, first), (b, second) = sorted(
                        (ids[at], ordered[at].start + step / HZ)
                        for at, step in ((shorter, match.step), (longer, match.other_step))
                    )
                    evidence = (
                        f"The face moves alike for {proof.seconds} s from {first:.1f} s and {second:.1f} s"
                        f"{', mirrored' * match.mirrored}: a match of {match.value:.2f}, where {least} links."
                    )
                    yield Tie("duplicate", a, b, evidence)
        # A lively recording can have a still stretch, so only the shorter one need be still.
        for shorter in sorted(at for at in candidates if ordered[at].is_still):
            apart = float(
                np.linalg.norm(ordered[shorter].looks[:, None] - ordered[longer].looks, axis=2).min()
            )
            if apart <= _SAME_SHOT_DISTANCE:
                evidence = (
                    f"One barely moves, and they look {apart:.2f} apart, where {_SAME_SHOT_DISTANCE} links."
                )
                yield Tie(
                    "duplicate", min(ids[shorter], ids[longer]), max(ids[shorter], ids[longer]), evidence
                )


def _best_matches(parts: Sequence[Fingerprint], whole: Fingerprint, seconds: int) -> Iterator[_Match]:
    """Windows take every second step. Probes begin on odd and even ones, so that some line up."""
    if not parts:
        return
    places = np.arange(0, len(whole.motion) - seconds * HZ + 1, 2)
    starts = [np.linspace(0, len(part.motion) - seconds * HZ, _PROBES).astype(int) for part in parts]
    starts = [at - ((at + np.arange(_PROBES)) % 2 & (at > 0)) for at in starts]
    probes = np.concatenate([_windows(part, at, seconds) for part, at in zip(parts, starts, strict=True)])
    every, split = _windows(whole, places, seconds), UNSIDED * seconds * HZ // 2
    sided = probes[:, split:] @ every[:, split:].T
    scores = probes[:, :split] @ every[:, :split].T + np.abs(sided)
    for index, best in enumerate(scores.reshape(len(parts), -1).argmax(axis=1).tolist()):
        probe, place = divmod(best, len(places))
        cell = index * _PROBES + probe, place
        yield _Match(float(scores[cell]), starts[index][probe], places[place], bool(sided[cell] < 0))


def _windows(of: Fingerprint, starts: Integers, seconds: int) -> Floats:
    every = np.lib.stride_tricks.sliding_window_view(of.motion.T.copy(), seconds * HZ, axis=1)[..., ::2]
    flat = every.swapaxes(0, 1)[starts].reshape(len(starts), -1).astype(np.float32)
    flat /= np.sqrt(np.einsum("ij,ij->i", flat, flat) + _QUIET * flat.shape[1])[:, None]
    return np.asarray(flat)


def _candidates(prints: Sequence[Fingerprint], subjects: Sequence[str]) -> dict[int, set[int]]:
    """For each recording, the earlier ones to compare it with.

    Others' recordings are picked apart from the subject's own, which would crowd them out.
    """
    pairs: dict[int, set[int]] = defaultdict(set)
    if len(prints) < 2:
        return pairs
    # Padded with repeats to the same number of looks, so that one product compares many recordings.
    most = max(len(each.looks) for each in prints)
    looks = np.stack([np.resize(each.looks, (most, each.looks.shape[1])) for each in prints], axis=1)
    squares = (looks**2).sum(axis=2)
    people = np.unique(subjects, return_inverse=True)[1]
    for start in range(0, len(prints), 256):
        rows = slice(start, start + 256)
        block = np.full((len(people[rows]), len(prints)), np.inf, np.float32)
        for mine, theirs in np.ndindex(most, most):
            gaps = (-2 * looks[mine, rows]) @ looks[theirs].T + squares[theirs]
            np.minimum(block, gaps + squares[mine, rows, None], out=block)
        for one, distances in enumerate(block, start):
            distances[one] = np.inf
            near = np.flatnonzero(distances <= _MAX_LOOK_DISTANCE**2)
            own = people[near] == people[one]
            for pool, count in ((near[~own], _CANDIDATES), (near[own], _OWN_CANDIDATES)):
                best = pool[np.argpartition(distances[pool], count)[:count]] if len(pool) > count else pool
                for other in best.tolist():
                    pairs[max(one, other)].add(min(one, other))
    return pairs
