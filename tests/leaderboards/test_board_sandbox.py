"""Harmless scripts, a dummy label file, and a loopback listener that the test starts."""

import json
import shutil
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from dembench.core import CheckFailed, InputError
from dembench.curation import publish
from dembench.leaderboards import board_secret, build_site, init_board, run_models, submit
from dembench.leaderboards.sandbox.confining import confined, refuse_unless_confined
from dembench.leaderboards.settings import Limits

pytestmark = pytest.mark.skipif(shutil.which("bwrap") is None, reason="needs bubblewrap on PATH")

MEAN = """
import json, numpy as np
print("id,probability")
for case in json.load(open("/inputs/task.json"))["cases"]:
    print(case, np.nanmean(np.load(f"/inputs/signal/{case}.values.npy")), sep=",")
"""
ATTEMPT = """
def works(step):
    try:
        step()
    except (OSError, MemoryError):
        return False
    return True
"""


def inside(code, mounts=None, **limits):
    return confined([sys.executable, "-S", "-c", ATTEMPT + code], mounts or {}, Limits(**limits))


@pytest.fixture
def model_board(tmp_path, small_release):
    return init_board(tmp_path / "board", small_release(tmp_path / "release")).root


def add(board, name, code, **options):
    (board.parent / "predict.py").write_text(code)
    return submit(
        board, board.parent / "predict.py", name, command="python predict.py", streams=["signal"], **options
    )


def test_a_model_reads_only_what_it_is_shown_and_writes_only_scratch(tmp_path, monkeypatch):
    shown, hidden = tmp_path / "shown", tmp_path / "dummy-labels.csv"
    shown.mkdir()
    for path in (shown / "input.csv", hidden):
        path.write_text("id,label")
        path.chmod(0o666)
    shown.chmod(0o777)
    monkeypatch.setenv("DUMMY_SECRET", "dummy")
    reads = ["/inputs/input.csv", str(hidden), f"/inputs/../{hidden.name}"]
    writes = ["/tmp/new", "/inputs/input.csv", "/inputs/new", "/new", "/dev/new"]
    code = f"""
import os
print([works(lambda: open(path)) for path in {reads}], [works(lambda: open(path, "w")) for path in {writes}])
print("DUMMY_SECRET" in os.environ, os.getuid())
"""
    found = inside(code, {"/inputs": shown}).output.decode().splitlines()
    assert found == ["[True, False, False] [True, False, False, False, False]", "False 65534"]


def test_a_model_cannot_reach_a_loopback_listener():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        code = f"import socket; print(works(lambda: socket.create_connection({address}, 5)))"
        assert inside(code).output == b"False\n"
        socket.create_connection(address, 5).close()  # from outside, it does answer


def test_processes_memory_and_scratch_are_limited():
    code = """
import subprocess
print(works(lambda: bytearray(2**20)), works(lambda: bytearray(2**28)))
print([works(lambda: open(f"/tmp/{name}", "wb").write(bytes(700_000))) for name in "ab"])
print(sum(works(lambda: subprocess.Popen(["sleep", "5"])) for _ in range(12)))
"""
    *limited, started = inside(
        code, processes=8, memory_megabytes=128, scratch_megabytes=1
    ).output.splitlines()
    assert limited == [b"True False", b"[True, False]"]
    assert 0 < int(started) < 8


def test_memory_is_limited_for_all_processes_together():
    code = "import os, time; os.fork(); os.fork(); held = b'x' * 40 * 2**20; time.sleep(20)"
    assert inside(code, memory_megabytes=100).failure == "It used more than 100 MB of memory."


def test_a_hang_is_ended_with_everything_that_it_started():
    def sleeping():
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                if path.read_bytes() == b"sleep\x0031.4159\x00":
                    yield path

    outcome = confined(["sh", "-c", "setsid sleep 31.4159 & sleep 31.4159"], {}, Limits(seconds=0.5))
    time.sleep(0.5)
    assert (outcome.failure, list(sleeping())) == ("It ran for more than 0.5 seconds.", [])


def test_a_model_that_fails_fails_alone(model_board, tmp_path):
    init_board(model_board, settings={"sandbox.seconds": 5, "sandbox.output_megabytes": 1})
    scripts = {
        "good": MEAN,
        "hangs": "import time; time.sleep(60)",
        "crashes": "import os, sys; print('for the organiser', file=sys.stderr, flush=True); os.abort()",
        "floods": "print('x' * 2**21)",
        "babbles": "print('id,probability\\nrec12,0.5')",
    }
    for name, code in scripts.items():
        add(model_board, name, code)
    runs = {each.entry: each for each in run_models(model_board)}
    assert {name: each.failure for name, each in runs.items()} == {
        "good": None,
        "hangs": "It ran for more than 5 seconds.",
        "crashes": "It ended with an error.",
        "floods": "It wrote more than 1 MB.",
        "babbles": "Its output is not valid predictions.",
    }
    assert "for the organiser" in runs["crashes"].log.read_text()
    site = build_site(model_board, tmp_path / "site")
    (entry,) = site.leaderboard.entries
    assert (entry.name, entry.kind, entry.metrics["brier"].value) == ("good", "run by the board", 0)
    assert len(site.problems) == 4
    assert "for the organiser" not in site.page.read_text(encoding="utf-8")
    assert run_models(model_board) == []


