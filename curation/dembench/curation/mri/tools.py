"""ANTsPy and niimath. Their wheels stop at Python 3.13, so they have an environment of their own."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

from dembench.core.errors import InputError

_FOLDER = Path(sys.prefix, "mri")
_PYTHON = _FOLDER / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
_PROBE = "import importlib.metadata as m, niimath; m.version('antspyx'); print(niimath.bin)"


def tools_python() -> str:
    """The Python that imports `ants`."""
    _niimath_of(python := _chosen())
    return python


def niimath() -> str:
    """The program's path."""
    return _niimath_of(_chosen())


def _chosen() -> str:
    return os.environ.get("DEMBENCH_MRI_PYTHON") or str(_PYTHON)


@cache
def _niimath_of(python: str) -> str:
    try:
        command = [python, "-I", "-X", "utf8", "-c", _PROBE]
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout.strip()
    except OSError, subprocess.CalledProcessError:
        raise InputError(
            f"Raw scans need ANTsPy and niimath, and {python} is not a Python that has both. "
            "They need Python 3.13, so install them on their own:\n"
            f'  python3.13 -m venv "{_FOLDER}"\n'
            f'  "{_PYTHON}" -m pip install antspyx niimath\n'
            "To keep them elsewhere, set DEMBENCH_MRI_PYTHON to the full path of that Python."
        ) from None
