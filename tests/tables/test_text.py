"""Reading CSV and its relatives."""

import io
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesdiff.core.errors import InputError
from bayesdiff.tables import limits
from bayesdiff.tables.columns import labels, numbers
from bayesdiff.tables.reading import load_table, read_table
from bayesdiff.tables.selection import from_long
from bayesdiff.tables.writing import write_table

CLEAN = "id,x,y\na,1.5,1200\nb,-2,3.25\n"


@pytest.fixture
def read(tmp_path):
    def read(content, saved_as="utf-8", **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode(saved_as))
        return read_table(path, **options)

    return read


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        (CLEAN, [2, 3]),
        (CLEAN.replace(",", "\t"), [2, 3]),
        (CLEAN.replace(",", "|"), [2, 3]),
        (CLEAN.replace("\n", "\r"), [2, 3]),
        (CLEAN.replace("\n", ",\r\n"), [2, 3]),
        ("\ufeff" + CLEAN.strip(), [2, 3]),
        ("id,x,y\na,1.5,1200,\nb,-2,3.25,\n", [2, 3]),
        ("id,x,y,\na,1.5,1200\nb,-2,3.25\n", [2, 3]),
        ("id;x;y\na;1,5;1.200\nb;-2;3,25\n", [2, 3]),
        ("\ufeffid;x;y\na;1,5;1\u00a0200\nb;−2;３,25\n", [2, 3]),
        ('id,x,y\na,"1,5",1200\nb,-2,"3,25"\n', [2, 3]),
        ('id,x,y\na,15e-1,"1,200"\nb,-2,3.25\n', [2, 3]),
        (' id , x ,y \n a , "1.5" ,1200\nb, -2 ,3.25\n', [2, 3]),
        ("sep=;\n" + CLEAN.replace(",", ";"), [3, 4]),
        ("Grip, spring term\n\n" + CLEAN, [4, 5]),
        ("By,Jo\nRows,2\n\n" + CLEAN, [5, 6]),
        (",Scores,\n" + CLEAN, [3, 4]),
        ("A, b, c\nD, e, f\nid;x;y\na;1,5;1200\nb;-2;3,25\n", [4, 5]),
        (",,,,\n,id,x,,y\n,a,1.5,,1200\n  \n\n,b,-2,,3.25\n,,,,\n", [3, 6]),
    ],
)
def test_ways_of_saving_one_table(read, content, rows):
    frame = read(content)
    assert frame.to_dict("list") == {"id": ["a", "b"], "x": [1.5, -2], "y": [1200, 3.25]}
    assert list(frame.index) == rows
    assert list(frame.dtypes[1:]) == [float, float]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("après", "cp1252"), ("après", "utf-8"), ("対照群", "cp932"), ("対照群", "utf-16")],
)
def test_encodings(read, name, encoding, recwarn):
    assert read(f"{name},b\n1,2\n3,4\n", encoding)[name].tolist() == [1, 3]
    named = [warning for warning in recwarn if "--encoding" in str(warning.message)]
    assert len(named) == (encoding != "utf-8")


@given(st.text(st.characters(categories=["L", "Sc", "Sm"], min_codepoint=128), min_size=1))
def test_valid_utf8_is_never_garbled(tmp_path_factory, word):
    path = tmp_path_factory.mktemp("text") / "data.csv"
    path.write_text(f"g,x\n<{word}>,1\nb,2\n", encoding="utf-8")
    assert read_table(path)["g"][2] == f"<{word}>"


def test_a_first_accent_deep_in_a_long_file(read):
    assert read("g,x\n" + "a,1.5\n" * 50_000 + "é,2\n")["g"].iloc[-1] == "é"


