"""Compare two conditions the Bayesian way: Bayes factors and estimates, on Stan."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bayesdiff.comparison import compare
from bayesdiff.errors import EngineError, EvidenceError, InputError
from bayesdiff.evidence import BayesFactor, MarginalLikelihood, bayes_factor, model_probabilities
from bayesdiff.groups import two_groups
from bayesdiff.priors import Beta, Cauchy, Exponential, LogNormal, Normal, StudentT, Uniform
from bayesdiff.result import Result
from bayesdiff.ttests import (
    log_bf_from_t,
    ttest_from_stats,
    ttest_independent,
    ttest_one_sample,
    ttest_paired,
)
