"""What a paper needs: a methods paragraph, and the versions and seed to repeat the analysis."""

import platform
from importlib import metadata

from bayesdiff import engines
from bayesdiff.analyses.averaging import Averaged
from bayesdiff.core.evidence import ROUTE_NAMES
from bayesdiff.models import symbols
from bayesdiff.models.words import listed
from bayesdiff.reporting.document import Block, Facts
from bayesdiff.reporting.references import Citations
from bayesdiff.results import sources
from bayesdiff.results.result import Result
from bayesdiff.results.wording import factor_name

_PACKAGES = ("bayesdiff", "arviz-stats", "numpy", "scipy")
_SAMPLING_OPTIONS = ("sampler", "chains", "draws", "warmup", "target_accept")
ROUTES = ROUTE_NAMES | {
    "exact": "numerical integration",
    "savage_dickey": "the Savage-Dickey density ratio",
    "pinned": "Chib's identity at a pinned effect",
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
    if fitted and fitted.fit.sampled:
        sampling = fitted.fit.sampling
        options = {name: getattr(sampling, name) for name in _SAMPLING_OPTIONS}
        facts["Sampling"] = ", ".join(f"{k}={v}" for k, v in options.items() if v is not None)
    if fitted:
        facts["Data digest"] = fitted.fit.model.study.data_id[:16]
    facts["Versions"] = ", ".join(f"{name} {version}" for name, version in versions(engine).items())
    return Facts(facts | {"System": f"{platform.system()} {platform.machine()}"})


def priors_of(results: tuple[Result, ...]) -> dict[str, str]:
    return {name: prior for result in results for name, prior in result.priors.items()}


def _sampling(results: tuple[Result, ...], cite: Citations) -> str:
    sampling, checks = results[0].fit.sampling, [result.convergence for result in results]
    ess = min(min(check.ess_bulk.min(), check.ess_tail.min()) for check in checks)
    if all(result.sampler == "importance" for result in results):
        return (
            f"Posteriors of a Stan program{cite('stan')} were drawn by importance sampling, whose "
            f"weights passed a Pareto check{cite('psis')}, with an effective size of {ess:,.0f}."
        )
    return (
        f"Posteriors were sampled in Stan{cite('stan')} by the No-U-Turn sampler{cite('nuts')}, "
        f"with {sampling.chains} chains of {sampling.draws:,} draws. The largest R-hat was "
        f"{max(c.r_hat.max() for c in checks):.3f}, the smallest effective sample size {ess:,.0f}"
        f"{cite('checks')}, and the number of divergent transitions "
        f"{sum(check.divergences for check in checks)}."
    )


def _sections(
    whole: Result | Averaged, results: tuple[Result, ...], how: str, by: str, cite: Citations
) -> dict[str, list[Block]]:
    model, priors = results[0].fit.model, priors_of(results)
    words, is_exact = (
        model.words,
        whole is results[0] and whole.distribution(whole.estimand).is_exact,
    )
    study = model.study
    size = f", n = {study.size_in_words}{' pairs' * bool(study.pairs)}" if study.sizes else ""
    stated = [f"{name} ~ {prior}" for name, prior in priors.items()]
    has_ratio = any(each.is_ratio for each in model.quantities.values())
    sentences = [
        f"We analysed {study.subject}{size}, with {how}, using {software()}.",
        *(f"We {note[0].lower()}{note[1:]}" for note in sources.notes(study)),
        *(f"{remark.text}{cite(remark.source)}." for remark in words.remarks),
        stated and f"The priors were {listed(stated)}.",
        not words.reported and f"Here {'; '.join(symbols.defined(words, priors))}.",
        words.in_sds,
        words.h1 and f"We compared H1, {words.h1}, with H0, {words.h0}.",
        words.h1 and not words.is_any_difference and "The effect's prior was cut to each of them.",
        by,
        results[0].fit.sampled and _sampling(results, cite),
        f"Estimates are posterior means{', or medians for ratios,' * has_ratio} with "
        f"{whole.ci.in_full}"
        f"{', by numerical integration' * is_exact}, and are not restricted to either hypothesis.",
        whole.problems and "The analysis did not pass all of its checks.",
    ]
    paragraph = " ".join(text for text in sentences if isinstance(text, str) and text)
    return {
        "Methods": [paragraph],
        "For a results section": [whole.apa()],
        "References": [*cite.listed()],
    }


def of_result(result: Result) -> dict[str, list[Block]]:
    fit, by, cite = result.fit, "", Citations()
    if factor := fit.bayes_factor:
        main, *others = (ROUTES[name] + cite(name) for name in result.cross_checks)
        checked = f", and cross-checked by {listed(others)}" if others else ""
        name = factor_name(fit.model.words)
        by = (
            f"The Bayes factor {name}, the probability of the data under H1 over that under H0, "
            f"was computed by {main} (error in its log {factor.error:.1g}){checked}."
        )
        null = fit.sampled.runs.null if fit.sampled else None
        if "bridge" in result.cross_checks and null and null.evidence().method == "importance":
            by += " In the bridge's ratio, H0's marginal likelihood was by importance sampling."
    words = fit.model.words
    how = f"a Bayesian {words.name}{cite(*words.sources)} with {words.article}{words.likelihood}"
    return _sections(result, (result,), how, by, cite)


def of_average(average: Averaged) -> dict[str, list[Block]]:
    test = "paired" if average.results[0].fit.model.study.pairs else "independent-groups"
    cite = Citations()
    how = (
        f"a model-averaged Bayesian {test} t-test{cite('averaged')}, over {len(average.members)} "
        f"models of equal prior weight with and without {listed(list(average.inclusion))}"
    )
    methods = sorted({member.marginal.method for member in average.members})
    routes = listed([ROUTES[name] + cite(name) for name in methods])
    by = f"Inclusion Bayes factors rest on marginal likelihoods computed by {routes}."
    return _sections(average, average.results, how, by, cite)
