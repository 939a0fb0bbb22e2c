"""Columns, groups and pairs, from ordinary DataFrames."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesdiff.core.errors import InputError
from bayesdiff.tables.columns import find_column, find_label, labels, numbers
from bayesdiff.tables.selection import from_long, select


def wide(frame, x, y, paired):
    return select(frame, [x, y], paired=paired, spelling=None)


paired_columns, two_columns = (partial(wide, paired=paired) for paired in (True, False))
SCORES = [11, 13, 12, 14, 12, 13, 11, 14]


def table(**columns):
    frame = pd.DataFrame(columns)
    return frame.set_axis(frame.index + 2)


def written(column):
    return [None if pd.isna(cell) else cell for cell in column]


def test_find_column():
    frame = pd.DataFrame(columns=["Grip  kg", "ab", "AB"])
    assert find_column(frame, " grip kg") == "Grip  kg"
    assert find_column(frame, "AB") == "AB"
    with pytest.raises(InputError, match="several columns: 'ab', 'AB'"):
        find_column(frame, "Ab")
    with pytest.raises(InputError, match="'Grip  kg', 'ab', 'AB'"):
        find_column(frame, "weight")


@pytest.mark.parametrize("dtype", [float, "Int64", "Float32", "category", object, "int8[pyarrow]"])
@pytest.mark.parametrize("as_text", [False, True])
def test_numbers_and_labels_of_any_dtype(dtype, as_text):
    column = pd.Series([1, None, 3], index=["a", "a", "b"], dtype=dtype)
    frame = pd.DataFrame({"X": column.astype("string") if as_text else column})
    expected = pd.Series([1, np.nan, 3], index=column.index, name="X")
    pd.testing.assert_series_equal(numbers(frame, "x"), expected)
    assert written(labels(frame, "x")) == ["1", None, "3"]


@pytest.mark.parametrize("cell", [np.inf, "x", True, pd.Timestamp("2024-01-02")])
def test_numbers_refuses(cell):
    with pytest.raises(InputError, match=r"Row 3, column 'x': .* not a finite number"):
        numbers(table(x=[1.5, cell]), "x")


def test_labels():
    frame = table(g=["Drug", " drug ", "NA", " ", 1.0, "e\u0301", "É", "None"])
    assert written(labels(frame, "g")) == ["Drug", "drug", None, None, "1", "é", "É", "None"]
    groups = labels(frame, "g", "merge", kept=["NA"])
    assert written(groups) == ["Drug", "Drug", "NA", None, "1", "é", "é", "None"]
    assert [find_label(frame, groups, each) for each in ("DRUG", 1, "1.0")] == ["Drug", *"11"]
    with pytest.raises(InputError, match="no group 'x'; use one of 'Drug', 'NA', '1', 'é'"):
        find_label(frame, groups, "x")


def test_labels_that_differ_only_in_case_are_a_question():
    frame = table(g=["AA", "Aa", "bb"] * 2, v=[1, 2, 3, 4, 5, 6])
    choice = {"by": "g", "control": "bb", "treatment": "Aa"}
    with pytest.raises(InputError, match=r"both 'AA' and 'Aa'.*--labels exact"):
        from_long(frame, "v", **choice)
    assert from_long(frame, "v", spelling="exact", **choice)[0].values.tolist() == [2, 5]
    assert from_long(frame, "v", spelling="merge", **choice)[0].values.tolist() == [1, 2, 4, 5]


def test_wide_tables():
    frame = table(x=[1.5, None, 3.5, 4.5, 6], y=[5.5, 6.5, 7.5, None, None])
    x, y = paired_columns(frame, "x", "y")
    assert (x.values.tolist(), y.values.tolist(), x.omitted) == ([1.5, 3.5], [5.5, 7.5], 3)
    x, y = two_columns(frame, "x", "y")
    assert (x.values.tolist(), y.values.tolist()) == ([1.5, 3.5, 4.5, 6], [5.5, 6.5, 7.5])
    assert (x.omitted, y.omitted) == (1, 0)


@pytest.mark.parametrize("select", [paired_columns, two_columns])
class TestTwoColumns:
    @pytest.mark.parametrize("order", ["xy", "yx"])
    @pytest.mark.parametrize(
        ("x", "y"),
        [
            (SCORES, [0, 0, 0, 0, 1, 1, 1, 1]),
            (SCORES, [2, 1, 1, 2, 1, 2, 2, 1]),
            (SCORES, list("aaaabbbb")),
            ([1, 5, 3, 4, 2, 5, 4, 4], [0, 0, 0, 0, 1, 1, 1, 1]),
        ],
    )
    def test_group_codes_are_refused(self, select, order, x, y):
        with pytest.raises(InputError, match=r"'y' looks like group codes.*--by"):
            select(table(x=x, y=y), *order)

    @pytest.mark.parametrize(
        ("x", "y"),
        [
            ([0, 1, 1, 0, 1, 1, 0, 1], [0, 0, 0, 0, 1, 1, 1, 1]),
            ([3, 5, 4, 2, 5, 4, 3, 4], [1, 1, 1, 1, 2, 2, 2, 2]),
            ([0, 14, 3, 7, 2, 5, 1, 9], [0, 1, 0, 0, 1, 1, 0, 1]),
        ],
    )
    def test_outcomes_and_ratings_pass(self, select, x, y):
        assert select(table(x=x, y=y), "x", "y")[1].values.tolist() == y

    def test_same_column_twice(self, select):
        with pytest.raises(InputError, match="given twice"):
            select(table(x=SCORES), "x", "X")


def test_groups_of_rows():
    frame = table(
        g=["a", "b", "A", None, "b", "c", "b"],
        v=[1, 2, 3, 4, None, None, 7],
        n=[10, 20, 30, 1, 1, 1, None],
    )
    x, y = from_long(frame, "v", by="g", control="B", treatment="a", counts="n", spelling="merge")
    assert (x.label, x.values.tolist()) == ("a", [1, 3])
    assert (y.label, y.values.tolist()) == ("b", [2])
    assert [each.counts.tolist() for each in (x, y)] == [[10, 30], [20]]
    assert x.omitted + y.omitted == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"control": None}, "'a', 'b', 'c'.*--control"),
        ({"control": "z"}, "no group 'z'.*'a', 'b', 'c'"),
        ({"control": "a"}, "'a', 'b', 'c'.*--treatment"),
        ({"control": "a", "treatment": "A"}, "both 'a'"),
        ({"control": "a", "treatment": "b", "counts": "n"}, "Row 3, column 'n': '1.5' is not a"),
    ],
)
def test_groups_of_rows_refusals(options, message):
    with pytest.raises(InputError, match=message):
        from_long(table(g=list("abc"), v=SCORES[:3], n=[1, 1.5, 1]), "v", by="g", **options)


def test_pairs_are_matched_by_id():
    frame = table(
        who=["s2", "s1", "s3", "s4", "s5", "S1", "s2", "s4", None],
        when=["pre"] * 5 + ["post"] * 4,
        v=[20, 10, 30, 40, 50, 11, 21, None, 51],
    )
    x, y = from_long(frame, "v", by="when", control="pre", id="who", paired=True, spelling="merge")
    assert (x.label, x.values.tolist()) == ("post", [21, 11])
    assert (y.label, y.values.tolist()) == ("pre", [20, 10])
    with pytest.raises(InputError, match="both 's1' and 'S1'"):
        from_long(frame, "v", by="when", control="pre", id="who", paired=True)
    assert x.omitted == 3


@given(
    st.lists(st.tuples(st.integers(0, 5), st.booleans(), st.none() | st.integers(0, 9)), min_size=1)
)
def test_repeated_rows_are_averaged_as_pandas_does(rows):
    frame = pd.DataFrame([(0, True, 1), (0, False, 2), *rows], columns=["who", "when", "v"])
    means = frame.pivot_table("v", "who", "when").dropna().reindex(frame.who.unique()).dropna()
    x, y = from_long(frame, "v", by="when", control=False, id="who", paired=True)
    assert (x.values, y.values) == (
        pytest.approx(means[True].values),
        pytest.approx(means[False].values),
    )
    assert x.omitted == frame.who.nunique() - len(means)
