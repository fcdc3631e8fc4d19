"""Each page's examples run from top to bottom in a folder of their own. See docs/development.md."""

import ast
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tomllib
from configparser import ConfigParser
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from unittest.mock import patch

import click
import pandas as pd
import pytest
from manual import PAGES, ROOT, Block, blocks, check_settings_of, find_command, parse, prose

from dembench.benchmark import run
from dembench.cli.app import app, main
from dembench.core import InputError, to_pandas
from dembench.curation import curate, synth_adni
from dembench.curation.importing.importer import LAYOUTS
from dembench.leaderboards import init_board

# These need the network, a cluster, a camera, or a licensed data set.
NEVER_RUN = re.compile(r"--scheduler|--live|--links|--repo|^(fetch|finetune|rebuild)")
SHORT_CLIPS = {"gate.min_seconds": 2}
_SLICES = "image_size=28 patch_size=7 depth=1 heads=2 head_width=8 width=16 hidden=16 slice_step=20 epochs=1"
_LIKING = "filters=[4,4,4] units=[4,4,4] dense=4 epochs=1"
# What is added to a command that would take minutes.
SMALLER = {
    "^synth clips": "--subjects=10 --seconds=2.5",
    "^(curate|view)": "gate.min_seconds=2",
    "^synth prompt": "--subjects=14 seconds=0.5",
    "^synth prompt(?!.*lighting)": 'forms=["openface"]',
    "^synth icare": "--subjects=6 sessions=1 seconds=1.5",
    "^synth adni": "--subjects=12",
    "^export": "--lossless",
    "^import icare": "folds=3",
    "^import adni": "split.repeats=1 min_age=0",
    "--model tsmixer": "epochs=1",
    "--model hog-lstm": "hidden=4 epochs=1",
    "--model icare-cnn-lstm": _LIKING,
    "--model ovitad": _SLICES,
    "^paper microdynamics": "heads=[] sequences=[] microdynamics-rf.trees=5 "
    "sweep.window_seconds=[4] sweep.hop_seconds=[] sweep.smoothing=[] sweep.pca_variance=[]",
    "^paper prompt": '--task=holdout models=["au-svm"] au_frames=[0] au_units=[17]',
    "^paper icare": f"--task=liking {_LIKING} importance.segments=2",
    "^paper ovitad": f"--task=ad-cn {_SLICES} leakage=false",
}


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.fixture(scope="module")
def stock(tmp_path_factory, cohort, release):
    """What the reference pages take for granted, under the names that they use."""
    folder = tmp_path_factory.mktemp("stock")
    # The shared release stands in for the demo's, which CI makes. Copies of it have every clip's track.
    anew = SHORT_CLIPS | {"split.test": 0.4, "split.fresh": True}
    curate(cohort, shutil.copytree(release.root, folder / "demo/release"), settings=anew)
    shutil.copytree(cohort.parent / "videos", folder / "videos")
    shutil.copy(folder / "videos/s002-1.mp4", folder / "interview.mp4")
    few = pd.read_csv(cohort, dtype=str).drop_duplicates("subject").groupby("label").head(5)
    few.to_csv(folder / "clips.csv", index=False)
    made = curate(folder / "clips.csv", shutil.copytree(release.root, folder / "release"), settings=anew)
    run(made, "microdynamics-rf", folder / "run", settings={"trees": 10})
    init_board(folder / "board", made)
    rows = to_pandas(made)[["id", "subject", "label", "sex", "age"]]
    rows.to_csv(folder / "labels.csv", index=False)
    for name, probability in {"predictions": rows["age"].astype(float) / 100, "other": 0.5}.items():
        rows[["id"]].assign(probability=probability).to_csv(folder / f"{name}.csv", index=False)
    people = pd.RangeIndex(40)
    visits = {
        "ID": people,
        "dem": people % 2,
        "male": people // 20,
        "CEP": people // 2 % 2,
        "IST": people % 7,
    }
    pd.DataFrame(visits).to_csv(folder / "paquid.csv", index=False)
    (folder / "curate.toml").touch()
    synth_adni(folder / "download", subjects=12, jobs=1)
    (folder / "study-data").mkdir()
    return {path.name: path for path in folder.iterdir()} | {"ADNI": folder / "download"}


