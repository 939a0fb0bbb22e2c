"""Totals, means and spreads among the rows: found wherever they stand, and seldom by chance."""

import numpy as np
import pandas as pd
import pytest

import bayesdiff as bd
from bayesdiff.tables.columns import SUMMARY_ROWS
from bayesdiff.tables.reading import load_table
from bayesdiff.tables.selection import from_long, from_wide


def columns(rng, kind, n, count):
    if kind == "ratings":
        return rng.binomial(rng.choice([2, 4, 6, 9]), rng.uniform(0.15, 0.85), (n, count)) + 1
    if kind == "item means":
        return rng.integers(1, rng.choice([6, 8]), (n, count, rng.integers(3, 13))).mean(axis=2)
    if kind == "counts":
        rates = rng.gamma(rng.choice([0.5, 2, 20]), rng.choice([0.3, 1, 8]), (n, count))
        return rng.poisson(rates)
    shared = rng.choice([0, 0.5, 0.99])
    scores = shared**0.5 * rng.normal(size=(n, 1)) + (1 - shared) ** 0.5 * rng.normal(
        size=(n, count)
    )
    values = 1 + 0.15 * scores if rng.random() < 0.5 else np.exp(0.8 * scores)
    return np.round(10 ** rng.uniform(0, 3) * values, rng.integers(4))


def ordinary_table(rng, labels=("a", "b")):
    """Sizes are even on a log scale, so that the small tables where chance is high are common."""
    n = round(4 * 50 ** rng.random())
    kind = rng.choice(["ratings", "item means", "counts", "measurements"])
    frame = pd.DataFrame(columns(rng, kind, n, rng.choice([1, 1, 2, 2, 3, 8, 12]))).add_prefix("v")
    if rng.random() < 0.3:
        frame = frame.sort_values("v0", ascending=rng.random() < 0.5, ignore_index=True)
    frame["v0"] = frame.v0.where(rng.random(n) > rng.choice([0, 0, 0.05]))
    if rng.random() < 0.5:
        groups = pd.Series(rng.choice(labels, n))
        groups = groups.sort_values(ignore_index=True) if rng.random() < 0.5 else groups
        frame.insert(0, "group", groups.where(rng.random(n) > rng.choice([0, 0, 0.05])))
    if rng.random() < 0.5:
        frame.insert(
            0, "id", frame.index + 1 if rng.random() < 0.5 else [f"s{i}" for i in range(n)]
        )
    return frame


def refused(count, seed, folder):
    rng, path, found = np.random.default_rng(seed), folder / "table.csv", []
    for _ in range(count):
        (table := ordinary_table(rng)).to_csv(path, index=False)
        if load_table(path, encoding="utf-8").attrs[SUMMARY_ROWS]:
            found.append(table)
    return found


@pytest.mark.parametrize("count", [500, pytest.param(5000, marks=pytest.mark.slow)])
def test_at_most_two_ordinary_tables_are_refused(tmp_path, count):
    assert len(refused(count, 0, tmp_path)) <= 2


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
@pytest.mark.parametrize("label", ["Yhteensä", ""])
@pytest.mark.parametrize("on_top", [False, True])
@pytest.mark.parametrize("statistic", STATISTICS)
def test_a_summary_is_found_by_a_label_unlike_the_others(saved, statistic, on_top, label, n):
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
        rows += [[site, *row] for row in values] + [
            [f"{site} {statistic}", *STATISTICS[statistic](values)]
        ]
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


@pytest.mark.parametrize("statistic", STATISTICS)
def test_a_row_that_looks_like_the_others_is_data_unless_it_is_their_total(saved, statistic):
    values, rows = people(12)
    frame = load_table(saved([*rows, ["p12", *STATISTICS[statistic](values)]]))
    assert frame.attrs[SUMMARY_ROWS] == ([14] if statistic == "total" else [])


@pytest.mark.parametrize("labels", [("Mean", "Min", "Max", "SD"), ("", "", "", "")])
def test_a_whole_footer_is_named(saved, labels):
    values, rows = people(12)
    rows = [[chr(ord("a") + number), *row[1:]] for number, row in enumerate(rows)]
    figures = STATISTICS["mean"](values), values.min(0), values.max(0), STATISTICS["sd"](values)
    rows += [[label, *row] for label, row in zip(labels, figures, strict=True)]
    assert load_table(saved(rows)).attrs[SUMMARY_ROWS] == [14, 15, 16, 17]


def test_a_gap_or_a_blank_number_sets_a_mean_apart(saved):
    values, _ = people(12)
    mean = STATISTICS["mean"](values)
    assert load_table(saved([*values, [], mean], "x,y")).attrs[SUMMARY_ROWS] == [15]
    numbered = [[number, *row] for number, row in enumerate(values)]
    assert load_table(saved([*numbered, ["", *mean]])).attrs[SUMMARY_ROWS] == [14]


def test_a_blank_label_elsewhere_hides_no_summary(saved):
    values, rows = people(30)
    for row in rows[4::9]:
        row[0] = ""
    frame = load_table(saved([*rows, ["", *STATISTICS["mean"](values)]]))
    assert frame.attrs[SUMMARY_ROWS] == [32]


@pytest.mark.parametrize("labels", [("placebo", "10 mg", "20 mg"), ("average", "poor", "good")])
def test_a_groups_label_does_not_stand_out(saved, labels):
    values, _ = people(21)
    rows = [[labels[number % 3], *row] for number, row in enumerate(values)]
    assert len(bd.read_table(saved([*rows, [labels[0], *STATISTICS["mean"](values)]]))) == 22


def test_a_metric_called_total_shares_its_sizes_with_the_others(saved):
    metrics = ["paid", "came back", "Total spend"]
    rows = [[metric, n, 0.1 * i * n] for i, metric in enumerate(metrics) for n in (500, 501)]
    assert len(bd.read_table(saved(rows))) == 6


def test_a_total_that_says_so_needs_one_column(saved):
    rows = [["east", 120, 0.31, 7], ["west", 80, 0.52, 9], ["north", 45, 0.4, 4]]
    frame = load_table(saved([*rows, ["Total", 245, 0.395, 12]], "site,n,rate,staff"))
    assert frame.attrs[SUMMARY_ROWS] == [5]


def test_a_middling_row_of_many_ratings_is_data(saved):
    rows = [[2] * 30, [4] * 30, [1] * 30, [5] * 30, [3] * 30]
    assert len(bd.read_table(saved(rows, ",".join(f"q{i}" for i in range(30))))) == 5
