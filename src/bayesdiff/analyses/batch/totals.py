"""A table with a row for each metric and arm, as a warehouse gives it."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesdiff.analyses.batch.layout import Comparison, Layout
from bayesdiff.core import inputs
from bayesdiff.core.errors import InputError, require_number
from bayesdiff.core.samples import Covariate, Sample, Source
from bayesdiff.tables import columns
from bayesdiff.tables.selection import Pair
from bayesdiff.tables.wording import as_text, listed, quoted, spelling_key

_BESIDE = {
    kind: [f"{kind}_{part}" for part in ("mean", "sd", "corr")] for kind in ("per", "covariate")
}
_FIGURES = ["n", "successes", "mean", "sd", *_BESIDE["per"], *_BESIDE["covariate"]]
_COVARIATE = Covariate("covariate_1", "a covariate")
_CORNERS = np.array([[1.0, 1, -1, -1], [1, -1, 1, -1]])


class Totals(Layout):
    def __init__(
        self, frame: pd.DataFrame, by: str, control: Any, segments: list[str], spelling: str | None
    ) -> None:
        present = set(map(spelling_key, frame.columns))
        if not any({"metric", "n", *own} <= present for own in (["successes"], ["mean", "sd"])):
            raise InputError(
                "Totals need the columns metric, n, and successes or mean and sd; the table has "
                f"{listed(frame.columns)}. Rename its columns, and add any that it lacks."
            )
        metrics = columns.labels(frame, "metric", spelling)
        columns.refuse_twins(metrics, () if spelling else metrics.cat.categories)
        if metrics.isna().all():
            raise InputError("The column metric is empty; name what each row measures.")
        self.figures = {
            name: columns.numbers(frame, name, may_be_coded=False).tolist()
            for name in _FIGURES
            if name in present
        }
        super().__init__(frame, list(metrics.cat.categories), by, control, segments, spelling)
        if (metrics.isna() | self.labels.isna()).all():
            raise InputError(f"No row has both a metric and a label in {quoted(by)}; fill them in.")
        self._places: dict[tuple[Any, int, int], int] = {}
        names = metrics.tolist()
        for segment, arm in np.ndindex(len(self.segments), len(self.arms)):
            for row in self.rows(segment, arm):
                if (first := self._places.setdefault((names[row], segment, arm), row)) != row:
                    raise InputError(
                        f"Rows {as_text(frame.index[first])} and {as_text(frame.index[row])} are "
                        f"both {quoted(names[row])} in {quoted(self.arms[arm])}; add them up, or "
                        "name the column that tells them apart with segments=."
                    )

    def comparisons(self) -> list[Comparison]:
        """A segment need not measure every metric. One that lacks only an arm's row fails."""
        measured = {(metric, segment) for metric, segment, _ in self._places}
        return [each for each in super().comparisons() if (each.metric, each.cells[0]) in measured]

    def samples(self, comparison: Comparison) -> Pair:
        segment, *arms = comparison.cells
        rows = [self._row(comparison.metric, segment, arm) for arm in arms]
        x, y = map(self._sample, rows, arms, strict=True)
        if x.source != y.source:
            raise InputError("Only one arm has the per_ or covariate_ columns; give both alike.")
        if x.observed != y.observed:
            raise InputError("One arm has successes, and the other a mean and sd; give both alike.")
        return x, y

    def assigned(self, metric: Any) -> np.ndarray:
        sizes = np.zeros((len(self.segments), len(self.arms)))
        for cell in np.ndindex(sizes.shape):
            if (row := self._places.get((metric, cell[0], cell[1]))) is not None:
                sizes[cell] = np.nan_to_num(self.figures["n"][row])
        return sizes

    def _row(self, metric: Any, segment: int, arm: int) -> int:
        if (row := self._places.get((metric, segment, arm))) is None:
            raise InputError(f"There is no row for {quoted(self.arms[arm])}.")
        return row

    def _sample(self, row: int, arm: int) -> Sample:
        known = {
            k: column[row] for k, column in self.figures.items() if not math.isnan(column[row])
        }
        label, n = str(self.arms[arm]), known.get("n")
        if n is None or not ("successes" in known or known.keys() >= {"mean", "sd"}):
            raise self._fault(row, "needs n, and successes or mean and sd; fill them in")
        if "successes" in known:
            sample = inputs.from_successes(label, known["successes"], n)
        else:
            sample = inputs.from_stats(label, known["mean"], known["sd"], n)
        if not (kinds := [k for k, names in _BESIDE.items() if not known.keys().isdisjoint(names)]):
            return sample
        if kinds[1:]:
            raise self._fault(row, "has both per_ and covariate_ columns; keep one, or use batch")
        if not known.keys() >= {*(names := _BESIDE[kinds[0]])}:
            raise self._fault(row, f"needs all of {', '.join(names)}; fill them in")
        mean, sd, correlation = (known[name] for name in names)
        if sd < 0 or abs(correlation) > 1:
            raise self._fault(row, f"needs {names[1]} from 0, and {names[2]} from -1 to 1")
        return (_ratio if kinds == ["per"] else _with_covariate)(sample, mean, sd, correlation)

    def _fault(self, row: int, text: str) -> InputError:
        return InputError(f"Row {as_text(self.frame.index[row])} {text}.")


def _ratio(top: Sample, mean: float, sd: float, correlation: float) -> Sample:
    """Its error is the delta method's, as the jackknife needs the rows."""
    ratio = top.mean / require_number("per_mean", mean, positive=True)
    spread = math.hypot(
        top.sd - correlation * ratio * sd, math.sqrt(1 - correlation**2) * ratio * sd
    )
    sample = inputs.from_stats(top.label, ratio, spread / mean, top.n)
    return replace(sample, source=Source(per="per_mean"))


def _with_covariate(outcome: Sample, mean: float, sd: float, correlation: float) -> Sample:
    """Four points that stand in for rows with these moments."""
    own, other = _CORNERS * math.sqrt(1 - 1 / outcome.n)
    covariate = mean + sd * (correlation * own + math.sqrt(1 - correlation**2) * other)
    return Sample(
        outcome.label,
        outcome.mean + outcome.sd * own,
        np.full(len(own), outcome.n / len(own)),
        {_COVARIATE.column: covariate},
        observed=False,
        source=Source("mean", covariates=(_COVARIATE,)),
    )
