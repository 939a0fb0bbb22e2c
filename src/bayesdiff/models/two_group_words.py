"""The words that every family of `two_groups` uses."""

from collections.abc import Mapping
from typing import Any

from bayesdiff.core.hypotheses import DEFAULT_PRIOR, STANDARD_ERRORS, Hypotheses, default_scale
from bayesdiff.models import adjusted_words
from bayesdiff.models.quantities import COMPARISONS, DIFFERENCE, RELATIVE, Quantity
from bayesdiff.models.study import Study
from bayesdiff.models.words import Remark, Words, span

NAME = "two-group model"
_NARROWED = Remark(
    f"The scale of the test's prior was {STANDARD_ERRORS} standard errors, {STANDARD_ERRORS} "
    "√(1/n₁ + 1/n₂) pooled SDs, which depends on the sizes alone and supposes that a larger study "
    "is run to find a smaller effect",
    "scaled",
)


def shared_once(priors: Mapping[str, Any]) -> dict[str, str]:
    """A prior that both groups share is written once."""
    described = {}
    for name, prior in priors.items():
        stem, suffix = name[:-2], name[-2:]
        is_shared = suffix in ("_x", "_y") and priors[f"{stem}_x"] == priors[f"{stem}_y"]
        described[stem if is_shared else name] = str(prior)
    return described


def words(
    study: Study, tested: Hypotheses, unit: float, likelihood: str, priors: Mapping[str, Any]
) -> Words:
    described, sizes = shared_once(priors), ""
    if prior := tested.prior:
        described[f"{DIFFERENCE} in the test"] = str(prior)
        sizes = f"{100 * prior.scale:.2g} points" if study.is_binary else f"{prior.scale:.3g}"
    found = Words(
        NAME,
        likelihood,
        described,
        in_sds=_in_sds(tested, unit),
        remarks=(_NARROWED,) if _is_narrowed(study, tested) else (),
        sources=("cuped",) if study.adjustment else (),
    ).testing(tested, DIFFERENCE, "the difference", sizes)
    if study.source.per:
        ratio = _ratio_name(study)
        how = Remark(f"A group's mean was its ratio of sums, {ratio}, with the jackknife's error")
        found = found._replace(
            centre=f"difference in {ratio}", is_of_difference=True, remarks=(how, *found.remarks)
        )
    return adjusted_words.words(study, found)


def _ratio_name(study: Study) -> str:
    return f"{study.source.outcome} per {study.source.per}"


def _in_sds(tested: Hypotheses, unit: float) -> str:
    if not unit or not (tested.prior or tested.interval):
        return ""
    tested = tested.times(1 / unit)
    clauses = [f"the test's prior is {tested.prior}"] if tested.prior else []
    clauses += [f"H0 is {span(tested.interval)}"] if tested.interval else []
    return f"In pooled SDs of {unit:.4g}, {' and '.join(clauses)}."


def _is_narrowed(study: Study, tested: Hypotheses) -> bool:
    is_default = tested.prior is not None and not tested.is_stated
    return is_default and default_scale(*study.sizes) < DEFAULT_PRIOR.scale


def prior_notes(study: Study, tested: Hypotheses) -> list[str]:
    if not _is_narrowed(study, tested):
        return []
    return [
        f"The test's prior is {STANDARD_ERRORS} standard errors wide, as a larger study is run to "
        f"find a smaller effect. For the t-test's own prior, pass prior=bd.{DEFAULT_PRIOR} and "
        "units='sd'."
    ]


def of_means(study: Study) -> dict[str, Quantity]:
    """The quantities of a family that is right about the means alone."""
    plain = {name: COMPARISONS[name] for name in (DIFFERENCE, RELATIVE, "mu_x", "mu_y")}
    found = adjusted_words.quantities(study, plain)
    if study.source.per:
        ratio = _ratio_name(study)
        labels = [f"Difference in {ratio}", "Relative difference", ratio, ratio]
    elif study.is_binary:
        labels = [q.label.replace("mean", "rate").replace("Mean", "Rate") for q in found.values()]
    else:
        return found
    return {
        name: each._replace(label=label, is_share=study.is_binary)
        for (name, each), label in zip(found.items(), labels, strict=True)
    }
