"""Running the outside tools, so that their temporary files stay inside the release."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from dembench.curation.mri.faults import ScanFault

MOST_SECONDS = 1800


@contextmanager
def scratch(parent: Path) -> Iterator[None]:
    """Work in a new folder, which also takes all temporary files. It is for workers, as it is process-wide.

    Names in it are relative, because ANTs reads commas, brackets and percent signs in a path as syntax.
    """
    parent.mkdir(parents=True, exist_ok=True)
    before = tempfile.tempdir
    with tempfile.TemporaryDirectory(dir=parent) as folder, chdir(folder):
        tempfile.tempdir = os.curdir
        try:
            yield
        finally:
            tempfile.tempdir = before


def run_program(program: str, *arguments: object, code: str = "scan_failed") -> str:
    """Return what it printed. If it fails, the scan is refused with `code`."""
    done = subprocess.run(
        [program, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        env=os.environ | {"FSLOUTPUTTYPE": "NIFTI", "OMP_NUM_THREADS": "1"},
        timeout=MOST_SECONDS,
    )
    if done.returncode:
        said = [line for line in done.stdout.splitlines() if line.startswith("Error")] or ["no reason given"]
        raise ScanFault(code, f"{Path(program).stem} ended with status {done.returncode} ({said[0]}).")
    return done.stdout
