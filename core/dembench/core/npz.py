"""Arrays in uncompressed .npz files, read by memory map."""

import math
import struct
import warnings
import zipfile
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from dembench.core.errors import InputError
from dembench.core.limits import MAX_ROWS, refuse_over


def mapped_array(path: Path, name: str) -> NDArray[Any]:
    """Memory-map a member of an .npz, which `numpy.load` would read whole. Damage is a ValueError."""
    return mapped_arrays(path, [name])[0]


def mapped_arrays(path: Path, names: Sequence[str], checked: Collection[str] = ()) -> list[NDArray[Any]]:
    """As `mapped_array`, opening the file once. Those in `checked` are read, to test their checksums."""
    with path.open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            arrays = [_mapped(file, archive.getinfo(f"{name}.npy")) for name in names]
            for name in checked:
                refuse_over(path, arrays[names.index(name)].size, MAX_ROWS, "rows")
                with archive.open(f"{name}.npy") as member:
                    while member.read(2**20):
                        pass
        except InputError, OSError:
            raise
        except Exception as error:  # zipfile, and the parser of the header, fail in many ways
            raise ValueError(str(error)[:200]) from None
    return arrays


def _mapped(file: BinaryIO, member: zipfile.ZipInfo) -> NDArray[Any]:
    if member.compress_type != zipfile.ZIP_STORED:
        raise ValueError("it is compressed: write it with numpy.savez")
    # A member's 30-byte header ends with the lengths of the two fields that precede its data.
    file.seek(member.header_offset + 26)
    start = file.seek(sum(struct.unpack("<HH", file.read(4))), 1)
    with warnings.catch_warnings(action="ignore"):
        np.lib.format.read_magic(file)
        shape, fortran, dtype = np.lib.format.read_array_header_1_0(file)
    if dtype.hasobject:
        raise ValueError("it holds Python objects")
    fits = all(0 <= side < 2**40 for side in shape)
    if not fits or file.tell() - start + dtype.itemsize * math.prod(shape) != member.file_size:
        raise ValueError(f"{member.filename.removesuffix('.npy')} is not of the size that it claims")
    return np.memmap(file, dtype, "r", file.tell(), shape, "F" if fortran else "C")
