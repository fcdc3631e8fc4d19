import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cohorts import cohort
from videos import face_frames, write

from dembench.cli import run_demo

DEMBENCH = Path(sys.executable).with_name("dembench")


@pytest.fixture
def dembench(tmp_path):
    def call(*arguments, exit_code=0):
        done = subprocess.run([DEMBENCH, *map(str, arguments)], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == exit_code, done.stderr
        assert "Traceback" not in done.stderr
        return json.loads(done.stdout) if "--json" in arguments else done.stdout + done.stderr

    return call


def modules_after(code):
    done = subprocess.run(
        [sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"],
        capture_output=True,
        text=True,
        check=True,
    )
    return set(done.stdout.split())


def test_help_loads_no_heavy_library():
    loaded = modules_after("from dembench.cli.app import app; app(['--help'], standalone_mode=False)")
    assert "click" in loaded
    assert not loaded & {"numpy", "pandas", "pydantic", "av", "cv2", "rich"}


def test_scoring_loads_no_video_library():
    loaded = modules_after(
        "import pandas as pd; from dembench.benchmark import score\n"
        "t = pd.DataFrame(dict(id=range(4), subject=range(4), label=[0, 1] * 2, probability=[.2, .4, .6, "
        ".8]))\n"
        "score(t, t).to_html()"
    )
    assert "pandas" in loaded
    assert not loaded & {"av", "cv2", "ai_edge_litert", "sklearn", "torch", "dembench.curation"}


def test_track_writes_landmarks_and_times(dembench, tmp_path):
    write(tmp_path / "a clip é.mp4", face_frames())
    assert dembench("track", "a clip é.mp4", "--out", "new/t.npz", "--json")["face_frames"] == 10
    stored = np.load(tmp_path / "new" / "t.npz")
    assert (stored["landmarks"].shape, stored["time"].shape) == ((10, 478, 3), (10,))
    assert "a face in 10 of 10 frames" in dembench("track", "a clip é.mp4", "--out", "t.npz")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("track gone.mp4 --out t.npz", "gone.mp4: There is no such file"),
        ("curate gone.csv --out r", "gone.csv cannot be read"),
        ("curate gone.csv --out r --set gate.seconds=1", "Did you mean 'gate.min_seconds'"),
        ("run . --model chance --out r", "is not a release"),
        ("score p.csv --labels gone.csv", "gone.csv cannot be read"),
        ("score p.csv", "--labels"),
        ("leaderboard build . --out s", "is not a board"),
        ("synth clips --out file/below", "file/below"),
    ],
)
def test_bad_input_exits_with_2_and_a_message(dembench, tmp_path, command, message):
    (tmp_path / "file").touch()
    assert message in dembench(*command.split(), "--json", exit_code=2)["error"]


def test_what_a_model_prints_stays_out_of_the_json(dembench, release, tmp_path):
    (tmp_path / "loud.py").write_text(
        "import os\nfrom dembench.baselines import Chance\n"
        "class Loud(Chance):\n    def describe(self): print('a'); os.write(1, b'b'); return {}\n"
    )
    assert dembench("run", release.root, "--model", "loud:Loud", "--out", "r", "--json")["subjects"] == 6


def test_curate_names_a_class_that_cannot_be_tested(dembench, tmp_path):
    for number in range(3):
        write(tmp_path / f"{number}.mp4", face_frames(seed=number))
    (tmp_path / "c.csv").write_text("source,label,subject\n0.mp4,a,p0\n1.mp4,a,p1\n2.mp4,typo,p2\n")
    assert "test split has no recording labelled typo" in dembench(
        "curate", "c.csv", "--out", "r", "--set", "gate.min_seconds=0"
    )
    assert "no recording labelled typo" in dembench(
        "run", "r", "--model", "chance", "--out", "x", exit_code=2
    )
    assert "last one's: gate.min_seconds from 0.0 to 10.0." in dembench("curate", "c.csv", "--out", "r")


