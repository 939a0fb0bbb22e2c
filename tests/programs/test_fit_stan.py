"""A user's program as a whole analysis, against quadrature and the built-in models."""

import json
import math
import pickle

import numpy as np
import pytest
from scipy import integrate, stats
from support import EXAMPLES, SIGMAS, assert_agree, assert_same_evidence

import bayesdiff as bd
from bayesdiff.cli import main

GALLERY = EXAMPLES / "gallery"
Y = [0.8, 1.9, -0.3, 1.2, 0.6, 1.5, 0.1, 1.1]
T_TEST = """
data { int N; vector[N] d; }
parameters { real delta; real<lower=0> sigma; }
model { delta ~ cauchy(0, 0.707); target += -log(sigma); d ~ normal(delta * sigma, sigma); }
generated quantities {
  real mean_diff = delta * sigma;
  vector[N] log_lik;
  for (n in 1:N) log_lik[n] = normal_lpdf(d[n] | delta * sigma, sigma);
}
"""


@pytest.fixture
def fit(tmp_path):
    def run(text, data=None, **options):
        (tmp_path / "own.stan").write_text(text)
        return bd.fit_stan(tmp_path / "own.stan", data, **{"rng": 1} | options)

    return run


def of_mean(parameters, priors, mean="m"):
    """A program for `Y`, whose SD is 1."""
    model = f"{priors} y ~ normal({mean}, 1);"
    return f"data {{ vector[8] y; }} parameters {{ {parameters} }} model {{ {model} }}"


def log_evidence(prior, low=-np.inf, high=np.inf):
    """Of `Y`, under a prior on its mean that is cut to these ends."""

    def joint(m):
        return prior.pdf(m) * stats.norm(m).pdf(Y).prod()

    area = integrate.quad(joint, max(low, -6), min(high, 8), epsabs=0)[0]
    return math.log(area / (prior.cdf(high) - prior.cdf(low)))


def at(value):
    return stats.norm(value).logpdf(Y).sum()


def test_the_reference_effects(fit, shared):
    for case in json.loads((shared / "reference" / "effects.json").read_text()):
        options, expected = case["options"], case["log_bf10"]
        if "prior" in options:
            options["prior"] = getattr(bd, options["prior"][0])(*options["prior"][1:])
        if expected is None:
            with pytest.raises(bd.InputError, match=r"no prior|changes with"):
                fit(case["program"], case["data"], **options)
        else:
            result = fit(case["program"], case["data"], **options)
            assert not result.problems, case["name"]
            assert_agree(result.bayes_factor.log_bf10, expected, result.bayes_factor.error)


@pytest.mark.parametrize(
    ("declared", "effect", "others"),
    [
        ("matrix[2, 3] b;", "b[2, 1]", "to_vector(b)"),
        ("array[2] vector[2] b;", "b[1,2]", "append_row(b[1], b[2])"),
        ("row_vector[1] b;", "b[1]", "b"),
        ("simplex[3] s; cholesky_factor_corr[2] L; array[3] real b;", "b[3]", "b"),
    ],
)
def test_one_element_of_any_shape(fit, declared, effect, others):
    priors = f"{others} ~ logistic(0, 2);" + " L ~ lkj_corr_cholesky(2);" * ("L;" in declared)
    result = fit(of_mean(declared, priors, effect), {"y": Y}, effect=effect)
    expected = log_evidence(stats.logistic(0, 2))
    assert set(result.cross_checks) == {"bridge", "savage_dickey"}
    for factor in result.cross_checks.values():
        assert_agree(factor.log_bf10, expected - at(0), factor.error)
    assert_agree(result.marginal_likelihood.log_value, expected, result.marginal_likelihood.error)
    assert not result.problems
    shape = result.to_arviz().posterior["b"].shape
    assert math.prod(shape[2:]) == sum(name.startswith("b[") for name in result.quantities)


GAMMA, NORMAL = stats.gamma(3, scale=0.5), stats.norm(0.2, 0.5)


