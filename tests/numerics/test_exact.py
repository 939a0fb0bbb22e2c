"""Exact Bayes factors, against reference tables, a second quadrature and symmetries."""

import math
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from slow_quadrature import log_bf_against_zero

import bayesdiff as bd
from bayesdiff.numerics.t_evidence import Statistic, log_weighted_ratio

INF = math.inf
ts = st.floats(-100, 100)
sizes = st.integers(2, 10**6)
scales = st.floats(0.03, 5)
centred_priors = st.one_of(
    st.builds(bd.Cauchy, st.just(0), scales),
    st.builds(bd.Normal, st.just(0), scales),
    st.builds(bd.StudentT, st.floats(1, 30), st.just(0), scales),
)


def test_reference_table():
    for row in pd.read_csv(Path(__file__).with_name("ttest_log_bf.csv")).itertuples():
        kinds = {
            "cauchy": bd.Cauchy,
            "normal": bd.Normal,
            "student_t": partial(bd.StudentT, row.df),
        }
        prior, n2 = kinds[row.prior](row.loc, row.scale), None if np.isnan(row.n2) else row.n2
        side = {(-INF, INF): "two-sided", (0, INF): "greater", (-INF, 0): "less"}.get(
            (row.lower, row.upper)
        )
        region, statistic = (row.lower, row.upper), Statistic.of(row.t, row.n1, n2)
        integral = log_weighted_ratio(statistic, prior, prior.scale, region)
        found, error = integral.scaled(-prior.log_mass(*region))
        # The table's own two quadratures agree to 2e-7.
        assert abs(found - row.log_bf_against_zero) < error + 2e-7 < 1e-5, row
        if side:
            public = bd.log_bf_from_t(row.t, row.n1, n2, prior=prior, alternative=side)
            assert public == pytest.approx(found, abs=1e-9)


def test_the_stated_error_is_measured(grip):
    sides = [
        bd.ttest_paired(*grip, alternative=side, rng=1) for side in ("two-sided", "greater", "less")
    ]
    errors = {result.bayes_factor.error for result in sides}
    assert len(errors) == 3
    assert 0 < min(errors) < max(errors) < 1e-5


@pytest.mark.filterwarnings("ignore:The prior", "ignore::scipy.integrate.IntegrationWarning")
@pytest.mark.parametrize(
    "seed", [*range(24), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(24, 300))]
)
def test_random_cases_against_slow_quadrature(seed):
    rng = np.random.default_rng(seed)
    t = rng.choice([-1, 1]) * 10 ** rng.uniform(-1, 2)
    n1, n2 = np.round(10 ** rng.uniform(math.log10(3), 6, 2))
    n2 = n2 if rng.random() < 0.5 else None
    loc, scale = rng.choice([0, rng.uniform(-1, 1)]), math.exp(rng.uniform(*np.log([0.03, 5])))
    prior = [bd.Cauchy(loc, scale), bd.Normal(loc, scale), bd.StudentT(3, loc, scale)][seed % 3]
    df, n = (n1 - 1, n1) if n2 is None else (n1 + n2 - 2, n1 * n2 / (n1 + n2))
    options, h1, h0 = [
        ({}, (-INF, INF), None),
        ({"alternative": "greater"}, (0, INF), None),
        ({"alternative": "less"}, (-INF, 0), None),
        ({"alternative": "greater", "null": (-0.05, 0.1)}, (0.1, INF), (-0.05, 0.1)),
    ][seed % 4]
    expected = log_bf_against_zero(t, df, n, prior, *h1)
    expected -= log_bf_against_zero(t, df, n, prior, *h0) if h0 else 0
    found = bd.log_bf_from_t(t, n1, n2, prior=prior, **options)
    assert found == pytest.approx(expected, abs=1e-5, rel=0)


@pytest.mark.parametrize("prior", [bd.Cauchy(), bd.Normal(0.3, 0.1), bd.StudentT(3, -0.2, 2)])
@pytest.mark.parametrize("options", [{}, {"alternative": "greater"}, {"null": (-0.1, 0.1)}])
def test_nothing_overflows(prior, options):
    t, n = np.array([-1e4, -300, 0, 1e-9, 300, 1e4])[:, None], [2, 3, 50, 1e5, 1e9]
    with np.errstate(over="raise"):
        assert np.isfinite(bd.log_bf_from_t(t, n, prior=prior, **options)).all()


@given(ts, sizes, centred_priors)
def test_two_sided_is_the_mean_of_the_one_sided(t, n, prior):
    sides = [bd.log_bf_from_t(t, n, prior=prior, alternative=a) for a in ("less", "greater")]
    both = bd.log_bf_from_t(t, n, prior=prior)
    assert both == pytest.approx(np.logaddexp(*sides) - math.log(2), abs=1e-5, rel=0)


@given(ts, sizes, sizes, st.floats(-1, 1), scales)
def test_swapping_the_groups_mirrors(t, n1, n2, loc, scale):
    one = bd.log_bf_from_t(t, n1, n2, prior=bd.Cauchy(loc, scale), null=(-0.1, 0.3))
    other = bd.log_bf_from_t(-t, n2, n1, prior=bd.Cauchy(-loc, scale), null=(-0.3, 0.1))
    assert one == pytest.approx(other, abs=1e-5, rel=0)


def test_broadcasts_and_gives_floats_for_scalars():
    table = bd.log_bf_from_t([[1.0], [2.5]], [10, 20, 30], 15)
    single = bd.log_bf_from_t(2.5, 20, 15)
    assert table.shape == (2, 3)
    assert type(single) is float
    assert table[1, 1] == pytest.approx(single, abs=1e-6)
    assert bd.log_bf_from_t([], 10).shape == (0,)


def test_prior_against_the_direction_is_computed_and_pointed_out():
    with pytest.warns(UserWarning, match="conflict"):
        found = bd.log_bf_from_t(-3, 30, prior=bd.Normal(1, 0.1), alternative="less")
    assert found == pytest.approx(0.14957, abs=1e-5)
