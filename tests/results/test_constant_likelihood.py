"""An observation that every draw predicts alike."""

from types import SimpleNamespace

import numpy as np
import pytest
import xarray as xr

import bayesdiff as bd


def fit(log_likelihood):
    return SimpleNamespace(
        log_likelihood=xr.Dataset({"y": (("chain", "draw", "row"), log_likelihood)}),
        observed_data=xr.Dataset({"y": ("row", np.arange(log_likelihood.shape[-1]))}),
    )


def test_it_adds_its_own_log_likelihood_to_the_elpd():
    varying = np.random.default_rng(1).normal(-1, 0.1, (4, 500, 5))
    constant = np.full((4, 500, 6), -2.0)
    mixed = np.concatenate([varying, constant[..., :1]], axis=-1)
    without = bd.compare({"a": fit(varying), "b": fit(varying - 1)})
    table = bd.compare({"mixed": fit(mixed), "constant": fit(constant)})
    assert table.elpd.tolist() == pytest.approx([without.elpd["a"] - 2, -12])
    assert not table.warning.any()
