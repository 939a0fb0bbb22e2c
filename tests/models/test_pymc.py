"""Every built-in model against its PyMC twin. benchmarks/pymc_agreement.py does the measuring."""

import math

import arviz as az
import pytest
from scipy import stats

import bayesdiff as bd

pm = pytest.importorskip("pymc")

from pymc_agreement import CASES, SMC_RUNS, Estimate, Pair, table  # noqa: E402

# The chance that a test of correct code fails: under 1% over the whole file.
FALSE_ALARM = 2e-4
# The Jacobian is by finite differences, so the two sides cannot agree exactly.
LOG_DENSITY_TOLERANCE = 1e-8
QUICK = CASES["two groups, normal"]

every_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)
sampled_cases = pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, id=name, marks=() if case is QUICK else pytest.mark.slow)
        for name, case in CASES.items()
    ],
)


def assert_agree(pairs, df=math.inf):
    limit = stats.t.isf(FALSE_ALARM / 2 / len(pairs), df)
    assert {name: pair for name, pair in pairs.items() if not pair.errors_apart < limit} == {}


@every_case
def test_log_densities_agree_with_their_constants(case):
    assert case.log_density_gap < LOG_DENSITY_TOLERANCE


@sampled_cases
def test_posterior_summaries_agree(case):
    # The case with a stray value of 999 must say that its location is not the mean.
    has_stray = "expected_diff" in case.options
    assert ["not a fair estimate" in text for text in case.result.problems] == [True] * has_stray
    assert_agree(case.summaries)


@sampled_cases
def test_elpd_agrees(case):
    assert_agree({"elpd": case.elpd})


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.proper])
def test_marginal_likelihood_agrees_with_smc(name):
    pair = CASES[name].log_marginal
    assert pair.theirs.error < 0.1, "SMC is too noisy here to show a lost factor of 2"
    # SMC's error is itself estimated from a few runs.
    assert_agree({"log marginal": pair}, df=SMC_RUNS - 1)


@pytest.mark.slow
def test_table_has_a_row_for_each_model():
    text = table(CASES.values())
    print(f"\n{text}")
    assert [row.split(" | ")[0].removeprefix("| ") for row in text.splitlines()[2:]] == list(CASES)


def with_a_variable_for_each_group(order):
    """The quick case's posterior, under a model that observes each group by itself."""
    with pm.Model(coords={"group": ["x", "y"]}):
        mu, sigma = pm.Flat("mu", dims="group"), pm.HalfFlat("sigma", dims="group")
        for index in order:
            pm.Normal("xy"[index], mu[index], sigma[index], observed=QUICK.samples[index])
        idata = az.from_dict({"observed_data": dict(zip("xy", QUICK.samples, strict=True))})
        idata["posterior"] = QUICK.idata.posterior
        return pm.compute_log_likelihood(idata, progressbar=False)


@pytest.mark.parametrize("order", [None, (0, 1), (1, 0)], ids=["one", "x then y", "y then x"])
def test_compare_takes_inference_data(order):
    idata = with_a_variable_for_each_group(order) if order else QUICK.idata
    robust = CASES["two groups, student_t"].result
    frame = bd.compare({"ours": QUICK.result, "pymc": idata, "robust": robust})

    ours, theirs = QUICK.elpd
    assert frame.loc["ours", "elpd"] == pytest.approx(ours.value)
    assert_agree({"elpd": Pair(ours, Estimate(frame.loc["pymc", "elpd"], theirs.error))})
    # Observations paired wrongly would leave the totals alone, and make dse as large as se.
    twins = bd.compare({"ours": QUICK.result, "pymc": idata})
    assert twins["dse"].max() < twins["se"].min() / 10


def test_compare_refuses_inference_data_of_other_values():
    x, y = QUICK.samples
    other = bd.two_groups(x + 1, y, family="normal", rng=1)
    with pytest.raises(bd.InputError, match="different data"):
        bd.compare({"ours": other, "pymc": QUICK.idata})
