"""Pictures of results. Each function returns its matplotlib Figure and leaves rcParams alone."""

from bayesdiff.plot.chains import autocorrelation, trace
from bayesdiff.plot.evidence_curves import sensitivity, sequential
from bayesdiff.plot.intervals import compare, forest
from bayesdiff.plot.observations import data
from bayesdiff.plot.planning import design
from bayesdiff.plot.posteriors import posterior, prior_posterior
from bayesdiff.plot.replicates import predictive

__all__ = [
    "autocorrelation",
    "compare",
    "data",
    "design",
    "forest",
    "posterior",
    "predictive",
    "prior_posterior",
    "sensitivity",
    "sequential",
    "trace",
]
