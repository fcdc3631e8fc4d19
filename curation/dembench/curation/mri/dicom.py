"""DICOM series to NIfTI, by dcm2niix."""

import re
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path

import dcm2niix

from dembench.curation.mri.faults import ScanFault
from dembench.curation.mri.programs import run_program

# dcm2niix writes a file and succeeds after each of these warnings.
_INCOMPLETE = re.compile(r".*(missing images|images may be missing|Interslice distance varies).*", re.I)
_UNORIENTED = "Unable to determine spatial orientation"
_DISCREPANCY = re.compile(
    r"Discrepancy between reported \(([\d.]+)s\) and estimated \(([\d.]+)s\) repetition"
)


def convert(folder: Path, pattern: str) -> tuple[Path, dict[str, float]]:
    """The NIfTI file, and the repetition times if the series contradicts itself. Call it within `scratch`."""
    files = [
        path for path in sorted(folder.glob("[!.]*")) if fnmatchcase(path.name, pattern) and path.is_file()
    ]
    if not files:
        raise ScanFault("scan_unreadable", "Its folder has no DICOM files to read. Download it again.")
    Path("files.txt").write_bytes(b"".join(bytes(path) + b"\n" for path in files))
    out = Path(Path(tempfile.mkdtemp()).name)
    options = "-g", "i", "-s", "y", "-z", "n", "-f", "scan", "-o", out
    said = run_program(dcm2niix.bin, *options, "files.txt", code="scan_unreadable")
    if warning := _INCOMPLETE.search(said):
        raise ScanFault("scan_unreadable", f"The series is incomplete ({warning[0]}). Download it again.")
    if _UNORIENTED in said:
        raise ScanFault("scan_unoriented", "The DICOM files give no orientation. Download the series again.")
    made = list(out.glob("*.nii"))
    if len(made) != 1:
        raise ScanFault(
            "scan_unreadable",
            f"The DICOM files make {len(made)} images, not one. Give each series or echo its own folder.",
        )
    return made[0], disputed_repetition(said)


def disputed_repetition(said: str) -> dict[str, float]:
    """dcm2niix keeps only one of the two, so the other is known from its warning alone."""
    found = _DISCREPANCY.search(said)
    return {"the DICOM tag": float(found[1]), "the scan's duration": float(found[2])} if found else {}
