import os
import subprocess
import sys

import pytest

from dembench.core import DembenchError, InputError
from dembench.core.parallel import parallel_map


def test_a_crash_costs_only_its_own_item():
    found = parallel_map(
        lambda n: os._exit(1) if n in (1, 4) else n * n, range(6), jobs=2, on_crash=lambda n: -n
    )
    assert found == [0, -1, 4, 9, -4, 25]


def test_an_unexpected_crash_is_reported():
    with pytest.raises(DembenchError, match="worker process died"):
        parallel_map(os._exit, [1])


def test_a_workers_error_reaches_the_caller():
    with pytest.raises(ValueError, match="invalid literal"):
        parallel_map(int, ["1", "x", "3"], jobs=2)


def test_no_workers_is_refused():
    with pytest.raises(InputError, match="jobs is 0"):
        parallel_map(int, ["1"], jobs=0)


def test_a_worker_that_is_killed_once_costs_nothing(tmp_path):
    def die_once(number):
        if number == 1 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return number

    assert parallel_map(die_once, range(3), jobs=1) == [0, 1, 2]
    assert (tmp_path / "died").exists()


def test_a_busy_worker_leaves_with_its_parent():
    code = "import os, time, dembench.core.parallel as p\n"
    code += "p.parallel_map(lambda _: (print('busy', flush=True), time.sleep(120)), [0])"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", code], text=True, **pipes) as parent:
        assert parent.stdout.readline() == "busy\n"
        parent.kill()
        assert parent.communicate(timeout=30)[0] == ""  # the pipe closes once the worker has gone too
