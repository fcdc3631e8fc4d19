"""Every command that writes, on inputs as small as it takes. `faults.py` runs them."""

import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class Case:
    command: str  # {NAME} stands for the text of the file NAME.txt
    records: str  # its outputs: a file alone, or the document that stands for its folder
    needs: str = ""  # from INPUTS
    earlier: str = ""  # what wrote the output that it replaces, where there can be one
    workers: bool = False  # whether one is to crash; not in the demo, whose split would then differ
    deletes_first: bool = False


def _clips() -> None:
    from dembench.curation.synthetic.behaviour import Habits, Motion
    from dembench.curation.synthetic.clips import write_video
    from dembench.curation.synthetic.drawing import Looks, Scene, draw_frame

    rows = ["id,source,label,subject,split,synthetic"]
    for number in range(8):
        random = np.random.default_rng(number)
        looks, scene = Looks.draw(random), Scene.draw(random, 320, 240)
        motion = Motion.draw(random, Habits(), 0.24, 25)
        write_video(
            Path(f"clips/{number}.mp4"), (draw_frame(looks, scene, motion, at) for at in range(6)), 25
        )
        rows.append(
            f"r{number},{number}.mp4,{'ab'[number % 2]},s{number},{('train', 'test')[number // 4]},true"
        )
    Path("clips/clips.csv").write_text("\n".join(rows))
    Path("clips/fewer.csv").write_text("\n".join(rows[:-1]))


def _links() -> None:
    server, (header, *rows) = Path("server.txt").read_text(), Path("clips/clips.csv").read_text().split("\n")
    rows = [row.replace(",", f",{server}/clips/", 1) for row in rows]
    Path("links.csv").write_text("\n".join([header, *rows]))


def _tables() -> None:
    Path("table").mkdir()
    rows = [(f"t{n * 7 % 24:02}", n, n % 2, round(n % 2 + n / 9, 3)) for n in range(24)]
    for name, part in ("cohort", rows), ("fewer", rows[:-2]):
        lines = ["id,subject,label,speed", *(",".join(map(str, row)) for row in part)]
        Path(f"table/{name}.csv").write_text("\n".join(lines))
    for name, weight in ("good", 1), ("poor", -0.3):
        Path(f"{name}.csv").write_text(
            "id,score\n" + "\n".join(f"{row[0]},{weight * row[3]}" for row in rows)
        )
    shutil.copytree("table", "moved")


def _models() -> None:
    for name, chance in ("one", 0.25), ("other", 0.75):
        Path(f"{name}.py").write_text(
            "import json\nprint('id,probability')\n"
            f"for case in json.load(open('/inputs/task.json'))['cases']: print(case + ',{chance}')\n"
        )


def _pull_request() -> None:
    from dembench.leaderboards import submit

    def git(*words: str) -> str:
        command = ["git", "-C", "board", "-c", "user.name=Test", "-c", "user.email=test@example.org", *words]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def commit(name: str) -> None:
        git("add", "--all")
        git("commit", "--message", name)
        Path(f"{name}.txt").write_text(git("rev-parse", "HEAD"))

    git("init", "--initial-branch=main")
    commit("start")
    git("switch", "--create", "fork")
    for name in "poor", "good":
        submit("board", f"{name}.csv", "theirs", replace=True)
        commit(name)
    git("switch", "main")


def _faces() -> None:
    import safetensors.torch
    import torch
    from torch import nn

    torch.manual_seed(0)
    shapes = {"features.0": (3, 4, 11), "features.3": (4, 4, 5)}
    shapes |= {f"features.{at}": (4, 4, 3) for at in (6, 8, 10)}
    layers: dict[str, nn.Module] = {name: nn.Conv2d(*shape) for name, shape in shapes.items()}
    layers |= {"classifier.1": nn.Linear(4 * 36, 8), "classifier.4": nn.Linear(8, 8)}
    safetensors.torch.save_file(
        {f"{name}.{key}": each for name, layer in layers.items() for key, each in layer.state_dict().items()},
        "base.safetensors",
    )
    pixels = np.random.default_rng(0).integers(256, size=(4, 48 * 48))
    rows = [f"{at % 2},{' '.join(map(str, picture))},Training" for at, picture in enumerate(pixels)]
    Path("fer2013.csv").write_text("\n".join(["emotion,pixels,Usage", *rows]))


_CURATE = "--out release --set gate.min_seconds=0.2"
_UNPACED = "--set download.pause_seconds=0"
_IMPORT = "import table table/cohort.csv --out release"
_INIT = "leaderboard init board --labels table/cohort.csv"
_MODEL = "leaderboard submit board {0}.py --name {0} --command 'python {0}.py' --stream features"
_LOGISTIC = "run release --task folds --model sklearn.linear_model:LogisticRegression --out run"
_PAPER = "paper microdynamics release --out out --set sequences=[] --set heads=[] " + " ".join(
    f"--set {setting}"
    for setting in (
        "microdynamics-rf.trees=5",
        """'microdynamics-rf.without=["blink", "eyelid", "brow"]'""",
        *(f"sweep.{name}=[]" for name in ("window_seconds", "hop_seconds", "smoothing", "pca_variance")),
    )
)
_PUBLISH = "publish release --dry-run --allow-unchecked-faces"
_PROMPT = """synth prompt --out out --subjects 2 --set seconds=0.5 --set 'forms=["video", "openface"]'"""
_ICARE = "synth icare --out out --set sessions=1 --set activations=1 --set seconds=1.5"

