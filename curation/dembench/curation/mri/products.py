"""What a pipeline makes of one scan."""

from dataclasses import dataclass

from dembench.curation.mri.volumes import Volume


@dataclass(frozen=True)
class Product:
    volume: Volume
    figures: dict[str, float]  # of quality
    pictures: dict[str, bytes]  # JPEG, by caption
