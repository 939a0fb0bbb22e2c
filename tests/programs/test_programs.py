"""Evidence for users' own Stan programs."""

import json
import math
import os

import numpy as np
import pytest
from closed_forms import CASES, HALF_NORMAL_MEAN, NORMAL_MEAN, Y_BLOCK, Y_DATA, Case, Y
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from support import assert_agree

import bayesdiff as bd
from bayesdiff.engines import cmdstan, embedded
from bayesdiff.engines.base import Program, stan_json
from bayesdiff.numerics.bridge import bridge_sample
from bayesdiff.programs.densities import with_constants


def mean_model(declaration, prior):
    return f"parameters {{ {declaration} m; }} model {{ {prior} y ~ normal(m, 1); }}"


def assert_near(found, truth):
    assert_agree(found.log_value, truth, found.error)


@pytest.mark.parametrize("name", CASES)
def test_closed_forms(name, tmp_path):
    case = CASES[name]
    assert_near(bd.marginal_likelihood(case.write(tmp_path), case.data, rng=1), case.log_marginal)


def test_reference_values_and_a_null_without_parameters(evidence):
    h1 = evidence(mean_model("real", "m ~ normal(0, 5);"))
    h0 = evidence("model { y ~ normal(0, 1); }")
    assert_near(h1, -11.84734)
    assert_near(h0, -12.15651)
    assert bd.bayes_factor(h1, h0).log_bf10 == pytest.approx(0.30917, abs=1e-3)
    assert pytest.approx(-11.16170, abs=1e-5) == HALF_NORMAL_MEAN


@pytest.mark.parametrize(
    "prior",
    [
        "m ~ normal(0, 5);",
        "m ~ normal(0, 5) T[0, ];",
        "target += normal_lupdf(m | 0, 5);",
        "target += normal_lpdf(m | 0, 5) - normal_lccdf(0 | 0, 5);",
        "m ~ normal(0, 5); target += log(2);",
        "if (N > 1) m ~ normal(0, 5); else m ~ normal(0, 1);",
    ],
)
def test_a_half_normal_prior_however_it_is_written(evidence, prior):
    assert_near(evidence(mean_model("real<lower=0>", prior)), HALF_NORMAL_MEAN)


K = np.array([1, 3, 2])


def log_kept(shape, values, low, high):
    density = shape.logpmf if values is K else shape.logpdf
    return np.sum(density(values) - np.log(shape.cdf(high) - shape.cdf(low)))


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("y ~ normal(m, 1) T[-0.5, ];", log_kept(stats.norm(2), Y, -0.5, np.inf)),
        ("y ~ normal(0, m) T[, 3];", log_kept(stats.norm(0, 2), Y, -np.inf, 3)),
        ("y ~ normal(m * y, 1) T[-1, m];", log_kept(stats.norm(2 * Y), Y, -1, 2)),
        ("y' ~ std_normal() T[-1, m];", log_kept(stats.norm(), Y, -1, 2)),
        ("for (i in 1:N) y[i] ~ cauchy(m, 3) T[-1, 4];", log_kept(stats.cauchy(2, 3), Y, -1, 4)),
        ("k ~ poisson(m) T[1, ];", log_kept(stats.poisson(2), K, 0, np.inf)),
        ("for (i in 1:3) k[i] ~ poisson(m) T[1, 5];", log_kept(stats.poisson(2), K, 0, 5)),
        ("k ~ binomial(9, m / 5) T[, 4];", log_kept(stats.binom(9, 0.4), K, -1, 4)),
    ],
)
def test_truncated_statements_keep_their_mass_and_constants(statement, expected):
    # As written, stanli 0.24 would drop the mass from several of these.
    code = f"data {{ int N; vector[N] y; array[3] int k; }} parameters {{ real m; }} model {{ {statement} }}"
    density = embedded.density(Program("model", with_constants(code)), stan_json(Y_DATA | {"k": K}))
    assert density(np.array([[2.0]]))[0] == pytest.approx(expected)


def test_a_prior_as_brms_writes_it(evidence):
    code = """parameters { real<lower=0> m; }
    transformed parameters { real lprior = 0;
      lprior += normal_lpdf(m | 0, 5) - 1 * normal_lccdf(0 | 0, 5); }
    model { target += normal_lpdf(y | m, 1); target += lprior; }
    generated quantities { real again = normal_rng(m, 1); }"""
    assert_near(evidence(code), HALF_NORMAL_MEAN)


