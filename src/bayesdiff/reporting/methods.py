"""What a paper needs: a methods paragraph, and the versions and seed to repeat the analysis."""

import platform
from importlib import metadata

from bayesdiff import engines
from bayesdiff.analyses.averaging import Averaged
from bayesdiff.core.evidence import ROUTE_NAMES
from bayesdiff.reporting.document import Facts
from bayesdiff.results.result import Result

_PACKAGES = ("bayesdiff", "arviz-stats", "numpy", "scipy")
_SAMPLING_OPTIONS = ("chains", "draws", "warmup", "target_accept")
ROUTES = ROUTE_NAMES | {
    "exact": "numerical integration",
    "savage_dickey": "the Savage-Dickey density ratio",
}


def versions(engine: str | None = None) -> dict[str, str]:
    found = {name: metadata.version(name) for name in _PACKAGES}
    return found | engines.versions(engine) | {"Python": platform.python_version()}


def software() -> str:
    return f"bayesdiff {metadata.version('bayesdiff')}"


def to_repeat(seed: int | None, engine: str | None = None, fitted: Result | None = None) -> Facts:
    facts = {} if seed is None else {"Seed": f"{seed} (rng={seed}, or --seed {seed})"}
    if engine:
        facts["Engine"] = engine
    if fitted:
        sampling = fitted.fit.sampling
        options = {name: getattr(sampling, name) for name in _SAMPLING_OPTIONS}
        facts["Sampling"] = ", ".join(f"{k}={v}" for k, v in options.items() if v is not None)
        facts["Data digest"] = fitted.fit.model.data_id[:16]
    facts["Versions"] = ", ".join(f"{name} {version}" for name, version in versions(engine).items())
    return Facts(facts | {"System": f"{platform.system()} {platform.machine()}"})


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def priors_of(results: tuple[Result, ...]) -> dict[str, str]:
    return {name: prior for result in results for name, prior in result.priors.items()}


def _paragraph(whole: Result | Averaged, results: tuple[Result, ...], how: str, by: str) -> str:
    first = results[0]
    model, sampling = first.fit.model, first.fit.sampling
    words, sizes = model.words, _listed([f"{sample.n:,}" for sample in model.samples])
    priors = _listed([f"{name} ~ {prior}" for name, prior in priors_of(results).items()])
    checks = [result.convergence for result in results]
    ess = min(min(check.ess_bulk.min(), check.ess_tail.min()) for check in checks)
    sentences = [
        f"We analysed {model.contrast} (n = {sizes}{' pairs' if model.pairs else ''}) with {how}, "
        f"using {software()} and Stan.",
        first.omitted and f"Incomplete observations were left out (n = {first.omitted:,}).",
        f"The priors were {priors}.",
        words.remark,
        words.h1 and f"We compared H1, {words.h1}, with H0, {words.h0}.",
        by,
        f"Posteriors were sampled by the No-U-Turn sampler ({sampling.chains} × "
        f"{sampling.draws:,} draws; largest R-hat {max(c.r_hat.max() for c in checks):.3f}, "
        f"smallest effective sample size {ess:,.0f}, divergent transitions "
        f"{sum(check.divergences for check in checks)}).",
        f"Estimates are posterior means with {100 * whole.ci_prob:g}% highest-density intervals "
        "(HDI).",
        whole.problems and "The analysis did not pass all of its checks.",
    ]
    return " ".join(sentence for sentence in sentences if isinstance(sentence, str) and sentence)


def of_result(result: Result) -> str:
    fit, by = result.fit, ""
    if factor := fit.bayes_factor:
        others = [ROUTES[name] for name in fit.routes if name != factor.method]
        checked = f", and cross-checked by {_listed(others)}" if others else ""
        by = f"The Bayes factor was computed by {ROUTES[factor.method]}{checked}."
    how = f"a Bayesian {fit.model.words.name} ({fit.model.words.likelihood})"
    return _paragraph(result, (result,), how, by)


def of_average(average: Averaged) -> str:
    test = "paired" if average.results[0].fit.model.pairs else "independent-groups"
    how = (
        f"a model-averaged Bayesian {test} t-test (Maier et al.), over {len(average.members)} "
        f"models of equal prior weight with and without {_listed(list(average.inclusion))}"
    )
    routes = sorted({ROUTES[member.marginal.method] for member in average.members})
    by = f"Inclusion Bayes factors rest on marginal likelihoods computed by {_listed(routes)}."
    return _paragraph(average, average.results, how, by)
