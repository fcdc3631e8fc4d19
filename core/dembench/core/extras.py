"""Packages that only some jobs need."""

from collections.abc import Iterator
from contextlib import contextmanager

from dembench.core.errors import InputError

_EXTRAS = {
    "torch": ("torch", "safetensors"),
    "mri": ("dcm2niix", "deepbet", "nilearn"),
    "audio": ("noisereduce",),
    "opensmile": ("opensmile",),
    "onnx": ("onnxruntime",),
    "datasets": ("datasets",),
    "dask": ("distributed",),
}


@contextmanager
def needing_extras(job: str) -> Iterator[None]:
    """Turn a failed import of an extra's package into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        extra = next((name for name, packages in _EXTRAS.items() if package in packages), None)
        if extra is None:
            raise
        raise InputError(
            f"{job} needs {package}, which is not installed. "
            f"In dembench's source folder, run: pip install '.[{extra}]'"
        ) from None