@pytest.mark.parametrize(
    ("parameters", "priors", "options", "h1", "h0"),
    [
        (
            "real<lower=0> m;",
            "m ~ gamma(3, 2);",
            {"null": 0.5, "alternative": "less"},
            (GAMMA, 0, 0.5),
            at(0.5),
        ),
        (
            "real<lower=0> m;",
            "m ~ gamma(3, 2);",
            {"null": (-1, 0.4)},
            (GAMMA, 0.4),
            log_evidence(GAMMA, 0, 0.4),
        ),
        ("real m;", "m ~ uniform(-1, 3);", {}, (stats.uniform(-1, 4), -1, 3), at(0)),
        ("real<lower=-1, upper=1> m;", "", {}, (stats.uniform(-1, 2), -1, 1), at(0)),
        (
            "real<lower=0> m;",
            "m ~ exponential(1);",
            {"prior": bd.Normal(0.2, 0.5)},
            (NORMAL, 0),
            at(0),
        ),
        ("real<lower=0> m;", "", {"prior": bd.Normal(0.2, 0.5), "null": 1}, (NORMAL, 0), at(1)),
        (
            "real m; real<lower=m> a;",
            "m ~ normal(0.2, 0.5); a ~ normal(0, 1) T[m, ];",
            {},
            (NORMAL,),
            at(0),
        ),
    ],
)
def test_hypotheses_and_evidence_by_quadrature(fit, parameters, priors, options, h1, h0):
    result = fit(of_mean(parameters, priors), {"y": Y}, effect="m", **options)
    factor, evidence = result.bayes_factor, result.marginal_likelihood
    assert_agree(factor.log_bf10, log_evidence(*h1) - h0, factor.error)
    assert_agree(evidence.log_value, log_evidence(*h1), evidence.error)
    ends = (*h1[1:], -np.inf, np.inf)[:1] + (*h1[2:], np.inf)[:1]
    assert result.given_h1.probability(rope=ends) == 1
    prior = bd.plot.prior_posterior(result).axes[0].lines[0].get_xydata()
    inside = prior[(ends[0] < prior[:, 0]) & (prior[:, 0] < ends[1])]
    assert inside[:, 1] == pytest.approx(h1[0].pdf(inside[:, 0]) / np.diff(h1[0].cdf(ends)), 1e-4)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (of_mean("real m;", ""), {}, "m has no prior"),
        (of_mean("real m;", "target += -log1p(abs(m));"), {}, "mass is 0, infinite"),
        (of_mean("real m;", "m ~ normal(0, 1); m ~ normal(1, 1);"), {}, "gives m a prior as well"),
        (of_mean("real m;", "m ~ normal(0, 1); target += -abs(m);"), {}, "changes with m"),
        (of_mean("real<lower=0> m;", "m ~ gamma(3, 2);"), {}, "density of 0 or infinity at 0"),
        (of_mean("real<lower=1> m;", "m ~ normal(0, 2);"), {}, "do not always allow a value of 0"),
        (of_mean("real m;", "m ~ uniform(-1, 1);"), {"prior": bd.Normal()}, "Take it out"),
        (of_mean("real a; real m;", "m ~ normal(a, 1);"), {"alternative": "less"}, "depends on"),
        (of_mean("real m; real<lower=m> a;", "m ~ normal(0, 1);"), {}, "tie it to m"),
        (of_mean("real m;", "m ~ normal(0, 1); if (m > 1) reject(m);"), {}, "rejects about"),
        (of_mean("vector[2] m;", "m ~ normal(0, 1);", "m[1]"), {}, r"such as m\[2\]"),
        (of_mean("ordered[2] m;", "m ~ normal(0, 1);", "m[1]"), {"effect": "m[1]"}, "ordered"),
        (
            of_mean("vector[2] m;", "m ~ multi_normal([0, 0]', identity_matrix(2));", "m[1]"),
            {"effect": "m[1]"},
            "jointly",
        ),
        (
            of_mean("real z;", "z ~ normal(0, 1);").replace(
                "model", "transformed parameters { real m = z; } model"
            ),
            {},
            "among the transformed",
        ),
        (of_mean("real m;", "m ~ normal(0, 1);"), {"effect": "b"}, "the program has m"),
        (of_mean("real m;", "m ~ normal(0, 1);"), {"effect": None, "null": 1}, "name it as effect"),
        (
            of_mean("real<lower=0> m;", "m ~ normal(0, 1);"),
            {"inits": {"m": -1}, "effect": None},
            "inits lie",
        ),
        (of_mean("real m;", "m ~ normal(0, 1);"), {"inits": {"m": [1, 2]}}, "inits has m"),
    ],
)
def test_what_cannot_be_done_rightly_is_refused(fit, text, options, message):
    with pytest.raises(bd.InputError, match=message) as refusal:
        fit(text, {"y": Y}, **{"effect": "m"} | options)
    assert "bayesdiff_" not in str(refusal.value)


