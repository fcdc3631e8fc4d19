"""The `dembench` command. Each command imports its part only when it runs, so that help is instant."""

import atexit
import gc
import io
import os
import sys

import click

from dembench.cli import (
    benchmark_commands,
    curation_commands,
    demo_command,
    features_command,
    fetch_command,
    finetune_command,
    import_commands,
    leaderboard_commands,
    paper_command,
    preprocess_command,
    release_commands,
    slices_command,
    synth_commands,
    view_command,
)
from dembench.cli.output import show_json, warn
from dembench.core.collector import collecting_rarely
from dembench.core.disk import disk_is_full
from dembench.core.errors import DembenchError

app = click.Group(
    help="Subject-safe dementia benchmarks from video and clinical cohorts. For research, not diagnosis.",
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 100},
    commands=[
        demo_command.demo,
        synth_commands.synth,
        curation_commands.track,
        curation_commands.curate,
        import_commands.import_cohort,
        import_commands.relocate,
        preprocess_command.preprocess,
        release_commands.verify,
        release_commands.diff,
        release_commands.withdraw,
        release_commands.publish,
        release_commands.rebuild,
        release_commands.export,
        benchmark_commands.models,
        import_commands.tasks,
        benchmark_commands.run,
        benchmark_commands.score,
        benchmark_commands.compare,
        benchmark_commands.audit,
        paper_command.paper,
        features_command.features,
        view_command.view,
        finetune_command.finetune,
        slices_command.slices,
        leaderboard_commands.leaderboard,
        fetch_command.fetch,
    ],
)
click.version_option(package_name="dembench")(app)
for _command in app.commands.values():  # click would cut these off at the end of the line
    _command.short_help = _command.get_short_help_str(limit=200)


@collecting_rarely()
def main() -> None:
    # Otherwise OpenBLAS's idle threads spin for a tenth of a second after import.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    atexit.register(_skip_last_collection)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a console may lack a letter of a name
    try:
        app(prog_name="dembench", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        _exit(error.format_message(), error.exit_code)
    except click.Abort as error:
        if isinstance(error.__cause__, EOFError):  # click takes a file that ends early for Ctrl-D
            raise error.__cause__ from None
        _fail("Interrupted. Run the same command again to carry on.", 130)
    except DembenchError as error:
        _fail(str(error), error.exit_code)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        fix = (
            "Make room there, and run the same command again to carry on."
            if disk_is_full(error)
            else "Check the path and its permissions."
        )
        _fail(f"{place}{error.strerror or error}. {fix}", 2)


def _skip_last_collection() -> None:
    if "torch" not in sys.modules:  # its compiler would report all that is left as leaked
        gc.freeze()


def _fail(message: str, exit_code: int) -> None:
    warn(f"Error: {message}")
    _exit(message, exit_code)


def _exit(message: str, exit_code: int) -> None:
    if "--json" in sys.argv:
        show_json({"error": message})
    sys.exit(exit_code)
