import errno

import pytest

from dembench.curation.mri import workers


def failing(_):
    raise Exception("The tool does not say why.")


def test_a_tool_that_fails_on_a_full_disk_does_not_exclude_its_scan(tmp_path, monkeypatch):
    def no_room(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(workers, "parallel_map", lambda step, items, **_: list(map(step, items)))
    pool = workers.Workers(tmp_path, 1, False)
    assert pool.map(failing, ["scan"], "T1")[0].code == "scan_failed"
    monkeypatch.setattr("os.fsync", no_room)
    with pytest.raises(OSError, match="No space left"):
        pool.map(failing, ["scan"], "T1")
