"""What format 1 stored still opens, and a newer format is refused.

`formats/1` holds synthetic outputs as dembench 0.1.0 wrote them. They are never to be written anew.
"""

import base64
import json
import lzma
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from releases import contents

from dembench.benchmark import load_model, run, score
from dembench.cli.app import main
from dembench.core import InputError, Release
from dembench.curation import verify, withdraw
from dembench.leaderboards import board_secret, build_site, check, submit

STORED = Path(__file__).with_name("formats") / "1"


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "1"))


def test_a_curated_release_opens_whole():
    release = Release.open("release")
    assert (verify(release).problems, release.manifest.synthetic) == ((), True)
    assert {row.id: row.excluded for row in release.recordings if row.excluded} == {"r8": ("missing",)}
    assert release.task().folds()[0]["test"] == ["r4", "r5", "r6", "r7"]
    for row in release.kept.values():
        landmarks, pose = map(release.case(row).stream, ("landmarks", "pose"))
        assert (landmarks.values.shape, pose.values.shape) == ((6, 478, 3), (6, 6))
        assert landmarks.coordinates == pytest.approx(np.arange(6) / 25)
        eyes = np.linalg.norm(landmarks.values[landmarks.valid, 33] - landmarks.values[:, 263], axis=1)
        assert eyes == pytest.approx(row.measured["eye_pixels"], rel=0.1)
    assert verify(withdraw("release", "s7").release).ok


def test_an_imported_release_finds_its_data_and_can_be_run():
    release = Release.open("imported")
    assert (verify(release).problems, release.data) == ((), Path("table").resolve())
    speeds = [release.case(row).stream("features").values.item() for row in release.recordings]
    assert speeds == pd.read_csv("table/cohort.csv")["speed"].tolist()
    assert run(release, "chance", "folds", task="folds", jobs=1).report.metrics["auroc"].value == 0.5


def test_a_run_is_scored_as_it_was_and_its_model_predicts():
    release, model, table = Release.open("release"), load_model("run"), pd.read_csv("run/predictions.csv")
    cases = [release.case(release.kept[key], model.facts) for key in table["id"]]
    assert model.predict_proba(cases) == pytest.approx(table[["p_control", "p_dementia"]].to_numpy())
    then, now = json.loads(Path("run/report.json").read_bytes())["metrics"], score("run", release).metrics
    assert now["auroc"].value == 0.625
    assert {name: now[name].value for name in then} == pytest.approx({k: v["value"] for k, v in then.items()})


def test_a_board_gives_the_same_ranking_and_takes_entries():
    def standings(document):
        rows = document["entries"] + document["references"]
        return [(row["name"], row["rank"], row["metrics"]["auroc"]["value"]) for row in rows]

    assert check("board", labels="release").passed
    build_site("board", "site", labels="release", jobs=1)
    then, now = (json.loads(Path(folder, "leaderboard.json").read_bytes()) for folder in (".", "site"))
    assert standings(now) == standings(then)
    assert standings(now)[:2] == [("three of four pairs", 1, 0.75), ("camera", 2, 0.625)]
    assert submit("board", "run", "camera", replace=True).is_dir()


COMMIT = f"--commit {'0' * 40} --author someone"
NEWER = {
    "release/release.json": [
        "verify release",
        "diff imported release",
        "tasks release",
        "withdraw release s1",
        "publish release --dry-run",
        "rebuild release --out new",
        "export release --out new",
        "preprocess release",
        "curate clips.csv --out release",
        "curate clips.csv --out new --previous release",
        "run release --model chance --out new",
        "score run --labels release",
        "compare run run/predictions.csv --labels release",
        "audit release",
        "paper microdynamics release --out new",
        "features release",
        "slices release --out new",
        "leaderboard init new --labels release",
        "leaderboard build board --labels release --out new",
    ],
    "imported/release.json": ["import table table/cohort.csv --out imported", "relocate imported table"],
    "release/tasks/holdout.json": ["run release --model chance --out new", "withdraw release s1"],
    "run/run.json": [
        "run release --model chance --out run",
        "score run --labels release",
        "compare run run/predictions.csv --labels release",
        "view clip.mp4 --run run",
        "leaderboard submit board run --name new",
    ],
    "run/report.json": ["score run/predictions.csv --labels release --out run"],
    "board/board.json": [
        "leaderboard init board --labels release",
        "leaderboard init board --title New",
        "leaderboard submit board run --name new",
        "leaderboard check board",
        f"leaderboard check board {COMMIT}",
        f"leaderboard accept board {COMMIT}",
        "leaderboard run board",
        "leaderboard build board --labels release --out new",
        "leaderboard secret board --labels release",
    ],
    "board/entries/camera-d6ac8e19/entry.json": [
        "leaderboard submit board run --name camera --replace",
        "leaderboard init board --labels release --positive control --new-version",
    ],
    "leaderboard.json": ["leaderboard build board --labels release --out ."],
}


@pytest.mark.parametrize(("name", "command"), [(name, each) for name in NEWER for each in NEWER[name]])
def test_a_newer_format_is_refused_and_nothing_changes(name, command, monkeypatch, capsys):
    Path("clips.csv").write_text("source,label,subject,synthetic\na.mp4,a,p1,true\nb.mp4,b,p2,true\n")
    Path(name).write_text('{"format_version": 2, "unheard of": []}')
    before = contents(Path())
    monkeypatch.setattr(sys, "argv", ["dembench", *shlex.split(command)])
    monkeypatch.setattr("dembench.core.parallel.warm_up", lambda *_: None)
    with pytest.raises(SystemExit) as ended:
        main()
    said = capsys.readouterr().err
    assert f"{Path(name).name} has format 2, and this dembench reads up to format 1. Upgrade" in said
    assert (ended.value.code, contents(Path())) == (2, before)


def test_a_secret_of_a_newer_format_is_refused():
    secret = json.loads(lzma.decompress(base64.b64decode(board_secret("board", labels="release"))))
    newer = base64.b64encode(lzma.compress(json.dumps(secret | {"format_version": 2}).encode())).decode()
    with pytest.raises(InputError, match="DEMBENCH_LABELS has format 2"):
        build_site("board", "site", secret=newer)
