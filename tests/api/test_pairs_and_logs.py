"""Pairs of yes and no, and t-tests on the log scale."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import special, stats
from support import assert_agree, assert_same_evidence, first_sentence

import bayesdiff as bd
from bayesdiff.core.hypotheses import DEFAULT_PRIOR
from bayesdiff.core.inputs import differences
from bayesdiff.models.choice import Question, t_test_model
from bayesdiff.models.study import Study

LOGS = {"family": "lognormal", "rng": 1}


def answers(up, down, both=0, neither=0):
    counts = [up, down, both, neither]
    return np.repeat([1, 0, 1, 0], counts), np.repeat([0, 1, 1, 0], counts)


def model_of(*counts, prior=DEFAULT_PRIOR, alternative="two-sided"):
    change, pairs = differences(*answers(*counts), "raise")
    question = Question(prior, alternative, 0, None)
    return t_test_model(Study((change,), pairs=pairs), "auto", question, None)


COUNTS = st.sampled_from([0, 1, 2, 7, 60, 20_000])


@given(COUNTS.filter(bool), COUNTS, COUNTS)
@settings(max_examples=25)
def test_pairs_have_the_closed_forms_of_beta_distributions(up, down, same):
    assume(up + down + same > 1)
    model = model_of(up, down, 0, same)
    log_bf10, _ = model.closed_form.likelihood.log_bayes_factor(model.tested)
    assert log_bf10 == pytest.approx(
        (up + down) * math.log(2) + special.betaln(up + 1, down + 1), abs=1e-5
    )
    changed, balance = stats.beta(up + down + 0.5, same + 0.5), stats.beta(up + 1, down + 1, -1, 2)
    mean = changed.mean() * balance.mean()
    sd = math.sqrt(changed.moment(2) * balance.moment(2) - mean**2)
    difference = model.closed_form.marginal("mean_diff")
    assert difference.moments() == pytest.approx((mean, sd), abs=1e-3 * sd)
    assert difference.chance(0, 1.1) == pytest.approx(balance.sf(0), abs=2e-4)
    for side in ("two-sided", "greater", "less"):
        exact = stats.binomtest(up, up + down, alternative=side).pvalue
        assert model_of(up, down, 0, same, alternative=side).classical.p == pytest.approx(exact)


def test_five_of_six_improve():
    result = bd.ttest_paired(*answers(5, 0, 1), rng=1)
    assert result.family == "binomial"
    assert result.bayes_factor.bf10 == pytest.approx(5.333, abs=5e-4)
    assert result.interval("mean_diff")[2] < 1
    assert "(6 of 6, 100%) against y (1 of 6, 16.7%)" in result.apa()
    assert "an odds ratio of" in result.apa()
    old = bd.ttest_paired(*answers(5, 0, 1), family="normal", rng=1)
    assert old.bayes_factor.bf10 == pytest.approx(13.5, abs=0.05)


def test_newcombes_interval_for_pairs():
    # Newcombe (1998), Statistics in Medicine 17, 2635: method 10 in his table III.
    assert model_of(12, 2, 36, 0).classical.ci == pytest.approx((0.0569, 0.3404), abs=5e-5)
    assert model_of(12, 2, 20, 16).classical.ci == pytest.approx((0.0562, 0.3292), abs=5e-5)


@pytest.mark.parametrize(
    "options",
    [{"alternative": "less"}, {"prior": bd.Normal(0.5, 0.4), "alternative": "greater"}, {}],
)
def test_the_program_agrees_with_the_closed_form(options):
    result = bd.ttest_paired(*answers(14, 6, 10, 20), rng=1, **options)
    assert not result.problems
    for factor in result.cross_checks.values():
        assert_same_evidence(result.bayes_factor, factor)
    bridged = result.fit.sampled.runs.alternative.evidence()
    assert_agree(result.marginal_likelihood.log_value, bridged.log_value, bridged.error)
    for name, row in result.summary().iterrows():
        assert result.distribution(name).is_exact
        assert_agree(np.mean(result.draws(name) < row["median"]), 0.5, 0.5 / row["ess_bulk"] ** 0.5)
    own = bd.sensitivity(result, scales=[result.fit.model.tested.prior.scale])
    assert own.log_bf10 == pytest.approx(result.bayes_factor.log_bf10)


@pytest.mark.parametrize(
    "options", [{"null": (-0.1, 0.1)}, {"units": "sd"}, {"sigma_prior": "jeffreys"}]
)
def test_what_would_change_its_meaning_is_refused(options):
    with pytest.raises(bd.InputError, match="family='normal'"):
        bd.ttest_paired(*answers(5, 2, 1), **options)


def amounts(n=24, seed=0):
    rng = np.random.default_rng(seed)
    level = rng.normal(3, 1, n)
    return np.exp(level + rng.normal(0.1, 0.2, n)), np.exp(level)


@pytest.mark.parametrize("test", [bd.ttest_paired, bd.ttest_independent])
def test_it_is_the_normal_test_of_the_logs(test):
    ours, of_logs = test(*amounts(), **LOGS), test(*np.log(amounts()), rng=1)
    assert ours.bayes_factor == of_logs.bayes_factor
    assert np.log(ours.draws("ratio")) == pytest.approx(of_logs.draws("mean_diff"))
    assert np.log(ours.interval("ratio")) == pytest.approx(of_logs.interval("mean_diff"))
    assert ours.probability(above=1.05) == pytest.approx(of_logs.probability(above=np.log(1.05)))
    assert "ratio of geometric means, x / y," in ours.headline()
    assert f"geometric mean = {stats.gmean(amounts()[0]):.0f}"[:-1] in ours.apa()


def test_bioequivalence():
    result = bd.ttest_paired(*amounts(), null=(-0.2, 0.25), units="relative", **LOGS)
    assert result.prob_within_margin == pytest.approx(result.probability(rope=(0.8, 1.25)), 1e-5)
    assert "the ratio for x / y is within the margin, 0.8 to 1.25" in first_sentence(result)
    at_least = bd.ttest_paired(
        *amounts(), null=(-np.inf, -0.2), alternative="greater", units="relative", **LOGS
    )
    assert "non-inferiority margin, above 0.8" in at_least.apa()


def test_one_sample_is_against_a_geometric_mean():
    x = amounts()[0]
    result = bd.ttest_one_sample(x, mu=15, **LOGS)
    assert result.contrast == "x / 15"
    assert result.classical.t == pytest.approx(stats.ttest_1samp(np.log(x), np.log(15)).statistic)
    assert "against 15 gave" in result.apa()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bd.ttest_one_sample([1, 2, 3], **LOGS), "mu is 0"),
        (lambda: bd.ttest_paired([1, 2, 3], [2, 0, 1], **LOGS), "y holds 0"),
        (lambda: bd.ttest_paired([2, 4, 6], [1, 2, 3], **LOGS), "x / y is constant"),
        (lambda: bd.ttest_paired(*amounts(), null=(-1, 1), units="data", **LOGS), "relative"),
        (lambda: bd.ttest_from_stats(3, 1, 20, **LOGS), "summary statistics"),
        (lambda: bd.ttest_paired([1, 1, 0], [1, 1, 0]), "No pair changed"),
    ],
)
def test_what_has_no_answer_is_refused(call, message):
    with pytest.raises(bd.InputError, match=message):
        call()


def test_the_default_points_to_the_logs_only_for_skewed_data():
    skewed, level = amounts(80), np.random.default_rng(0).normal(50, 5, (2, 80))
    notes = [" ".join(bd.ttest_independent(*each, rng=1).notes) for each in (skewed, level)]
    assert ["family='lognormal'" in each for each in notes] == [True, False]


def test_darwins_maize(shared):
    plants = pd.read_csv(shared / "data" / "darwin_maize.csv")
    result = bd.ttest_paired("crossed", "self", data=plants, **LOGS)
    assert result.bayes_factor.bf10 == pytest.approx(0.8991, abs=5e-5)
    assert "Observed: a ratio of 1.1350" in result.headline()
