"""Tables as spreadsheets, R and keyboards leave them give the values that were meant."""

import io

import input_samples as made
import numpy as np
import openpyxl
import pandas as pd
import pytest

from dembench.core import InputError
from dembench.core.tables import read_table
from dembench.curation.clip_list import read_clip_list

SAMPLES = made.samples()


def read(folder, name, *changes):
    sample = SAMPLES[name]
    text = sample.files[sample.name]
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    made.put(folder / "data", sample.files | {sample.name: text})
    return sample.read(folder / "data")


def numbers(*cells):
    return read_table(pd.DataFrame({"x": cells}), "test", {}, ["x"]).numbers("x").tolist()


@pytest.mark.parametrize(
    "cells",
    [
        ("1,050.5", "2,000", "-0.5"),
        ("1.050,5", "2.000", "-0,5"),
        ("1\xa0050,5", "2 000", "\N{MINUS SIGN}0,5"),
        ("1'050.5", "2'000", "-50%"),
        ("\uff11\uff10\uff15\uff10\uff0e\uff15", "2E+03", "\uff0d0.5"),
    ],
)
def test_numbers_in_any_locale(cells):
    assert numbers(*cells) == [1050.5, 2000, -0.5]


@pytest.mark.parametrize("cells", [("1_0",), ("10\xb2",), ("1,050.5", "2,5"), ("1,050", "2.5"), ("1 50",)])
def test_a_number_that_could_be_another_is_refused(cells):
    with pytest.raises(InputError, match="row 0"):
        numbers(*cells)


@pytest.mark.parametrize(
    "change",
    [
        ("dementia,anna,north,12,", "dementia.,\u200banna\u202c,north,12,"),
        ("\ncD4", '\n\ufeff"source",label,subject,channel,start,end,split,note\ncD4'),  # two exports, joined
        ("1:02.5", "\uff11\uff1a\uff10\uff12\uff0e\uff15"),
        ("1:02.5", "0 days 00:01:02.500000"),
    ],
)
def test_a_clip_list_with_stray_marks_reads_like_the_clean_one(tmp_path, change):
    assert read(tmp_path, "clips.csv", change) == read(tmp_path, "clips.csv")


def test_what_r_writes_for_a_gap_is_a_gap(tmp_path):
    listed = read(tmp_path, "clips.csv", ("east,3,45", "NA,NA,NA"))
    assert [(clip.channel, clip.is_whole) for clip in listed.clips if clip.subject == "cleo"] == [
        (None, True)
    ]
    assert read(tmp_path, "decisions.csv", (",,", ",NA,")) == read(tmp_path, "decisions.csv")


def test_a_subject_that_is_merged_down_its_rows_is_in_each(tmp_path):
    rows = [["source", "label", "subject"], ["1.mp4", "a", "anna"], ["2.mp4", "a"], ["3.mp4", "b"]]
    book = openpyxl.load_workbook(io.BytesIO(made.workbook(rows)))
    book.active.merge_cells("C2:C3")
    book.save(tmp_path / "clips.xlsx")
    assert [clip.subject for clip in read_clip_list(tmp_path / "clips.xlsx").clips] == [
        "anna",
        "anna",
        "unnamed 3",
    ]


def test_a_table_as_wide_as_compare_is_read(tmp_path):
    names = [f"audSpec_Rfilt_sma_de_{at}_percentile99" for at in range(6373)]
    made.put(tmp_path, {"t.csv": ";".join(["id", *names]) + "\n" + ";".join(map(str, range(6374)))})
    assert read_table(tmp_path / "t.csv", "test", {}, ["id"]).numbers(names[-1]).tolist() == [6373]


def test_parquet_with_categories_lists_and_pictures_is_read(tmp_path):
    frame = pd.DataFrame({"id": pd.Categorical(["a", "b"]), "list": [[1], []], "picture": [b"\xff", None]})
    frame.to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet", "test", {}, ["id"]).optional("id") == ["a", "b"]


def test_a_full_stop_makes_no_second_person_in_labels(tmp_path):
    assert read(tmp_path, "labels.csv", ("r2,anna", "r2,anna.")).subjects.tolist() == [0, 0, 1, 2]


def test_predictions_under_a_header_in_words(tmp_path):
    found = read(tmp_path, "predictions.csv", ("p_control,p_dementia", "P Control,P Dementia"))
    assert found.scores[:, 1].tolist() == [0.75, 0.875, 0.1, 0]


def test_remarks_beside_engagement_coding_are_listed_as_unmatched(tmp_path):
    rows, unmatched = read(tmp_path, "engagement.csv", ("emotional", "emotional,Remarks"), (".5", ".5,fine"))
    assert rows[1].coding == {"emotional": {"first": 1.5}}
    assert list(unmatched.values()) == [["Remarks"]]


def test_a_column_of_paths_tells_opensmile_from_openface_by_their_headers(tmp_path):
    files = {"a.csv": made.OPENFACE, "b.csv": "file,start,end,F0\nx,0 days 00:00:00,0 days 00:00:01,2\n"}
    made.put(tmp_path / "data", files | {"t.csv": "subject,label,face,voice\np,a,a.csv,b.csv"})
    (row,), _ = made.imported("table", tmp_path / "data" / "t.csv")
    assert set(row.streams) == {"action_units", "action_unit_presence", "descriptors"}


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("clips.csv", ("cleo", "cleo\0"), "subject holds a zero byte.* on line 5"),
        ("ADNIMERGE.csv", ("70.5", "#DIV/0!"), "age is not a finite number on line 2"),
        ("MMSE.csv", (",23", ",about 23"), "mmse is not a finite number on line 2"),
        ("predictions.csv", ("\nr", "\nq"), "none of its 4 ids, such as 'q1'.*such as 'r1'"),
        ("fer2013.csv", ("Training", "Train"), "line 2: expected"),
    ],
)
def test_a_cell_that_would_be_misread_is_refused(tmp_path, name, change, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, name, change)


@pytest.mark.parametrize("name", ["", "talk.mp4"])
def test_videos_in_place_of_a_clip_list_get_its_columns(tmp_path, name):
    with pytest.raises(InputError, match="source, label and subject"):
        read_clip_list(tmp_path / name)


def test_a_compressed_track_says_how_to_write_it(tmp_path):
    np.savez_compressed(tmp_path / "t.npz", **np.load(io.BytesIO(made.track())))
    with pytest.raises(InputError, match=r"t\.npz.*numpy\.savez"):
        made.stream_of("npz", "pose", tmp_path / "t.npz")
