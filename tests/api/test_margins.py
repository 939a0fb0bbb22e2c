"""Interval nulls lead with their probability, and pulled estimates say so."""

import math

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy import stats
from support import first_sentence, with_t, words_of

import bayesdiff as bd

X, Y = 10 + with_t(1, 60), 10 + with_t(0, 60, seed=1)


def test_a_drop_beyond_the_margin_is_not_called_evidence_for_h0():
    result = bd.proportions(
        (39_520, 40_000), (200_000,) * 2, null=(-0.01, 0.01), units="relative", rng=1
    )
    gap = stats.norm(-0.0024, math.sqrt((0.1976 * 0.8024 + 0.16) / 200_000))
    expected = gap.cdf(0.002) - gap.cdf(-0.002)
    assert result.prob_within_margin == pytest.approx(expected, abs=1e-3)
    for text in (first_sentence(result), result.apa(), result.to_dict()["conclusion"]):
        assert "37.5%" in text
    assert not any(words in words_of(result) for words in ("evidence for", "even prior odds"))


@pytest.mark.parametrize(
    ("call", "quantity"),
    [
        (lambda **o: bd.ttest_paired(X, Y, **o), "delta"),
        (lambda **o: bd.ttest_independent(X, Y, units="data", **o), "mean_diff"),
        (lambda **o: bd.ttest_independent(X, Y, family="rank", **o), "delta"),
        (lambda **o: bd.ttest_one_sample(X, mu=10, family="student_t", **o), "delta"),
        (lambda **o: bd.meta([1, 0.3], [50, 80], **o), "delta"),
        (lambda **o: bd.two_groups(X, Y, **o), "mean_diff"),
        (lambda **o: bd.two_groups(X, Y, family="gamma", **o), "mean_diff"),
    ],
)
def test_every_test_leads_with_the_probability(call, quantity):
    result = call(null=(-0.2, 0.25), rng=1)
    chance = result.probability(quantity, rope=(-0.2, 0.25))
    assert f"With probability {chance:.1%}" in first_sentence(result)
    assert f"{chance:.1%}" in result.apa()
    assert "the prior's odds" in words_of(result)


def test_an_average_and_a_batch_give_it_too():
    averaged = bd.ttest_averaged(X, Y, paired=True, null=(-0.2, 0.2), rng=1)
    chance = averaged.given_effect.probability("delta", rope=(-0.2, 0.2))
    assert f"With probability {chance:.1%}" in first_sentence(averaged)
    frame = {"value": np.r_[X, Y], "arm": np.repeat(["x", "y"], 60)}
    rows = bd.batch(frame, metrics=["value"], by="arm", control="y", null=(-0.2, 0.2))
    single = bd.two_groups(X, Y, null=(-0.2, 0.2), rng=1)
    assert rows["prob_within_margin"][0] == pytest.approx(single.prob_within_margin)


def test_the_bayes_factor_takes_the_priors_odds_to_the_posteriors():
    result = bd.ttest_paired(X, Y, null=(-0.2, 0.2), rng=1)
    mass, chance = 2 * stats.cauchy(0, 0.707).cdf(0.2) - 1, result.prob_within_margin
    assert f"from {mass / (1 - mass):.3g} to {chance / (1 - chance):.3g}." in words_of(result)


@pytest.mark.parametrize("test", [bd.two_groups, bd.ttest_independent])
def test_non_inferiority_and_its_mirror(test):
    result = test(X, Y, null=(-math.inf, -0.1), alternative="greater", units="data", rng=1)
    mirror = test(-X, -Y, null=(0.1, math.inf), alternative="less", units="data", rng=1)
    assert result.prob_within_margin == pytest.approx(result.probability(above=-0.1))
    assert mirror.prob_within_margin == pytest.approx(result.prob_within_margin)
    assert "within the non-inferiority margin, above -0.1" in first_sentence(result)
    assert "within the non-inferiority margin, below 0.1" in first_sentence(mirror)


def test_a_pulled_estimate_says_so_wherever_it_appears():
    result = bd.ttest_independent(Y, X, prior=bd.Normal(0.5, 0.1), rng=1)
    frame = {"value": np.r_[Y, X], "arm": np.repeat(["y", "x"], 60)}
    options = {"by": "arm", "control": "x", "test": "independent", "prior": bd.Normal(0.5, 0.1)}
    figures = bd.plot.posterior(result), bd.plot.forest(result)
    texts = [" ".join(t.get_text() for t in each.findobj(plt.Text)) for each in figures]
    plt.close("all")
    texts += [result, result.apa(), result.decide(), result.to_dict()["conclusion"]]
    for text in [*texts, bd.batch(frame, metrics=["value"], **options)["notes"][0]]:
        assert f"the data alone give {Y.mean() - X.mean():.3f}" in words_of(text)
    for pulled in (
        bd.ttest_independent(X + 1, Y, prior=bd.Normal(0, 0.05), rng=1),
        bd.two_groups(X, Y, expected_diff=2, rng=1),
        bd.proportions((3, 9), (50, 50), priors={"mu": bd.Beta(20, 80)}, rng=1),
    ):
        assert "the data alone give" in pulled.apa()
    assert "data alone" not in bd.two_groups(X, Y, prior=bd.Normal(0.5, 0.1), rng=1).apa()
