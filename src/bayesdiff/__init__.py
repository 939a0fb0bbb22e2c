"""Compare two conditions the Bayesian way: Bayes factors and estimates, on Stan."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bayesdiff.analyses.accumulation import Sequential, sequential
from bayesdiff.analyses.averaging import Averaged, ttest_averaged
from bayesdiff.analyses.batch.running import batch, batch_from_stats
from bayesdiff.analyses.design.outcome import Design
from bayesdiff.analyses.design.planning import design
from bayesdiff.analyses.prior_sensitivity import Sensitivity, sensitivity
from bayesdiff.api.comparison import compare
from bayesdiff.api.groups import proportions, two_groups, two_groups_from_stats
from bayesdiff.api.own_programs import fit_stan, marginal_likelihood
from bayesdiff.api.t_statistics import log_bf_from_t, meta
from bayesdiff.api.ttests import (
    ttest_from_stats,
    ttest_independent,
    ttest_one_sample,
    ttest_paired,
)
from bayesdiff.core.console import spare_the_console
from bayesdiff.core.errors import EngineError, EvidenceError, InputError
from bayesdiff.core.evidence import (
    BayesFactor,
    MarginalLikelihood,
    bayes_factor,
    model_probabilities,
)
from bayesdiff.core.priors import (
    AnySize,
    Beta,
    Cauchy,
    Exponential,
    LogNormal,
    Normal,
    StudentT,
    Uniform,
)
from bayesdiff.results.result import Result

if TYPE_CHECKING:
    from bayesdiff import plot
    from bayesdiff.reporting import report
    from bayesdiff.tables.reading import read_table

__version__ = "0.3.0"
__all__ = [
    "AnySize",
    "Averaged",
    "BayesFactor",
    "Beta",
    "Cauchy",
    "Design",
    "EngineError",
    "EvidenceError",
    "Exponential",
    "InputError",
    "LogNormal",
    "MarginalLikelihood",
    "Normal",
    "Result",
    "Sensitivity",
    "Sequential",
    "StudentT",
    "Uniform",
    "batch",
    "batch_from_stats",
    "bayes_factor",
    "compare",
    "design",
    "fit_stan",
    "log_bf_from_t",
    "marginal_likelihood",
    "meta",
    "model_probabilities",
    "plot",
    "proportions",
    "read_table",
    "report",
    "sensitivity",
    "sequential",
    "ttest_averaged",
    "ttest_from_stats",
    "ttest_independent",
    "ttest_one_sample",
    "ttest_paired",
    "two_groups",
    "two_groups_from_stats",
]
_ON_FIRST_USE = {"report": "reporting", "read_table": "tables.reading"}
spare_the_console()


def __getattr__(name: str) -> Any:
    """What needs Matplotlib, Jinja or pandas is imported on first use, as they are slow."""
    if name == "plot":
        return import_module("bayesdiff.plot")
    if name in _ON_FIRST_USE:
        return getattr(import_module(f"bayesdiff.{_ON_FIRST_USE[name]}"), name)
    raise AttributeError(f"module 'bayesdiff' has no attribute {name!r}")
