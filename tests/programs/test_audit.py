"""A prior is shown to integrate to 1, corrected, or refused by its statement."""

# One-line Stan programs read best whole.
# ruff: noqa: E501

import json
import math
import re

import numpy as np
import pytest
from closed_forms import Y_BLOCK, Y_DATA, Y
from scipy import integrate, stats
from support import SIGMAS, assert_agree

import bayesdiff as bd

normal = stats.norm.pdf
WAITS = {"N": len(Y), "y": np.abs(Y)}


def log_area(f, low, high):
    return math.log(integrate.quad(f, low, high, epsabs=0)[0])


def assert_near(found, truth):
    assert_agree(found.log_value, truth, found.error)


def program(parameters, model, derived="", functions=""):
    return f"functions {{ {functions} }} {Y_BLOCK} parameters {{ {parameters} }} transformed parameters {{ {derived} }} model {{ {model} }}"


PROPER = {
    "truncated by element": ("vector<lower=1>[3] s;", "s ~ normal([0, 1, 2]', 2) T[1, ];"),
    "truncated on one side of two": ("real<lower=0, upper=2> b;", "b ~ normal(0, 1) T[0, ];"),
    "matrix": ("matrix<upper=0>[2, 2] s;", "to_vector(s) ~ std_normal();"),
    "columns": ("matrix<lower=0>[2, 2] s;", "for (j in 1:2) col(s, j) ~ normal(j, 1);"),
    "array of vectors": ("array[2] vector<lower=0>[2] s;", "for (each in s) each ~ normal(1, 1);"),
    "far tail": ("real<lower=12> a;", "a ~ normal(0, 1);"),
    "flat box": ("vector<lower=-2, upper=3>[2] a;", ""),
    "flat simplex": ("array[2] simplex[3] p;", ""),
    "wider than uniform": ("real<lower=-10, upper=10> a;", "a ~ uniform(2, 3);"),
    "part of a circle": ("real<lower=0, upper=2> a;", "a ~ von_mises(0, 1);"),
    "correlation": ("corr_matrix[3] R;", "R ~ lkj_corr(3);"),
    "ordered and positive": ("positive_ordered[3] s;", "s ~ normal(1, 1);"),
    "ordered and unlike": ("ordered[3] c;", "c[1] ~ normal(1, 1); c[2] ~ logistic(0, 1); c[3] ~ normal(0, 2);"),
    "ordered by steps": ("ordered[2] c;", "c[1] ~ normal(0, 1); c[2] - c[1] ~ gamma(3, 1);"),
    "ordered in a chain": ("ordered[2] c;", "c[1] ~ normal(0, 1); c[2] ~ normal(c[1], 1);"),
    "random walk": ("vector[4] b;", "b[1] ~ normal(0, 1); b[2:4] ~ normal(b[1:3], 1);"),
    "hierarchy by T": ("real a; real<lower=0> b;", "a ~ normal(0, 1); b ~ normal(a, 1) T[0, ];"),
    "hierarchy by hand": ("real a; vector<lower=0>[2] b;", "a ~ normal(1, 0.5); b ~ normal(a, 1); target += -2 * log(Phi(a));"),
    "horseshoe": ("real<lower=0> t; vector<lower=0>[2] s;", "t ~ gamma(9, 9); target += student_t_lpdf(s | 3, 0, t) - rows(s) * log(0.5);"),
    "one constant for two": ("real<lower=0> a; real<lower=0> b;", "a ~ normal(0, 1); b ~ normal(0, 2); target += log(4);"),
    "tail subtracted too seldom": ("vector<lower=0>[3] s;", "target += normal_lpdf(s | 0, 1) - normal_lccdf(0 | 0, 1);"),
    "rounded constant": ("real<lower=0> a;", "a ~ normal(0, 1); target += 0.693;"),
    "cut mixture": ("real<lower=0> a;", "target += log_mix(0.3, normal_lpdf(a | 0, 1), normal_lpdf(a | 1, 2));"),
    "mixture of vectors": ("vector[2] a;", "target += log_mix(0.3, normal_lpdf(a | 0, 1), normal_lpdf(a | 0, 2));"),
    "Jacobian by hand": ("real<lower=0> s;", "1 / s ~ gamma(3, 1); target += -2 * log(s);"),
    "branch on a parameter": ("real a;", "if (a > 0) a ~ normal(0, 1); else a ~ normal(0, 1.05);"),
    "shared among observations": ("real a;", "for (i in 1:N) target += normal_lpdf(a | 0, 1) / N;"),
    "copies, ordered": ("ordered[2] m;", "target += lprior;", "real m1 = m[1]; real m2 = m[2]; real lprior = normal_lpdf(m1 | 0, 2); lprior += normal_lpdf(m2 | 1, 2);"),
    "constraint that holds": ("real a;", "a ~ normal(0, 1);", "real<lower=0> s = exp(a);"),
    "in a function": ("real<lower=0> a;", "prior_lp(a);", "", "void prior_lp(real v) { v ~ normal(0, 1); }"),
    "own density, cut": ("real<lower=1> a;", "a ~ own(2.0);", "", "real own_lpdf(real v, data real s) { return -abs(v) / s - log(2 * s); }"),
    "own density of a vector": ("vector[3] b;", "b ~ own(2);", "", "real own_lpdf(vector v, real s) { return -0.5 * dot_self(v / s) - rows(v) * log(s * sqrt(2 * pi())); }"),
}  # fmt: skip


