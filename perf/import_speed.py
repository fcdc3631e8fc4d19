"""How long `import` takes on a large ADNI download and on PROMPT's frames, and in how much memory.

The files are hard links to one byte, which no reader could decode. Making them takes some minutes, so name a
folder to keep them in. The peer only lists the same tree, with pathlib.
"""

import os
import sys
import tempfile
from pathlib import Path

from measuring import DEMBENCH, cost

from dembench.curation.synthetic.adni_people import participants
from dembench.curation.synthetic.adni_tables import clinical_tables

LISTING = "import sys, pathlib; print(sum(1 for _ in pathlib.Path(sys.argv[1]).rglob('*')))"
FROM_PYTHON = "import sys; from dembench.curation import import_cohort; import_cohort(*sys.argv[1:])"


def fill(folder, names):
    folder.mkdir(parents=True)
    first, *rest = names
    (folder / first).write_bytes(b"x")
    handle = os.open(folder, os.O_RDONLY)
    for name in rest:
        os.link(first, name, src_dir_fd=handle, dst_dir_fd=handle)
    os.close(handle)


def adni(root, scans):
    """Every fourth scan is a DICOM series of 170 files."""
    people = list(participants(scans // 6, 0))
    for number in range(scans):
        person, description = (
            people[number % len(people)],
            ("MPRAGE", "MPR__GradWarp__N3")[number // len(people) % 2],
        )
        date = person.visits[number // len(people) // 2 % 3].date
        stem, ending = f"ADNI_{person.ptid}_MR_{description}_br_raw_20200101", f"S1_I{number + 1000}"
        names = (
            [f"{stem}_{at}_{ending}.dcm" for at in range(170)]
            if number % 4 == 0
            else [f"{stem}_{ending}.nii"]
        )
        fill(root / "ADNI" / person.ptid / description / f"{date}_09_00_00.0" / f"I{number + 1000}", names)
    for name, table in clinical_tables(people, old=False).items():
        table.to_csv(root / name, index=False)


def prompt(root, videos):
    for number in range(videos):
        fill(root / f"frames/{number % 117}/{number // 117}/talk", [f"{at}.jpg" for at in range(18_000)])
    rows = (f"{number},{'control' if number % 2 else 'dementia'}" for number in range(117))
    (root / "subjects.csv").write_text("\n".join(["subject,diagnosis", *rows]))


with tempfile.TemporaryDirectory() as scratch:
    kept = Path(sys.argv[1] if sys.argv[1:] else scratch)
    for make, size in ((adni, 2000), (adni, 20_000), (prompt, 45), (prompt, 447)):
        layout = make.__name__
        root, out = kept / f"{layout}-{size}", Path(scratch) / f"release-{layout}-{size}"
        if not root.exists():
            make(root, size)
        peer = cost(sys.executable, "-c", LISTING, root)
        ours = cost(DEMBENCH, "import", layout, root, "--out", out / "cli")
        api = cost(sys.executable, "-c", FROM_PYTHON, layout, root, out / "python")
        print(
            f"{layout} {size}: {ours.wall:.1f} s, {ours.megabytes:.0f} MB; in Python {api.wall:.1f} s; "
            f"listing alone {peer.wall:.1f} s, {peer.megabytes:.0f} MB ({peer.wall / ours.wall:.2f}x)",
            flush=True,
        )
