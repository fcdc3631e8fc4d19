"""Calling git and gh, never through a shell."""

import subprocess
from pathlib import Path

from dembench.core.errors import InputError


def call(folder: Path, *command: str, given: str = "") -> bytes:
    """What the command printed. `given` is its standard input."""
    done = _run(folder, command, given)
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").split())[:300]
        raise InputError(f"`{' '.join(command[:3])}` failed in {folder}: {said}")
    return done.stdout


def succeeds(folder: Path, *command: str) -> bool:
    return _run(folder, command, "").returncode == 0


def _run(folder: Path, command: tuple[str, ...], given: str) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(command, cwd=folder, input=given.encode(), capture_output=True)
    except FileNotFoundError:
        raise InputError(f"This needs the program {command[0]}. Install it, and run this again.") from None
