from itertools import count, product
from pathlib import Path

import pytest
from releases import contents

from dembench.core import InputError
from dembench.core.committing import commit, finish_commit, scratch_folder
from dembench.core.files import write_text
from dembench.core.folders import output_folder
from dembench.core.stored import write_document

OLD = {"a": b"old", "gone": b"old", "folder/first": b"old", "folder/second": b"old", "index": b"old"}
NEW = {"a": b"new", "deep/b": b"new", "folder/second": b"new", "index": b"new"}


def is_interrupted(step, action):
    """At that renaming or removal."""
    steps = count()

    def stopping(real):
        def call(*arguments, **options):
            if next(steps) == step:
                raise KeyboardInterrupt
            return real(*arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in "replace", "unlink":
            patch.setattr(Path, name, stopping(getattr(Path, name)))
        try:
            action()
        except KeyboardInterrupt:
            return True
    return False


def test_a_commit_and_its_recovery_can_each_stop_anywhere(tmp_path):
    results = []
    for first, second in product(range(20), (0, 3, 6)):
        folder = tmp_path / f"{first}-{second}"
        for name in OLD:
            write_text(folder / name, "old")

        def write(folder=folder):
            with output_folder(folder, "test", ()):
                write_text((new := scratch_folder(folder)) / "second", "new")
                commit(folder, {"gone": None, "a": "new", "deep/b": b"new", "folder": new, "index": "new"})

        stopped = is_interrupted(first, write)
        is_interrupted(second, lambda folder=folder: finish_commit(folder))
        found = contents(folder)
        assert len(set(found.values())) < 2
        assert "index" not in found or found in (OLD, NEW)
        finish_commit(folder)
        results.append((stopped, [OLD, NEW].index(contents(folder))))
    assert sorted(set(results), key=results.index) == [(True, 0), (True, 1), (False, 1)]


@pytest.mark.parametrize("sources", [{"../mine": None}, {"a": "../mine"}, {"..": None}, {"": None}])
def test_a_journal_that_came_with_a_folder_changes_nothing_beyond_it(tmp_path, sources):
    write_text(tmp_path / "mine", "mine")
    write_document(tmp_path / "theirs/.dembench/commit.json", {"sources": sources})
    with pytest.raises(InputError, match="lies outside"):
        finish_commit(tmp_path / "theirs")
    assert contents(tmp_path) == {"mine": b"mine"}
