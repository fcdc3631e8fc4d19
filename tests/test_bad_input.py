"""Damaged and enormous input gets a result or a clear error. perf/fuzz.py runs many more rounds."""

import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from fuzz import outcome
from hypothesis import given
from hypothesis import strategies as st
from input_samples import put, samples
from mutating import WORDS

from dembench.core import InputError
from dembench.core.settings import check_settings, gather_settings
from dembench.core.tables import read_table
from dembench.curation.columns import read_dates, read_seconds
from dembench.curation.download.links import parse_link
from dembench.curation.importing.settings import PromptSettings

SAMPLES = samples()
SHORT_WORDS = [word for word in WORDS if len(word) < 500 and "\0" not in word]


def spellings(*parts):
    return st.lists(st.sampled_from([*parts * 9, *SHORT_WORDS]), min_size=1, max_size=6).map("".join)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_is_read_or_refused(tmp_path, name):
    sample = SAMPLES[name]
    put(folder := tmp_path / "data", sample.files)
    sample.read(folder)
    is_import = len(sample.files) > 3 or name == "cohort.csv"  # a round then writes a release
    found = Counter(outcome(sample, folder, number) for number in range(2 if is_import else 25))
    assert found.keys() <= {"read", "refused"}
    assert is_import or found["refused"]


@pytest.mark.skipif(sys.platform != "linux", reason="it caps and reads memory as Linux does")
def test_headers_that_claim_gigabytes_and_very_long_lines_get_a_short_error():
    rounds = {
        "clips.parquet": 5908,
        "curate.toml": 5244,
        "0.jpg": 5168,
        "face.png": 5264,
        "patterns.toml": 5058,
    }
    script = Path(__file__).resolve().parents[1] / "perf" / "fuzz.py"
    for name, number in rounds.items():
        command = [sys.executable, script, "--rounds", "1", "--first", str(number), name]
        assert "1 refused, 0 faults" in subprocess.run(command, capture_output=True, text=True).stdout


@pytest.mark.skipif(sys.platform != "linux", reason="it caps and reads memory as Linux does")
def test_input_past_each_limit_is_refused_under_a_memory_cap():
    script = Path(__file__).resolve().parents[1] / "perf" / "limits.py"
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        ("0.jpg", "dembench.curation.video.limits.MAX_FRAMES"),
        ("0.dcm", "dembench.curation.readers.dicom.MAX_SLICES"),
        ("s_000000000000_keypoints.json", "dembench.curation.readers.openpose.MAX_FRAMES"),
    ],
)
def test_a_folder_of_too_many_files_is_refused(tmp_path, monkeypatch, name, limit):
    put(tmp_path, SAMPLES[name].files)
    monkeypatch.setattr(limit, 1)
    with pytest.raises(InputError, match=r"limit (of|is) 1\b"):
        SAMPLES[name].read(tmp_path)


@given(spellings("https://", "youtube.com", "example.org", "/watch?v=", "aB3_xYz01Qa", "#", ":", "@", "["))
def test_a_link_has_one_form(source):
    link = parse_link(source)
    assert link is None or parse_link(link.url) == link


@given(spellings("1", "12", "2010", ":", "/", "-", ".", " ", "Mar", "T"))
def test_any_cell_is_a_time_or_a_date_or_is_refused_with_its_row(cell):
    table = read_table(pd.DataFrame({"id": ["a"], "when": [cell]}), "test", {}, ["id"])
    for read in (read_seconds, read_dates):
        try:
            (found,) = read(table, "when")
        except InputError as error:
            found = "row 0" in str(error) or pytest.fail(str(error))
        assert found is not None or not table.given("when")[0]


@given(st.lists(spellings("labels", "split", "seed", ".", "=", "[", "]", "{", "}", ","), max_size=3))
def test_any_pairs_are_settings_or_are_refused(pairs):
    with suppress(InputError):
        assert isinstance(check_settings(PromptSettings, gather_settings(None, pairs)), PromptSettings)
