"""Numbers that stand for a missing value are named, and ordinary numbers are not."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayesdiff as bd
from bayesdiff.tables.codes import suspects
from bayesdiff.tables.reading import load_table
from bayesdiff.tables.selection import from_long

SCALE = [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("real", "codes"),
    [
        ([0, 1], [99]),
        ([1, 2] * 5, [7, 9]),
        (SCALE, [98, 99]),
        (SCALE, [-1]),
        (SCALE, [-9, -8, -1, 999]),
        ([7, 8, 9, 10], [99]),
        ([12.5, 77, 99, 140], [998, 999]),
        ([0, 4, 60], [-9]),
    ],
)
def test_all_the_codes_that_do_not_fit_are_named(real, codes):
    assert suspects(np.array([*real, *codes, np.nan])) == (codes, min(real), max(real))


@pytest.mark.parametrize(
    "values", [[0, 99], [-1, 1], [99], [0, 1, 2, 9], [-3, -1, 2, 4], [0, 20, 45, 99]]
)
def test_prices_signs_and_changes_are_no_codes(values):
    assert suspects(np.array(values, dtype=float)) is None


@given(st.sampled_from([-100, -10, -2, -1, 0, 5, 7, 95, 97, 995]), st.integers(1, 120))
def test_an_unbroken_scale_has_no_codes(lowest, size):
    assert suspects(np.arange(lowest, lowest + size, dtype=float)) is None


def test_an_arm_of_zeros_and_codes_is_judged_by_the_whole_column(tmp_path):
    (path := tmp_path / "t.csv").write_text("g,v\na,0\na,1\na,1\nb,0\nb,98\nb,0\nb,99\n")
    with pytest.raises(bd.InputError, match=r"Row 6.*--missing 98 99\)"):
        from_long(load_table(path), "v", by="g", control="a")
    with pytest.warns(UserWarning, match="--missing 98"):
        from_long(load_table(path, missing=[99]), "v", by="g", control="a")
    x, _ = from_long(load_table(path, missing=[98, 99]), "v", by="g", control="a")
    assert (x.values.tolist(), x.omitted) == ([0, 0], 2)
