"""What every registered model must do, each cut down and on a release that has its streams."""

import pickle

import numpy as np
import pytest

from dembench.benchmark import available_models
from dembench.benchmark.running.folds import fit_fold
from dembench.benchmark.running.models import find_model
from dembench.curation import import_cohort, synth_adni, synth_prompt

SLICES = {"image_size": 32, "patch_size": 16, "depth": 1, "heads": 2, "head_width": 8, "width": 16}
SLICES |= {"hidden": 16, "slice_step": 20, "epochs": 1}
SMALL = {
    "inceptiontime": ("release", {"members": 1, "blocks": 1, "filters": 4, "epochs": 2}),
    "tsmixer": ("release", {"hidden": 8, "epochs": 2}),
    "patchtst": ("release", {"layers": 1, "hidden": 16, "epochs": 2}),
    "itransformer": ("release", {"layers": 1, "width": 16, "hidden": 16, "epochs": 2}),
    "timesnet": ("release", {"layers": 1, "width": 8, "kernels": 2, "periods": 2, "epochs": 2}),
    "mesh-lstm": ("release", {"frames": 32, "epochs": 2}),
    "hog-lstm": ("interviews", {"frames": 4, "hidden": 4, "epochs": 2}),
    "icare-cnn-lstm": ("release", {"filters": [4] * 3, "units": [4] * 3, "dense": 4, "epochs": 1}),
    "resnet50": ("scans", {"image_size": 36, "channels": 2, "slice_step": 20, "epochs": 1}),
    **dict.fromkeys(("ovitad", "vit", "vit-224-8", "deepvit", "cait"), ("scans", SLICES)),
    **{f"microdynamics-{head}": ("release", {"trees": 20}) for head in ("rf", "et")},
}


@pytest.fixture(scope="module")
def interviews(tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("interviews"), {"forms": ["hog"], "seconds": 0.5}
    return import_cohort(
        "prompt", synth_prompt(folder / "data", subjects=12, settings=settings, jobs=1), folder / "release"
    )


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans")
    root = synth_adni(folder / "data", subjects=12, settings={"modality": "fMRI"}, jobs=1)
    return import_cohort("adni", root, folder / "release", settings={"scans": "first"})


@pytest.mark.parametrize("name", available_models())
def test_a_model_is_seeded_blind_to_the_company_of_cases_and_usable_once_saved(name, request):
    fixture, settings = SMALL.get(name, ("release", {}))
    release = request.getfixturevalue(fixture)
    task, recipe = release.task(), find_model(name, settings, 0).given(jobs=1)
    first, second = (fit_fold(recipe, release, task, task.folds()[0]) for _ in range(2))
    assert first.test.to_csv() == second.test.to_csv()

    saved = pickle.dumps(first.model)
    cases = [release.case(release.kept[key], getattr(first.model, "facts", ())) for key in first.test.ids]
    np.testing.assert_allclose(
        pickle.loads(saved).predict_proba(cases[::-2]), first.test.scores[::-2], atol=1e-4
    )
    assert str(release.root).encode() not in saved
