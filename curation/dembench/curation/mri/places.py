"""Where `preprocess` keeps things. A name is a hash of what shapes the content, and tells nothing else."""

from pathlib import Path

from dembench.core.cache import CACHE
from dembench.core.model import Case

VERSION = 1  # raise it when any step gives different results
SCRATCH = f"{CACHE}/mri-scratch"
UNPLACED = f"{CACHE}/mri-scans"  # finished scans, until the release's rows name them
SCAN_PREFIX = "scan-"


def anatomy_file(case: Case) -> Path:
    return case.cache_file("mri-anatomy", ["volume"], VERSION)


def scan_name(case: Case, recipe: object) -> str:
    """Each recording has a file of its own, even if two have one source."""
    return f"{SCAN_PREFIX}{case.cache_file('mri-scans', ['volume'], (VERSION, case.id, recipe)).stem}.nii"
