"""review.html: every clip and every tie on one offline page, from which decisions are exported."""

import base64
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dembench.core.cache import is_whole
from dembench.core.pages import render
from dembench.core.release import Manifest, Recording, Tie
from dembench.core.stream import Span, in_spans
from dembench.curation.decisions import DECISIONS, Decisions
from dembench.curation.gate.inspection import Inspection
from dembench.curation.measuring import inspection_path
from dembench.curation.releasing.flags import flags

REVIEW = "review.html"

_STRIP = 6
_MOST_THUMBNAILS = 12_000  # at about 3 kB each
_FAMILIES = {"no_face": "absent", "scene_cuts": "cut", "too_short": "cut"}
_FAMILIES |= dict.fromkeys(("other_person", "second_face"), "people")


def review_page(
    root: Path, manifest: Manifest, rows: Sequence[Recording], ties: Sequence[Tie], decisions: Decisions
) -> str:
    raised = list(flags(rows, decisions))
    count = max(1, min(_STRIP, _MOST_THUMBNAILS // max(1, len(rows))))
    return render(
        "dembench.curation",
        "review.html",
        title=f"Review of {manifest.name}",
        synthetic=manifest.synthetic,
        manifest=manifest,
        rows=rows,
        number={row.id: at for at, row in enumerate(rows)},
        strips=[
            [(time, base64.b64encode(jpeg).decode()) for time, jpeg in thumbnails(root, row, count)]
            for row in rows
        ],
        timelines=[_timeline(row) for row in rows],
        lost=[_lost_seconds(row) for row in rows],
        ties=ties,
        flags=raised,
        flagged={key for flag in raised for key in flag.ids},
        reasons=sorted(Counter(code for row in rows for code in row.excluded).items()),
        decisions=[list(row) for row in decisions.rows],
        decisions_file=DECISIONS,
    )


def thumbnails(
    root: Path, row: Recording, count: int, within: Sequence[Span] | None = None
) -> list[tuple[float, bytes]]:
    """The times and JPEGs of a few evenly spread pictures, or none where the cache has no whole ones."""
    track = next(iter(row.streams.values()), None)
    if track is None or not is_whole(path := inspection_path(root, track.path)):
        return []
    inspection = Inspection(path)
    times = inspection.glances["time"]
    usable = np.arange(len(times)) if within is None else np.flatnonzero(in_spans(times, within))
    chosen = [int(part[len(part) // 2]) for part in np.array_split(usable, count) if len(part)]
    return list(zip(times[chosen].tolist(), inspection.jpegs("thumbnail", chosen), strict=True))


def _timeline(row: Recording) -> list[dict[str, object]]:
    """Each stretch with its place in percent."""
    stretches = sorted([*((start, end, "usable") for start, end in row.spans or ()), *row.unusable])
    if not stretches:
        return []
    first, length = stretches[0][0], max(stretches[-1][1] - stretches[0][0], 1e-6)
    return [
        {
            "left": round(100 * (start - first) / length, 2),
            "width": round(100 * (end - start) / length, 2),
            "family": code if code == "usable" else _FAMILIES.get(code, "quality"),
            "text": f"{start:.1f} to {end:.1f} s: {code}",
        }
        for start, end, code in stretches
    ]


def _lost_seconds(row: Recording) -> list[tuple[str, float]]:
    lost: dict[str, float] = defaultdict(float)
    for start, end, code in row.unusable:
        lost[code] += end - start
    return sorted(lost.items(), key=lambda item: -item[1])
