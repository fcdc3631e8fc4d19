"""Writing volumes as uncompressed NIfTI. A finished scan carries its quality figures in its header."""

from collections.abc import Mapping
from pathlib import Path

from nibabel.nifti1 import Nifti1Extension, Nifti1Image
from pydantic import TypeAdapter

from dembench.core.files import atomic_writer
from dembench.core.stored import document_text, parse
from dembench.curation.mri.volumes import Volume

_FIGURES = TypeAdapter(dict[str, float])


def image_of(volume: Volume) -> Nifti1Image:
    image = Nifti1Image(volume.values, volume.affine, dtype=volume.values.dtype)
    image.header.set_xyzt_units("mm", "sec")
    return image


def write_scan(path: Path, volume: Volume, figures: Mapping[str, float]) -> None:
    image = image_of(volume)
    image.set_sform(volume.affine, "mni")
    image.set_qform(volume.affine, "mni")
    image.header["pixdim"][4] = figures.get("repetition_seconds", 0)
    image.header.extensions.append(Nifti1Extension("comment", document_text(dict(figures)).encode()))
    with atomic_writer(path) as file:
        file.write(image.to_bytes())


def read_figures(path: Path) -> dict[str, float]:
    figures = parse(Nifti1Image.from_filename(path).header.extensions[0].text, _FIGURES, str(path))
    del figures["format_version"]
    return figures
