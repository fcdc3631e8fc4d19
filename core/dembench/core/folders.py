"""Output folders: one writer at a time, who replaces only what dembench wrote and can still read."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from dembench.core.committing import WORK_FOLDER as WORK_FOLDER
from dembench.core.committing import clear_scratch, finish_commit
from dembench.core.errors import InputError
from dembench.core.files import write_text
from dembench.core.stored import refuse_newer_format


@contextmanager
def output_folder(folder: Path, kind: str, names: Sequence[str]) -> Iterator[None]:
    """Hold `folder` as the only writer of a `kind` of output, which consists of `names`.

    The first name is a document whose content shows whether dembench wrote it. Without such a document, or
    the mark of an earlier attempt, files with those names are somebody's own and are kept.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the {kind}.")
    finish_commit(folder)
    if names:
        refuse_newer_format(folder / names[0])
    work = folder / WORK_FOLDER
    mark = work / kind
    taken = [name for name in names if (folder / name).exists()]
    if taken and not mark.exists() and not _is_ours(folder / names[0]):
        raise InputError(
            f"{folder} is not a dembench {kind}, and writing one would replace its {taken[0]}. "
            "Choose a new or empty folder."
        )
    work.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(work / "lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another dembench command is writing to {folder}. Wait for it to end.") from None
    with held:
        finish_commit(folder)  # of a writer that was killed a moment ago
        clear_scratch(folder)
        try:
            mark.touch()
            if not (ignore := work / ".gitignore").is_file() or ignore.read_bytes() != b"*\n":
                write_text(ignore, "*\n")
            yield
        finally:
            clear_scratch(folder)
            if not any((folder / name).exists() for name in names):
                mark.unlink(missing_ok=True)


def _is_ours(document: Path) -> bool:
    if not document.is_file():
        return False
    with document.open("rb") as file:
        return file.read(64).split()[:2] == [b"{", b'"format_version":']
