"""Estimating how two groups differ: priors on each group's parameters, and the difference first."""

from collections.abc import Mapping
from typing import Unpack

from numpy.typing import ArrayLike

from bayesdiff.api.options import FitOptions, fit
from bayesdiff.core.inputs import two_samples
from bayesdiff.core.priors import Prior
from bayesdiff.models.choice import two_group_model
from bayesdiff.results.result import Result


def two_groups(
    x: ArrayLike,
    y: ArrayLike,
    *,
    family: str = "auto",
    expected_diff: float | None = None,
    lower: float | None = None,
    priors: Mapping[str, Prior] | None = None,
    counts: tuple[ArrayLike, ArrayLike] | None = None,
    nan_policy: str = "raise",
    **options: Unpack[FitOptions],
) -> Result:
    """Estimate the difference in means, x − y, between two independent groups.

    Args:
        x: The treatment's values: a list, an array, or a series, whose name becomes its label.
        y: The control's.
        family: "student_t", "normal", "gamma", "hurdle_gamma" or "gamma_shape_rate". "auto" takes
            one whose mean_diff is the difference in population means, and says why.
        expected_diff: Centres the prior of x's mean this far above that of y's.
        lower: A bound below which neither mean can lie.
        priors: Priors by parameter name, in the data's units. They need a named family.
        counts: How often each value of x and of y occurred, for a frequency table.
        nan_policy: "raise", or "omit" to leave out missing values.
        **options: rng, engine, draws, warmup, chains, target_accept, progress and ci_prob.

    Raises:
        InputError: If the data or an option cannot be used.
        EngineError: If the engine is missing or broken.

    Examples:
        >>> x, y = [5.1, 6.3, 4.8, 7.0, 6.1], [4.2, 5.0, 4.4, 5.6, 4.1]
        >>> bd.two_groups(x, y, rng=1).probability(above=0) > 0.8
        True
    """
    groups = two_samples(x, y, nan_policy, counts)
    return fit(two_group_model(groups, family, expected_diff, lower, priors), options)
