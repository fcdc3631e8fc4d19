"""Writing a synthetic cohort, which appears whole and replaces an earlier one whole."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from dembench.core.committing import commit, scratch_folder
from dembench.core.folders import output_folder
from dembench.core.stored import document_text

RECORD = "synth.json"


@contextmanager
def new_cohort(
    root: Path,
    names: Sequence[str],
    facts: Mapping[str, object],
    *,
    kind: str = "synthetic cohort",
    replaced: Callable[[Path], Iterable[str]] | None = None,
) -> Iterator[Path]:
    """Yield an empty folder to write `names` in. Put the tables last, so that none comes before its files.

    `replaced` gives the paths to replace where they are not just `names`, for the old folder and the new one.
    """
    with output_folder(root, kind, (RECORD, *names)):
        yield (new := scratch_folder(root).absolute())
        paths = [*replaced(root), *replaced(new)] if replaced else names
        changes = {name: new / name if (new / name).exists() else None for name in paths}
        commit(root, {**changes, RECORD: document_text(dict(facts))})
