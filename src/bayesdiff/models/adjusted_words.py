"""What covariates add to any model's words. Without covariates, these change nothing."""

from contextlib import suppress
from dataclasses import replace

from bayesdiff.core.errors import InputError
from bayesdiff.core.samples import require_size
from bayesdiff.models.base import Model
from bayesdiff.models.covariates import filled_rows, lacks_covariate
from bayesdiff.models.quantities import DIFFERENCE, Quantity, for_each_group
from bayesdiff.models.study import Study
from bayesdiff.models.words import Remark, Words, listed

_LABELS = {
    "delta": Quantity("Standardised effect δ", "residual SDs"),
    DIFFERENCE: Quantity("Adjusted mean difference"),
    **for_each_group("mu", Quantity("Adjusted mean")),
    **for_each_group("sigma", Quantity("Residual SD")),
}


def quantities(study: Study, plain: dict[str, Quantity]) -> dict[str, Quantity]:
    return (
        {name: _LABELS.get(name, each) for name, each in plain.items()}
        if study.adjustment
        else plain
    )


def words(study: Study, plain: Words) -> Words:
    if not study.adjustment:
        return plain
    remarks = [
        Remark(
            "Both groups shared the covariates' slopes, and their means are those at the "
            "covariates' overall means"
        )
    ]
    if filled := filled_rows(study.samples):
        text = (
            f"In {filled:,} rows a missing covariate was filled with its mean, and an indicator of "
            "being missing was added, which assumes random assignment"
        )
        remarks.append(Remark(text, "gaps"))
    names = listed([each.name for each in study.source.covariates])
    return plain._replace(
        likelihood=f"{plain.likelihood}, adjusted for {names}",
        priors=plain.priors | {"slopes": "flat"},
        centre=f"adjusted {plain.centre}",
        remarks=(*plain.remarks, *remarks),
    )


def notes(study: Study) -> list[str]:
    if not (adjustment := study.adjustment):
        return []
    terms = listed([*map(str, adjustment.terms)])
    return [f"Adjusting for {terms} removes {adjustment.variance_removed:z.0%} of the variance."]


def gap_notes(model: Model) -> list[str]:
    if not (filled := filled_rows(model.study.samples)):
        return []
    alone = "The complete rows alone are too few to fit."
    with suppress(InputError):
        rows = [~lacks_covariate(sample) for sample in model.study.samples]
        for sample, complete in zip(model.study.samples, rows, strict=True):
            require_size(sample.select(complete), sample.label)
        difference, error = replace(model, study=model.study.of_rows(rows)).data_alone
        alone = (
            f"The complete rows alone, as with nan_policy='omit', give {difference:.3g} "
            f"(standard error {error:.2g})."
        )
    return [
        f"Kept {filled:,} rows that lack a covariate, by filling in its mean and adjusting for its "
        f"being missing. That assumes random assignment. {alone}"
    ]


def gap_problems(study: Study) -> list[str]:
    return [
        f"The groups plainly differ in {name}, or in how often it is missing, so they do not look "
        "randomly assigned. Filling in its gaps can then bias the estimate; nan_policy='omit' "
        "keeps to complete rows."
        for name in (study.adjustment.unbalanced if study.adjustment else ())
    ]