def test_a_release_is_verified_compared_published_and_withdrawn_from(dembench, release, tmp_path):
    shutil.copytree(release.root, tmp_path / "r")
    assert dembench("verify", "r", "--json")["ok"]
    assert "--allow-unchecked-faces" in dembench("publish", "r", "--dry-run", exit_code=1)
    assert "Nothing was sent" in dembench("publish", "r", "--dry-run", "--allow-unchecked-faces")
    assert "no links" in dembench("rebuild", "r", "--out", "again", exit_code=2)
    removed = dembench("withdraw", "r", "s001", "--json")["recordings"]
    assert f"Removed ({len(removed)}): s001-1" in dembench("diff", release.root, "r")
    (tmp_path / "r" / "README.md").write_text("edited")
    assert "README.md has changed" in dembench("verify", "r", exit_code=1)


def test_compare_and_audit(dembench, release, tmp_path):
    for name, seed in (("a", 0), ("b", 1)):
        cohort(seed=seed).assign(sex="f").to_csv(tmp_path / f"{name}.csv", index=False)
    (pair,) = dembench("compare", "a.csv", "b.csv", "--labels", "a.csv", "--json")["comparisons"]
    assert {"a", "b", "difference", "p_permutation", "p_delong"} <= pair.keys()
    assert "cannot tell a from b" in dembench("compare", "a.csv", "b.csv", "--labels", "a.csv")
    assert "PPV at 5% prevalence" in dembench(
        "score", "a.csv", "--labels", "a.csv", "--by", "sex", "--set", "prevalence=0.05"
    )
    found = dembench("audit", release.root, "--no-card", "--json")
    assert (found["confounded"], "age" in found["verdict"]) == (False, True)


def test_a_deep_model_ends_with_its_results(dembench, release):
    assert "nanobind" not in dembench(
        "run", release.root, "--model", "tsmixer", "--set", "epochs=1", "--out", "run"
    )


def test_a_leak_exits_with_1(dembench, tmp_path):
    (tmp_path / "c.csv").write_text("source,label,subject,split\n1.mp4,a,p1,train\n2.mp4,a,p1,test\n")
    assert "p1 (train and test)" in dembench("curate", "c.csv", "--out", "r", exit_code=1)


def test_real_clips_go_from_a_list_to_a_leaderboard(dembench, shared, tmp_path):
    table = pd.read_csv(shared / "clips" / "clips.csv")
    subject = table["person"].where(table["person"] != "-", table["file"])
    label = ["ab"[code % 2] for code in pd.factorize(subject)[0]]
    clips = pd.DataFrame(
        {"source": [shared / "clips" / name for name in table["file"]], "subject": subject, "label": label}
    )
    clips.to_csv(tmp_path / "clips.csv", index=False)

    curated = dembench("curate", "clips.csv", "--out", "release", "--set", "gate.min_seconds=1.5", "--json")
    assert curated["excluded"] == {
        "intel_asl_thanks": ["eyes_covered"],  # a small, soft face, seen from below
        "intel_bottles": ["no_face"],
        "jefapato_2s": ["too_short"],
        "nasa_rotated": ["no_face", "too_short"],
        "pyfeat_no_face": ["no_face"],
    }
    run = "run", "release", "--model", "microdynamics-rf", "--out", "run"
    assert "window_seconds" in dembench(*run, exit_code=2)
    report = dembench(*run, "--set", "window_seconds=1", "--set", "hop_seconds=0.5", "--json")
    assert set(report["metrics"]) >= {"auroc", "average_precision", "brier", "f1", "accuracy"}
    assert (report["subjects"], report["synthetic"]) == (curated["subjects"]["test"], False)
    assert dembench("score", "run/predictions.csv", "--labels", "release", "--json") == report
    table = dembench("score", "run/predictions.csv", "--labels", "release", "--out", "report")
    assert f"{report['metrics']['auroc']['value']:.3f}" in table
    assert json.loads((tmp_path / "report" / "report.json").read_text()) == report

    dembench("leaderboard", "init", "board", "--labels", "release")
    dembench("leaderboard", "submit", "board", "run", "--name", "[bold]forest")
    assert "[bold]forest" in dembench("leaderboard", "build", "board", "--out", "site")
    assert "[bold]forest" in (tmp_path / "site" / "index.html").read_text()


def test_the_demo_ranks_the_baseline_and_chance(tmp_path):
    done = run_demo(tmp_path, subjects=8)
    rows = done.site.leaderboard.rankings[0].standings
    assert [row.name for row in rows] == ["microdynamics-rf", "chance", "shortcut"]
    for page in (done.run.page, done.site.page, done.release.root / "README.md"):
        assert "Synthetic data" in page.read_text()
