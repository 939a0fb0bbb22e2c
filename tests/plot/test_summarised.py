"""Large samples are drawn in summary, and unlike results share a forest."""

import numpy as np
import pandas as pd
import pytest

import bayesdiff as bd


@pytest.mark.parametrize("option", ["covariates", "per"])
def test_no_row_of_a_large_sample_is_drawn(option):
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"arm": ["A", "B"] * 300, "before": rng.uniform(1, 9, 600)})
    table["after"] = table.before * rng.uniform(0.5, 1.5, 600)
    result = bd.two_groups("after", data=table, by="arm", control="A", rng=1, **{option: "before"})
    (ax,) = bd.plot.data(result).axes
    assert not ax.collections
    means = next(line.get_xydata() for line in ax.lines if line.get_marker() == "D")
    ordered = table[table.arm == "B"].sort_values("before")[["before", "after"]].to_numpy()
    assert means == pytest.approx(ordered.reshape(20, 15, 2).mean(axis=1))


def test_a_forest_of_unlike_effects(grip, grip_result, latte_result):
    ranks = bd.ttest_paired(*grip, family="rank")
    (ax,) = bd.plot.forest({"t": grip_result, "ranks": ranks}).axes
    medians = [result.interval("delta")[0] for result in (grip_result, ranks)]
    assert ax.lines[0].get_xdata() == pytest.approx(medians)
    assert len(bd.plot.forest({"groups": latte_result, "ranks": ranks}).axes) == 2