def test_it_is_the_t_test_in_every_way(fit, grip, grip_result, tmp_path):
    result = fit(T_TEST, {"N": 30, "d": grip[0] - grip[1]}, effect="delta")
    assert result.quantities == ("delta", "sigma", "mean_diff")
    assert_same_evidence(result.bayes_factor, grip_result.bayes_factor)
    ours, exact = (bd.sensitivity(each, scales=[0.3, 2]) for each in (result, grip_result))
    assert (np.abs(ours.log_bf10 - exact.log_bf10) < SIGMAS * ours.error).all()
    assert "evidence for delta ≠ 0, BF10 = 7" in result.apa()
    assert bd.compare({"own": result, "built in": grip_result})["elpd_diff"].max() < 4 * 0.06
    with pytest.raises(bd.EvidenceError, match="sigma"):
        _ = result.marginal_likelihood
    assert str(pickle.loads(pickle.dumps(result))) == str(result)
    json.dumps(result.to_dict(), allow_nan=False)
    bd.report(result, tmp_path / "own.html")
    assert "Savage-Dickey" in (tmp_path / "own.html").read_text(encoding="utf-8")
    other = bd.ttest_one_sample(2 * (grip[0] - grip[1]), rng=1)
    with pytest.raises(bd.InputError, match="same data"):
        bd.compare({"own": result, "other units": other})


FAR = of_mean(
    "matrix[2, 1] m; real b;",
    "to_vector(m) ~ normal(100, 1); b ~ normal(0, 1); if (m[1, 1] < 50) reject(m);",
    "m[1, 1] - 100 + b",
)
FAR_START = {"inits": {"m": [[100], [0]]}, "max_depth": 3}


def test_inits_reach_a_posterior_that_random_starts_cannot(fit, engine):
    result = fit(FAR, {"y": Y}, effect="b", engine=engine, **FAR_START)
    expected = log_evidence(stats.norm(0, 2**0.5)) - log_evidence(stats.norm())
    assert_agree(result.bayes_factor.log_bf10, expected, result.bayes_factor.error)
    assert result.to_arviz().sample_stats["tree_depth"].max() == 3
    assert result.engine == engine


def test_marginal_likelihood_takes_them_too(evidence):
    found = evidence(FAR, {"y": Y}, **FAR_START)
    assert_agree(found.log_value, log_evidence(stats.norm(0, 2**0.5)), found.error)


def test_an_exported_fit_with_an_edited_prior_gets_a_report(latte_result, tmp_path, capsys):
    folder = latte_result.export(tmp_path / "fit")
    text = (folder / "model.stan").read_text()
    edited = text.replace("exponential_lpdf(nu[1] - 1 | nu_rate)", "gamma_lpdf(nu[1] - 1 | 50, 10)")
    (tmp_path / "edited.stan").write_text(edited)
    files = [
        tmp_path / "edited.stan",
        "--data",
        folder / "h1.json",
        "--report",
        tmp_path / "r.html",
    ]
    assert main(["fit-stan", *map(str, files), "--json", "--seed=1"]) == 0
    content = json.loads(capsys.readouterr().out)
    assert 5.5 < content["summary"]["nu[1]"]["median"] < 6.5
    assert content["marginal_likelihood"]["problems"] == content["problems"] == []
    assert "mean_diff" in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "truth"), [("logistic", 0.7), ("crossover", -3), ("weibull", -0.5)]
)
def test_the_gallery_finds_its_simulated_effects(name, truth, capsys):
    files = [GALLERY / f"{name}.stan", "--data", GALLERY / f"{name}.json"]
    assert (
        main(["fit-stan", *map(str, files), "--effect=effect", "--null=0", "--json", "--seed=1"])
        == 0
    )
    content = json.loads(capsys.readouterr().out)
    row = content["summary"]["effect"]
    assert_agree(row["mean"], truth, row["sd"])
    assert content["marginal_likelihood"]["problems"] == []


def test_a_joint_prior_on_a_region_is_refused_with_advice_that_works(tmp_path):
    text = """parameters { real<lower=0, upper=1> b; real<lower=0, upper=b> a; }
    model { b ~ uniform(0, 1); a ~ uniform(0, 1); 1 ~ bernoulli(a); %s }"""
    (tmp_path / "own.stan").write_text(text % "")
    with pytest.raises(bd.InputError, match=r"normalised=\['a'\].*another model.*a wrong value"):
        bd.marginal_likelihood(tmp_path / "own.stan", rng=1)
    (tmp_path / "own.stan").write_text(text % "target += -log(0.5);")
    found = bd.marginal_likelihood(tmp_path / "own.stan", normalised=["a"], rng=1)
    assert_agree(found.log_value, math.log(1 / 3), found.error)  # the lesser of two uniforms