def test_a_missing_prior_must_be_meant(evidence):
    code = mean_model("real", "")
    with pytest.raises(bd.InputError, match="m has no prior"):
        evidence(code)
    flat = evidence(code, improper=True)
    area = integrate.quad(lambda m: stats.norm.pdf(Y, m).prod(), -5, 5, epsabs=0)[0]
    assert_near(flat, math.log(area))
    with pytest.raises(bd.InputError, match="improper"):
        bd.bayes_factor(flat, evidence("model { y ~ normal(0, 1); }"))
    by_hand = mean_model("real", "target += -m^2 / 50 - log(5 * sqrt(2 * pi()));")
    assert_near(evidence(by_hand), NORMAL_MEAN)
    assert evidence(mean_model("real", "target += -m^2;"), improper=True).improper == ("m",)


def test_a_funnel_is_refused_and_its_non_centred_form_is_right(evidence):
    code = "parameters { real v; vector[100] x; } model { v ~ normal(0, 3); x ~ normal(0, exp(v / 2)); }"
    with pytest.raises(bd.EvidenceError, match="failed its checks"):
        evidence(code, draws=500)
    assert_near(evidence(code.replace("exp(v / 2)", "1")), 0)


def test_the_bridge_refuses_a_funnel_even_from_perfect_draws():
    rng = np.random.default_rng(1)
    v = rng.normal(0, 3, (4, 2000, 1))
    draws = np.concatenate([v, np.exp(v / 2) * rng.normal(size=(4, 2000, 100))], axis=2)

    def log_density(points):
        spread = np.exp(points[..., :1] / 2)
        return stats.norm.logpdf(points[..., 0], 0, 3) + stats.norm.logpdf(
            points[..., 1:], 0, spread
        ).sum(-1)

    assert bridge_sample(draws, log_density(draws), log_density, rng).failure


def test_the_bridges_error_is_honest_on_correlated_draws():
    shape, scores = stats.loggamma(3), []
    for seed in range(200):
        rng = np.random.default_rng(seed)
        draws = shape.rvs((4, 125, 2), rng).repeat(2, axis=1)  # a chain that sticks
        found = bridge_sample(
            draws, shape.logpdf(draws).sum(-1), lambda p: shape.logpdf(p).sum(-1), rng
        )
        scores.append(found.log_value / found.error)
    assert 0.90 <= np.mean(np.abs(scores) < 1.96) <= 0.99


@pytest.mark.parametrize(
    "declarations",
    [
        "real a; real<lower=2> b; vector<upper=[1, -1]'>[2] c; matrix<lower=0, upper=3>[2, 3] d;",
        "real<offset=3, multiplier=2> a; array[2] vector<lower=0>[3] b;",
        "real a; real<lower=a> b; ordered[2] c;",
        "real a; real<offset=a / 1000> b;",
    ],
)
def test_the_quick_way_to_unconstrain_is_stans(declarations):
    density = embedded.density(Program("model", f"parameters {{ {declarations} }}"), "{}")
    points = np.random.default_rng(1).normal(size=(3000, density.size))
    assert density.unconstrain_draws(density.constrain(points)) == pytest.approx(points, abs=1e-6)


def test_a_run_with_a_chain_at_a_false_peak_is_drawn_again(evidence, monkeypatch):
    sample, lengths = embedded.sample, []

    def first_astray(program, data, sampling, *rest):
        table = sample(program, data, sampling, *rest)
        lengths.append(sampling.draws)
        if len(lengths) == 1:
            table["lp__"][0] = 2e243
        return table

    monkeypatch.setattr(embedded, "sample", first_astray)
    assert_near(evidence(mean_model("real", "m ~ normal(0, 5);"), draws=3000), NORMAL_MEAN)
    assert lengths == [3000, 3000]


def test_too_few_draws_are_made_up_for(evidence):
    assert_near(evidence(mean_model("real", "m ~ normal(0, 5);"), draws=150), NORMAL_MEAN)


def test_includes_and_a_json_file(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "prior.stan").write_text("m ~ normal(0, 5); // no newline")
    (tmp_path / "data.json").write_text(json.dumps({"N": 8, "y": Y.tolist()}))
    code = Y_BLOCK + mean_model("real", '\n// #include missing.stan\n#include "parts/prior.stan"\n')
    path = Case(code, {}, 0).write(tmp_path)
    assert_near(bd.marginal_likelihood(path, tmp_path / "data.json", rng=1), NORMAL_MEAN)


