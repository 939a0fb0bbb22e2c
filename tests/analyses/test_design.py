"""Design analysis against brute force: simulated data, and a Bayes factor at each look."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats
from support import assert_agree

import bayesdiff as bd
from bayesdiff.numerics.critical_t import t_cdf

PLANS = [
    {"effect": 0.5},
    {"effect": bd.Normal(0.4, 0.3), "test": "independent", "alternative": "greater"},
    {"effect": bd.Cauchy(0, 0.5), "test": "one_sample", "prior": bd.StudentT(3, 0.35, 0.1)},
    {"effect": -0.6, "test": "independent", "null": (-0.1, 0.2)},
]


def simulated_log_bf(plan, true_effect, looks, studies):
    rng, two = np.random.default_rng(5), plan.get("test") == "independent"
    if not isinstance(true_effect, float):
        noise = rng.standard_t(1, studies) if true_effect.df == 1 else rng.normal(size=studies)
        true_effect = true_effect.loc + true_effect.scale * noise[:, None]
    x, y = rng.normal(size=(2, studies, looks[-1]))
    x = x + true_effect
    tests = (
        stats.ttest_ind(x[:, :n], y[:, :n], axis=1)
        if two
        else stats.ttest_1samp(x[:, :n], 0, axis=1)
        for n in looks
    )
    options = {name: plan[name] for name in ("prior", "alternative", "null") if name in plan}
    t = np.column_stack([test.statistic for test in tests])
    return bd.log_bf_from_t(t, looks, looks if two else None, **options)


def assert_share(expected, happened, error=0.0):
    binomial = math.sqrt(max(expected * (1 - expected), 1 / len(happened)) / len(happened))
    assert_agree(happened.mean(), expected, binomial, error)


@pytest.mark.parametrize("plan", PLANS)
def test_fixed_designs(plan):
    found = bd.design(n=45, threshold=4, **plan)
    for chances, effect, sign in ((found.h1, plan["effect"], 1), (found.h0, 0.0, -1)):
        evidence = sign * simulated_log_bf(plan, effect, [45], 10_000)[:, 0]
        assert_share(chances.compelling, evidence >= math.log(4))
        assert_share(chances.misleading, evidence <= -math.log(4))
        assert sum(chances) == pytest.approx(1)


@pytest.mark.parametrize("plan", PLANS)
def test_sequential_designs(plan):
    found = bd.design(n=40, n_min=16, threshold=4, sequential=True, rng=1, **plan)
    looks = np.arange(16, 41)
    for truth, chances, effect, sign in (
        ("H1", found.h1, plan["effect"], 1),
        ("H0", found.h0, 0.0, -1),
    ):
        paths = sign * simulated_log_bf(plan, effect, looks, 1000)
        ended = np.abs(paths) >= math.log(4)
        ended[:, -1] = True
        stop = ended.argmax(axis=1)
        final = paths[np.arange(1000), stop]
        assert_share(chances.compelling, final >= math.log(4), found.error)
        assert_share(chances.misleading, final <= -math.log(4), found.error)
        ours = found.stopping_n[truth]
        assert_agree(ours.mean(), looks[stop].mean(), stats.sem(ours), stats.sem(looks[stop]))


@pytest.mark.parametrize("lift", [0.25, pytest.param(0, marks=pytest.mark.slow)])
def test_a_plan_for_rates_is_what_proportions_then_does(lift):
    plan = bd.design(
        baseline=0.08, lift=0.25, n=3000, ratio=2, looks=4, threshold=6, threshold_h0=2, rng=1
    )
    rng, sizes = np.random.default_rng(3), np.outer([2, 1], plan.sizes)
    successes = rng.binomial([[1500], [750]], [[0.08 * (1 + lift)], [0.08]], (400, 2, 4)).cumsum(2)
    frame = pd.DataFrame({"successes": successes.ravel(), "n": np.tile(sizes.ravel(), 400)})
    frame = frame.assign(
        arm=np.tile(np.repeat([*"xy"], 4), 400),
        metric=np.arange(3200) // 8 * 4 + np.arange(3200) % 4,
    )
    rows = bd.batch_from_stats(frame, by="arm", control="y", prior=plan.prior)
    paths = rows["bf10"].to_numpy().reshape(400, 4)
    final = paths[np.arange(400), ((paths >= 6) | (paths <= 1 / 2)).argmax(axis=1)]
    for_h1, for_h0 = plan.h1[:2] if lift else plan.h0[1::-1]
    assert_share(for_h1, final >= 6, plan.error)
    assert_share(for_h0, final <= 1 / 2, plan.error)


def test_a_plan_for_few_events_is_what_proportions_then_does():
    plan = bd.design(baseline=0.01, lift=5, ratio=10, n=250)
    n = np.tile([plan.n_x, plan.n], 500)
    frame = {"metric": np.arange(1000) // 2, "arm": [*"xy"] * 500, "n": n}
    frame["successes"] = np.random.default_rng(1).binomial(n, [0.06, 0.01] * 500)
    assert_share(plan.h1.compelling, bd.batch_from_stats(frame, by="arm", control="y").bf10 >= 10)


@pytest.mark.parametrize(("lift", "n", "ratio"), [(0.1, 300, 1), (0.5, 14, 5)])
def test_a_plan_for_means_is_what_two_groups_then_does(lift, n, ratio):
    plan, rng = bd.design(baseline=20, sd=8, lift=lift, n=n, ratio=ratio), np.random.default_rng(4)
    sizes = np.tile([plan.n_x, n], 300)
    means = rng.normal([20 * (1 + lift), 20] * 300, 8 / sizes**0.5)
    frame = {"metric": np.arange(600) // 2, "arm": [*"xy"] * 300, "n": sizes, "mean": means}
    frame["sd"] = 8 * np.sqrt(rng.chisquare(sizes - 1) / (sizes - 1))
    rows = bd.batch_from_stats(frame, by="arm", control="y", workers=1)
    assert_share(plan.h1.compelling, rows["bf10"] >= 10)


def test_the_n_that_shows_h0_and_the_n_for_looks():
    options = {"baseline": 0.05, "lift": 0.1, "threshold_h0": 3}
    n = bd.design(n=1000, **options).n_for_h0
    assert (
        bd.design(n=round(0.99 * n), **options).h0.compelling
        < 0.8
        <= bd.design(n=n, **options).h0.compelling
    )
    del options["threshold_h0"]
    looking = bd.design(looks=7, rng=1, **options)
    assert looking.n < bd.design(**options).n
    assert 0.8 <= looking.h1.compelling < 0.81


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "Give baseline and lift"),
        ({"baseline": 12, "lift": 0.1}, "sd too"),
        ({"baseline": 0.9, "lift": 0.2}, "between 0 and 1"),
        ({"effect": 0.5, "lift": 0.2}, "give one"),
        ({"effect": 0.5, "ratio": 2}, "two groups"),
    ],
)
def test_plans_that_make_no_sense(options, cause):
    with pytest.raises(bd.InputError, match=cause):
        bd.design(**options)


@pytest.mark.parametrize("plan", PLANS[:2])
def test_the_n_needed_is_the_first_to_reach_the_target(plan):
    needed = bd.design(probability=0.7, **plan)
    assert bd.design(n=needed.n - 1, **plan).h1.compelling < 0.7 <= needed.h1.compelling
    stopping_early = bd.design(probability=0.7, sequential=True, rng=1, **plan)
    assert stopping_early.n < needed.n
    assert stopping_early.stopping_n["H1"].max() == stopping_early.n
    assert stopping_early.curves[0].compelling[-2] < 0.7 <= stopping_early.h1.compelling


@given(st.floats(-200, 200), st.integers(1, 500), st.floats(-3, 3))
def test_the_noncentral_t_is_scipys(t, df, distance):
    shift = t + distance * math.sqrt(1 + t * t / (2 * df))
    expected = stats.nct.cdf(t, df, shift)
    assume(not math.isnan(expected))
    found = t_cdf(np.array([t]), np.array([df]), np.ones(1), shift)
    assert found[0] == pytest.approx(expected, abs=1e-7)


def test_no_size_shows_a_point_null_under_the_default_prior():
    plan = bd.design(baseline=0.05, lift=0.05, n=122_000, looks=14, rng=1)
    assert plan.n_for_h0 is None
    assert "plan with an interval as null" in plan.headline()
    planned = bd.proportions((6405, 6100), (122_000,) * 2, rng=1).priors["mean_diff in the test"]
    assert f"Pass prior=bd.{planned} at each look" in plan.setting()


@pytest.mark.parametrize(
    ("hypotheses", "lift", "at_h0"),
    [
        ({"null": (-0.06, 0.06)}, 0.02, 0),
        ({"null": (-math.inf, -0.05), "alternative": "greater"}, 0, -0.05),
    ],
)
def test_a_plan_with_a_margin_is_what_proportions_then_does(hypotheses, lift, at_h0):
    plan = bd.design(baseline=0.2, lift=lift, n=20_000, units="relative", **hypotheses)
    margin = {**hypotheses, "null": 0.2 * np.array(hypotheses["null"])}
    for truth, true_lift, for_h1 in (("H1", lift, plan.h1[0]), ("H0", at_h0, plan.h0[1])):
        frame = {"metric": np.arange(1000) // 2, "arm": [*"xy"] * 500, "n": 20_000}
        rates = [0.2 * (1 + true_lift), 0.2] * 500
        frame["successes"] = np.random.default_rng(1).binomial(20_000, rates)
        rows = bd.batch_from_stats(frame, by="arm", control="y", workers=1, **margin)
        assert_share(plan.margin_shown[truth], rows["prob_within_margin"] >= 0.95)
        assert_share(for_h1, rows["bf10"] >= 10)


def test_a_t_tests_plan_with_a_margin():
    plan = bd.design(effect=0.5, n=200, null=(-0.2, 0.2))
    t = stats.t(199).rvs(10_000, np.random.default_rng(1))
    inside = 2 * stats.cauchy(0, 0.707).cdf(0.2) - 1
    log_odds = bd.log_bf_from_t(t, 200, null=(-0.2, 0.2)) + math.log((1 - inside) / inside)
    assert_share(plan.margin_shown["H0"], log_odds < math.log(1 / 19))


@pytest.mark.parametrize(
    ("plan", "sign"),
    [
        ({"baseline": 0.05, "n": 100_000}, 1),
        ({"baseline": -5, "sd": 20, "n": 9000, "alternative": "less", "ratio": 0.5}, -1),
        ({"baseline": 0.3, "n": 4000, "looks": 3, "rng": 1, "simulations": 1000}, 1),
    ],
)
def test_the_least_lift_is_the_first_that_is_shown(plan, sign):
    found = bd.design(probability=0.7, **plan)
    assert (found.n, np.sign(found.lift)) == (plan["n"], sign)
    # It has three digits, so the one before is within 1%.
    assert bd.design(lift=0.99 * found.lift, **plan).h1.compelling < 0.7 <= found.h1.compelling


def test_no_lift_is_shown_by_too_small_a_study():
    with pytest.raises(bd.InputError, match="no lift reaches it"):
        bd.design(baseline=0.01, n=50, alternative="less")
