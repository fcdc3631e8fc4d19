"""Arrays in uncompressed .npz files, read by memory map."""

import struct
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


def mapped_array(path: Path, name: str) -> NDArray[Any]:
    """Memory-map a member of an .npz, which `numpy.load` would read whole."""
    with path.open("rb") as file:
        member = zipfile.ZipFile(file).getinfo(f"{name}.npy")
        # A member's 30-byte header ends with the lengths of the two fields that precede its data.
        file.seek(member.header_offset + 26)
        file.seek(sum(struct.unpack("<HH", file.read(4))), 1)
        np.lib.format.read_magic(file)
        shape, fortran, dtype = np.lib.format.read_array_header_1_0(file)
        if dtype.hasobject:
            raise ValueError("it holds Python objects")
        return np.memmap(path, dtype, "r", file.tell(), shape, "F" if fortran else "C")
