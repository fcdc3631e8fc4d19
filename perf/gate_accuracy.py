"""How the gate and the duplicate search do on copies of real clips.

The clips are those that played no part in setting them, or with the argument `tuning` those that did.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import pandas as pd
from copies import HELD_OUT, TUNING, write_copies
from measuring import CLIPS

from dembench.curation import curate

# The changes that someone who uploads a clip again might make.
REUPLOADS = (
    "mirrored",
    "trimmed",
    "CRF 30",
    "eyes 55 pixels apart",
    "about 15 fps",
    "half as bright",
    "brighter",
    "grey",
    "grain",
)

with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    made = write_copies(CLIPS, TUNING if "tuning" in sys.argv else HELD_OUT, folder)
    table = pd.DataFrame(made, columns=["source", "original", "change", "harmless"])
    table.assign(label="a", subject=[f"s{at}" for at in table.index]).to_csv(
        folder / "clips.csv", index=False
    )
    settings = {"gate.min_seconds": 2, "identity.faces": False}
    rows = curate(folder / "clips.csv", folder / "release", settings=settings).recordings

table["excluded"], table["group"] = [row.excluded for row in rows], [row.group for row in rows]
table["right"] = table["harmless"] == (table["excluded"].str.len() == 0)
for change, copies in table.groupby("change", sort=False):
    codes = Counter(code for codes in copies["excluded"] for code in codes)
    print(
        f"{change:30} {copies['right'].sum()} of {len(copies)} right",
        *(f"{c} {n}" for c, n in codes.items()),
        sep="  ",
    )
for harmless, copies in table.groupby("harmless"):
    right = copies["right"]
    outcome = "Harmless, kept" if harmless else "Damaged, refused"
    print(f"{outcome}: {right.sum()} of {len(right)} = {right.mean():.1%}")

own_group = table[table["change"] == "as it is"].set_index("original")["group"]
same = table[table["change"].isin(REUPLOADS)]
found = same["group"] == same["original"].map(own_group)
mixed = (table.groupby("group")["original"].nunique() > 1).sum()
print(f"Copies in their original's group: {found.sum()} of {len(found)}. Groups with two people: {mixed}.")
print("Missed:", *(f"{row.original} ({row.change})" for row in same[~found].itertuples()))
