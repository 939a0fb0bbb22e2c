"""Exported fits, read back by Python and refitted by R."""

import json
import math
import re
import shutil
import subprocess

import numpy as np
import pytest
from support import assert_agree

import bayesdiff as bd


def test_exported_data_are_the_rows_as_given(latte, latte_result, tmp_path):
    data = json.loads((latte_result.export(tmp_path) / "h1.json").read_text())
    assert (data["x"], data["y"]) == (latte[0].tolist(), latte[1].tolist())
    assert (set(data["weight_x"]), data["write_log_lik"], data["mu_lower"]) == ({1}, 1, "-Inf")


@pytest.mark.parametrize("options", [{}, {"family": "student_t", "prior": "family"}])
def test_exported_draws_give_the_same_bayes_factor(latte, options, tmp_path):
    result = bd.two_groups(*latte, rng=1, **options)
    folder = result.export(tmp_path / "new")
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
    again, original = bd.bayes_factor(h1, h0), result.bayes_factor
    assert_agree(again.log_bf10, original.log_bf10, again.error, original.error)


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
def test_the_r_script_reproduces_our_fits(grip_result, latte_result, tmp_path):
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
    a, b, noise = np.random.default_rng(1).normal(size=(3, 40))
    trial = {"v": a - b + noise, "a": a, "b": b, "arm": [*"xy"] * 20}
    adjusted = bd.ttest_independent("v", data=trial, by="arm", control="y", covariates=[*"ab"])
    assert_agree(refit(adjusted, "trial")["log BF10"], adjusted.bayes_factor.log_bf10, 0.003)
    assert refit(latte_result, "latte")["elpd_loo"] == pytest.approx(
        latte_result.loo().elpd, abs=0.2
    )
