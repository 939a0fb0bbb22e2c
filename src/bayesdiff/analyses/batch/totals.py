"""A table with a row for each metric and arm, as a warehouse gives it."""

from typing import Any

import numpy as np
import pandas as pd

from bayesdiff.analyses.batch.layout import Comparison, Layout
from bayesdiff.core import inputs
from bayesdiff.core.errors import InputError
from bayesdiff.core.samples import Sample
from bayesdiff.tables import columns
from bayesdiff.tables.selection import Pair
from bayesdiff.tables.wording import as_text, listed, quoted, spelling_key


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
            name: columns.numbers(frame, name, may_be_coded=False).to_numpy()
            if name in present
            else np.full(len(frame), np.nan)
            for name in ("n", "successes", "mean", "sd")
        }
        super().__init__(frame, list(metrics.cat.categories), by, control, segments, spelling)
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
        x, y = (self._sample(comparison.metric, segment, arm) for arm in arms)
        if x.observed != y.observed:
            raise InputError("One arm has successes, and the other a mean and sd; give both alike.")
        return x, y

    def assigned(self, metric: Any) -> np.ndarray:
        sizes = np.zeros((len(self.segments), len(self.arms)))
        for cell in np.ndindex(sizes.shape):
            if (row := self._places.get((metric, cell[0], cell[1]))) is not None:
                sizes[cell] = np.nan_to_num(self.figures["n"][row])
        return sizes

    def _sample(self, metric: Any, segment: int, arm: int) -> Sample:
        label = str(self.arms[arm])
        if (row := self._places.get((metric, segment, arm))) is None:
            raise InputError(f"There is no row for {quoted(label)}.")
        n, successes, mean, sd = (column[row].item() for column in self.figures.values())
        if np.isnan(n) or (np.isnan(successes) and np.isnan(mean + sd)):
            place = as_text(self.frame.index[row])
            raise InputError(f"Row {place} needs n, and successes or mean and sd; fill them in.")
        if np.isnan(successes):
            return inputs.from_stats(label, mean, sd, n)
        return inputs.from_successes(label, successes, n)
