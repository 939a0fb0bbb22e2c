"""Sensitivity and sequential analyses must equal separate fits with the same options."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import assert_agree

import bayesdiff as bd
from bayesdiff.fit.likelihoods import Reweighted
from bayesdiff.numerics.reweighting import Anchor, Reweighter

OPTIONS = {"alternative": "greater", "sigma_prior": "half_normal", "null": (-0.1, 0.1), "rng": 1}


def test_default_sensitivity_grid(grip_result):
    curve = bd.sensitivity(grip_result)
    frame = curve.to_frame()
    assert list(frame) == ["scale", "log_bf10", "error"]
    assert (len(frame), frame.scale.min(), frame.scale.max()) == (50, 0.01, 1.5)
    assert curve.maximum.log_bf10 >= frame.log_bf10.max()


def test_sensitivity_inherits_every_option(latte):
    result = bd.ttest_independent(*latte, prior=bd.StudentT(3, 0.2, 0.5), **OPTIONS)
    refit = bd.ttest_independent(*latte, prior=bd.StudentT(3, 0.2, 1.2), **OPTIONS)
    found = bd.sensitivity(result, scales=[1.2]).log_bf10[0]
    assert found == pytest.approx(refit.bayes_factor.log_bf10, abs=1e-6)


@pytest.mark.parametrize("null", [0, (-0.1, 0.1)])
def test_reweighted_sensitivity_matches_refits(grip, null):
    options = {"family": "student_t", "null": null, "rng": 1}
    scales = [0.02, 0.2, 3]
    curve = bd.sensitivity(
        bd.ttest_paired(*grip, prior=bd.Normal(0, 0.7), **options), scales=scales
    )
    for scale, value, error in zip(scales, curve.log_bf10, curve.error, strict=True):
        refit = bd.ttest_paired(*grip, prior=bd.Normal(0, scale), **options).bayes_factor
        assert_agree(value, refit.log_bf10, error, refit.error)


def test_reweighting_finds_the_spike_of_a_narrow_cauchy(grip):
    # The normal family has an exact curve, so send it down the road meant for Student-t.
    result = bd.ttest_paired(*grip, rng=1)
    exact = bd.sensitivity(result)
    sampled, tested = Reweighted((result.fit.sampled.runs,), "delta", 1), result.fit.model.tested
    values, errors = sampled.covering(tested, exact.scale).log_bayes_factor(tested, exact.scale)
    for value, error, expected in zip(values, errors, exact.log_bf10, strict=True):
        assert_agree(value, expected, error)


def test_weights_that_miss_the_new_posterior_are_flagged():
    draws = np.random.default_rng(1).normal(size=(4, 2000))
    reweight = Reweighter([Anchor(draws, stats.norm.logpdf, 0.0, 0.0)])
    value, error, k = reweight(stats.norm(0.3, 0.9).logpdf)
    assert_agree(value, 0, error)
    assert k < 0.7 < reweight(stats.norm(6, 0.5).logpdf)[2]


def test_sequential_steps_are_fits_of_the_first_pairs(grip):
    frame = bd.sequential(bd.ttest_paired(*grip, **OPTIONS)).to_frame().set_index("n")
    assert frame.index.tolist() == list(range(1, 31))
    assert np.isnan(frame.log_bf10[1])
    for n in (5, 30):
        refit = bd.ttest_paired(grip[0][:n], grip[1][:n], **OPTIONS)
        assert frame.log_bf10[n] == pytest.approx(refit.bayes_factor.log_bf10, abs=1e-6)


def test_two_groups_take_turns_unless_a_table_orders_them(latte):
    x, y = (column.to_numpy() for column in latte)

    def refit(n_x, n_y):
        return pytest.approx(
            bd.ttest_independent(x[:n_x], y[:n_y], rng=1).bayes_factor.log_bf10, abs=1e-6
        )

    turns = bd.sequential(bd.ttest_independent(x, y[:6], rng=1)).log_bf10
    assert np.isnan(turns[:3]).all()
    assert turns[8] == refit(5, 4)
    assert turns[15] == refit(10, 6)
    table = pd.Series(np.r_[y[:10], x, y[10:]])
    by_rows = bd.sequential(bd.ttest_independent(table[10:24], table.drop(range(10, 24)), rng=1))
    assert np.isnan(by_rows.log_bf10[:11]).all()
    assert by_rows.log_bf10[14] == refit(5, 10)


def test_a_sorted_table_is_followed_in_its_own_order(latte):
    table = pd.DataFrame({"shop": np.repeat(["test", "control"], 14), "price": np.r_[latte]})
    table = table.sample(frac=1, random_state=1)

    def curve(table, convert=lambda column: column):
        groups = (convert(table.price[table.shop == shop]) for shop in ("test", "control"))
        return bd.sequential(bd.ttest_independent(*groups, rng=1)).log_bf10

    np.testing.assert_array_equal(curve(table), curve(table, np.asarray))
    assert curve(table.reset_index())[11] == pytest.approx(curve(table[:12])[-1], abs=1e-6)


def test_steps_that_cannot_be_computed_yet_are_nan():
    values = [2, 2, 2, 2, 3.5, 1.1, 4.2, 0.3, 2.8]
    normal = bd.sequential(bd.ttest_one_sample(values, rng=1))
    assert np.isnan(normal.log_bf10).tolist() == [True] * 4 + [False] * 5
    result = bd.ttest_one_sample(values, family="student_t", rng=1)
    robust = bd.sequential(result)
    assert np.isnan(robust.log_bf10[:6]).all()  # two thirds are tied until the seventh
    assert_agree(
        robust.log_bf10[-1],
        result.bayes_factor.log_bf10,
        robust.error[-1],
        result.bayes_factor.error,
    )
