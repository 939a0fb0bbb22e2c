"""The one pipeline: its checks, its retry, and what it withholds."""

import json

import numpy as np
import pytest

import bayesdiff as bd
from bayesdiff.core.errors import EvidenceError
from bayesdiff.fit import pipeline
from bayesdiff.fit.checks import USABLE, Convergence, disagreements
from bayesdiff.numerics import quadrature
from bayesdiff.numerics.bridge import Bridge


@pytest.fixture
def attempts(monkeypatch):
    seen, draw = [], pipeline.Target.draw
    monkeypatch.setattr(pipeline.Target, "draw", lambda t, s, *a: seen.append(s) or draw(t, s, *a))
    return seen


def test_short_chains_are_retried_and_unknown_curvature_with_smaller_steps(
    latte, attempts, tmp_path
):
    result = bd.two_groups(*latte, family="gamma_shape_rate", draws=60, rng=1)
    (tmp_path / "own.stan").write_text("parameters { real m; } model { m ~ std_normal(); }")
    bd.marginal_likelihood(tmp_path / "own.stan", draws=60, rng=1)
    tried = [(s.target_accept, s.draws) for s in attempts]
    assert tried == [(0.85, 60), (0.85, 4000), (0.85, 60), (0.99, 4000)]
    assert len(result.draws("mean_diff")) == 240
    assert "effective sample size" in result.problems[-1]
    assert "PROBLEM: Sampling H1 failed" in str(result)


def test_evidence_that_fails_its_checks_is_withheld(latte, monkeypatch):
    monkeypatch.setattr(pipeline, "bridge_sample", lambda *_: Bridge(1.0, 1.0, "no overlap"))
    result = bd.two_groups(*latte, family="student_t", rng=1)
    for name in ("bayes_factor", "marginal_likelihood"):
        with pytest.raises(bd.EvidenceError, match="no overlap"):
            getattr(result, name)
    assert "bridge" not in result.cross_checks
    assert json.loads(json.dumps(result.to_dict()))["bayes_factor"] is None
    assert "withheld" in str(result)
    assert bd.ttest_paired(*latte, rng=1).bayes_factor.method == "exact"


def test_routes_that_disagree_are_a_problem():
    exact = {"exact": bd.BayesFactor(1.0, 1e-6, "exact")}
    assert not disagreements(exact | {"bridge": bd.BayesFactor(1.02, 0.01, "bridge")})
    assert disagreements(exact | {"bridge": bd.BayesFactor(1.1, 0.01, "bridge")})


def test_an_exact_route_that_does_not_converge_says_so(grip, monkeypatch):
    monkeypatch.setattr(quadrature, "_MAX_HALVINGS", 1)
    options = {"alternative": "greater", "prior": bd.Cauchy(0, 0.01)}
    result = bd.ttest_paired(*grip, rng=1, **options)
    assert "did not converge" in result.problems[0]
    assert result.bayes_factor.method == "bridge"
    with pytest.raises(EvidenceError, match="did not converge"):
        bd.log_bf_from_t(4, 30, **options)


def test_tree_depth_and_e_bfmi_are_checked():
    noise = np.random.default_rng(1).normal(size=(4, 2000))
    healthy = {"treedepth__": np.full((4, 2000), 3), "energy__": noise}
    assert Convergence.of({"a": noise}, healthy).problems() == []
    deep = Convergence.of({"a": noise}, healthy | {"treedepth__": np.where(noise > 1, 10, 6)})
    assert "tree depth" in deep.problems()[0]
    assert deep.problems(USABLE) == []
    drifting = Convergence.of({"a": noise}, healthy | {"energy__": noise.cumsum(axis=1)})
    assert "E-BFMI" in drifting.problems(USABLE)[0]


def test_mixing_does_not_hide_a_peak_whose_chains_disagree():
    noise = np.random.default_rng(1).normal(size=(2, 4, 2000))
    tables = [{"lp__": noise[0]}, {"lp__": 9 + noise[1] + np.arange(4)[:, None] / 2}]
    checks = [Convergence.of(table, {}) for table in tables]
    runs = [pipeline.Run(t, c, tuple(c.problems())) for t, c in zip(tables, checks, strict=True)]
    mixed = pipeline.mix_runs(runs, np.log([0.9, 0.1]), 1)
    assert Convergence.of(mixed.draws, {}).r_hat[0] < 1.01 < mixed.convergence.r_hat[0]
    assert "R-hat" in mixed.problems[0]
