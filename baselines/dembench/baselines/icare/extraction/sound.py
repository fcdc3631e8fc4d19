"""Features of raw sound: openSMILE's ComParE descriptors, and DeepSpectrum embeddings."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from scipy.signal import resample_poly

from dembench.baselines.icare.extraction.image_network import SPECTROGRAM_PIXELS, ImageNetwork
from dembench.baselines.icare.extraction.spectrogram import SAMPLE_RATE, mel_power, spectrogram_picture
from dembench.baselines.windows import step_seconds
from dembench.core.arrays import Booleans, Floats, Pixels
from dembench.core.errors import InputError
from dembench.core.stream import Stream

SPECTROGRAMS_PER_SECOND = 4
_SPECTROGRAM_SECONDS = 1.0
_SHORTEST_SECONDS = 0.25


def clean_sound(audio: Stream, *, denoise: bool) -> Stream:
    """At 16 kHz. Denoising is spectral gating against a noise floor that follows the sound."""
    step = step_seconds(audio)
    if len(audio) * step < _SHORTEST_SECONDS:
        raise InputError(f"The sound lasts under {_SHORTEST_SECONDS} s. Check the recording's start and end.")
    samples = resample_poly(audio.values[:, 0], SAMPLE_RATE, round(1 / step))
    if denoise:
        import noisereduce

        with np.errstate(invalid="ignore", divide="ignore"):  # digital silence has no noise floor
            samples = np.nan_to_num(noisereduce.reduce_noise(samples, SAMPLE_RATE, stationary=False))
    times = audio.coordinates[0] + np.arange(len(samples)) / SAMPLE_RATE
    return Stream(
        samples.astype(np.float32).clip(-1, 1)[:, None], times, _heard(audio, times), audio.channels
    )


def descriptors(sound: Stream) -> Stream:
    """65 descriptors and their deltas, every 10 ms."""
    # Each of openSMILE's two tables ends by repeating its last start time, and not equally often.
    tables = (smile.process_signal(sound.values[:, 0], SAMPLE_RATE).droplevel("end") for smile in _smiles())
    plain, deltas = (each[~each.index.duplicated()] for each in tables)
    table = plain.join(deltas, how="inner")
    times = sound.coordinates[0] + table.index.total_seconds().to_numpy()
    return Stream(table.to_numpy(np.float32), times, _heard(sound, times), tuple(table.columns))


def spectrum_embeddings(sound: Stream, network: ImageNetwork) -> Stream:
    """A row for each quarter of a second, from the spectrogram of the second around it."""
    seconds, power = len(sound) / SAMPLE_RATE, mel_power(sound.values[:, 0])
    offsets = np.arange(np.ceil(seconds * SPECTROGRAMS_PER_SECOND)) / SPECTROGRAMS_PER_SECOND

    def pictures() -> Iterator[Pixels]:
        frames = power.shape[1]
        width = min(frames, round(frames / seconds * _SPECTROGRAM_SECONDS))
        middles = (offsets + 0.5 / SPECTROGRAMS_PER_SECOND) * frames / seconds
        for first in np.rint(middles - width / 2).clip(0, frames - width).astype(int):
            yield spectrogram_picture(power[:, first : first + width], SPECTROGRAM_PIXELS)

    times = sound.coordinates[0] + offsets
    return Stream(network.embed(pictures()), times, _heard(sound, times), network.channels)


def _heard(audio: Stream, times: Floats) -> Booleans:
    return np.take(audio.valid, np.searchsorted(audio.coordinates, times), mode="clip")


@cache
def _smiles() -> list[Any]:
    import opensmile

    levels = opensmile.FeatureLevel.LowLevelDescriptors, opensmile.FeatureLevel.LowLevelDescriptors_Deltas
    return [opensmile.Smile(opensmile.FeatureSet.IS13, level) for level in levels]
