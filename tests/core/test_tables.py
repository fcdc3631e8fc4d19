import csv
import datetime
import io

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dembench.core import InputError, table_files
from dembench.core.tables import read_table

KNOWN = {"id": ("clip_id",), "value": ()}


def read(folder, text):
    (folder / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(folder / "t.csv", "test", KNOWN, required=("id", "value"))


@pytest.mark.parametrize(
    "text",
    [
        "id,value\n007,0.5\nNA,1.25\n",
        "\ufeffid,value\r\n007,0.5\r\nNA,1.25",
        "id,value\r007,0.5\rNA,1.25\r",
        "id;value\n007;0,5\nNA;1,25\n",
        "id\tvalue\n007\t0.5\nNA\t1.25\n",
        "id|value\n007|5e-1\nNA|125%\n",
        "sep=;\nid;value\n007;0.5\nNA;1.25\n",
        "Cohort 3, second export\n\nid,value\n007,0.5\n,\n\nNA,1.25\n\n",
        ' Clip ID , VALUE \n "007", 0.5 \nNA,\xa01.25\n',
        ",id,value,\n0,007,0.5,\n1,NA,1.25,,\n",
        "id,value\n007,0.5\nid,value\nNA,1.25\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(tmp_path, text):
    table = read(tmp_path, text)
    assert table.cells["id"].tolist() == ["007", "NA"]
    assert table.numbers("value").tolist() == [0.5, 1.25]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a column named id"),
        ("id,valu\n1,2\n", "needs a column named value.*'valu'"),
        ("id,value\n", "no rows"),
        ("id,value,Value\n1,2,3\n", "more than one column named value"),
        ("id,value\n1,0,5\n", "line 2: 3 cells under a header of 2"),
        ('id,value\n1,2\n"2,3\n3,4\n', "after line 2.*quotation mark"),
        ("title\n\nid,value\n1,2\n\n2,high\n", r"value is not a finite number on line 6 \('high'\)"),
        ("id,value\n1,nan\n2,inf\n3,\n", "line 2 .*line 3 .*line 4"),
        ("id;value\n1;1,234\n", "may or may not mark decimals on line 2"),
        ("id;value\n1;0.5\n2;1,5\n", "may or may not mark decimals on line 3"),
        ("id,value\nJos\xe9,1\n".encode("cp1252"), "line 2: this is not UTF-8"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_line(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"t\.csv.*{message}"):
        read(tmp_path, text).numbers("value")


def test_a_main_name_wins_over_its_synonym(tmp_path):
    assert read(tmp_path, "clip_id,id,value\na,b,1\n").cells.iloc[0].to_dict() == {
        "clip_id": "a",
        "id": "b",
        "value": "1",
    }


def test_spellings_that_differ_in_case_become_the_commonest(tmp_path):
    table = read(tmp_path, "id,value\n1,AD\n2,ad\n3,AD\n4,CN\n")
    assert table.categories("value", str.casefold).tolist() == ["AD", "AD", "AD", "CN"]


@pytest.mark.parametrize("drop", [True, False])
def test_a_dataframe_keeps_every_digit_and_its_named_index(drop):
    frame = pd.DataFrame({"ID": [7, 8], "value": [1 / 3, 1e-20]}).set_index("ID", drop=drop)
    table = read_table(frame, "test", KNOWN, required=("id",))
    assert table.cells["id"].tolist() == ["7", "8"]
    assert table.numbers("value").tolist() == [1 / 3, 1e-20]


def test_a_file_past_the_size_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(table_files, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="limit"):
        read(tmp_path, "id,value\n1,2\n")


CELLS = st.text('ab,;|"\n é', min_size=1).filter(lambda text: text == text.strip())


@given(rows=st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5), separator=st.sampled_from(",;\t|"))
def test_any_written_table_reads_back(tmp_path_factory, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("id", "value"), *rows])
    table = read(tmp_path_factory.getbasetemp(), text.getvalue())
    assert list(table.cells.itertuples(index=False, name=None)) == rows


def read_file(path):
    return read_table(path, "test", KNOWN, required=("id", "value"))


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append([cell[0] if isinstance(cell, tuple) else cell for cell in row])
            for column, cell in enumerate(row, start=1):
                if isinstance(cell, tuple):
                    sheet.cell(sheet.max_row, column).number_format = cell[1]
    book.save(path)
    return path


@pytest.mark.parametrize("ending", ["XLSX", "jsonl", "parquet", "indexed.parquet"])
def test_every_format_keeps_ids_as_text(tmp_path, ending):
    frame, path = (
        pd.DataFrame({"Clip ID": ["007", "NA", "1e3"], "value": [0.5, 1.25, 2]}),
        tmp_path / f"t.{ending}",
    )
    if ending == "XLSX":
        workbook(path, [["Notes"]], [["A title"], [], list(frame), *frame.to_numpy().tolist(), [None, " "]])
    elif ending == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        (frame.set_index("Clip ID") if "indexed" in ending else frame).to_parquet(path)
    table = read_file(path)
    assert (table.cells["id"].tolist(), table.numbers("value").tolist()) == (
        ["007", "NA", "1e3"],
        [0.5, 1.25, 2],
    )


def test_a_cell_reads_as_the_spreadsheet_shows_it(tmp_path):
    cells = [7, (7, "000"), True, datetime.date(2024, 3, 9), (datetime.time(1, 30), "h:mm")]
    cells += [
        (datetime.time(0, 1, 30, 500000), "mm:ss.0"),
        (datetime.timedelta(hours=25, minutes=10), "[h]:mm:ss"),
    ]
    table = read_file(workbook(tmp_path / "t.xlsx", [["id", "value"], *([cell, 0] for cell in cells)]))
    assert table.cells["id"].tolist() == ["7", "007", "True", "2024-03-09", "1:30", "0:01:30.500", "25:10:00"]


def test_whole_numbers_beside_a_gap_stay_whole(tmp_path):
    pd.DataFrame({"id": pd.array([2**60 + 1, None], "Int64"), "value": 1}).to_parquet(tmp_path / "t.parquet")
    (tmp_path / "t.jsonl").write_text(f'{{"id": {2**60 + 1}, "value": 1}}\n\n{{"value": 1}}')
    for name in ("t.parquet", "t.jsonl"):
        assert read_file(tmp_path / name).cells["id"].tolist() == [str(2**60 + 1), ""]


@pytest.mark.parametrize(
    ("name", "message"),
    [("t.xlsx", "no xlsx"), ("t.parquet", "no Parquet"), ("t.jsonl", "line 1: this is not")],
)
def test_a_file_that_is_not_what_its_ending_says_is_refused(tmp_path, name, message):
    (tmp_path / name).write_text("id,value\n1,2\n")
    with pytest.raises(InputError, match=message):
        read_file(tmp_path / name)


def test_two_sheets_that_could_be_the_table_are_refused(tmp_path):
    with pytest.raises(InputError, match="several sheets"):
        read_file(workbook(tmp_path / "t.xlsx", *[[["id", "value"], [1, 2]]] * 2))