@pytest.mark.parametrize(
    ("text", "data", "options", "message"),
    [
        (
            "data { real y; } parameters { real m; } model { y - m ~ normal(0, 1); }",
            {"y": 1},
            {"prior": bd.Normal()},
            "no likelihood reads",
        ),
        (
            of_mean("real<lower=0> m;", "m ~ normal(0, 1);").replace("(m, 1)", "(0, m)"),
            {"y": Y},
            {},
            "Under H0, m = 0",
        ),
        (
            of_mean("real<upper=max(y)> m;", "m ~ normal(0, 1);"),
            {"y": Y},
            {},
            "may belong to the likelihood",
        ),
        (
            of_mean("real<lower=-300, upper=300> m; real<lower=0> s;", "m ~ cauchy(0, s);").replace(
                "(m, 1)", "(m, s)"
            ),
            {"y": np.multiply(Y, 1000)},
            {},
            "mass depends on other parameters",
        ),
    ],
)
def test_what_would_pass_for_a_sound_test_is_refused(fit, text, data, options, message):
    with pytest.raises(bd.InputError, match=message):
        fit(text, data, effect="m", **options)


def test_a_bound_of_the_likelihood_does_not_cut_the_effects_prior(fit):
    text = "data { vector[8] y; } parameters { real<lower=max(y)> m; } model { y ~ uniform(0, m); }"
    options = {"null": 3, "prior": bd.Normal(2, 1), "likelihood_bounds": ["m"]}
    result = fit(text, {"y": np.abs(Y)}, effect="m", **options)
    h1 = math.log(integrate.quad(lambda m: stats.norm(2).pdf(m) / m**8, max(Y), 20)[0])
    assert_agree(result.bayes_factor.log_bf10, h1 + 8 * math.log(3), result.bayes_factor.error)
    assert_agree(result.marginal_likelihood.log_value, h1, result.marginal_likelihood.error)


def test_a_prior_is_stated_with_its_bounds(fit):
    result = fit(
        of_mean("real<lower=-pi(), upper=pi()> m;", "m ~ normal(0, 5);"), {"y": Y}, effect="m"
    )
    expected = log_evidence(stats.norm(0, 5), -np.pi, np.pi) - at(0)
    assert_agree(result.bayes_factor.log_bf10, expected, result.bayes_factor.error)
    assert "(m ~ Normal(0, 5), kept to values from -3.142 to 3.142)" in result.apa()


def test_generated_quantities_that_fail_are_a_problem(fit):
    text = of_mean("real m;", "m ~ normal(0, 1);", "m + 0.7")
    text += "generated quantities { int count = poisson_rng(m); real twice = 2 * m; }"
    result = fit(text, {"y": Y}, draws=500)
    assert "count, twice could not be computed" in result.problems[0]
    assert math.isnan(result.probability("twice", below=0))


def test_failed_checks_are_in_the_programs_own_names(fit):
    text = of_mean("vector[2] m; real a;", "m ~ normal(0, 1);", "1000 * (m[1] + m[2]) + a")
    result = fit(
        text.replace("y ~", "a ~ normal(0, 1); y ~"), {"y": Y}, effect="m[2]", max_depth=1, warmup=1
    )
    assert "of m" in " ".join(result.problems)
    assert "bayesdiff_" not in str(result)


def test_two_programs_are_compared_only_on_the_same_data(fit):
    first, second = (fit(T_TEST, {"N": 8, "d": np.multiply(Y, k)}, draws=500) for k in (1, 2))
    assert bd.compare({"a": first, "b": first})["dse"].max() == 0
    with pytest.raises(bd.InputError, match="same data"):
        bd.compare({"a": first, "b": second})


def test_generated_quantities_that_cannot_run_are_left_out(fit):
    text = of_mean("real m;", "m ~ normal(0, 1);")
    text += "generated quantities { complex z = to_complex(m, 1); real size = abs(z); }"
    result = fit(text, {"y": Y}, effect="m")
    assert result.quantities == ("m",)
    assert "Left out the generated quantities" in result.notes[0]
