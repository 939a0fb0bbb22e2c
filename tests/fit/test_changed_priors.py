"""A program whose prior on the effect is not the stated one must not go unnoticed."""

import numpy as np
import pytest
from support import ROOT, assert_same_evidence

import bayesdiff as bd
from bayesdiff.engines.base import Program, shipped
from bayesdiff.models import program

RNG = np.random.default_rng(2)
X, Y = RNG.gamma(6, [[1.2], [1]], (2, 40))
LONG = {
    "data": {"v": np.r_[X, Y], "arm": np.repeat(["x", "y"], 40), "age": RNG.normal(size=80)},
    "by": "arm",
    "control": "y",
    "covariates": "age",
}
DELTA = "delta_loc, delta_scale) - log_mass", "delta_loc, 3 * delta_scale) - log_mass"
RATIO = "| ratio_df, ratio_loc, ratio_scale)", "| ratio_df, ratio_loc, 3 * ratio_scale)"
CASES = [
    ("paired", DELTA, bd.ttest_paired, (X, Y), {}),
    ("paired", DELTA, bd.ttest_paired, (X, Y), {"family": "student_t"}),
    ("paired", DELTA, bd.ttest_paired, (X, Y), {"family": "student_t", "null": (-0.1, 0.1)}),
    ("independent", DELTA, bd.ttest_independent, (X, Y), {}),
    ("independent", DELTA, bd.ttest_independent, (X, Y), {"family": "student_t"}),
    ("adjusted", DELTA, bd.ttest_independent, ("v",), LONG),
    ("adjusted", DELTA, bd.two_groups, ("v",), LONG | {"family": "normal"}),
    ("mean", ("| 0, delta_scale)", "| 0, 3 * delta_scale)"), bd.two_groups, (X, Y), {}),
    ("gamma", RATIO, bd.two_groups, (X, Y), {"family": "gamma"}),
    ("gamma", RATIO, bd.two_groups, (X, Y), {"family": "gamma", "sampler": "importance"}),
    ("negative_binomial", RATIO, bd.two_groups, (X // 2, Y // 2), {"family": "negative_binomial"}),
    (
        "mcnemar",
        (
            "(log_odds_ratio | effect_loc, effect_scale)",
            "(log_odds_ratio | effect_loc, 3 * effect_scale)",
        ),
        *(bd.ttest_paired, (X > 6, Y > 6), {}),
    ),
    # These two have priors on each group's mean, and what best.stan says of them stays as it was.
    (
        "best",
        ("mu_scale / unit)", "[3, 1]' .* mu_scale / unit)"),
        *(bd.two_groups, (X, Y), {"family": "student_t"}),
    ),
    (
        "binomial",
        ("| mu_alpha, mu_beta)", "| mu_alpha / 3, mu_beta / 3)"),
        *(bd.proportions, ((27, 52), (295, 307)), {}),
    ),
]


def is_noticed(result):
    return any("disagree" in text or "not the one" in text for text in result.problems)


def test_every_program_with_a_null_is_tried():
    with_null = {p.stem for p in (ROOT / "stan").glob("*.stan")} - {"gamma_shape_rate"}
    assert {case[0] for case in CASES} == with_null


@pytest.mark.parametrize(("name", "edit", "test", "data", "options"), CASES)
def test_a_tripled_prior_is_a_problem(name, edit, test, data, options, monkeypatch):
    right = test(*data, rng=1, **options)
    assert not is_noticed(right)
    assert shipped(name).source.count(edit[0]) == 1
    changed = Program(name, shipped(name).source.replace(*edit))
    monkeypatch.setattr(program, "shipped", lambda name: changed)
    found = test(*data, rng=1, **options)
    assert is_noticed(found)
    if right.bayes_factor.method == "exact" or edit is RATIO:
        assert_same_evidence(found.bayes_factor, right.bayes_factor)


@pytest.mark.parametrize("family", ["student_t", "gamma"])
def test_a_pinned_effect_checks_a_null_that_is_far_from_the_draws(family):
    result = bd.two_groups(X + 12, Y + 2, family=family, rng=1)
    assert "savage_dickey" in result.withheld
    assert_same_evidence(result.cross_checks["pinned"], result.cross_checks["bridge"])
