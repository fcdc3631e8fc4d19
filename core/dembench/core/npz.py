"""Arrays in uncompressed .npz files, read by memory map."""

import math
import struct
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


def mapped_array(path: Path, name: str) -> NDArray[Any]:
    """Memory-map a member of an .npz, which `numpy.load` would read whole. Damage is a ValueError."""
    with path.open("rb") as file:
        try:
            member = zipfile.ZipFile(file).getinfo(f"{name}.npy")
            if member.compress_type != zipfile.ZIP_STORED:
                raise ValueError("it is compressed: write it with numpy.savez")
            # A member's 30-byte header ends with the lengths of the two fields that precede its data.
            file.seek(member.header_offset + 26)
            start = file.seek(sum(struct.unpack("<HH", file.read(4))), 1)
            with warnings.catch_warnings(action="ignore"):
                np.lib.format.read_magic(file)
                shape, fortran, dtype = np.lib.format.read_array_header_1_0(file)
        except Exception as error:  # zipfile, and the parser of the header, fail in many ways
            raise ValueError(str(error)[:200]) from None
        if dtype.hasobject:
            raise ValueError("it holds Python objects")
        fits = all(0 <= side < 2**40 for side in shape)
        if not fits or file.tell() - start + dtype.itemsize * math.prod(shape) != member.file_size:
            raise ValueError(f"{name} is not of the size that it claims")
        return np.memmap(path, dtype, "r", file.tell(), shape, "F" if fortran else "C")


def checked_array(path: Path, name: str) -> NDArray[Any]:
    """A member in memory, held to its checksum. Damage is a ValueError."""
    values = np.array(mapped_array(path, name))
    try:
        with zipfile.ZipFile(path) as archive:
            archive.read(f"{name}.npy")
    except Exception as error:
        raise ValueError(str(error)[:200]) from None
    return values
