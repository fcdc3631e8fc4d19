"""The 130 ComParE descriptors of a made-up voice, written as openSMILE writes them."""

import io
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter1d

from dembench.core.arrays import Floats
from dembench.core.files import atomic_writer
from dembench.curation.synthetic.voice import Voice

_SPECTRAL = ["Flux", "Centroid", "Entropy", "Variance", "Skewness", "Kurtosis", "Slope"]
_PLAIN = (
    *("F0final{}", "voicingFinalUnclipped{}", "jitterLocal{}", "jitterDDP{}", "shimmerLocal{}", "logHNR{}"),
    *("audspec_lengthL1norm{}", "audspecRasta_lengthL1norm{}", "pcm_RMSenergy{}", "pcm_zcr{}"),
    *(f"audSpec_Rfilt{{}}[{band}]" for band in range(26)),
    *("pcm_fftMag_fband250-650{}", "pcm_fftMag_fband1000-4000{}"),
    *(f"pcm_fftMag_spectralRollOff{percent}.0{{}}" for percent in (25, 50, 75, 90)),
    *(f"pcm_fftMag_spectral{measure}{{}}" for measure in _SPECTRAL),
    *("pcm_fftMag_psySharpness{}", "pcm_fftMag_spectralHarmonicity{}"),
    *(f"mfcc{{}}[{number}]" for number in range(1, 15)),
)
DESCRIPTORS = tuple(name.format(ending) for ending in ("_sma", "_sma_de") for name in _PLAIN)
_PITCH, _HARMONICS_TO_NOISE, _ENERGY = 0, 5, 8


def made_up_descriptors(random: np.random.Generator, voice: Voice) -> Floats:
    """(frames, 130). Pitch and energy are the voice's, and the rest is smoothed noise."""
    plain = uniform_filter1d(random.normal(0, 1, (len(voice.time), len(_PLAIN))), 3, axis=0)
    plain[:, _PITCH] = voice.pitch * voice.voiced
    plain[:, _HARMONICS_TO_NOISE] = np.where(voice.voiced, 10 + plain[:, _HARMONICS_TO_NOISE], -100)
    plain[:, _ENERGY] = voice.loudness
    return np.hstack([plain, np.gradient(plain, axis=0)])


def write_opensmile(path: Path, time: Floats, descriptors: Floats) -> None:
    """As ARFF if the name ends so, and else as CSV. Four digits keep the files small."""
    if path.suffix == ".arff":
        attributes = "".join(f"@attribute {name} numeric\n" for name in ("frameTime", *DESCRIPTORS, "class"))
        header = f"@relation openSMILE_features\n\n@attribute name string\n{attributes}\n@data\n\n"
        row = ",".join(["'unknown'", "%.6f", *["%.4g"] * len(DESCRIPTORS), "?"])
    else:
        header = ";".join(["name", "frameTime", *DESCRIPTORS]) + "\n"
        row = ";".join(["'unknown'", "%.6f", *["%.4g"] * len(DESCRIPTORS)])
    text = io.StringIO()
    np.savetxt(text, np.column_stack([time, descriptors]), row)
    with atomic_writer(path) as file:
        file.write((header + text.getvalue()).encode())