def test_a_changed_model_is_not_ranked_until_it_has_run(model_board, built):
    add(model_board, "mine", MEAN)
    run_models(model_board)
    add(model_board, "mine", MEAN.replace("case, np", "case, 1 - np"), replace=True)
    assert "has not been run" in built(model_board)["invalid"][0]["reason"]
    run_models(model_board)
    assert built(model_board)["entries"][0]["metrics"]["auroc"]["value"] == 0


def test_inputs_say_nothing_by_name_order_time_or_offset(model_board):
    code = """
import glob, json, os, sys, numpy as np
cases, paths = json.load(open("/inputs/task.json"))["cases"], glob.glob("/inputs/**", recursive=True)
def load(part): return [np.load(f"/inputs/signal/{case}.{part}.npy").ravel().tolist() for case in cases]
files = [os.stat(path).st_mtime for path in paths if os.path.isfile(path)]
text = str(paths) + open("/inputs/task.json").read()
json.dump([cases, text, files, load("values"), load("coordinates")], sys.stderr)
sys.exit(1)
"""
    add(model_board, "curious", code)
    seen = [json.loads(run_models(model_board, again=True)[0].log.read_text()) for _ in range(3)]
    cases, text, times, values, coordinates = seen[0]
    assert set(cases).isdisjoint(seen[1][0])
    assert len({str(each[3]) for each in seen}) > 1
    assert "rec" not in text
    assert (set(times), coordinates) == ({0}, [[0, 1, 2]] * 12)
    assert np.isnan([each[0] for each in values]).all()


@pytest.mark.parametrize("shape", [["frames", 1], [1, "frames", 1]])
def test_an_onnx_model_gets_each_recordings_valid_frames(model_board, tmp_path, built, shape):
    from onnx import TensorProto, helper, save

    ends = (
        helper.make_tensor_value_info("x", TensorProto.FLOAT, shape),
        helper.make_tensor_value_info("p", TensorProto.FLOAT, None),
    )
    graph = helper.make_graph([helper.make_node("ReduceMean", ["x"], ["p"])], "mean", ends[:1], ends[1:])
    save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8),
        tmp_path / "m.onnx",
    )
    submit(model_board, tmp_path / "m.onnx", "mean", streams=["signal"])
    assert run_models(model_board)[0].failure is None
    assert built(model_board)["entries"][0]["metrics"]["brier"]["value"] == 0


def test_without_a_sandbox_nothing_runs(model_board, tmp_path, monkeypatch):
    add(model_board, "mine", f"open({str(tmp_path / 'ran')!r}, 'w')")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(CheckFailed, match="apt install bubblewrap"):
        run_models(model_board)
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'No permissions to create a namespace.' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    with pytest.raises(CheckFailed, match="no sandbox here: No permissions"):
        run_models(model_board)
    assert not (tmp_path / "ran").exists()


def test_labels_among_the_software_are_refused():
    with pytest.raises(CheckFailed, match="which models can read"):
        refuse_unless_confined([Path(sys.prefix, "labels.csv")])


def test_the_example_in_the_docs_runs_on_a_copy_without_test_labels(tmp_path, release, built):
    source = shutil.copytree(release.root, tmp_path / "release", ignore=shutil.ignore_patterns(".dembench"))
    copy = publish(source, dry_run=True, withhold_test_labels=True, allow_unchecked_faces=True, jobs=1)
    board = init_board(tmp_path / "board", copy.test_labels, inputs=copy.folder).root
    page = Path(__file__).parents[2].joinpath("docs/submitting.md").read_text(encoding="utf-8")
    (tmp_path / "predict.py").write_text(page.split("```py\n")[1].split("```")[0])
    submit(board, tmp_path / "predict.py", "example", command="python predict.py", streams=["pose"])
    fork = shutil.copytree(board, tmp_path / "fork", ignore=shutil.ignore_patterns("private"))
    assert run_models(fork, inputs=copy.folder)[0].failure is None
    found = built(fork, secret=board_secret(board))
    assert [each["name"] for each in found["entries"] + found["references"]] == [
        "example",
        "chance",
        "shortcut",
    ]


def test_another_release_is_not_handed_to_a_model(model_board, tmp_path, release):
    add(model_board, "mine", MEAN)
    with pytest.raises(InputError, match="another split or other streams"):
        run_models(model_board, inputs=release.root)