def test_encoding_can_be_named(read):
    assert list(read("до,b\n1,2\n", "cp1251", encoding="cp1251")) == ["до", "b"]
    for wrong in ("utf-8", "klingon"):
        with pytest.raises(InputError, match="--encoding"):
            read("до,b\n1,2\n", "cp1251", encoding=wrong)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x\n1,5\n2,25\n3\n", [1.5, 2.25, 3]),
        ("Title\n\nx\n1.234\n2.345\n", [1.234, 2.345]),
        ("x;y\n1,234;0,5\n2;1\n", [1.234, 2]),
        ("x;y\n1.234;0,5\n2;1\n", [1234, 2]),
        ('x,y\n"1,234",0.5\n2,1\n', [1234, 2]),
        ('x,y\n1.234,"1,2"\n987,1\n', [1.234, 987]),
        ("x,tags\n1.5,1;2\n2.5,3;4\n", [1.5, 2.5]),
        ('x,note\n1,"two\nlines, here"\n2,5" nail\n', [1, 2]),
        ("x,y\nNA,NA\n1,2\n", [np.nan, 1]),
    ],
)
def test_numbers_that_the_file_settles(read, content, expected):
    np.testing.assert_array_equal(read(content)["x"], expected)


@pytest.mark.parametrize(
    ("content", "cell", "with_point", "with_comma"),
    [
        ("x;y\n5;1\n1,234;2\n", "1,234", 1234, 1.234),
        ('x,y\n5,1\n"1,234",2\n', "1,234", 1234, 1.234),
        ("x;y\n5;1\n1.234;2\n", "1.234", 1.234, 1234),
        ("x\ty\n987\t1\n1.234\t2\n", "1.234", 1.234, 1234),
    ],
)
def test_ambiguous_number_blocks_only_its_column(read, content, cell, with_point, with_comma):
    frame = read(content)
    assert numbers(frame, "y").tolist() == [1, 2]
    with pytest.raises(InputError, match=f"Row 3, column 'x': '{cell}' is ambiguous.*--decimal"):
        numbers(frame, "x")
    assert read(content, decimal=".")["x"][3] == with_point
    assert read(content, decimal=",")["x"][3] == with_comma


@pytest.mark.parametrize("cell", ["inf", "1e999", "10²", "5%", "1_0", "1.5", "-"])
def test_cell_that_is_no_number(read, cell):
    with pytest.raises(InputError, match=f"Row 4, column 'x': '{cell}'"):
        numbers(read(f"x;y\n1,5;1\n2,5;2\n{cell};3\n"), "x")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n ,\n", "is empty"),
        ("x,y\n", "no rows of data"),
        ("1,2\n3,4\n", "row 1 .* looks like data"),
        ("a,1.5\nb,2.5\n", "row 1 .* looks like data"),
        ("1950,2010\n1990,2200\n", "row 1 .* looks like data"),
        ("x,y\n1,2\n3\n4,5\n", "row 3 has 1 cell where the table has 2"),
        ("x,y,note\n1,2,\n3,5,4,\n", "row 3 has 4 cells"),
        ("x,y\n1,5,2\n3,5,4\n", "row 2 has 3 cells"),
        ('x,note\n1,"open\n2,b\n3,c\n', "quotation mark on line 2"),
        ('x,note\n1,a\n2,"\n3,"\n4,b\n', "quotation mark on line 3"),
    ],
)
def test_refusals(read, content, message):
    with pytest.raises(InputError, match=rf"^Cannot read '.*data\.csv': .*{message}"):
        read(content)


