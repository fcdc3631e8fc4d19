"""Setting test subjects aside for a final ranking, which no one can probe beforehand."""

import hmac
from collections.abc import Sequence

import numpy as np

from dembench.core.errors import InputError
from dembench.core.labels import Labels
from dembench.leaderboards.board import BoardTask

_FEWEST_UNITS = 2  # of each class, on each side


def final_ids(labels: Labels, share: float, key: str, seen: Sequence[BoardTask]) -> tuple[str, ...]:
    """Whole units, within each label. Whoever a task in `seen` has placed stays there, and public wins.

    The draw depends on the key. One that could be repeated would tell which subjects share a label.
    """
    public = {name for task in seen for name in set(task.ids) - set(task.final)}
    held = {name for task in seen for name in task.final}
    if not share and not held.isdisjoint(labels.ids):
        raise InputError(
            f"{labels.name} has recordings that the board keeps for a final ranking, and this would score "
            "them in public. Pass --final with a share."
        )
    if not share:
        return ()
    shown, final = (
        np.bincount(labels.units, [name in placed for name in labels.ids]) > 0 for placed in (public, held)
    )
    final &= ~shown
    label_of = labels.truth[np.unique(labels.units, return_index=True)[1]]
    for at in range(len(labels.classes)):
        members = label_of == at
        free = sorted(
            np.flatnonzero(members & ~shown & ~final).tolist(),
            key=lambda unit: hmac.digest(key.encode(), labels.unit_names[unit].encode(), "sha256"),
        )
        final[free[: max(0, round(share * members.sum()) - (final & members).sum())]] = True
    for at, name in enumerate(labels.classes):
        sides = final[np.unique(labels.units[labels.truth == at])]
        if min(sides.sum(), (~sides).sum()) < _FEWEST_UNITS:
            why = " Those who have been scored in public cannot join it." if public else ""
            raise InputError(
                f"A final split of {share:g} leaves {sides.sum()} {labels.unit_name}s labelled {name} in it "
                f"and {(~sides).sum()} outside, and each side needs {_FEWEST_UNITS}.{why} "
                "Change --final, or pass --final 0."
            )
    return tuple(name for name, unit in zip(labels.ids, labels.units, strict=True) if final[unit])
