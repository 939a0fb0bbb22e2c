"""Notes on how a table's rows became the samples."""

from bayesdiff.models.covariates import filled_rows
from bayesdiff.models.study import Study


def omitted(study: Study) -> int:
    return sum(sample.omitted for sample in study.samples)


def notes(study: Study) -> list[str]:
    found, groups = [], study.groups
    if repeated := [group.source for group in groups if group.source.unit]:
        unit, verb = repeated[0].unit, "Added up" if repeated[0].per else "Averaged"
        rows = sum(group.source.rows or group.n for group in groups)
        blank = sum(source.blank_rows for source in repeated)
        found.append(
            f"{verb} each {unit}'s rows{' in a condition' * (len(groups) > 1)}, {rows:,} in all, "
            "so n counts those units" + (f"; {blank:,} more had a missing value." if blank else ".")
        )
    if omitted(study):
        found.append(f"Left out {_omissions(study)} with a missing value.")
    return [*found, *unused_covariates(study), *study.source.notes]


def unused_covariates(study: Study) -> list[str]:
    names = study.source.empty_covariates
    return [f"Left out the covariate {name}, which has no values here." for name in names]


def _omissions(study: Study) -> str:
    count, has_units = omitted(study), any(s.source.unit for s in study.groups)
    kind = "pair" if study.pairs else "unit" if has_units else "row"
    return f"{count:,} {kind}{'s' * (count > 1)}"


def clauses(study: Study) -> list[str]:
    """What a sentence for a paper must say of repeated rows and missing values."""
    found = []
    if unit := next((group.source.unit for group in study.groups if group.source.unit), ""):
        verb = "added up" if study.source.per else "averaged"
        found.append(f"each {unit}'s rows were {verb} first")
    if count := omitted(study):
        verb = "were" if count > 1 else "was"
        found.append(f"{_omissions(study)} with a missing value {verb} left out")
    if filled := filled_rows(study.samples):
        found.append(
            f"missing covariates, in {filled:,} of the rows, were filled with their means "
            "and marked by an indicator"
        )
    return found
