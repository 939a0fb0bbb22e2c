"""Workbooks, Parquet and SPSS files, and writing tables."""

import csv
import datetime
import decimal
import gzip
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bayesdiff.core.errors import InputError
from bayesdiff.tables import limits
from bayesdiff.tables.columns import labels, numbers
from bayesdiff.tables.reading import read_table
from bayesdiff.tables.selection import from_long
from bayesdiff.tables.writing import write_table


@pytest.fixture
def workbook(tmp_path):
    def workbook(merge=None, **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
            if merge:
                sheet.merge_cells(merge)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return workbook


def test_workbook_with_title_offset_and_numbers_as_text(workbook):
    rows = [["Grip"], [], [None, " x ", "y"], [None, 1.234, "2,5"], [], [None, "3,5", None]]
    frame = read_table(workbook(data=rows, empty=[], notes=[["Collected by Jo"]]))
    expected = pd.DataFrame({"x": [1.234, 3.5], "y": [2.5, np.nan]}, index=[4, 6])
    pd.testing.assert_frame_equal(frame, expected)


def test_choosing_a_sheet(workbook):
    path = workbook(first=[["x"], [1]], second=[["x"], [2]])
    for sheet in ("second", "Second ", 2, "2"):
        assert read_table(path, sheet=sheet)["x"].tolist() == [2]
    for sheet in (None, "third", 0, 3):
        with pytest.raises(InputError, match="'first', 'second'"):
            read_table(path, sheet=sheet)


@pytest.mark.parametrize("cell", ["#DIV/0!", True, datetime.date(2024, 1, 2), "1,234"])
def test_workbook_cell_that_is_no_number(workbook, cell):
    with pytest.raises(InputError, match=f"Row 3, column 'x': '{cell}"):
        numbers(read_table(workbook(data=[["x"], [1.5], [cell], [2]])), "x")


def test_merged_label_belongs_to_each_row(workbook):
    path = workbook(data=[["g", "x"], ["a", 1], [None, 2], ["b", 3]], merge="A2:A3")
    assert labels(read_table(path), "g").tolist() == ["a", "a", "b"]


def test_one_far_cell_does_not_fill_the_memory(workbook):
    path = workbook(data=[["x"], [1]])
    book = openpyxl.load_workbook(path)
    book.active["XFD1048576"] = 1
    book.save(path)
    with pytest.raises(InputError, match="limit"):
        read_table(path)


def test_parquet(tmp_path):
    columns = {
        "g": pa.array(["a ", None]).dictionary_encode(),
        "n": [1, None],
        "price": [decimal.Decimal("0.10"), None],
        "id": [2**60, 2**60 + 1],
        "nested": [[1], None],
    }
    pq.write_table(pa.table(columns), tmp_path / "data.parquet")
    frame = read_table(tmp_path / "data.parquet")
    assert frame.loc[1].tolist() == ["a", 1, 0.1, str(2**60), "[1]"]
    assert frame.loc[2].isna().tolist() == [True, True, True, False, True]


def test_spss_labels_name_groups_and_leave_ratings_numbers(tmp_path):
    pyreadstat = pytest.importorskip("pyreadstat")
    pyreadstat.write_sav(
        pd.DataFrame({"arm": [1.0, 1, 2, 2], "rating": [1.0, 99, 4, 5]}),
        str(tmp_path / "data.sav"),
        variable_value_labels={"arm": {1: "Placebo", 2: "Drug"}, "rating": {1: "bad", 5: "good"}},
        missing_ranges={"rating": [99]},
    )
    frame = read_table(tmp_path / "data.sav")
    x, y = from_long(frame, "rating", by="arm", control="placebo")
    assert (x.label, x.values.tolist()) == ("Drug", [4, 5])
    assert (y.values.tolist(), x.omitted + y.omitted) == ([1], 1)


@pytest.mark.parametrize("suffix", [".ods", ".xls", ".dta", ".csv.gz", ".xlsx", ".parquet"])
def test_every_format_gives_the_same_groups(tmp_path, suffix):
    table = pd.DataFrame({"arm": pd.Categorical(list("abab")), "won": [True, False, True, True]})
    table["x"], path = [1.5, 2, None, 4], tmp_path / f"data{suffix}"
    if suffix == ".xls":
        import xlwt

        sheet = (book := xlwt.Workbook()).add_sheet("data")
        for row, cells in enumerate([list(table), *table.to_numpy().tolist()]):
            for column, cell in enumerate(cells):
                sheet.write(row, column, None if pd.isna(cell) else cell)
        book.save(path)
    else:
        writers = {".dta": "to_stata", ".csv.gz": "to_csv", ".parquet": "to_parquet"}
        getattr(table, writers.get(suffix, "to_excel"))(path)
    frame = read_table(path)
    x, y = from_long(frame, "x", by="arm", control="a")
    assert (x.label, x.values.tolist(), x.omitted + y.omitted) == ("b", [2, 4], 1)
    assert frame["won"].tolist() == [1, 0, 1, 1]


def test_gzip_that_is_damaged_or_too_large(tmp_path, monkeypatch):
    packed, path = gzip.compress(b"x\n" + b"1\n" * 100_000), tmp_path / "data.csv.gz"
    path.write_bytes(packed[:50])
    with pytest.raises(InputError, match="damaged"):
        read_table(path)
    path.write_bytes(packed)
    monkeypatch.setattr(limits, "MAX_BYTES", 100_000)
    with pytest.raises(InputError, match="limit"):
        read_table(path)


def test_stored_durations_are_not_bare_numbers(tmp_path):
    pq.write_table(pa.table({"t": pa.array([1, 2], pa.duration("ms"))}), tmp_path / "t.parquet")
    with pytest.raises(InputError, match="not a finite number"):
        numbers(read_table(tmp_path / "t.parquet"), "t")


def test_spss_without_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    (tmp_path / "data.sav").write_bytes(b"$FL2")
    with pytest.raises(InputError, match=r"\[spss\] extra"):
        read_table(tmp_path / "data.sav")


@pytest.fixture(params=[".xlsx", ".parquet", ".sav"])
def packed_file(request, tmp_path):
    frame = pd.DataFrame({"g": ["label" * 20] * 3000, "x": 1.0})
    path = tmp_path / f"data{request.param}"
    if path.suffix == ".sav":
        pytest.importorskip("pyreadstat").write_sav(frame, str(path), compress=True)
    elif path.suffix == ".parquet":
        frame.to_parquet(path)
    else:
        write_table(frame, path)
    return path


def test_limit_counts_unpacked_size(packed_file, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 100_000)
    assert packed_file.stat().st_size < limits.MAX_BYTES
    with pytest.raises(InputError, match="limit"):
        read_table(packed_file)


def test_truncated_file(packed_file):
    packed_file.write_bytes(packed_file.read_bytes()[:300])
    with pytest.raises(InputError, match="damaged"):
        read_table(packed_file)


FORMULAS = pd.DataFrame({"=name": ["=1+1", "+a", "-a", "@a", "{=1}"], "x": [-1.5, 2, 3, 4, None]})


def test_written_workbook_has_no_formulas(tmp_path):
    write_table(FORMULAS, tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [cell.value for cell in sheet["A"]] == ["=name", *FORMULAS["=name"]]
    assert {cell.data_type for cell in sheet["A"]} == {"s"}
    assert [cell.value for cell in sheet["B"]] == ["x", -1.5, 2, 3, 4, None]


def test_written_csv_has_no_formulas(tmp_path):
    write_table(FORMULAS, tmp_path / "out.CSV")
    names, values = zip(
        *csv.reader((tmp_path / "out.CSV").read_text("utf-8-sig").splitlines()), strict=True
    )
    assert names == ("'=name", "'=1+1", "'+a", "'-a", "'@a", "{=1}")
    assert values == ("x", "-1.5", "2.0", "3.0", "4.0", "")


def test_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    def fill_the_disk(path, content):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    (tmp_path / "out.csv").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(InputError, match="no space left"):
        write_table(FORMULAS, tmp_path / "out.csv", force=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_unknown_suffix(tmp_path):
    with pytest.raises(InputError, match=r"\.csv, \.tsv or \.xlsx"):
        write_table(FORMULAS, tmp_path / "out.json")
