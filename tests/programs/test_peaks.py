"""Posteriors with separate peaks: each is found and counted, or the value is withheld."""

import math

import numpy as np
import pytest
from scipy import special, stats
from support import assert_agree

import bayesdiff as bd
from bayesdiff.engines import embedded
from bayesdiff.engines.base import POINTS, Start
from bayesdiff.fit import peak_search
from bayesdiff.fit.pipeline import Target
from bayesdiff.programs import evidence as programs

Y = np.array([3.1, 4.4, 2.7, 5.0, 3.9, 4.6, 3.3, 4.1])
DATA = {"N": len(Y), "y": Y}
GRID, STEP = np.linspace(-30, 30, 60_000, retstep=True)
SQUARED = "parameters { real r; } model { r ~ normal(0.5, 2); y ~ normal(square(r), 1); }"
ABSOLUTE = "parameters { real s; } model { s ~ normal(0, 2); y ~ normal(4, abs(s)); }"


def integral(prior, mean, sd):
    log_likelihood = stats.norm.logpdf(Y[:, None], mean, sd).sum(axis=0)
    return special.logsumexp(prior.logpdf(GRID) + log_likelihood) + math.log(STEP)


RIGHT = {
    SQUARED: integral(stats.norm(0.5, 2), GRID**2, 1),
    ABSOLUTE: integral(stats.norm(0, 2), 4, np.abs(GRID)),
}


def start_runs_at(monkeypatch, *runs):
    """Put the chains of the first runs where luck might."""
    sample, waiting = embedded.sample, list(runs)

    def placed(program, data, sampling, seed, start):
        if waiting:
            start = Start(np.array(waiting.pop(0), dtype=float)[:, None], np.eye(1) * 1e-4)
        return sample(program, data, sampling, seed, start)

    monkeypatch.setattr(embedded, "sample", placed)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("code", RIGHT, ids=["squared", "absolute"])
def test_both_peaks_are_counted(evidence, code, seed):
    found = evidence(code, DATA, rng=seed)
    assert_agree(found.log_value, RIGHT[code], found.error)


def test_a_peak_that_every_chain_missed_is_found(evidence, monkeypatch):
    start_runs_at(monkeypatch, [2, 2, 2, 2])
    found = evidence(SQUARED, DATA)
    assert_agree(found.log_value, RIGHT[SQUARED], found.error)


def test_a_retry_does_not_forget_where_the_first_chains_were(evidence, monkeypatch):
    monkeypatch.setattr(peak_search, "dispersed_modes", lambda *_: [])
    start_runs_at(monkeypatch, [2, 2, -2, -2], [2, 2, 2, 2])
    with pytest.raises(bd.EvidenceError, match=r"separate peaks.* differ in r\. Constrain"):
        evidence(SQUARED, DATA)


def test_given_draws_that_miss_a_peak_are_refused(evidence, monkeypatch):
    tables, draw = [], Target.draw
    start_runs_at(monkeypatch, [2, 2, 2, 2])
    monkeypatch.setattr(Target, "draw", lambda *own: tables.append(draw(*own)) or tables[-1])
    evidence(SQUARED, DATA)
    assert (tables[0][POINTS] > 0).all()
    monkeypatch.setattr(programs, "read_fit", lambda _: tables[0])
    with pytest.raises(bd.EvidenceError, match=r"differ in r\..* Leave out fit"):
        evidence(SQUARED, DATA, fit="draws")


def test_too_many_peaks_are_withheld(evidence, monkeypatch):
    monkeypatch.setattr(peak_search, "_MOST_PEAKS", 3)
    code = (
        "parameters { vector[6] r; real m; } "
        "model { r ~ normal(0, 2); m ~ normal(0, 1); y[1:6] ~ normal(square(r), 0.2); }"
    )
    with pytest.raises(bd.EvidenceError, match=r"separate peaks.* differ in r\. "):
        evidence(code, DATA)
