import gc
import os
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings
from servers import Site, serving

from dembench.core import Release
from dembench.curation import curate, synth_clips
from dembench.curation.tracking.model_files import SHA256, model_bytes

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


def pytest_configure():
    # Test processes inherit this, and would otherwise each start a thread for every core.
    os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_collection_finish():
    # statsmodels collects garbage on each call, which is slow with torch imported.
    gc.freeze()


def pytest_unconfigure():
    gc.unfreeze()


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
def common(tmp_path_factory):
    """A folder that every test process of this run sees."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


@pytest.fixture(scope="session")
def cohort(common):
    """The clip list of a small synthetic cohort with a strong effect."""
    with FileLock(common / "cohort.lock"):
        if not (common / "cohort/synth.json").exists():
            synth_clips(common / "cohort", subjects=20, effect=2.5, seconds=7)
    return common / "cohort/clips.csv"


@pytest.fixture(scope="session")
def release(cohort, common):
    """That cohort's release. Tests must not change it."""
    with FileLock(common / "release.lock"):
        if not (common / "release/release.json").exists():
            curate(cohort, common / "release", settings={"gate.min_seconds": 5, "split.test": 0.3})
    return Release.open(common / "release")
