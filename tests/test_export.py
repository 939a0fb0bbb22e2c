"""Exported fits, read back by Python and refitted by R."""

import json
import math
import re
import shutil
import subprocess

import pytest
from support import assert_agree

import bayesdiff as bd
from bayesdiff.engines import settle
from bayesdiff.runs import Sampler


@pytest.mark.parametrize("family", ["student_t", "normal", "gamma", "gamma_shape_rate"])
def test_exported_log_lik_is_the_one_that_loo_uses(latte, family, tmp_path):
    import stanli

    result = bd.two_groups(*latte, family=family, draws=500, rng=1)
    assert_log_lik_matches(result, result.export(tmp_path), stanli)


@pytest.mark.parametrize("test", [bd.ttest_paired, bd.ttest_independent])
def test_exported_log_lik_of_the_t_tests(latte, test, tmp_path):
    import stanli

    result = test(*latte, family="student_t", draws=500, rng=1)
    assert_log_lik_matches(result, result.export(tmp_path), stanli)


def assert_log_lik_matches(result, folder, stanli):
    model, draw = result.fit.model, {k: v[0, 0] for k, v in result.fit.params.items()}
    names = Sampler(model, result.fit.alternative[0].part, settle(), reported=False).density.names
    exported = stanli.bridgestan_model(stan_file=folder / "model.stan", data=folder / "h1.json")
    point = model.unconstrain(result.fit.alternative[0].part, draw, names)
    values = exported.param_constrain(point, include_gq=True, rng=exported.new_rng(1))
    written = dict(zip(exported.param_names(include_gq=True), values, strict=True))
    groups = zip(model.likelihoods(draw), model.samples, strict=True)
    expected = [
        value for group, sample in groups for value in group.log_pdf(sample.distinct.values)
    ]
    assert [v for name, v in written.items() if name.startswith("log_lik")] == pytest.approx(
        expected
    )
    assert written["mean_diff"] == pytest.approx(result.draws("mean_diff")[0])


def test_exported_draws_give_the_same_bayes_factor(latte_result, tmp_path):
    folder = latte_result.export(tmp_path / "new")
    h1, h0 = (
        bd.marginal_likelihood(
            folder / "model.stan",
            folder / f"{h}.json",
            folder / f"{h}-*.csv",
            normalised=True,
            rng=1,
        )
        for h in ("h1", "h0")
    )
    again, original = bd.bayes_factor(h1, h0), latte_result.bayes_factor
    assert_agree(again.log_bf10, original.log_bf10, again.error, original.error)
    assert json.loads((folder / "h1.json").read_text())["mu_lower"] == "-Inf"


def test_export_replaces_an_untouched_export_whole(grip, grip_result, tmp_path):
    bd.ttest_paired(*grip, null=(-0.1, 0.1), chains=6, draws=300, rng=1).export(tmp_path / "r")
    (tmp_path / "r" / "notes.txt").write_text("mine")
    fresh = {path.name for path in grip_result.export(tmp_path / "fresh").iterdir()}
    assert {path.name for path in grip_result.export(tmp_path / "r").iterdir()} == {
        "notes.txt",
        *fresh,
    }


@pytest.mark.parametrize("name", ["refit.R", "h1-9.csv"])
def test_export_keeps_what_was_edited_or_added(grip_result, latte_result, tmp_path, name):
    (grip_result.export(tmp_path) / name).write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(bd.InputError, match=rf"{name}' exists.*--force"):
        latte_result.export(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert b"mine" not in {
        p.read_bytes() for p in latte_result.export(tmp_path, force=True).iterdir()
    }


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_the_r_script_reproduces_both_examples(grip_result, latte_result, tmp_path):
    def refit(result, name):
        folder = result.export(tmp_path / name)
        read_draws = 'stopifnot(dim(rstan::read_stan_csv(Sys.glob("h1-*.csv")))[1:2] == c(2000, 4))'
        command = ["Rscript", "-e", 'source("refit.R")', "-e", read_draws]
        output = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, check=True
        ).stdout
        print(output)
        return {
            key: float(value) for key, value in re.findall(r"^(.+): (-?[\d.]+) *$", output, re.M)
        }

    # bridgesampling's Warp-III errs by about 0.002 on these; the reference allows 0.2 on elpd.
    assert_agree(refit(grip_result, "grip")["log BF10"], math.log(74.42419), 0.002)
    assert refit(latte_result, "latte")["elpd_loo"] == pytest.approx(
        latte_result.loo().elpd, abs=0.2
    )
