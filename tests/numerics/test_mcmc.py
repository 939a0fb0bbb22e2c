"""What a fit computes without ArviZ, against ArviZ; and its spline, against SciPy's."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import interpolate, signal
from scipy.stats import qmc

from bayesdiff.fit.checks import Convergence
from bayesdiff.numerics import mcmc, sobol
from bayesdiff.numerics.spline import cubic_spline

seeds = st.integers(0, 10**6)


def chains(seed, memory, length=400):
    return signal.lfilter([1], [1, -memory], np.random.default_rng(seed).normal(size=(4, length)))


@given(seeds, st.floats(-0.9, 1), st.integers(8, 500), st.floats(0.1, 0.99))
def test_the_error_of_a_mean_and_the_shortest_interval(seed, memory, length, probability):
    draws = chains(seed, memory, length)
    assert mcmc.mean_error(draws) == pytest.approx(mcmc.arviz().mcse(draws))
    assert mcmc.hdi(draws, probability) == tuple(mcmc.arviz().hdi(draws.ravel(), probability))


@pytest.mark.parametrize("seed", range(3))
def test_stans_checks_are_arvizs_even_where_stan_cannot_say(seed):
    sound, wandering = chains(seed, 0.3), chains(seed, 1)
    draws = {"sound": sound, "wandering": wandering, "rare": 1.0 * (sound > 2)}
    found = Convergence.of(draws, {})
    expected = mcmc.rank_checks(np.array([*draws.values()]))
    # The two end their sums of correlations a little differently, by less than a size's own error.
    assert found.r_hat == pytest.approx(expected[0])
    assert [found.ess_bulk, found.ess_tail] == pytest.approx(expected[1:], rel=1600**-0.5)
    assert "nan" in Convergence.of({"lost": sound * np.nan}, {}).problems()[0]


def test_a_plain_fit_does_not_import_arviz(grip):
    """Only a fit whose checks call for a Pareto k does."""
    program = f"""
import sys
import bayesdiff as bd
x, y = {[each.tolist() for each in grip]}
print(bd.ttest_paired(x, y, rng=1), bd.two_groups(x, y, rng=1))
print(bd.proportions((9, 5), (40, 40), rng=1))
assert not [name for name in sys.modules if name.startswith("arviz")]
"""
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)


@given(seeds, st.integers(3, 40))
def test_the_spline_is_scipys(seed, count):
    rng = np.random.default_rng(seed)
    knots, heights = rng.uniform(0.01, 1, count).cumsum(), rng.normal(size=count)
    at = np.linspace(knots[0], knots[-1], 200)
    expected = interpolate.CubicSpline(knots, heights)(at)
    assert cubic_spline(knots, heights, at) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("dimensions", range(1, 9))
def test_our_sobol_points_are_scipys(dimensions):
    theirs = qmc.Sobol(dimensions, scramble=False).random_base2(13)
    assert (sobol._net(13, dimensions) == theirs * 2**30).all()


def test_pareto_k_tells_no_tail_from_a_heavy_one():
    uniform = np.random.default_rng(1).random(8000)
    assert mcmc.pareto_k(np.where(uniform < 0.04, 0, -np.inf)) == 0
    assert mcmc.pareto_k(np.where(uniform < 0.001, 0, -np.inf)) > mcmc.PARETO_K_LIMIT
    for shape in (0.3, 1.0):
        error = (1 + shape) / np.sqrt(3 * np.sqrt(uniform.size))
        assert mcmc.pareto_k(-shape * np.log(uniform)) == pytest.approx(shape, abs=4 * error)