@pytest.mark.parametrize(
    "content",
    [
        "g,x\nPartial,1\nPartial,2\nTotal,3\nTotal,4\n",
        "x\n1\n1\n1\n2\n5\n",
        "x\n1\n2\n4\n5\n3\n",
        "x\n0\n0\n0\n25.5\n0\n25.5\n",
    ],
)
def test_observations_are_not_taken_for_totals(read, content):
    assert len(read(content)) == content.count("\n") - 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,x\na,1\nb,2\nTotal,3\n", "Row 4, starting 'Total'"),
        ("id,x\n1,1\n2,2\nMean:,1.5\nn,2\n", "Row 4, starting 'Mean:'"),
        ("x,y\n4,5\n6,7\n5,5\n7,6\n22,23\n", "Row 6, starting '22'"),
        ("id,x\na,4\nb,6\nc,5\nd,7\n,5.5\n", "Row 6, starting '5.5'"),
    ],
)
def test_summaries_of_the_smallest_tables(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_second_table_does_not_hide_the_first(read):
    with pytest.raises(InputError, match="Row 5, column 'x': 'x'"):
        numbers(read("x,y\n1,2\n3,4\n\nx,y\n5,6\n7,8\n"), "x")


def test_names(read):
    assert list(read("x,x,,y\n1,2,3,\n")) == ["x (column 1)", "x (column 2)", "(column 3)", "y"]
    assert list(read("country,2019,2020\nPeru,1.5,2.5\n")) == ["country", "2019", "2020"]


def test_long_ids_and_a_named_label_na_survive(read):
    frame = read("id,g\n9007199254740992,NA\n9007199254740993,EU\n")
    assert labels(frame, "id").tolist() == ["9007199254740992", "9007199254740993"]
    assert labels(frame, "g", kept=["NA"]).tolist() == ["NA", "EU"]


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert read_table("-")["x"].tolist() == [1.5, -2]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    monkeypatch.setattr(limits, "MAX_BYTES", 10)
    with pytest.raises(InputError, match=r"standard input: .*limit"):
        read_table("-")


def test_wrong_source_or_option(read, tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="folder"):
        read_table(tmp_path)
    with pytest.raises(InputError, match="only workbooks"):
        read(CLEAN, sheet=1)
    with pytest.raises(InputError, match="decimal is ';'"):
        read(CLEAN, decimal=";")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("TRUE false True", [1, 0, 1]),
        ("yes No NA", [1, 0, np.nan]),
        ("1.5 n/a NaN null #N/A None . <NA>", [1.5, *[np.nan] * 7]),
        ("12.5% -3% 100%", [12.5, -3, 100]),
        ("$1,200.50 -$3 ($4.25)", [1200.5, -3, -4.25]),
        ("12,5\u00a0€ 3€", [12.5, 3]),
    ],
)
@pytest.mark.parametrize("repeats", [1, 150])
def test_columns_as_people_have_them(read, cells, expected, repeats):
    content = "x\tg\n" + "".join(f"{cell}\ta\n" for cell in cells.split(" ")) * repeats
    np.testing.assert_array_equal(numbers(read(content), "x"), expected * repeats)


@pytest.mark.parametrize("cells", ["$5 $6 €7", "5% 6% 0.07", "3 4 yes"])
def test_mixed_units_are_refused(read, cells):
    with pytest.raises(InputError, match="Row 4"):
        numbers(read("x\n" + cells.replace(" ", "\n")), "x")


@pytest.mark.parametrize("code", ["999", "-9", "99"])
def test_a_code_for_no_value_is_named_or_left_out(read, code):
    content = f"id,x\n1,3\n2,5\n3,{code}\n4,2\n5,7\n"
    with pytest.warns(UserWarning, match=f"--missing {code}"):
        frame = read(content)
    with pytest.raises(InputError, match=f"Row 4, column 'x': '{code}' looks like a code"):
        numbers(frame, "x")
    assert numbers(read(content, missing=[int(code)]), "x").dropna().tolist() == [3, 5, 2, 7]
    assert numbers(read(content, missing=[]), "x")[4] == int(code)


def test_a_price_of_99_is_no_code(read):
    assert numbers(read("x\n0\n99\n49\n0\n19\n"), "x").max() == 99


@pytest.mark.parametrize(
    ("above", "options"),
    [
        ("Study,Sleep,Ward 3\nWave,2,\nNurses,4,\nBeds,12,\n,,\nid,x,y\n", {}),
        ('id,x,y\nWho?,How much?,y\n"{""ImportId"":""a""}","{""ImportId"":""b""}",c\n', {}),
        ("ResponseId,x,y\nResponse ID,How much?,And now?\n", {}),
        (",x,y\nz,n/a,n/a\n", {}),
        ("x,y\n", {}),  # as R writes row names
        ("junk,junk,junk\n1,2,3\nid,x,y\n", {"skip_rows": 2}),
        ("id,x,y\n,kg,kg\n", {"skip_rows": [2]}),
    ],
)
def test_what_stands_above_the_data(read, above, options):
    frame = read(above + "a,1.5,7\nb,4,9.5\nc,2,1\nd,8,3\n", **options)
    assert frame[["x", "y"]].dropna().to_numpy().tolist() == [[1.5, 7], [4, 9.5], [2, 1], [8, 3]]


