import errno
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from dembench.core import InputError
from dembench.core.cache import cached
from dembench.core.files import atomic_writer, write_text
from dembench.core.folders import output_folder
from dembench.core.stored import read_note, write_document, write_note

NAMES = "release.json", "README.md"


@dataclass(frozen=True)
class Note:
    value: float


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "a.txt").write_text("old")

    def fail():
        with atomic_writer(path) as file:
            file.write(b"new")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert [found.read_text() for found in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("name", NAMES)
def test_somebody_elses_file_is_never_replaced(tmp_path, name):
    with output_folder(tmp_path, "release", NAMES):
        pass  # an attempt that wrote nothing gives no right to the folder
    (tmp_path / name).write_text('{"mine": true}')
    with pytest.raises(InputError, match=name), output_folder(tmp_path, "release", NAMES):
        pass


def test_a_copied_output_is_known_by_its_document(tmp_path):
    write_document(tmp_path / NAMES[0], {})
    with output_folder(tmp_path, "release", NAMES):
        assert (tmp_path / ".dembench" / "release").exists()


def test_an_output_of_a_newer_format_is_not_written_over(tmp_path):
    with output_folder(tmp_path, "run", ("run.json",)):
        write_document(tmp_path / "run.json", {"format_version": 2})
    with pytest.raises(InputError, match="Upgrade"), output_folder(tmp_path, "run", ("run.json",)):
        pass


def test_an_unfinished_output_can_be_taken_up_again(tmp_path):
    for text in ("first", "second"):
        with output_folder(tmp_path, "release", NAMES):
            (tmp_path / "README.md").write_text(text)
    assert (tmp_path / "README.md").read_text() == "second"


def test_a_second_writer_is_refused(tmp_path):
    with (
        output_folder(tmp_path, "release", NAMES),
        pytest.raises(InputError, match="Another dembench command"),
        output_folder(tmp_path, "release", NAMES),
    ):
        pass


def test_two_writers_of_one_file_do_not_disturb_each_other(tmp_path):
    with atomic_writer(path := tmp_path / "a.txt") as first:
        first.write(b"the fir")
        first.flush()
        write_text(path, "second")
        assert path.read_text() == "second"
        first.write(b"st")
    assert [found.read_text() for found in tmp_path.iterdir()] == ["the first"]


def test_what_a_killed_writer_left_goes_with_the_next_write(tmp_path):
    with atomic_writer(tmp_path / "a.txt") as file:
        partial = Path(file.name)
    partial.write_text("half of something long")
    write_text(tmp_path / "a.txt", "whole")
    assert [found.read_text() for found in tmp_path.iterdir()] == ["whole"]


def test_writes_stay_whole_on_a_file_system_without_locks(tmp_path, monkeypatch):
    def no_locks(*_, **__):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr("dembench.core.files.lock_descriptor", no_locks)
    test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path)
    test_two_writers_of_one_file_do_not_disturb_each_other(tmp_path)


def test_a_note_with_any_bit_changed_is_either_unread_or_the_same(tmp_path):
    write_note(path := tmp_path / "note.json", {"value": 0.25})
    whole = path.read_bytes()
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        assert read_note(path, Note) in (None, Note(0.25))
    path.write_bytes(whole)
    assert read_note(path, Note) == Note(0.25)


def test_cached_arrays_with_any_bit_changed_are_made_again(tmp_path, monkeypatch):
    monkeypatch.setattr("dembench.core.cache._MAPPED_BYTES", 0)
    arrays = {"a": np.arange(3), "b": np.ones(2)}
    cached(tmp_path / "whole.npz", lambda: arrays)
    whole = (tmp_path / "whole.npz").read_bytes()
    assert cached(tmp_path / "whole.npz", pytest.fail)["a"].tolist() == [0, 1, 2]
    for at in range(len(whole)):
        (path := tmp_path / f"{at}.npz").write_bytes(whole[:at] + bytes([whole[at] ^ 64]) + whole[at + 1 :])
        found = cached(path, lambda: arrays)
        assert {name: each.tolist() for name, each in found.items()} == {"a": [0, 1, 2], "b": [1, 1]}
