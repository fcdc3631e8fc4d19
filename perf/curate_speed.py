"""`dembench curate` against a lab's usual gate, on four minutes of real 720p video.

The face check's cost is shown beside it if a face model's file is named as the argument.
"""

import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from measuring import CLIPS, DEMBENCH, PEER_PYTHON, SHARED, cost, looped_clip

SOURCES = "opendbm_subj01", "opendbm_subj02", "openwillis_baseline", "openwillis_not_expressive"
IN_PYTHON = "import sys, dembench.curation as c; c.curate(*sys.argv[1:], settings={'identity.faces': False})"
ROUNDS = 3

with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    listed, release = folder / "clips.csv", folder / "release"
    clips = [looped_clip(CLIPS / f"{name}.mp4", folder / f"{name}.mp4", 60, 720) for name in SOURCES]
    rows = (f"{clip.name},{'ab'[at % 2]},p{at}\n" for at, clip in enumerate(clips))
    listed.write_text("source,label,subject\n" + "".join(rows))
    cost(PEER_PYTHON, "-c", "")  # installs the peer if need be

    def afresh(*command: object) -> float:
        shutil.rmtree(release, ignore_errors=True)
        return cost(*command).wall

    curate = DEMBENCH, "curate", listed, "--out", release
    ratios = []
    for _ in range(ROUNDS):
        command = afresh(*curate, "--set", "identity.faces=false")
        peer = cost(PEER_PYTHON, SHARED / "peers" / "usual_curation.py", folder / "peer", *clips).wall
        function = afresh(sys.executable, "-c", IN_PYTHON, listed, release)
        ratios.append((peer / command, peer / function))
        print(f"Peer {peer:.1f} s, the command {command:.1f} s, the function {function:.1f} s.")
    command, function = map(statistics.median, zip(*ratios, strict=True))
    print(f"Median ratio in wall time: {command:.2f}x for the command, {function:.2f}x for the function.")
    if sys.argv[1:]:
        without = cost(*curate, "--set", "identity.faces=false", "--set", "name=regated").wall
        print(f"The face check adds {cost(*curate, '--face-model', sys.argv[1]).wall - without:.1f} s.")
