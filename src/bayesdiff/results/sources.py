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
    if count := omitted(model):
        kind = "pair" if model.pairs else "unit" if repeated else "row"
        found.append(f"Left out {count:,} {kind}{'s' * (count > 1)} with a missing value.")
    return found
