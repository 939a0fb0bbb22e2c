"""The curve of a normal likelihood, whose integral under AnySize has a closed form."""

import math

import numpy as np
from scipy import signal, stats

import bayesdiff as bd
from bayesdiff.numerics.effect_curve import EffectCurve


def test_the_error_is_honest_wherever_the_null_lies():
    rng, prior = np.random.default_rng(0), bd.AnySize(0.3, 300)
    sizes, misses, errors = np.geomspace(0.3, 300, 2001)[1::2], [], []
    for z in np.linspace(0, 6, 200):
        draws = z + signal.lfilter([math.sqrt(0.75)], [1, -0.5], rng.normal(size=2000))
        curve = EffectCurve.of(draws, np.zeros(2000), stats.norm.logpdf(z))
        found = curve.average(prior, prior.scale, [(-math.inf, math.inf)]).scaled(curve.log_at_zero)
        misses.append(found.log_value - math.log(stats.norm.pdf(z, 0, np.hypot(1, sizes)).mean()))
        errors.append(found.error)
    assert max(errors) < 0.25  # past which a Bayes factor is withheld
    # Eight blocks make each miss over its error a t with 7 degrees of freedom.
    assert np.abs(np.divide(misses, errors)).max() < stats.t.isf(1e-3 / 400, 7)
