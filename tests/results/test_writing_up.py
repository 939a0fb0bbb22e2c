"""Exact summaries, central intervals, and the sentence for a paper."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from support import assert_agree

import bayesdiff as bd
from bayesdiff.numerics.marginal import Marginal

JZS = {"model": "fixed", "prior": bd.Cauchy(0, 2**-0.5)}
SHAPES = st.one_of(
    st.builds(stats.gamma, st.floats(2, 500)),
    st.builds(stats.t, st.floats(5, 100), st.floats(-1e3, 1e3), st.floats(1e-3, 1e3)),
    st.builds(stats.lognorm, st.floats(0.01, 0.8)),
)


@given(SHAPES, st.floats(-2, 2), st.floats(0.3, 3))
def test_a_marginal_is_scipys_even_from_a_poor_first_guess(shape, miss, width):
    sd = shape.std()
    found = Marginal.of(shape.logpdf, [(shape.mean() + miss * sd, width * sd)])
    assert found.moments() == pytest.approx((shape.mean(), sd), abs=3 * found.errors()[0])
    start = optimize.brentq(
        lambda p: np.diff(shape.pdf(shape.ppf([p, p + 0.9])))[0], 1e-9, 0.1 - 1e-9
    )
    assert found.hdi(0.9) == pytest.approx(shape.ppf([start, start + 0.9]), abs=2e-3 * sd)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"equal_var": True, "prior": bd.Normal(-0.5, 0.2)},
        {"prior": bd.StudentT(3, 0.35, 0.1), "sigma_prior": "half_normal"},
        {"prior": bd.Cauchy(0, 0.02)},
    ],
)
def test_exact_summaries_need_no_seed_and_match_the_draws(latte, options):
    first, second = (bd.ttest_independent(*latte, rng=seed, **options) for seed in (1, 2))
    pd.testing.assert_frame_equal(*(result.summary().iloc[:, :7] for result in (first, second)))
    for name, row in first.summary(ci_kind="eti").iterrows():
        draws = first.draws(name)
        assert_agree(draws.mean(), row["mean"], row["sd"] / math.sqrt(row["ess_bulk"]))
        assert_agree(np.mean(draws < row["eti_low"]), 0.025, 0.16 / math.sqrt(row["ess_tail"]))
    assert first.decide().prob_x_beats_y == pytest.approx(first.probability(above=0))


def test_the_published_interval_of_a_large_effect():
    result = bd.ttest_from_stats(5, 1, 25, prior=bd.Cauchy(0, 2**-0.5), ci_kind="eti")
    row = result.summary().loc["delta", ["median", "eti_low", "eti_high"]]
    assert row.tolist() == pytest.approx([4.8124, 3.4145, 6.3384], abs=3e-4)
    assert "95% ETI" in str(result)
    assert "hdi_low" in result.summary(ci_kind="hdi")


def test_the_observed_difference_stands_beside_the_estimate(grip, grip_result):
    change = grip[0] - grip[1]
    assert grip_result.observed == pytest.approx((change.mean(), change.mean() / change.std()))
    assert f"{change.mean():.3f}, Cohen's d_z 0.73" in " ".join(str(grip_result).split())


def test_the_sentence_for_a_paper(grip, grip_result, latte_result):
    sentence = grip_result.apa()
    assert f"after (n = 30, M = {grip[0].mean():.2f}, SD = {grip[0].std():.2f})" in sentence
    assert (
        "BF10 = 74.42 (Cauchy(0, 0.707) prior on δ), with δ = 0.68, 95% HDI [0.28, 1.08]"
        in sentence
    )
    assert "Cauchy(0, 8.007) prior on the difference" in latte_result.apa()
    assert "did not pass" in bd.meta([4, -4], 50, model="fixed").apa()
    assert "\n" not in sentence


def test_sentences_fit_the_data():
    rates = bd.proportions((27, 52), (295, 307), rng=1).apa()
    assert "x (27 of 295, 9.15%) against y (52 of 307, 16.9%)" in rates
    assert "difference of -7.8 percentage points" in rates
    assert "a risk ratio of 0.54" in rates
    assert "x (n = 3, Mdn = 4)" in bd.ttest_independent([1, 4, 9], [2, 3, 0], family="rank").apa()
    assert "BF10 = 13,626 " in bd.meta(5.30009, 21307, 21306, **JZS).apa()
    assert "× 10¹⁵ " in bd.meta(9, 1000, **JZS).apa()


def test_a_table_of_trials_is_described_by_its_own_names():
    rng = np.random.default_rng(0)
    trials = pd.DataFrame({"who": np.repeat(range(8), 10), "dbs": [0, 1] * 40})
    trials["rt"] = rng.normal(500, 50, 80)
    result = bd.ttest_paired("rt", data=trials, by="dbs", control=0, id="who", rng=1)
    assert result.contrast == "group 1 − group 0"
    assert "Averaged each who's rows in a condition, 80 in all" in result.notes[0]
    assert bd.plot.data(result).axes[0].get_ylabel() == "rt"
    assert bd.plot.posterior(result).axes[0].get_xlabel() == "Mean difference (rt)"
    assert bd.plot.predictive(result).axes[0].get_xlabel() == "Difference in rt"