# Each is made by its steps, in a folder that holds the input named first.
INPUTS: dict[str, tuple[str, *tuple[str | Callable[[], None], ...]]] = {
    "clips": ("", _clips),
    "curated": ("clips", f"curate clips/clips.csv {_CURATE}"),
    "links": ("clips", _links),
    "downloaded": ("links", f"curate links.csv {_CURATE} {_UNPACED}"),
    "talks": (
        "",
        "synth clips --out clips --subjects 10 --seconds 6.5",
        "curate clips/clips.csv --out release --set gate.min_seconds=3 --set split.test=0.4",
    ),
    "tables": ("", _tables),
    "imported": ("tables", _IMPORT),
    "board": ("tables", _INIT),
    "entered": ("board", "leaderboard submit board poor.csv --name first"),
    "forked": ("board", _pull_request),
    "models": ("imported", _models, "leaderboard init board --labels release", _MODEL.format("one")),
    "scans": ("", "synth adni --out adni --subjects 9", "import adni adni --out release"),
    "preprocessed": ("scans", "preprocess release"),
    "faces": ("", _faces),
}

_RELEASE, _BOARD = "release/release.json", "board/board.json"
CASES = {
    "synth clips": Case(
        "synth clips --out out --subjects 2 --seconds 1",
        "out/synth.json",
        earlier="synth clips --out out --subjects 3 --seconds 1 --seed 1",
        workers=True,
    ),
    "synth prompt": Case(_PROMPT, "out/synth.json", earlier=f"{_PROMPT} --seed 1", workers=True),
    "synth icare": Case(
        f"{_ICARE} --subjects 2", "out/synth.json", earlier=f"{_ICARE} --subjects 3 --seed 1", workers=True
    ),
    "synth adni": Case(
        "synth adni --out out --subjects 2",
        "out/synth.json",
        earlier="synth adni --out out --subjects 2 --seed 1",
        workers=True,
    ),
    "track": Case("track clips/0.mp4 --out out.npz", "out.npz", "clips", "track clips/1.mp4 --out out.npz"),
    "curate": Case(
        f"curate clips/clips.csv {_CURATE}", _RELEASE, "clips", f"curate clips/fewer.csv {_CURATE}", True
    ),
    "curate links": Case(f"curate links.csv {_CURATE} {_UNPACED}", _RELEASE, "links", workers=True),
    "import": Case(_IMPORT, _RELEASE, "tables", "import table table/fewer.csv --out release"),
    "relocate": Case("relocate release moved", _RELEASE, "imported"),
    "preprocess": Case(
        "preprocess release", _RELEASE, "scans", "preprocess release --set finished=all", True
    ),
    "withdraw": Case("withdraw release s7", _RELEASE, "curated", deletes_first=True),
    "publish": Case(
        _PUBLISH,
        "release/.dembench/upload/release.json release/private/ids.jsonl",
        "curated",
        f"{_PUBLISH} --withhold-test-labels --include thumbnails",
    ),
    "rebuild": Case(f"rebuild release --out out {_UNPACED}", "out/release.json", "downloaded", workers=True),
    "export": Case(
        "export release --out out", "out/export.json", "curated", "export release --out out --lossless", True
    ),
    "run": Case(_LOGISTIC, "run/run.json", "imported", "run release --model chance --out run"),
    "run on video": Case(
        "run release --model microdynamics-lr --out run", "run/run.json", "talks", workers=True
    ),
    "score": Case(
        "score good.csv --labels table/cohort.csv --out out",
        "out/report.json",
        "tables",
        "score poor.csv --labels table/cohort.csv --out out",
    ),
    "compare": Case(
        "compare good.csv poor.csv --labels table/cohort.csv --out out",
        "out/comparison.json",
        "tables",
        "compare poor.csv good.csv --labels table/cohort.csv --out out",
    ),
    "audit": Case("audit release", _RELEASE, "talks"),
    "paper": Case(_PAPER, "out/findings.json", "talks", f"{_PAPER} --seed 1", True),
    "features": Case(
        "features release --out out.csv", "out.csv", "talks", "features clips/videos/s001-1.mp4 --out out.csv"
    ),
    "view": Case("view clips/0.mp4 --out out.html", "out.html", "clips", "view clips/1.mp4 --out out.html"),
    "finetune": Case(
        "finetune fer2013.csv --out out.safetensors --set weights=base.safetensors --set epochs=2",
        "out.safetensors",
        "faces",
    ),
    "slices": Case(
        "slices release --out out --task ad-cn",
        "out/slices.json",
        "preprocessed",
        "slices release --out out --task cn-mci",
        True,
    ),
    "leaderboard init": Case(_INIT, _BOARD, "tables", "leaderboard init board --labels table/fewer.csv"),
    "leaderboard init --new-version": Case(f"{_INIT} --positive 0 --new-version", _BOARD, "entered"),
    "leaderboard submit": Case(
        "leaderboard submit board good.csv --name mine --replace",
        _BOARD,
        "board",
        "leaderboard submit board poor.csv --name mine",
    ),
    "leaderboard accept": Case(
        "leaderboard accept board --author them --commit {good}",
        _BOARD,
        "forked",
        "leaderboard accept board --author them --commit {poor}",
    ),
    "leaderboard run": Case("leaderboard run board", _BOARD, "models", _MODEL.format("other")),
    "leaderboard build": Case(
        "leaderboard build board --out out",
        "out/leaderboard.json",
        "entered",
        "leaderboard build board --out out && leaderboard submit board good.csv --name second",
    ),
    "demo": Case(
        "demo --out out",
        "out/clips/synth.json out/release/release.json out/runs/microdynamics-rf/run.json "
        # It starts the board and then submits, so a board with no entry yet is whole.
        "out/board/entries/microdynamics-rf-6315791c/entry.json out/site/leaderboard.json",
    ),
}
