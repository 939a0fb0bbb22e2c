"""Helpers that several test files share."""

import math
import os
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
SIGMAS = 4
"""Monte Carlo estimates must come within this many standard errors: 1 false alarm in 16,000."""


def need(present, tool):
    """Skip without a tool, unless the run has promised to have them all."""
    if not present:
        outcome = pytest.fail if os.environ.get("BAYESDIFF_REQUIRE_TOOLS") else pytest.skip
        outcome(f"{tool} is not installed")


def assert_agree(first, second, *errors):
    """The default floor is the last digit that a reference value is given to."""
    assert abs(first - second) <= SIGMAS * math.hypot(*errors) + 1e-5, (first, second, errors)


def assert_same_evidence(first, second):
    assert_agree(first.log_bf10, second.log_bf10, first.error, second.error)


def with_t(t, n, seed=0):
    """n values whose one-sample t statistic is exactly t."""
    values = np.random.default_rng(seed).normal(size=n)
    return (values - values.mean()) / values.std(ddof=1) + t / math.sqrt(n)


def words_of(result):
    return " ".join(str(result).split())


def first_sentence(result):
    return words_of(result).split(". ")[0]
