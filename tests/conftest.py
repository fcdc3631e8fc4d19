from pathlib import Path

import pytest
from hypothesis import settings
from servers import Site, serving

from dembench.curation import curate, synth_clips
from dembench.curation.tracking.model_files import SHA256, model_bytes

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


def pytest_addoption(parser):
    parser.addoption(
        "--require-shared", action="store_true", help="fail, not skip, where ../shared is absent"
    )


@pytest.fixture(scope="session", autouse=True)
def tracker_models_only(tmp_path_factory):
    """With no face recognition model among them, results do not depend on reaching the Hub."""
    folder = tmp_path_factory.mktemp("models")
    for name in SHA256:
        (folder / name).write_bytes(model_bytes(name))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DEMBENCH_MODELS", str(folder))
        yield


@pytest.fixture
def site():
    with serving(Site()) as running:
        yield running


@pytest.fixture(scope="session")
def shared(request):
    """The folder of third-party test data."""
    if not (SHARED / "data").is_dir():
        stop = pytest.fail if request.config.getoption("--require-shared") else pytest.skip
        stop("needs the third-party test data in ../shared")
    return SHARED / "data"


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    """The clip list of a small synthetic cohort with a strong effect."""
    return synth_clips(tmp_path_factory.mktemp("cohort"), subjects=20, effect=2.5, seconds=7)


@pytest.fixture(scope="session")
def release(cohort, tmp_path_factory):
    """That cohort's release. Tests must not change it."""
    settings = {"gate.min_seconds": 5, "split.test": 0.3}
    return curate(cohort, tmp_path_factory.mktemp("release"), settings=settings)
