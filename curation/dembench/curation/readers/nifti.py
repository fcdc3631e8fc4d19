"""NIfTI and Analyze scans. Opening one reads its header alone."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import nibabel
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.openers import ImageOpener

from dembench.core.arrays import Pixels
from dembench.core.disk import disk_is_full
from dembench.core.errors import InputError
from dembench.core.stream import Stream, StreamFile
from dembench.curation.readers.volumes import refuse_large_scan, spilled, volume_stream

_MOST_GZIP_RATIO = 1032  # that its format can reach
_BLOCK_BYTES = 2**20


def read_nifti(path: Path, file: StreamFile, cache: Path | None) -> Stream:
    with _reading(path):
        image: Any = nibabel.load(path)
        if not isinstance(image, nibabel.AnalyzeImage):  # as NIfTI images are too
            raise ImageFileError("it is in another format")
        stored: Any = image.dataobj
        shape = tuple(map(int, stored.shape))
        while len(shape) > 3 and shape[-1] == 1:
            shape = shape[:-1]
        if len(shape) not in (3, 4) or min(shape) < 1 or stored.dtype.kind not in "iuf":
            raise InputError(
                f"{path} holds {stored.dtype} values of shape {shape}. A scan has real numbers on three "
                "axes, or four with time. Convert it again."
            )
        refuse_large_scan(path, shape)
        data = Path(stored.file_like)
        ratio = _MOST_GZIP_RATIO if data.suffix.lower() == ".gz" else math.inf if _is_packed(data) else 1
        if ratio * data.stat().st_size < stored.offset + _bytes(stored.dtype, shape):
            raise EOFError("it is cut short")
    voxels = partial(_voxels, data, stored.dtype, int(stored.offset), shape)
    return volume_stream(
        path, voxels, shape, image.affine, (np.float64(stored.slope), np.float64(stored.inter))
    )


def _voxels(data: Path, dtype: np.dtype[Any], offset: int, shape: tuple[int, ...]) -> Pixels:
    def unpack(file: IO[bytes]) -> None:
        with ImageOpener(str(data)) as packed:
            packed.seek(offset)
            # On to the end, where its checksum is, unless that lies far beyond the voxels.
            while file.tell() < _bytes(dtype, shape) + _BLOCK_BYTES and (block := packed.read(_BLOCK_BYTES)):
                file.write(block)
        if file.tell() < _bytes(dtype, shape):
            raise EOFError("it is cut short")

    with _reading(data):
        if _is_packed(data):
            return spilled(unpack, dtype, shape)
        return np.memmap(data, dtype, "r", offset, shape, "F")


def _is_packed(data: Path) -> bool:
    return data.suffix.lower() in ImageOpener.compress_ext_map


def _bytes(dtype: np.dtype[Any], shape: tuple[int, ...]) -> int:
    return dtype.itemsize * math.prod(shape)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """nibabel meets a damaged header with an error of any kind."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        if disk_is_full(error):
            raise
        reason = str(error)[:300]
        raise InputError(
            f"{path} cannot be read as a NIfTI or Analyze scan ({reason}). Copy or convert it again."
        ) from None