@pytest.mark.parametrize("name", PROPER)
def test_priors_alone_integrate_to_one(evidence, name):
    assert_near(evidence(program(*PROPER[name])), 0)


FAULTY = {
    "b ~ normal(a, 1);": ("real a; real<lower=0> b;", "a ~ normal(0, 1); b ~ normal(a, 1);"),
    "target += log(2);": ("vector<lower=0>[3] b;", "b ~ normal(0, 1); target += log(2);"),
    "target += normal_lccdf(0 | 0, 1);": ("real<lower=0> b;", "b ~ normal(0, 1); target += normal_lccdf(0 | 0, 1); y ~ normal(b, 1);"),
    "target += N * log(2);": ("real<lower=0> b;", "b ~ normal(0, 1); target += N * log(2); y ~ normal(b, 1);"),
    "b ~ normal(0, 1);": ("simplex[3] b;", "b ~ normal(0, 1);"),
    "b ~ normal(1, 1);": ("real b;", "b ~ normal(0, 1); b ~ normal(1, 1);"),
    "b ~ normal(0, 2);": ("real b;", "for (i in 1:N) { b ~ normal(0, 2); y[i] ~ normal(b, 1); }"),
    "b[1] ~ normal(0, 1);": ("vector[2] b;", "b[1] ~ normal(0, 1); y ~ normal(b[2], 1);"),
    "b[{1, 2, 2}] ~ normal(0, 1);": ("vector[2] b;", "b[{1, 2, 2}] ~ normal(0, 1);"),
    "sum(b) ~ normal(0, 1);": ("vector[2] b;", "b ~ normal(0, 1); sum(b) ~ normal(0, 1);"),
    "0 ~ normal(sum(b), 0.1);": ("vector[2] b;", "b ~ normal(0, 1); 0 ~ normal(sum(b), 0.1); y ~ normal(b[1], 1);"),
    "b ~ normal(mean(b) / 2, 1);": ("vector[2] b;", "b ~ normal(mean(b) / 2, 1);"),
    "target += 2 * normal_lpdf(b | 0, 1);": ("real b;", "target += 2 * normal_lpdf(b | 0, 1);"),
    "real lp = normal_lpdf(b | 0, 1);": ("real b;", "y ~ normal(b, 1);", "real lp = normal_lpdf(b | 0, 1);"),
    "target += -square(b - mean(y));": ("real b;", "b ~ normal(0, 1); y ~ normal(b, 1); target += -square(b - mean(y));"),
    "log(s) ~ normal(0, 1);": ("real<lower=0> s;", "log(s) ~ normal(0, 1);"),
    "target += -b^2 / 2;": ("real b;", "target += -b^2 / 2;"),
    "target += -log(s);": ("real<lower=0> s;", "target += -log(s); y ~ normal(0, s);"),
    "target += negative_infinity();": ("real b;", "b ~ normal(0, 1); if (b < 0) target += negative_infinity(); y + 3 ~ normal(b, 1);"),
    'reject("low");': ("real b;", 'b ~ normal(0, 1); if (b < 0) reject("low"); y + 3 ~ normal(b, 1);'),
    "real<lower=0> s;": ("real b;", "b ~ normal(0, 1); y + 3 ~ normal(s, 1);", "real<lower=0> s = b;"),
    "b ~ normal(0, t);": ("real t; real b;", "t ~ normal(0, 3); b ~ normal(0, t); y + 3 ~ normal(t, 1);"),
    "b ~ normal(log(t), 1);": ("real t; real b;", "t ~ normal(0, 3); b ~ normal(log(t), 1); y + 3 ~ normal(t, 1);"),
    "b ~ multi_normal([0, 0]', [[2, 1], [1, 2]]);": ("vector<lower=0>[2] b;", "b ~ multi_normal([0, 0]', [[2, 1], [1, 2]]);"),
    "y ~ own(b);": ("real b;", "b ~ normal(0, 1); y ~ own(b);", "", "real own_lpdf(vector v, real m) { return normal_lpdf(v | m, 1) + normal_lpdf(m | 0, 2); }"),
    "target += f(y, b);": ("real b;", "b ~ normal(0, 1); target += f(y, b);", "", "real f(vector v, real m) { if (m > 50) return 0; return normal_lpdf(v | m, 1) + normal_lpdf(m | 0, 1); }"),
    "append_row(0, b) ~ normal(0, 1);": ("vector[2] b;", "append_row(0, b) ~ normal(0, 1); y ~ normal(b[1], 1);"),
    "b ~ normal(0, 5);": ("real b;", "for (i in 1:3) { b ~ normal(0, 5); if (b > 0) break; }"),
}  # fmt: skip


