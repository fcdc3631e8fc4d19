"""The process that runs `ants_script.py`. A worker keeps one, because ANTsPy takes seconds to import."""

import atexit
import json
import subprocess
import threading
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from dembench.core.arrays import Floats
from dembench.curation.mri.faults import ScanFault
from dembench.curation.mri.programs import MOST_SECONDS
from dembench.curation.mri.tools import tools_python
from dembench.curation.mri.volumes import Volume


def run_ants(step: str, first: Volume, second: Volume, **options: Any) -> Floats:
    """Call it within `scratch`. A RuntimeError says that ANTs found no solution."""
    np.savez(
        "given.npz",
        first=first.values,
        second=second.values,
        affines=[first.affine, second.affine],
        spacings=[first.grid.spacing, second.grid.spacing],
        **options,
    )
    if _process().poll() is not None:
        _process.cache_clear()
    process = _process()
    assert process.stdout
    deadline = threading.Timer(MOST_SECONDS, process.kill)
    deadline.start()
    try:
        print(json.dumps([step, str(Path.cwd())]), file=process.stdin, flush=True)
        answered = process.stdout.readline()
    finally:
        deadline.cancel()
    if not answered:
        status = process.wait()
        raise ScanFault("scan_failed", f"ANTs ended with status {status}, perhaps out of memory or time.")
    with np.load("found.npz") as found:
        if "result" in found:
            return np.asarray(found["result"])
        kind, failure = str(found["kind"]), str(found["failure"])
    if kind == "RuntimeError":
        raise RuntimeError(failure)
    raise ScanFault("scan_failed", f"Preprocessing failed with {kind}: {failure}")


@cache
def _process() -> subprocess.Popen[str]:
    """It ends with its input, so also when this process is killed."""
    script = Path(__file__).with_name("ants_script.py")
    process = subprocess.Popen(
        [tools_python(), "-I", script],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd=script.parent,  # not in a scratch folder, which will go
        encoding="ascii",
    )
    atexit.register(process.__exit__, None, None, None)
    return process
