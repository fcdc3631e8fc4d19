import pytest

from dembench.core import InputError
from dembench.core.settings import check_settings, gather_settings
from dembench.curation.settings import CurateSettings


def test_a_pair_overrides_the_file(tmp_path):
    (tmp_path / "c.toml").write_text("positive = 1\n[gate]\nmin_seconds = 3\nmax_burnt_share = 0.5\n")
    found = check_settings(
        CurateSettings, gather_settings(tmp_path / "c.toml", ["gate.min_seconds=2", "name=007"])
    )
    assert (found.gate.min_seconds, found.gate.max_burnt_share, found.name, found.positive) == (
        2,
        0.5,
        "007",
        "1",
    )


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        (["gate.min_second=1"], "Did you mean 'gate.min_seconds'"),
        (["min_seconds=1"], "Did you mean 'gate.min_seconds'"),
        (["gate.min_seconds=soon"], "'gate.min_seconds' cannot be 'soon'"),
        (["gate.min_seconds=nan"], "finite"),
        (["gate.min_seconds"], "KEY=VALUE"),
        (["split.test=0.5", "split.validation=0.5"], "add up to less than 1"),
    ],
)
def test_a_bad_setting_says_how_to_fix_it(pairs, message):
    with pytest.raises(InputError, match=message):
        check_settings(CurateSettings, gather_settings(None, pairs))
