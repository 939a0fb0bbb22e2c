"""Programs with no likelihood, put together at random, give 0 or are refused."""

import math
from typing import NamedTuple

from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from support import assert_agree

import bayesdiff as bd

DISTRIBUTIONS = {
    ("normal", "0, 1"): stats.norm(),
    ("normal", "1, 2"): stats.norm(1, 2),
    ("student_t", "7, 0, 1.5"): stats.t(7, 0, 1.5),
    ("logistic", "0.5, 1"): stats.logistic(0.5),
    ("gamma", "3, 2"): stats.gamma(3, scale=0.5),
    ("lognormal", "0, 0.5"): stats.lognorm(0.5),
    ("uniform", "0.25, 4"): stats.uniform(0.25, 3.75),
}
BOUNDS = [(None, None), (0, None), (0.5, None), (None, 2), (0, 1), (0.5, 3)]
# In each, D is the density's call, C its constant, and L a variable of its own.
ONCE = [
    ("", "target += D + C;"),
    ("", "target += D; target += C;"),
    ("", "real L = C; target += D + L;"),
    ("real L = 0; L += D + C;", "target += L;"),
    ("real L = D; L -= -(C);", "if (N > 0) target += L;"),
    ("", "for (i in 1:2) target += 0.5 * (D + C);"),
    ("", "vector[2] L; L[1] = D; L[2] = C; target += sum(L);"),
    ("", "if (N < 0) target += 2 * D; else target += C + D;"),
]
NOT_ONCE = [
    ("real L = D + C;", ""),
    ("", "if (N < 0) target += D + C;"),
    ("", "for (i in 1:2) target += D + C;"),
    ("real L = D + C;", "target += 0.7 * L;"),
    ("real L = 0; L += D;", "target += L + C; target += L;"),
]


class Part(NamedTuple):
    declaration: str
    derived: str
    model: str
    is_proper: bool


def mostly(usual, rare):
    return st.sampled_from(usual * (6 * len(rare) // len(usual) + 1) + rare)


@st.composite
def parts(draw, name):
    (family, arguments), shape = draw(st.sampled_from(list(DISTRIBUTIONS.items())))
    kind = draw(st.sampled_from(["real", "vector", "ordered"]))
    lower, upper = draw(st.sampled_from(BOUNDS))
    size = 1 if kind == "real" else draw(st.integers(2, 3))
    limits = [f"{s}={b}" for s, b in (("lower", lower), ("upper", upper)) if b is not None]
    declared = kind + (f"<{', '.join(limits)}>" if limits else "")
    if kind == "ordered":  # which takes no bounds, so the prior's support must be one of its two
        edge = shape.support()[0]
        kind = declared = {-math.inf: "ordered", 0: "positive_ordered"}.get(edge, "vector")
        lower = upper = None
    declared += f"[{size}]" * (kind != "real")

    low, high = -math.inf if lower is None else lower, math.inf if upper is None else upper
    orders = math.lgamma(size + 1) if "ordered" in kind else 0.0
    lacking = orders - size * math.log(shape.cdf(high) - shape.cdf(low))
    right = ["0", repr(lacking)]
    if lower and upper is None:
        right.append(f"-{size} * {family}_lccdf({lower} | {arguments})")
    constant = draw(mostly(right, [repr(lacking + 0.4), "log(5)"]))

    variate, copy = name, ""
    if draw(st.booleans()):
        variate = f"{name}_copy"
        copy = f"{'real' if kind == 'real' else f'vector[{size}]'} {variate} = {name};"
    route = draw(mostly(ONCE, NOT_ONCE))
    words = {"D": f"{family}_lpdf({variate} | {arguments})", "C": constant, "L": f"{name}_lp"}
    derived, model = ("".join(words.get(letter, letter) for letter in text) for text in route)
    is_proper = route in ONCE and constant in right
    return Part(f"{declared} {name};", copy + derived, model, is_proper)


def test_each_gives_zero_or_is_refused(evidence):
    proper, improper = [], []

    def check(first, second):
        chosen = [first, second] if second else [first]
        declarations, derived, model, are_proper = zip(*chosen, strict=True)
        code = (
            f"parameters {{ {' '.join(declarations)} }} "
            f"transformed parameters {{ {' '.join(derived)} }} model {{ {' '.join(model)} }}"
        )
        outcomes = proper if all(are_proper) else improper
        try:
            found = evidence(code, draws=1000)
        except bd.InputError, bd.EvidenceError:
            outcomes.append(False)
        else:
            assert_agree(found.log_value, 0, found.error)
            outcomes.append(True)

    faulty = parts("a").filter(lambda part: not part.is_proper)
    for firsts, count in ((parts("a"), 80), (faulty, 30)):
        settings(max_examples=count)(given(firsts, st.none() | parts("b"))(check))()
    print(
        f"gave 0: {sum(proper)} of {len(proper)} proper, {sum(improper)} of {len(improper)} others"
    )
    assert len(proper) >= 40
    assert len(improper) >= 15
    assert sum(proper) >= 0.9 * len(proper)