def test_names_that_are_numbers(read):
    assert list(read("who,5,20\np1,3.5,7\np2,4,30\np3,9,2\n")) == ["who", "5", "20"]
    with pytest.raises(InputError, match="--skip-rows 0"):
        read("5,20\n3.5,7\n4,30\n")
    assert list(read("5,20\n3.5,7\n4,30\n", skip_rows=0)) == ["5", "20"]


def test_rs_write_table_and_a_footnote(read):
    assert read('"x" "y"\n"2" 1.5 3\n"7" 2 4\n')["y"].tolist() == [3, 4]
    assert read("x,y\n1.5,3\n2,4\n\nSource: ward log\n")["y"].tolist() == [3, 4]


def test_a_comment_of_two_lines_that_looks_like_a_row(read):
    assert len(read('g,x,note\na,1,"Hard.\nSkipped 2, 5, 9"\nb,2,\n')) == 2


def test_labels_are_text(read, tmp_path):
    rows = "".join(f"{label},{value}\n" for value in (3, 8) for label in ("1.10", "1.1", "07"))
    assert read("v,x\n" + rows)["v"].tolist() == ["1.10", "1.1", "07"] * 2
    frame = load_table(tmp_path / "data.csv", text="v")
    x, y = from_long(frame, "x", by="v", control="07", treatment="1.10")
    assert (x.label, x.values.tolist(), y.label) == ("1.10", [3, 8], "07")


def test_only_the_cells_in_use_can_fail(read, tmp_path):
    read("g,x\na,1\na,2\nb,4\nb,7\nc,oops\nC,5\n,skipped\n")
    frame = load_table(tmp_path / "data.csv", text="g")
    assert from_long(frame, "x", by="g", control="a", treatment="b")[0].values.tolist() == [4, 7]
    with pytest.raises(InputError, match="'oops'"):
        from_long(frame, "x", by="g", control="a", treatment="c", spelling="exact")


@pytest.mark.parametrize("usual", ["a,1.5,7", "a;1,5;7", "a\t1.234\t7"])
@pytest.mark.parametrize(
    "odd",
    [
        *("", "  ", "//", "/NA/NA", "NA/NA/2", "b/1", "b/1/2/3", "b/nan/1", "b/2/inf", "b/2/1.000"),
        *(" b / 2 / 3", '"b"/"2"/"3"', '"b/2/3', '"b\nc"/2/3', "b/+2/1e3", "b/2/0x10"),
        "b/2/9007199254740993",
    ],
)
def test_a_row_reads_the_same_in_the_head_and_far_below_it(read, usual, odd):
    def outcome(before):
        lines = ["Title", "", "g/x/n", *[usual] * before, odd, *[usual] * (255 - before)]
        try:
            frame = read("\n".join(lines).replace("/", usual[1]) + "\n")
        except InputError as error:
            return str(error).replace(f" {before + 4} ", " that ")
        return sorted(frame.to_csv(index=False).splitlines()), [t.kind for t in frame.dtypes]

    assert outcome(5) == outcome(250)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    rows=st.lists(
        st.tuples(
            st.from_regex(r'[a-d][a-d ,;|"]{0,5}[a-d]', fullmatch=True),
            st.floats(-1e15, 1e15) | st.just(np.nan),
        ),
        min_size=1,
        max_size=4,
    ),
    repeats=st.sampled_from([1, 210]),
    suffix=st.sampled_from([".csv", ".tsv", ".xlsx"]),
)
def test_round_trip(tmp_path_factory, rows, repeats, suffix):
    written = pd.DataFrame([*rows * repeats, ("end", 0.5)], columns=["label", "value"])
    path = tmp_path_factory.mktemp("trip") / f"table{suffix}"
    write_table(written, path)
    frame = read_table(path, keep_all_rows=True, missing=[])
    assert frame["label"].tolist() == written["label"].tolist()
    # Workbooks hold 16 digits.
    np.testing.assert_allclose(frame["value"], written["value"], rtol=1e-15 * (suffix == ".xlsx"))


def test_an_older_qualtrics_export_has_two_rows_of_names(read):
    content = "V1,V2,Q3,arm\nResponseID,ResponseSet,Your age?,arm\nR_1,Main,31,a\nR_2,Main,45,b\n"
    assert read(content)[["Q3", "arm"]].to_dict("list") == {"Q3": [31, 45], "arm": ["a", "b"]}
