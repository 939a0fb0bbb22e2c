"""Totals, means and spreads among the rows: found wherever they stand, and seldom by chance."""

import numpy as np
import pandas as pd
import pytest

import bayesdiff as bd
from bayesdiff.tables.columns import SUMMARY_ROWS
from bayesdiff.tables.reading import load_table
from bayesdiff.tables.selection import from_long, from_wide


def column(rng, kind, n):
    if kind == "ratings":
        top = rng.choice([3, 5, 7, 10])
        return rng.binomial(top - 1, rng.uniform(0.15, 0.85), n) + 1
    if kind == "counts":
        return rng.poisson(rng.gamma(rng.choice([0.5, 2, 20]), rng.choice([0.3, 1, 8]), n))
    level, digits = 10 ** rng.uniform(0, 3), rng.integers(4)
    values = rng.normal(1, 0.15, n) if rng.random() < 0.5 else rng.lognormal(0, 0.8, n)
    return np.round(level * values, digits)


def ordinary_table(rng):
    """Sizes are even on a log scale, so that the small tables where chance is high are common."""
    n, kind = round(4 * 50 ** rng.random()), rng.choice(["ratings", "counts", "measurements"])
    table = {f"v{i}": column(rng, kind, n) for i in range(rng.choice([1, 1, 2, 2, 3, 8]))}
    extras = {
        "id": np.arange(n) + 1 if rng.random() < 0.5 else [f"s{i}" for i in range(n)],
        "group": np.sort(rng.choice(["a", "b"], n))
        if rng.random() < 0.5
        else np.resize(["a", "b"], n),
    }
    frame = pd.DataFrame({k: v for k, v in extras.items() if rng.random() < 0.5} | table)
    return frame.assign(v0=frame.v0.where(rng.random(n) > rng.choice([0, 0, 0.05])))


def refused(count, seed, folder):
    rng, path, found = np.random.default_rng(seed), folder / "table.csv", []
    for _ in range(count):
        (table := ordinary_table(rng)).to_csv(path, index=False)
        if load_table(path, encoding="utf-8").attrs[SUMMARY_ROWS]:
            found.append(table)
    return found


def test_at_most_two_of_2000_ordinary_tables_are_refused(tmp_path):
    assert len(refused(2000, 0, tmp_path)) <= 2


@pytest.fixture
def saved(tmp_path):
    def saved(rows, header="who,x,y"):
        lines = [",".join(map(str, row)) for row in rows]
        (tmp_path / "t.csv").write_text("\n".join([header, *lines]), encoding="utf-8")
        return tmp_path / "t.csv"

    return saved


def people(n, seed=1):
    values = np.random.default_rng(seed).normal(50, 6, (n, 2)).round(1)
    return values, [[f"p{i}", *row] for i, row in enumerate(values)]


STATISTICS = {
    "total": lambda v: v.sum(axis=0).round(1),
    "mean": lambda v: v.mean(axis=0).round(2),
    "sd": lambda v: v.std(axis=0, ddof=1).round(2),
    "se": lambda v: (v.std(axis=0, ddof=1) / len(v) ** 0.5).round(3),
}


@pytest.mark.parametrize("n", [6, 40, 3000])
@pytest.mark.parametrize("label", ["Yhteensä", "", "p9999"])
@pytest.mark.parametrize("on_top", [False, True])
@pytest.mark.parametrize("statistic", STATISTICS)
def test_a_summary_is_found_whatever_it_is_called(saved, statistic, on_top, label, n):
    values, rows = people(n)
    summary = [[label, *STATISTICS[statistic](values)]]
    path, row = (saved(summary + rows), 2) if on_top else (saved(rows + summary), n + 2)
    with pytest.raises(bd.InputError, match=rf"Row {row}, .*--skip-rows {row}-{row}\)"):
        bd.read_table(path)
    assert bd.read_table(path, skip_rows=[row]).x.tolist() == list(values[:, 0])
    assert len(bd.read_table(path, keep_all_rows=True)) == n + 1


@pytest.mark.parametrize("n", [5, 700])
@pytest.mark.parametrize("statistic", ["total", "mean"])
def test_every_groups_own_summary_is_found(saved, statistic, n):
    rows = []
    for seed, site in enumerate(["east", "west", "north"]):
        values, _ = people(n, seed)
        rows += [[site, *row] for row in values] + [[f"{site} Σ", *STATISTICS[statistic](values)]]
    assert load_table(saved(rows)).attrs[SUMMARY_ROWS] == [n + 2, 2 * n + 3, 3 * n + 4]


def test_means_of_interleaved_groups_below_the_table(saved):
    values = np.random.default_rng(3).integers(1, 8, 34)
    rows = [["ab"[i % 2], i + 1, value] for i, value in enumerate(values)]
    rows += [[g, "gem.", values[i::2].mean().round(2)] for i, g in enumerate("ab")]
    frame = load_table(saved(rows, "g,id,v"), text="g")
    with pytest.raises(bd.InputError, match=r"Row 3[67], starting"):
        from_long(frame, "v", by="g", control="a")


def test_a_summary_of_other_columns_fails_nothing(saved):
    values, rows = people(9)
    rows = [[*row, row[1] + 1] for row in rows] + [["Total", "", "", (values[:, 0] + 1).sum()]]
    frame = load_table(saved(rows, "who,x,y,z"))
    assert frame.attrs[SUMMARY_ROWS] == [11]
    assert len(from_wide(frame, ["x", "y"], paired=True)[0].values) == 9


@pytest.mark.parametrize("label", ["SE", "SD", "Total", "Mean"])
def test_a_label_alone_proves_nothing(saved, label):
    assert len(bd.read_table(saved([*people(9)[1], [label, 61.3, 40.2]]))) == 10


def test_a_middling_row_of_many_ratings_is_data(saved):
    rows = [[2] * 30, [4] * 30, [1] * 30, [5] * 30, [3] * 30]
    assert len(bd.read_table(saved(rows, ",".join(f"q{i}" for i in range(30))))) == 5
