import json

import numpy as np
import pandas as pd
import pytest

from dembench.core.errors import InputError
from dembench.curation import import_cohort, synth_prompt
from dembench.curation.synthetic.behaviour import Habits, Motion
from dembench.curation.synthetic.openface import draw_intensities, write_openface

TABLES = {"forms": ["openface"], "seconds": 0.5}


def test_every_form_is_imported_and_they_agree_on_the_failed_frames(tmp_path):
    forms = ["frames", "video", "openface", "hog", "mesh", "audio"]
    root = synth_prompt(tmp_path / "cohort", subjects=2, settings={"forms": forms, "seconds": 0.5}, jobs=1)
    release = import_cohort("prompt", root, tmp_path / "release")
    case = release.case(release.kept["P001-v1-free_talk"])
    assert release.manifest.synthetic
    assert {"frame_2.jpg", "frame_10.jpg", "Thumbs.db"} < {path.name for path in case.path("video").iterdir()}
    assert (len(case.stream("video")), len(case.stream("audio"))) == (15, 8000)
    valid = [case.stream(name).valid.tolist() for name in ("action_units", "hog", "landmarks")]
    assert valid[0] == valid[1] == valid[2]
    assert valid[0].count(False) == 1


def test_a_cohort_has_its_quirks_and_a_second_one_replaces_it_whole(tmp_path):
    root = synth_prompt(tmp_path / "a", subjects=24, settings=TABLES, jobs=1)
    groups = pd.read_csv(root / "subjects.csv")["diagnosis"].value_counts().to_dict()
    assert groups == {"dementia": 11, "control": 11, "depression": 1, "bipolar": 1}
    visits, tables = pd.read_csv(root / "visits.csv"), list(root.glob("openface/*/*/*.csv"))
    assert visits["subject"].value_counts().nunique() > 2
    assert len(visits) == len(tables) + 1
    assert {len(pd.read_csv(path).columns) for path in tables} == {51, 54, 431, 714}
    synth_prompt(root, subjects=3, seed=1, settings=TABLES, jobs=1)
    assert (
        len(list(root.glob("openface/P*"))) == json.loads((root / "synth.json").read_text())["subjects"] == 3
    )


@pytest.mark.parametrize(("version", "real"), [(1, "pyfeat_openface1"), (2, "facsvatar_openface2_120rows")])
def test_the_header_is_a_real_files(shared, tmp_path, version, real):
    random = np.random.default_rng(0)
    motion = Motion.draw(random, Habits(), 0.2, 30)
    write_openface(
        tmp_path / "a.csv", motion, draw_intensities(motion, random), version=version, landmarks=True
    )
    paths = tmp_path / "a.csv", shared / "features" / "openface" / f"{real}.csv"
    assert len({path.read_text().splitlines()[0] for path in paths}) == 1


def test_bad_settings_and_somebodys_own_cohort_are_refused(tmp_path):
    for settings in ({"forms": ["gif"]}, {"tasks": ["../up"]}, {"lighting": 2}, {"second": 1}):
        with pytest.raises(InputError, match="etting"):
            synth_prompt(tmp_path, settings=settings)
    (tmp_path / "video").mkdir()
    with pytest.raises(InputError, match="would replace its video"):
        synth_prompt(tmp_path)
