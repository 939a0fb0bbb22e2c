"""Bayes factors by another road: nested QUADPACK calls, with the two integrals the other way round.

The package integrates sigma out first, by a series, and delta last. Here delta goes first.
"""

import itertools
import math

import numpy as np
from scipy import integrate, optimize, stats


def _log_integral(log_f, low, high, peaks):
    """`peaks` lists (place, width). Panels grow geometrically away from each."""
    cuts = {low, high}
    for place, width in peaks:
        place = min(max(place, low), high)
        cuts |= {place + side * width * 5.0**k for side in (-1, 1) for k in range(-1, 4)} | {place}
    cuts = sorted(cut for cut in cuts if low <= cut <= high and math.isfinite(cut))
    top = max(map(log_f, cuts))
    areas = (
        integrate.quad(lambda x: math.exp(log_f(x) - top), a, b, epsabs=0, epsrel=1e-7)[0]
        for a, b in itertools.pairwise(cuts)
        if max(log_f(a), log_f(b)) > top - 45
    )
    return top + math.log(sum(areas))


def _summit(log_f, low, high):
    found = optimize.minimize_scalar(
        lambda x: -log_f(x), bounds=(low, high), method="bounded", options={"xatol": 1e-9}
    )
    return found.x


def log_bf_against_zero(t, df, effective_n, prior, low, high):
    """For the prior cut to (low, high); t = (Z + delta sqrt(n)) / s, with df s² chi-square."""
    root_n, normal = math.sqrt(effective_n), math.isinf(prior.df)
    shape = (
        stats.norm(prior.loc, prior.scale) if normal else stats.t(prior.df, prior.loc, prior.scale)
    )
    near, far = (
        (shape.logsf(low), shape.logsf(high))
        if low > prior.loc
        else (shape.logcdf(high), shape.logcdf(low))
    )
    constant = shape.logpdf(prior.loc) - near - math.log1p(-math.exp(far - near))

    def log_prior(delta):
        z2 = ((delta - prior.loc) / prior.scale) ** 2
        return constant - (z2 / 2 if normal else (prior.df + 1) / 2 * math.log1p(z2 / prior.df))

    def given(s):
        centre, pull = t * s / root_n, 1 / (1 + effective_n * prior.scale**2)
        peak = centre + (pull * (prior.loc - centre) if normal else 0)
        width = 1 / math.sqrt(effective_n + prior.scale**-2) if normal else 1 / root_n
        outside = max(low - peak, peak - high, 0)  # the mass then hugs the bound
        peaks = [(peak, width / (1 + outside / width)), (prior.loc, prior.scale)]
        return _log_integral(
            lambda delta: log_prior(delta) - (t * s - delta * root_n) ** 2 / 2, low, high, peaks
        )

    def over_s(inner):
        def log_f(u):
            return (df + 1) * u - df * math.expm1(2 * u) / 2 + inner(math.exp(u))

        grid = np.linspace(-9, 5, 29)
        best = grid[np.argmax([log_f(u) for u in grid])]
        width = 1 / math.sqrt(2 * df + 2)
        peaks = [(_summit(log_f, best - 0.5, best + 0.5), width)]
        return _log_integral(log_f, -40, 6, peaks)

    return over_s(given) - over_s(lambda s: -((t * s) ** 2) / 2)
