"""Totals give what their rows give, and rows that are computed together are their single fits."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

import bayesdiff as bd
from bayesdiff.core import inputs
from bayesdiff.core.intervals import Interval
from bayesdiff.models.choice import Question, two_group_model, with_hypotheses

ARMS = {"by": "arm", "control": "A", "rng": 1}
ESTIMATES = ["estimate", "sd", "hdi_low", "hdi_high", "lift", "lift_low", "lift_high"]
FIGURES = ["mean_x", "mean_y", *ESTIMATES, "prob_win", "expected_loss", "prob_best", "log_bf10"]


@pytest.fixture(scope="module")
def users():
    """Its arms are of one size, so that none borrows an SD."""
    rng, size = np.random.default_rng(1), 30_000
    table = pd.DataFrame({"arm": np.resize([*"ABC"], size), "views": 1 + rng.poisson(5, size)})
    table["clicks"] = rng.binomial(table.views, np.where(table.arm == "B", 0.31, 0.3))
    return table.assign(paid=1.0 * (rng.random(size) < table.views / 30))


def totals_of(users, metric, kind=None):
    rows = []
    for arm, own in users.groupby("arm"):
        row = {"metric": metric, "arm": arm, "n": len(own)}
        values = own[metric]
        row |= (
            {"successes": values.sum()}
            if metric == "paid"
            else {"mean": values.mean(), "sd": values.std()}
        )
        beside = {"mean": own.views.mean(), "sd": own.views.std(), "corr": values.corr(own.views)}
        rows.append(row | {f"{kind}_{name}": value for name, value in beside.items() if kind})
    return pd.DataFrame(rows)


@pytest.mark.parametrize("metric", ["clicks", "paid"])
@pytest.mark.parametrize(
    ("kind", "options", "tolerance"),
    [
        (None, {}, 1e-7),
        ("covariate", {"covariates": "views"}, 1e-7),
        ("per", {"per": "views"}, 2e-3),  # the jackknife's error differs by a few parts in n
    ],
)
def test_totals_give_what_their_rows_give(users, metric, kind, options, tolerance):
    rows = bd.batch(users, metrics=metric, **options, **ARMS)
    totals = bd.batch_from_stats(totals_of(users, metric, kind), **ARMS)
    names = [*FIGURES, "adjusted_prob_win", "shrunken_estimate"]
    assert totals[names].to_numpy() == pytest.approx(
        rows[names].to_numpy(), rel=tolerance, abs=tolerance * rows.sd.min()
    )
    assert totals.verdict.tolist() == rows.verdict.tolist()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"per_corr": None}, "needs all of per_mean, per_sd, per_corr"),
        ({"per_corr": 1.2}, "per_corr from -1 to 1"),
        ({"per_mean": 0}, "per_mean is 0"),
        ({"covariate_mean": 1}, "both per_ and covariate_"),
        (dict.fromkeys(("per_mean", "per_sd", "per_corr"), (None, 1, 1)), "Only one arm"),
    ],
)
def test_bad_moments_fail_their_row(users, change, cause):
    rows = bd.batch_from_stats(totals_of(users, "clicks", "per").assign(**change), **ARMS)
    assert (cause in rows.problems[0], rows.verdict[0]) == (True, "untrusted")


def test_an_interval_does_not_depend_on_the_seed(shared):
    totals = pd.read_csv(shared / "reference" / "files" / "totals_interval.csv")
    for seed in range(40):
        (row,) = bd.batch_from_stats(totals, by="arm", control="control", rng=seed).itertuples()
        assert (round(row.hdi_low, 2), round(row.hdi_high, 2)) == (-0.41, 14.91)


def form_of(x, y, alternative="two-sided"):
    return with_hypotheses(two_group_model((x, y), "auto"), Question(None, alternative, 0, "data"))


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.sampled_from(["two-sided", "less"]))
def test_rows_of_all_sizes_are_their_single_fits(seed, alternative):
    rng = np.random.default_rng(seed)
    n = np.round(10 ** (rng.uniform(1, 7, (8, 1)) + rng.uniform(0, 1, (8, 2))))
    successes = rng.binomial(n.astype(int) - 2, rng.uniform(0.01, 0.6, (8, 1))) + 1.0
    sd, successes[:4] = rng.uniform(1, 3, (8, 2)), np.nan
    mean = rng.normal(rng.normal(0, 3, (8, 1)), 2 * sd / n**0.5)
    table = {"n": n, "successes": successes, "mean": mean, "sd": sd}
    table = pd.DataFrame({name: column.ravel() for name, column in table.items()})
    table = table.assign(metric=np.arange(8).repeat(2), arm=["B", "A"] * 8)
    for row in bd.batch_from_stats(table, alternative=alternative, **ARMS).itertuples():
        at = int(row.metric)
        pair = map(inputs.from_stats, "xy", mean[at], sd[at], n[at], strict=True)
        pair = (
            pair if at < 4 else map(inputs.from_successes, "xy", successes[at], n[at], strict=True)
        )
        form = (model := form_of(*pair, alternative)).closed_form
        effect, lift = map(form.marginal, ("mean_diff", "relative_mean_diff"))
        alone = *effect.moments(), *effect.hdi(0.95), *lift.interval(Interval())
        assert [getattr(row, name) for name in ESTIMATES] == pytest.approx(alone, rel=1e-9)
        log_bf10, _ = form.likelihood.log_bayes_factor(model.on_effect)
        assert row.log_bf10 == pytest.approx(log_bf10, abs=1e-7)


@settings(max_examples=15)
@given(st.floats(1.3, 6), st.floats(0.5, 3), st.floats(-3, 3), st.floats(8, 300))
def test_two_means_against_their_t_distributions(log_n, ratio, z, level):
    """Each mean is a Student-t, so a chance is one integral. It spans all three ways to a grid."""
    n_y = round(10**log_n)
    x, y = (stats.t(n - 1, at, sd) for n, at, sd in ((2 * n_y, level + z, ratio), (n_y, level, 1)))
    sds = ratio * (2 * n_y) ** 0.5, n_y**0.5
    form = form_of(
        *map(inputs.from_stats, "xy", (level + z, level), sds, (2 * n_y, n_y), strict=True)
    ).closed_form
    means, shares = level + np.sinh(np.linspace(-4, 4, 4001)), np.array([0.01, 0.3, 0.975])
    for name, unit in (("mean_diff", 1), ("relative_mean_diff", np.abs(means))):
        ends = form.marginal(name).quantile(shares)[:, None]
        below = integrate.simpson(x.cdf(means + ends * unit) * y.pdf(means), x=means)
        assert below == pytest.approx(shares, abs=5e-5)  # 1e-4 SDs, at a density of 0.4
