"""The least lift that a study of a given size would show."""

import math
from collections.abc import Callable

from bayesdiff.analyses.design.study import Plan
from bayesdiff.core.errors import InputError

_DIGITS = 3
_MOST_DOUBLINGS = 40


def least_lift(
    plan_of: Callable[[float], Plan], chance_of: Callable[[Plan], float], n: int, probability: float
) -> float:
    """It is a rise, unless H1 holds only falls. It is sought from the edge of H0 outward."""
    plan = plan_of(0)
    assert plan.metric
    metric, (low, high) = plan.metric, plan.tested.regions[-1]
    sign, in_lifts = (1 if high == math.inf else -1), metric.unit / abs(metric.baseline)
    edge = in_lifts * (high if sign < 0 else low if low > -math.inf else 0)
    # A rate must stay between 0 and 1.
    end = sign * math.inf if metric.sd else 1 / metric.baseline - 1 if sign > 0 else -1
    room = 0.999 * sign * (end - edge)

    def is_shown(distance: float) -> bool:
        return chance_of(plan_of(edge + sign * distance)) >= probability

    near, far = 0.0, min(4 * in_lifts * math.sqrt(sum(1 / size for size in plan.sizes(n))), room)
    for _ in range(_MOST_DOUBLINGS):
        if far > near and is_shown(far):
            break
        near, far = far, min(2 * far, room)
    else:
        raise InputError(
            f"probability is {probability}, but with n = {n:,} no lift reaches it; raise n, or "
            "lower probability or threshold."
        )
    # In whole steps of its last digit, so that the lift as printed is one that is shown.
    decimals = _DIGITS - 1 - math.floor(math.log10(far))
    step = 10.0**-decimals
    short, enough = math.floor(near / step), math.floor(far / step) + 1
    while enough - short > 1:
        middle = (short + enough) // 2
        short, enough = (short, middle) if is_shown(middle * step) else (middle, enough)
    return round(edge + sign * min(enough * step, room), decimals + _DIGITS)
