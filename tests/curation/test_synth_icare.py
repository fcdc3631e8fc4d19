import json

import numpy as np
import pandas as pd
import pytest

from dembench.core import InputError
from dembench.curation import import_cohort, synth_icare
from dembench.curation.synthetic.icare import IcareSettings, _cohort

FORMS = ["openface", "openpose", "opensmile", "audio"]


def test_a_cohort_imports_with_its_quirks_and_its_effect(tmp_path):
    settings = {"forms": FORMS, "sessions": 1, "activations": 2, "seconds": 1.5}
    root = synth_icare(tmp_path / "root", subjects=6, effect=2, settings=settings, jobs=1)
    release = import_cohort("icare", root, tmp_path / "release")
    assert release.manifest.synthetic
    assert [row.excluded for row in release.recordings].count(("no_label",)) == 1
    assert (root / "p03" / "s01" / "opensmile.arff").exists()
    assert not {"audio", "descriptors"} & release.kept["p04-s01-a1"].streams.keys()
    assert "skeleton" not in release.kept["p04-s02-a1"].streams
    assert len(json.loads(min((root / "p01" / "s01" / "openpose").iterdir()).read_text())["people"]) == 2

    measures = []
    for row in release.kept.values():
        if {"skeleton", "audio"} <= row.streams.keys():
            case = release.case(row)
            units, sound, pitch = map(case.stream, ("action_units", "audio", "descriptors"))
            assert np.nanmax(case.stream("skeleton").values[:, 0, 0]) < 400  # the caregiver's nose is at 545
            tone = np.abs(np.fft.rfft(sound.values[:, 0])).argmax() * 16_000 / len(sound)
            assert tone == pytest.approx(np.median(pitch.values[pitch.values[:, 0] > 0, 0]), rel=0.15)
            smile = units.values[units.valid, units.channels.index("AU12_r")].mean()
            measures.append((row.label == "positive", smile, tone))
    table = pd.DataFrame(measures, columns=["liked", "smile", "tone"]).groupby("liked")
    assert (table.min().loc[True] > table.max().loc[False]).all()


@pytest.mark.parametrize("effect", [0, 1])
def test_only_an_effect_ties_anything_to_the_ratings(effect):
    (_, activations, coding), sessions = _cohort(150, effect, 0, IcareSettings())
    rated = (activations["rating"] != "").to_numpy()
    liked = (activations["rating"] == "positive").to_numpy()[rated]
    first, second = (coding[coding["rater"] == rater].iloc[:, 4:].sum(axis=1).to_numpy() for rater in "AB")
    assert 0.63 < liked.mean() < 0.73
    assert 0.8 < np.corrcoef(first, second)[0, 1] < 0.99
    for shown in (np.concatenate([each.pleasures for each in sessions]), first):
        assert (abs(np.corrcoef(liked, shown[rated])[0, 1]) > 0.1) == bool(effect)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"subjects": 1}, "subjects is 1"),
        ({"settings": {"forms": ["hog"]}}, "forms"),
        ({"settings": {"second": 3}}, "Did you mean 'seconds'"),
    ],
)
def test_bad_settings_are_refused(tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        synth_icare(tmp_path, **arguments)


def test_a_real_participants_folder_is_never_replaced(tmp_path):
    (tmp_path / "p01").mkdir()
    with pytest.raises(InputError, match="would replace its p01"):
        synth_icare(tmp_path)
    assert (tmp_path / "p01").exists()
