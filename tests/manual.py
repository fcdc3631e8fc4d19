"""The manual's pages and their examples, and checking a command line without running it."""

import re
import shlex
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from unittest.mock import patch

import click

from dembench.benchmark.running.models import find_model
from dembench.cli.app import app
from dembench.core.settings import check_settings, gather_settings
from dembench.curation.importing.importer import LAYOUTS

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

_BLOCK = re.compile(r"(?:as `(\S+)`:\s+)?^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
_SHAPES = {
    "curate": "curation.settings:CurateSettings",
    "preprocess": "curation.mri.settings:PreprocessSettings",
    "verify": "curation.releasing.verifying:LinkSettings",
    "rebuild": "curation.releasing.verifying:LinkSettings",
    "synth prompt": "curation.synthetic.prompt:PromptSynthSettings",
    "synth icare": "curation.synthetic.icare:IcareSettings",
    "synth adni": "curation.synthetic.adni:AdniSynthSettings",
    "score": "benchmark.settings:ScoreSettings",
    "compare": "benchmark.settings:ScoreSettings",
    "view": "baselines.viewing.settings:ViewSettings",
    "finetune": "baselines.icare.finetuning:FinetuneSettings",
    "leaderboard init": "leaderboards.settings:BoardSettings",
}


@dataclass(frozen=True)
class Block:
    file: str  # from a sentence before it that ends in "as `NAME`:"
    language: str
    text: str


def blocks(page):
    return [Block(*found) for found in _BLOCK.findall(page.read_text(encoding="utf-8"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def find_command(words):
    """The name of the command that follows `dembench`, the command, and its arguments."""
    command, depth = app, 0
    while isinstance(command, click.Group) and words[depth:] and not words[depth].startswith("-"):
        assert words[depth] in command.commands, f"dembench {shlex.join(words)} is no command"
        command, depth = command.commands[words[depth]], depth + 1
    return " ".join(words[:depth]), command, words[depth:]


def parse(words):
    """The command's name and its parameters. No callback is called, since one joins a cluster."""
    name, command, arguments = find_command(words)
    with ExitStack() as stack:
        for parameter in command.params:
            stack.enter_context(patch.object(parameter, "callback", None))
        return name, command.make_context(name, arguments).params


def check_settings_of(name, given):
    if not (settings := gather_settings(given.get("config"), given.get("sets", ()))):
        return
    if name == "run":
        find_model(given["model"], settings, 0)
    elif name == "import":
        check_settings(LAYOUTS[given["layout"]][0], settings)
    else:
        assert name in _SHAPES, f"Say here how to check the settings of `{name}` without running it."
        check_settings(resolve_name(f"dembench.{_SHAPES[name]}"), settings)