class Reader:
    """Does what a page says, in the working folder."""

    def __init__(self, stock, *, is_guide):
        self.stock, self.is_guide, self.names = stock, is_guide, {"__name__": "example"}

    def follow(self, block):
        if block.language == "toml":
            self.install_entry_points(tomllib.loads(block.text).get("project", {}))
        if block.file:
            Path(block.file).write_text(block.text, encoding="utf-8")
        elif block.language == "python":
            self.provide(re.findall(r'"([\w.-]+)"', block.text))
            with patch("dembench.curation.curate", partial(curate, settings=SHORT_CLIPS)):
                exec(block.text, self.names)
        elif block.language == "py":
            self.check_imports(block.text)
        elif block.language in ("sh", "console"):
            for line in block.text.replace("\\\n", " ").splitlines():
                print("$", line)
                if words := shlex.split(line, comments=True):
                    self.enter(words, runs=block.language == "sh", code=int("# exits with 1" in line))

    def enter(self, words, *, runs, code):
        program, *arguments = words
        if program == "dembench":
            self.dembench(arguments, runs=runs and not NEVER_RUN.search(" ".join(arguments)), code=code)
        elif program == "make":
            assert f"\n{arguments[0]}:" in (ROOT / "Makefile").read_text(encoding="utf-8")
        elif program == "pip":
            project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
            for extras in re.findall(r"(?:\.|dembench)\[(.*?)]", " ".join(arguments)):
                assert set(extras.split(",")) <= project["optional-dependencies"].keys()
        elif runs:
            assert program in ("cp", "mkdir"), f"Put `{program}` in a console block, which is not run."
            subprocess.run(words, check=True)

    def dembench(self, arguments, *, runs, code):
        name, given = parse(arguments)
        written = given.get("board") if name == "leaderboard init" else given.get("out")
        if name == "curate" and str(given["clips"]) == "clips.csv":
            written = None  # the stock's release has these clips' tracks
        read = [*(Path(word).parts[0] for word in arguments[1:] if word), *given.get("sets", ())]
        self.provide(word.rpartition("=")[2] for word in read if word != str(written))
        if not runs:
            check_settings_of(name, given)
        elif name == "demo":
            shutil.copytree(self.stock["demo"], written)
        else:
            assert exit_code(smaller(arguments) + ["--jobs=1"] * ("jobs" in given)) == code

    def provide(self, names):
        for name in () if self.is_guide else names:
            if name in self.stock and not Path(name).exists():
                (shutil.copytree if self.stock[name].is_dir() else shutil.copy)(self.stock[name], name)
                self.provide(["videos"] * (name == "clips.csv"))

    def install_entry_points(self, project):
        """What `pip install --editable .` would make of them."""
        if groups := project.get("entry-points"):
            listed = ConfigParser()
            listed.read_dict(groups)
            Path("example-1.dist-info").mkdir()
            with Path("example-1.dist-info/entry_points.txt").open("w", encoding="utf-8") as file:
                listed.write(file)

    def check_imports(self, text):
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("dembench"):
                exec(ast.unparse(node), {})


def smaller(arguments):
    added = (extra for pattern, extra in SMALLER.items() if re.search(pattern, " ".join(arguments)))
    return [*arguments, *(word if word[0] == "-" else f"--set={word}" for word in " ".join(added).split())]


def exit_code(arguments):
    with patch.object(sys, "argv", ["dembench", *arguments]):
        try:
            main()
        except SystemExit as stop:
            return stop.code
    return 0


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working folder, with no network."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *_, **__: pytest.fail(f"It asked for {host}."))
    with patch.dict(LAYOUTS):
        yield tmp_path
    for module in tmp_path.glob("*.py"):
        sys.modules.pop(module.stem, None)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=name_of)
def test_the_examples_run(page, stock, folder):
    reader = Reader(stock, is_guide=prose(page).startswith("# Guide"))
    for block in blocks(page):
        reader.follow(block)


@pytest.mark.parametrize(
    ("language", "text", "error"),
    [
        ("sh", "dembench verify release", AssertionError),
        ("sh", "dembench leaderboard rank board", AssertionError),
        ("sh", "pip install '.[gpu]'", AssertionError),
        ("console", "dembench curate clips.csv", click.MissingParameter),
        ("console", "dembench view --camera", click.NoSuchOption),
        ("console", "dembench curate clips.csv --out release --set gate.seconds=3", InputError),
        ("console", "dembench run release --model chance --out run --set trees=3", InputError),
        ("py", "from dembench.core import Dataset", ImportError),
    ],
)
def test_a_wrong_example_is_caught(language, text, error, folder):
    with pytest.raises(error):
        Reader({}, is_guide=True).follow(Block("", language, text))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_a_page_names_only_what_exists(page):
    assert {block.language for block in blocks(page)} <= {
        "sh",
        "console",
        "python",
        "py",
        "toml",
        "csv",
        "text",
    }
    for span in re.findall(r"`dembench (.*?)`", prose(page), re.DOTALL):
        _, command, arguments = find_command(span.split())
        known = {name for option in command.params for name in (*option.opts, *option.secondary_opts)}
        assert {word for word in arguments if word.startswith("--")} <= {*known, "--help"}, span
    for name in re.findall(r"`(dembench\.[\w.]+)", prose(page)):
        assert name in ("dembench.models", "dembench.readers") or resolve_name(name)
    for file, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_readme_leads_to_every_page_and_the_reference_lists_every_command():
    assert not [name_of(page) for page in PAGES[1:] if f"]({name_of(page)})" not in prose(PAGES[0])]
    listed = prose(ROOT / "docs/command-line.md")
    assert not [name for name in app.commands if not re.search(rf"`{name}\b", listed)]