@pytest.mark.parametrize("statement", FAULTY)
def test_a_prior_that_cannot_be_put_right_is_refused_by_its_statement(evidence, statement):
    with pytest.raises(bd.InputError, match=re.escape(f"The statement `{statement}`")):
        evidence(program(*FAULTY[statement]), draws=500)


def test_corrections_are_listed_with_statement_and_size(evidence):
    code = program(
        "ordered[3] c; vector<lower=0>[2] s; real<lower=0> t; real<lower=1, upper=5> u;",
        "c ~ normal(0, 1); s ~ normal(0, 1); t ~ normal(0, 1) T[0, ];",
    )
    found = evidence(code)
    assert {(each.parameter, each.statement): each.log_size for each in found.corrections} == {
        ("c", "c ~ normal(0, 1);"): pytest.approx(math.log(6)),
        ("s", "s ~ normal(0, 1);"): pytest.approx(math.log(4)),
        ("u", "real<lower=1, upper=5> u;"): pytest.approx(-math.log(4)),
    }
    assert "Corrected by +1.792 for the prior of c in `c ~ normal(0, 1);`" in str(found)
    listed = json.loads(json.dumps(found.to_dict()))["corrections"]
    assert [each["log_size"] for each in listed] == [each.log_size for each in found.corrections]


@pytest.mark.parametrize(
    ("likelihood", "log_extra", "is_presumed"),
    [
        ("y ~ normal(1, s); target += 2 * normal_lcdf(0 | 1, s);", lambda s: 2 * stats.norm.logcdf(0, 1, s), False),
        ("y ~ normal(1, s); target += -N * normal_lccdf(-1 | 1, s);", lambda s: -len(Y) * stats.norm.logsf(-1, 1, s), False),
        ("target += normal_lpdf(2 * y | 2, 2 * s) + N * log(2);", lambda s: 0, False),
        ("target += -0.5 * dot_self((y - 1) / s) - N * log(s); target += -N / 2.0 * log(2 * pi());", lambda s: 0, True),
    ],
)  # fmt: skip
def test_the_likelihoods_own_terms_are_kept(evidence, likelihood, log_extra, is_presumed):
    found = evidence(program("real<lower=0> s;", f"s ~ normal(0, 1); {likelihood}"))
    truth = log_area(lambda s: 2 * normal(s) * normal(Y, 1, s).prod() * np.exp(log_extra(s)), 0, 9)
    assert_near(found, truth)
    assert any("taken as likelihood" in problem for problem in found.problems) == is_presumed


def test_missing_values_among_the_data(evidence):
    model = "vector[N] full = y; full[{2, 5}] = gaps; m ~ normal(0, 1); full ~ normal(m, 1);"
    truth = log_area(lambda m: normal(m) * normal(np.delete(Y, [1, 4]), m).prod(), -9, 9)
    assert_near(evidence(program("real m; vector[2] gaps;", model)), truth)