def test_errors_point_at_the_users_own_lines_and_variables(evidence):
    with pytest.raises(bd.InputError, match=r"(?s)model\.stan', line 4.*3: +m ~ normal\(0, 5\)\n"):
        evidence("\nparameters { real m; } model {\n m ~ normal(0, 5)\n }")
    code = mean_model("real", "m ~ normal(0, 5);")
    for data, cause in (
        ({"N": 8}, "lack y"),
        ({"N": 3, "y": Y}, "name=y"),
        ({"N": 2, "y": [[1], [2]]}, "y has shape"),
        ({"N": 2, "y": [1, "NA"]}, r'y\[2\] is "NA"'),
        ({"N": 2, "y": [None, 1]}, r"y\[1\] is null"),
    ):
        with pytest.raises(bd.InputError, match=cause) as raised:
            evidence(code, data)
        assert "CmdStan" not in str(raised.value)
    case = CASES["regression, 10"]
    with pytest.raises(bd.InputError, match=r"X has shape \(10, 30\)"):
        evidence(case.code, case.data | {"X": case.data["X"].T})


@pytest.mark.parametrize(
    ("code", "feature"),
    [
        ("parameters { real u; } transformed parameters { jacobian += u; }", r"`jacobian \+=`"),
        ("parameters { tuple(real, real) t; }", "tuples"),
        ("parameters { row_stochastic_matrix[2, 3] p; }", "stochastic matrices"),
        (
            "parameters { real a; } model { target += hypergeometric_2F1(a, 1, 2, 0.5); }",
            "the function hypergeometric_2F1",
        ),
    ],
)
def test_what_the_embedded_engine_lacks_is_named(evidence, code, feature):
    with pytest.raises(bd.EngineError, match=f"{feature}, which .* BRIDGESTAN") as raised:
        evidence(code)
    assert "stanli compile" not in str(raised.value)


@given(
    st.lists(
        st.sampled_from([" ", "\n", "/* a ~ b(c); */", "// x ~ y(); {\n"]), min_size=7, max_size=7
    )
)
def test_layout_and_comments_never_change_the_rewrite(gaps):
    tokens = ["k", "~", "poisson_log", "(", "m", ")", ";"]
    statement = "".join(gap + token for gap, token in zip(gaps, tokens, strict=True))
    rewritten = with_constants(f'model {{ print("z ~ w();");{statement} }}')
    assert rewritten.endswith("target += poisson_log_lpmf(k | m); }")
    assert 'print("z ~ w();");' in rewritten


def compiled(path):
    import cmdstanpy

    return cmdstanpy.CmdStanModel(exe_file=cmdstan.executable(Program.from_file(path)))


@pytest.fixture(scope="module")
def simplex_fit(with_cmdstan, tmp_path_factory):
    """Draws as cmdstanr leaves them: of the program as written, rounded, with saved warm-up."""
    case, folder = CASES["simplex"], tmp_path_factory.mktemp("fit")
    path = case.write(folder)
    fit = compiled(path).sample(
        case.data, seed=1, sig_figs=6, save_warmup=True, output_dir=folder, show_progress=False
    )
    return case, path, fit


def test_draws_from_cmdstan(simplex_fit):
    case, path, fit = simplex_fit
    found = [
        bd.marginal_likelihood(path, case.data, draws, rng=1)
        for draws in (fit, fit.csv_files, path.parent)
    ]
    assert_near(found[0], case.log_marginal)
    assert found[0] == found[1] == found[2]


def test_draws_of_other_data_or_programs_are_refused(simplex_fit, evidence):
    case, path, fit = simplex_fit
    with pytest.raises(bd.InputError, match="not of this program and data"):
        bd.marginal_likelihood(path, case.data | {"k": [4, 0, 7, 2, 2]}, fit)
    with pytest.raises(bd.InputError, match="lack m"):
        evidence(mean_model("real", "m ~ normal(0, 5);"), fit=fit)


def test_a_ready_bridgestan_model(simplex_fit):
    import stanli

    case, path = CASES["simplex"], simplex_fit[1]
    fit = compiled(path).sample(case.data, seed=1, sig_figs=17, show_progress=False)
    with pytest.raises(bd.InputError, match="drops the constants"):
        bd.marginal_likelihood(
            stanli.bridgestan_model(stan_code=case.code, data=case.data), fit=fit
        )
    model = stanli.bridgestan_model(stan_code=with_constants(case.code), data=case.data)
    found = bd.marginal_likelihood(model, fit=fit, rng=1)
    assert_near(found, case.log_marginal)
    assert "hides its source" in found.problems[0]


@pytest.mark.skipif(not os.environ.get("BRIDGESTAN"), reason="BRIDGESTAN is unset")
def test_compiled_bridgestan_matches_the_embedded_density(with_cmdstan, grip, latte):
    for test, data in ((bd.ttest_paired, grip), (bd.two_groups, latte)):
        fits = [test(*data, engine=engine, rng=1).fit for engine in ("cmdstan", "embedded")]
        compiled, embedded = (fit.sampled.runs.alternative.evidence() for fit in fits)
        assert_agree(compiled.log_value, embedded.log_value, compiled.error, embedded.error)
