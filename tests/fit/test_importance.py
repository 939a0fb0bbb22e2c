"""Importance sampling: against closed forms and NUTS, and where it must give way."""

import math

import numpy as np
import pytest
import samplers
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats
from support import SIGMAS, assert_agree, assert_same_evidence

import bayesdiff as bd
from bayesdiff.numerics import mcmc
from bayesdiff.numerics.importance import importance_sample
from bayesdiff.numerics.laplace import Mode


@given(st.lists(st.floats(1.5, 100), min_size=1, max_size=6), st.integers(0, 1000))
def test_log_gammas_integrate_to_their_constant(shapes, seed):
    shapes = np.array(shapes)
    mode, rng = Mode(np.log(shapes), np.diag(1 / shapes), 0), np.random.default_rng(seed)
    found = importance_sample(mode, lambda u: (shapes * u - np.exp(u)).sum(axis=1), 10, rng)
    assert_agree(found.log_value, special.gammaln(shapes).sum(), found.error)


def test_a_funnel_is_refused():
    def funnel(points):
        v, rest = points[:, 0], points[:, 1:]
        return -(v**2) / 18 - (rest**2).sum(axis=1) * np.exp(-v) / 2 - 4 * v / 2

    mode = Mode(np.array([-18.0, 0, 0, 0, 0]), np.diag([9, *[math.exp(-18)] * 4]), 0)
    assert importance_sample(mode, funnel, 10, np.random.default_rng(0)) is None


@pytest.mark.parametrize("index", range(1000, 1020))
def test_the_samplers_agree_on_awkward_data(index):
    found = samplers.compared(index) or {}
    assert max(found.get("evidence", 0), found.get("quantiles", 0)) < SIGMAS


def test_a_quick_result_does_all_that_a_slow_one_does(latte, latte_result, tmp_path):
    quick = bd.two_groups(*latte, family="student_t", sampler="importance", rng=1)
    assert (quick.sampler, quick.bayes_factor.method, latte_result.sampler) == (
        "importance",
        "importance",
        "nuts",
    )
    assert_same_evidence(quick.bayes_factor, latte_result.bayes_factor)
    assert_agree(quick.loo().elpd, latte_result.loo().elpd, 0.06, 0.06 * math.sqrt(8))
    assert "lp" in quick.to_arviz().sample_stats
    assert (quick.export(tmp_path) / "h0-1.csv").exists()
    assert "importance sampling" in bd.report(quick, tmp_path / "r.html").read_text(
        encoding="utf-8"
    )


def test_several_peaks_are_left_to_nuts():
    x, y = np.random.default_rng(1).normal([[6], [0]], 1, (2, 30))
    fallen, asked = (bd.two_groups(x, y, sampler=name, rng=1) for name in ("importance", "nuts"))
    assert (fallen.sampler, fallen.bayes_factor) == ("nuts", asked.bayes_factor)


def test_ranking_once_gives_arvizs_checks():
    walks, arviz = np.random.default_rng(1).standard_t(3, (3, 4, 301)).cumsum(axis=2), mcmc.arviz()
    r_hat, ess, _ = mcmc.rank_checks(odd := walks.round())
    assert (r_hat, ess) == (pytest.approx(arviz.rhat(odd)), pytest.approx(arviz.ess(odd)))
    for draws in (walks[..., 1:], odd[..., 1:]):
        tail = arviz.ess(draws, method="tail", prob=(0.05, 0.95))
        expected = np.array([arviz.rhat(draws), arviz.ess(draws), tail])
        assert np.array(mcmc.rank_checks(draws)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("successes", "trials", "options"),
    [
        ((3, 0), (50, 40), {}),
        ((20, 1), (20, 9), {"alternative": "less"}),
        ((60, 45), (200, 220), {"null": (-0.05, 0.05), "prior": bd.Normal(0, 0.2)}),
    ],
)
def test_exact_rates_against_quadpack(successes, trials, options):
    result = bd.proportions(successes, trials, sampler="importance", rng=1, **options)
    tested = result.fit.model.tested
    x, y = (stats.beta(k + 1, n - k + 1) for k, n in zip(successes, trials, strict=True))

    def likelihood(d):
        rates = np.linspace(max(0, -d), min(1, 1 - d), 4001)
        return integrate.simpson(x.pdf(rates + d) * y.pdf(rates), x=rates) / (1 - abs(d))

    def mean(regions):
        sides = [
            (max(a, -1), min(b, 1))
            for low, high in regions
            for a, b in ((low, min(high, 0)), (max(low, 0), high))
            if a < b
        ]
        areas = (
            integrate.quad(
                lambda d: likelihood(d) * math.exp(tested.prior.log_pdf(d)),
                *side,
                epsabs=0,
                epsrel=1e-5,
            )[0]
            for side in sides
        )
        return sum(areas) / sum(math.exp(tested.prior.log_mass(*cut)) for cut in regions)

    expected = mean(tested.regions) / (
        mean([tested.interval]) if tested.interval else likelihood(0)
    )
    assert result.bayes_factor.log_bf10 == pytest.approx(
        math.log(expected), abs=result.bayes_factor.error
    )
