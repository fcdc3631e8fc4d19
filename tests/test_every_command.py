"""perf/every_command.py has a row for everything that is public."""

import importlib
import re

from dembench.cli.app import app


def test_every_command_and_function_is_timed(shared):
    jobs = importlib.import_module("every_command").JOBS
    commands = [
        f"{name} {inner}" for name, each in app.commands.items() for inner in getattr(each, "commands", [""])
    ]
    untimed = [each for each in commands if not any(f"{job.command} ".startswith(each) for job in jobs)]
    assert untimed == ["fetch "]

    called = {name for job in jobs for name in re.findall(r"(\w+)\(", job.python)}
    parts = "baselines", "benchmark", "cli", "core", "curation", "leaderboards"
    public = {name for part in parts for name in importlib.import_module(f"dembench.{part}").__all__}
    assert {name for name in public if name.islower()} - called == {"fetch_models", "on_cluster"}
