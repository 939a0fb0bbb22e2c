"""Meta-analysis, against published values, sums over a grid, and simulation."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from support import assert_agree

import bayesdiff as bd
from bayesdiff.cli import main

SIZES, ERRORS = np.array([0.41, 0.02, 0.75, 0.30, 0.2]), np.array([0.15, 0.11, 0.21, 0.13, 0.3])
DELTAS, TAUS = np.linspace(-4, 5, 901), np.geomspace(2e-3, 60, 240)
DELTA_MASS = stats.cauchy(0, 0.707).pdf(DELTAS) * np.gradient(DELTAS)
TAU_MASS = stats.invgamma(1, scale=0.15).pdf(TAUS) * TAUS * np.log(TAUS[1] / TAUS[0])


def test_bems_studies():
    t, n = [-0.15, 2.39, 2.42, 2.43], [100, 150, 97, 99]
    result = bd.meta(t, n, prior=bd.Cauchy(0, 1), alternative="greater", model="fixed")
    assert result.bayes_factor.bf10 == pytest.approx(38.682, abs=5e-4)


@given(
    st.lists(
        st.tuples(st.floats(-3, 5), st.integers(5, 200), st.integers(5, 60)), min_size=1, max_size=4
    )
)
@settings(max_examples=10)
def test_a_meta_analysis_multiplies_noncentral_t_densities(studies):
    t, n1, n2 = np.transpose(studies)
    deltas, df = np.linspace(-5, 7, 1201), n1 + n2 - 2
    likelihoods = stats.nct.pdf(
        t, df, np.outer(deltas, np.sqrt(n1 * n2 / (n1 + n2))).clip(t - 15, t + 15)
    )
    joint = np.nan_to_num(likelihoods).prod(axis=1) * stats.cauchy(0, 0.707).pdf(deltas)
    result = bd.meta(t, n1, n2, model="fixed")
    assert result.marginal_likelihood.log_value == pytest.approx(
        np.log(np.trapezoid(joint, deltas)), abs=1e-4
    )
    assert result.summary().loc["delta", "mean"] == pytest.approx(
        joint @ deltas / joint.sum(), abs=1e-3
    )


def test_studies_that_disagree_are_a_problem():
    assert "disagree" in bd.meta([4, -4], [50, 50], model="fixed").problems[0]
    with pytest.raises(bd.InputError, match="shapes"):
        bd.meta([1, 2, 3], [10, 20])


def normal_densities(deltas, taus):
    return stats.norm.pdf(SIZES, deltas[..., None], np.hypot(ERRORS, taus[..., None])).prod(-1)


def test_the_average_is_a_sum_over_both_models():
    zero = np.zeros(1)
    random, fixed = normal_densities(DELTAS[:, None], TAUS), normal_densities(DELTAS, zero)
    r1, f1 = DELTA_MASS @ random @ TAU_MASS, DELTA_MASS @ fixed
    r0, f0 = normal_densities(zero, TAUS) @ TAU_MASS, normal_densities(zero, zero)[0]
    result = bd.meta(estimate=SIZES, se=ERRORS)
    assert result.bayes_factor.bf10 == pytest.approx((r1 + f1) / (r0 + f0), 1e-4)
    assert result.heterogeneity.bf10 == pytest.approx((r1 + r0) / (f1 + f0), 1e-4)
    assert result.marginal_likelihood.log_value == pytest.approx(np.log((r1 + f1) / 2), abs=1e-4)
    only = bd.meta(estimate=SIZES, se=ERRORS, model="random")
    assert only.bayes_factor.bf10 == pytest.approx(r1 / r0, 1e-4)

    joint, table = DELTA_MASS[:, None] * random * TAU_MASS, result.summary()
    of_delta = (joint.sum(axis=1) + DELTA_MASS * fixed) / (r1 + f1)
    assert table.loc["delta", "mean"] == pytest.approx(of_delta @ DELTAS, abs=1e-4)
    assert table.loc["tau", "mean"] == pytest.approx(joint.sum(axis=0) @ TAUS / r1, abs=1e-4)
    edge = 0.605  # midway between two of the grid's effects
    above = (joint * special.ndtr((DELTAS[:, None] - edge) / TAUS)).sum()
    above += (DELTA_MASS * fixed)[edge < DELTAS].sum()
    assert result.probability("delta_new", above=edge) == pytest.approx(above / (r1 + f1), abs=2e-4)
    assert_agree(np.corrcoef(result.draws("delta"), result.draws("tau"))[0, 1], 0, 8000**-0.5)


def test_t_statistics_under_random_effects_are_an_integral_over_each_studys_effect():
    t, n = np.array([3.1, -0.4, 1.2]), np.array([8, 40, 15])
    own = np.linspace(-2.5, 4, 1301)
    with np.errstate(all="ignore"):
        of_own = np.nan_to_num(stats.nct.pdf(t, n - 1, np.outer(own, n**0.5).clip(t - 9, t + 9)))
    taus, masses = TAUS[TAUS > 0.008][::3], 3 * TAU_MASS[TAUS > 0.008][::3]
    joint = sum(
        mass * (stats.norm.pdf(own, DELTAS[::5, None], tau) @ of_own * (own[1] - own[0])).prod(1)
        for tau, mass in zip(taus, masses, strict=True)
    )
    expected = 5 * DELTA_MASS[::5] @ joint / joint[np.abs(DELTAS[::5]).argmin()]
    assert bd.meta(t, n, model="random").bayes_factor.bf10 == pytest.approx(expected, 1e-3)


def test_stroke_care(shared):
    trials = pd.read_csv(shared / "data" / "stroke_care.csv")
    given = {"estimate": trials.g, "se": trials.se, "labels": trials.study, "ci_kind": "eti"}
    assert bd.meta(**given, model="fixed").bayes_factor.log_bf10 == pytest.approx(19.268, abs=5e-4)
    for model in ("random", "averaged"):
        result = bd.meta(**given, model=model)
        assert result.bayes_factor.log_bf10 == pytest.approx(0.0795, abs=5e-5)
        assert result.interval("delta")[1:] == pytest.approx((-1.031, 0.157), abs=5e-4)
    assert "extreme evidence that the studies differ" in result.headline()


@given(st.integers(1, 300), st.floats(-4, 0), st.sampled_from([0, 0.01, 1]), st.floats(-3, 3))
@settings(max_examples=12)
def test_a_change_of_sign_and_order_mirrors_the_answer(count, log_error, tau, mean):
    rng = np.random.default_rng(count)
    errors = 10**log_error * rng.uniform(0.2, 1, count)
    sizes = rng.normal(mean, np.hypot(errors, tau))
    ours, mirrored = (
        bd.meta(estimate=sizes, se=errors),
        bd.meta(estimate=-sizes[::-1], se=errors[::-1]),
    )
    assert ours.bayes_factor.log_bf10 == pytest.approx(mirrored.bayes_factor.log_bf10, abs=1e-4)
    (_, low, high), (_, wide_low, wide_high) = map(ours.interval, ("delta", "delta_new"))
    assert mirrored.interval("delta")[1:] == pytest.approx((-high, -low), abs=(high - low) / 200)
    assert wide_high - wide_low > 0.999 * (high - low)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (
            {"estimate": [-20, 0.1], "se": [0.3, 0.2]},
            "Study 1 has an estimate of -20.*standardised",
        ),
        ({"estimate": [1, 2], "se": [0.3, 4], "labels": "AB"}, "a name for each"),
        ({"estimate": [1, 2], "se": [0.3, 4], "labels": [*"AB"]}, "B has an estimate of 2"),
        ({"estimate": [1, np.nan], "se": [0.3, 0.2]}, "Study 2"),
        ({"estimate": [1, 1], "se": [0.3, 0]}, "positive se"),
        ({"estimate": [1, 1], "se": [0.3, 0.2, 0.1]}, "shapes"),
        ({"estimate": [1, 1], "se": 0.3, "labels": ["A"]}, "1 names for 2"),
        ({"estimate": [1, 1], "n1": [20, 30]}, "or else estimate and se"),
        ({"t": [1, 1], "n1": 20, "model": "mixed"}, "model"),
    ],
)
def test_what_is_no_standardised_effect_is_refused(given, message):
    with pytest.raises(bd.InputError, match=message):
        bd.meta(**given)


def test_the_forest_plot_and_the_command_name_what_they_show(capsys):
    result = bd.meta(estimate=SIZES, se=ERRORS, labels=[*"ABCDE"])
    names = [label.get_text() for label in bd.plot.forest(result).axes[0].get_yticklabels()]
    assert names == [*"ABCDE", "All studies", "A new study"]
    assert main(["meta", "--estimate", *map(str, SIZES), "--se", *map(str, ERRORS), "--apa"]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert result.apa() in printed
    assert "The priors are for standardised effects" in printed
