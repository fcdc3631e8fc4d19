"""A seeded sample of what perf/faults.py tries."""

import random
import sys

import pytest

if sys.platform != "linux":
    pytest.skip("injecting faults needs Linux", allow_module_level=True)

from fault_cases import CASES
from faults import Broken, Trial, bench_in

SAMPLE = {
    "synth icare": "kill",
    "track": "kill limit twice",
    "curate": "kill damage",
    "import": "kill kill full twice",
    "withdraw": "kill full",
    "publish": "kill",
    "run": "kill limit",
    "score": "kill full",
    "leaderboard init --new-version": "kill kill full",
    "leaderboard submit": "kill kill limit twice",
    "leaderboard build": "kill damage",
}


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    with bench_in(tmp_path_factory.mktemp("work"), tmp_path_factory.mktemp("copies")) as made:
        yield made


@pytest.mark.parametrize("name", SAMPLE)
def test_a_fault_loses_nothing_and_a_rerun_gives_the_same(bench, name):
    trial, draw = Trial(bench, CASES[name], rewrite=bool(CASES[name].earlier)), random.Random(name)
    struck = [trial.attempt(fault, draw) for fault in SAMPLE[name].split()]
    assert any(struck)


def test_the_checks_notice_a_mixture_and_a_loss(bench):
    trial = Trial(bench, CASES["score"], rewrite=True)
    page = bench.folder / "out/report.html"
    new = page.read_bytes()
    bench.restore("before")
    page.write_bytes(new)
    with pytest.raises(Broken, match="mixture"):
        trial.require_old_or_new()
    page.unlink()
    with pytest.raises(Broken, match="lost"):
        trial.require_old_or_new()