@pytest.mark.parametrize(
    ("parameters", "model", "integrand", "ends"),
    [
        ("real<lower=max(y)> b;", "b ~ exponential(1); y ~ uniform(0, b);", lambda b: np.exp(-b) / b**8, (1.9, 40)),
        ("real<lower=1.9> b;", "b ~ exponential(1); y ~ uniform(0, b);", lambda b: np.exp(-b) / b**8, (1.9, 40)),
        # Here lower=0 makes a half-normal, and is still corrected for.
        ("real<lower=0, upper=min(y)> b;", "b ~ normal(0, 1); y - b ~ exponential(1);", lambda b: 2 * normal(b) * np.exp(8 * b - np.abs(Y).sum()), (0, 0.1)),
        ("real m; vector<lower=2>[2] b;", "m ~ normal(0, 1); y ~ normal(m, 1); b ~ normal(m, 1);", lambda m: normal(m) * normal(np.abs(Y), m).prod() * stats.norm.sf(2, m) ** 2, (-9, 9)),
        ("real<lower=2> b;", "y ~ normal(0, 1); b ~ std_normal();", lambda b: normal(Y).prod() * normal(b), (2, 12)),
    ],
)  # fmt: skip
def test_a_bound_that_may_be_the_likelihoods_is_asked_about(
    evidence, parameters, model, integrand, ends
):
    code = program(parameters, model)
    with pytest.raises(bd.InputError, match=re.escape("likelihood_bounds=['b']")) as raised:
        evidence(code, WAITS)
    assert "T[" not in str(raised.value)
    assert_near(evidence(code, WAITS, likelihood_bounds=["b"]), log_area(integrand, *ends))


def test_truncating_says_that_a_bound_is_the_priors(evidence):
    code = program("real<lower=max(y)> b;", "b ~ exponential(1) T[max(y), ]; y ~ uniform(0, b);")
    assert_near(evidence(code, WAITS), log_area(lambda b: np.exp(1.9 - b) / b**8, 1.9, 40))


def test_vouching_overrules_a_refusal_but_hides_no_known_shortfall(evidence):
    # A third of this density lies in the positive quadrant.
    quadrant = "b ~ multi_normal([0, 0]', [[2, 1], [1, 2]]); target += log(3);"
    assert_near(evidence(program("vector<lower=0>[2] b;", quadrant), normalised=["b"]), 0)
    with pytest.raises(bd.InputError, match=r"mass 0\.1667 .* Leave c out"):
        evidence(program("ordered[3] c;", "c ~ normal(0, 1);"), normalised=True)


def test_a_rare_rejection_joins_the_error(evidence):
    found = evidence(
        program("real a;", "a ~ normal(3.3, 1); y + 2 ~ normal(s, 1);", "real<lower=0> s = a;")
    )
    kept = stats.norm.cdf(3.3)
    assert found.error > (1 - kept) / SIGMAS
    assert_near(found, log_area(lambda a: normal(a, 3.3) * normal(Y + 2, a).prod() / kept, 0, 9))


def test_an_option_must_name_a_parameter(evidence):
    with pytest.raises(bd.InputError, match="likelihood_bounds names 'z'"):
        evidence(program("real a;", "a ~ normal(0, 1);"), Y_DATA, likelihood_bounds=["z"])


def test_the_reference_programs(shared, evidence):
    faults = {}
    for case in json.loads((shared / "reference" / "programs.json").read_text()):
        code = case["program"]
        try:
            found = evidence(
                code if code.startswith(("data", "func")) else f"data {{}} {code}",
                case["data"],
                draws=1000,
            )
        except (bd.InputError, bd.EngineError) as error:
            if not case["may_refuse"]:
                faults[case["name"]] = str(error)
            continue
        truth = case["log_value"]
        if truth is None or abs(found.log_value - truth) > SIGMAS * found.error + 0.01:
            faults[case["name"]] = str(found)
    assert not faults


def test_a_power_prior_is_pointed_out(evidence):
    model = "m ~ std_normal(); target += 0.5 * normal_lpdf(y[1] | m, 1); y[2:] ~ normal(m, 1);"
    (problem,) = evidence(f"parameters {{ real m; }} model {{ {model} }}").problems
    assert "power prior" in problem
