"""Notes on how a table's rows became the samples."""

from bayesdiff.models.base import Model


def omitted(model: Model) -> int:
    return sum(sample.omitted for sample in model.samples)


def notes(model: Model) -> list[str]:
    found, groups = [], model.pairs or model.samples
    if repeated := [group.source for group in groups if group.source.unit]:
        unit, verb = repeated[0].unit, "Added up" if repeated[0].per else "Averaged"
        rows = sum(group.source.rows or group.n for group in groups)
        blank = sum(source.blank_rows for source in repeated)
        found.append(
            f"{verb} {rows:,} rows for each {unit}{' and condition' * (len(groups) > 1)}, so n "
            "counts those units" + (f"; {blank:,} more had a missing value." if blank else ".")
        )
    if omitted(model):
        found.append(f"Left out {_omissions(model)} with a missing value.")
    return [*found, *unused_covariates(model), *model.source.notes]


def unused_covariates(model: Model) -> list[str]:
    names = model.source.empty_covariates
    return [f"Left out the covariate {name}, which has no values here." for name in names]


def _omissions(model: Model) -> str:
    count, has_units = omitted(model), any(s.source.unit for s in model.pairs or model.samples)
    kind = "pair" if model.pairs else "unit" if has_units else "row"
    return f"{count:,} {kind}{'s' * (count > 1)}"


def clauses(model: Model) -> list[str]:
    """What a sentence for a paper must say of missing values."""
    found = []
    if count := omitted(model):
        verb = "were" if count > 1 else "was"
        found.append(f"{_omissions(model)} with a missing value {verb} left out")
    if model.filled:
        found.append(
            f"missing covariates, in {model.filled:,} of the rows, were filled with their means "
            "and marked by an indicator"
        )
    return found
