"""A family is one program and one Python file. Its rows may have columns beside the outcome."""

import math
import shutil
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy import integrate, stats
from support import ROOT, assert_agree, assert_same_evidence

import bayesdiff as bd
from bayesdiff.api.options import fit
from bayesdiff.core.inputs import two_samples
from bayesdiff.engines.base import Program
from bayesdiff.models.program import StanProgram, two_sided
from bayesdiff.models.quantities import DIFFERENCE, Quantity, for_each_group
from bayesdiff.models.study import Study
from bayesdiff.models.two_group import TwoGroupModel

RNG = np.random.default_rng(1)
EXPOSURE = RNG.uniform(0.3, 4, (2, 130))
COUNTS = RNG.poisson(EXPOSURE * [[2.2], [2]])


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = shutil.copytree(ROOT / "stan", tmp_path_factory.mktemp("family") / "stan")
    path = shutil.copy(Path(__file__).with_name("poisson.stan"), folder)

    @dataclass(frozen=True, eq=False)
    class PoissonProgram(StanProgram):
        name, source = "poisson", Program.from_file(Path(path))

        def settings(self, part):
            return {"ratio_scale": self.own.prior.scale}

        def guesses(self, part):
            return [{"log_level": 0, "own_log_ratio": 0}]

    @dataclass(frozen=True, eq=False)
    class Poisson(TwoGroupModel):
        effect = "log_ratio"

        @cached_property
        def program(self):
            return PoissonProgram(self.study, tuple(self.quantities), two_sided(bd.Normal(0, 0.5)))

        @property
        def quantities(self):
            own = {DIFFERENCE: Quantity("Rate difference"), "log_ratio": Quantity("Log ratio", "")}
            return own | for_each_group("mu", Quantity("Events a year"))

        @property
        def words(self):
            return self.described("Poisson likelihood", {"log_ratio": bd.Normal(0, 0.5)})

    groups = zip(two_samples(*COUNTS, "raise"), EXPOSURE, strict=True)
    study = Study(tuple(replace(s, columns={"exposure": e}) for s, e in groups))
    return fit(Poisson(study, "poisson"), {"rng": 1})


def test_evidence_against_quadrature(result):
    def joint(level, ratio):
        rates = np.exp(level + np.array([[ratio], [-ratio]]) / 2)
        log_lik = np.sum(COUNTS * np.log(rates / 2) - (rates - 2) * EXPOSURE)
        return math.exp(log_lik - level**2 / 18)

    h1, _ = integrate.dblquad(
        lambda a, r: joint(a, r) * stats.norm.pdf(r, 0, 0.5), -0.5, 0.7, 0.4, 1.1
    )
    h0, _ = integrate.quad(joint, 0.4, 1.1, args=(0,))
    assert_agree(result.bayes_factor.log_bf10, math.log(h1 / h0), result.bayes_factor.error)
    assert_same_evidence(result.bayes_factor, result.cross_checks["savage_dickey"])
    assert_same_evidence(result.bayes_factor, result.cross_checks["pinned"])


def test_equal_outcomes_at_other_exposures_are_other_rows(result):
    pointwise = result.loo().pointwise
    rates = np.repeat([result.draws(name).mean() for name in ("mu_x", "mu_y")], 130)
    plug_in = stats.poisson.logpmf(pointwise["value"], rates * pointwise["exposure"])
    # Leaving a row out costs about its share of the parameters.
    assert np.abs(pointwise["elpd"] + pointwise["p"] - plug_in).max() < 0.1
    assert pointwise.groupby(["group", "value"])["elpd"].std().max() > 0.5
    table = bd.compare(
        {"exposure": result, "without": bd.two_groups(*COUNTS, family="normal", rng=1)}
    )
    assert table.index[0] == "exposure"
    assert table.loc["exposure", "elpd"] == pytest.approx(result.loo().elpd)


def test_wording_plots_and_report_need_no_edit(result, tmp_path):
    assert "Poisson likelihood" in str(result)
    assert "Events a year of x" in bd.report(result, tmp_path / "r.html").read_text(
        encoding="utf-8"
    )
    assert result.to_arviz().constant_data["exposure"].shape == (260,)
    assert 0 < result.decide().prob_new_tie < 1
    plt.close(bd.plot.forest(result))
