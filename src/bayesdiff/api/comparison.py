"""Ranking models of the same data by how well they predict it."""

from collections.abc import Mapping
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np

from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import InputError, require_choice
from bayesdiff.core.evidence import require_same_measure
from bayesdiff.core.samples import place_in_tally
from bayesdiff.numerics.stacking import stacking_weights
from bayesdiff.results.cross_validation import CRITERIA, Scores, joined, score, total_and_error
from bayesdiff.results.result import Result


class _Block(NamedTuple):
    """One group, or one observed variable, of one model."""

    values: Array
    counts: Array
    scores: Scores


def compare(models: Mapping[str, Any], *, criterion: str = "loo") -> Any:
    """Rank models by expected log predictive density, over all their observations.

    Args:
        models: By name: results, or ArviZ objects such as PyMC's that hold `log_likelihood` and
            `observed_data` in the same units.
        criterion: "loo" or "waic".

    Returns:
        A DataFrame, best first: rank (from 0), elpd, p, se, elpd_diff (how far behind the best),
        dse (its standard error), weight (by stacking) and warning (True if elpd is unreliable).

    Raises:
        InputError: If the models are of different data, or only some have a hurdle at zero.

    Examples:
        >>> x, y = [5.1, 6.3, 4.8, 7.0, 6.1], [4.2, 5.0, 4.4, 5.6, 4.1]
        >>> fits = {name: bd.two_groups(x, y, family=name) for name in ("normal", "gamma")}
        >>> round(bd.compare(fits)["weight"].sum())
        1
    """
    import pandas as pd

    require_choice("criterion", criterion, CRITERIA)
    if not isinstance(models, Mapping) or len(models) < 2:
        raise InputError("models needs a dict of two or more fits, by name.")
    ours = {name: model for name, model in models.items() if isinstance(model, Result)}
    samples = [sample for result in ours.values() for sample in result.fit.model.study.samples]
    programs = {name: r for name, r in ours.items() if not r.fit.model.study.samples}
    by_row = len(ours) - len(programs) < len(models) or any(sample.columns for sample in samples)
    blocks = {
        name: _own_blocks(model, criterion, by_row)
        if name in ours
        else _blocks(name, model, criterion)
        for name, model in models.items()
    }
    first = next((name for name in blocks if name not in programs), next(iter(blocks)))
    study = programs[first].fit.model.study if first in programs else None
    for name, result in programs.items():
        blocks[name] = [_by_position(name, blocks[name][0], result, blocks[first], study)]
    reference = _concatenate(blocks[first])
    scores = [_matched(reference, own, f"{name!r} and {first!r}") for name, own in blocks.items()]
    built_in = (result.fit.model for name, result in ours.items() if name not in programs)
    measures = [model.program.measure for model in built_in if model.program]
    require_same_measure((each.mass_at_zero, each.discrete) for each in measures)
    counts, elpd = reference.counts, np.array([own.elpd for own in scores])
    totals, errors = np.transpose([total_and_error(row, counts) for row in elpd])
    behind, dse = np.transpose(
        [total_and_error(row, counts) for row in elpd[totals.argmax()] - elpd]
    )
    columns = {
        "elpd": totals,
        "p": [counts @ own.p for own in scores],
        "se": errors,
        "elpd_diff": behind,
        "dse": dse,
        "weight": stacking_weights(elpd, counts),
        "warning": [own.warning(criterion, counts) is not None for own in scores],
    }
    frame = pd.DataFrame(columns, index=list(models)).sort_values("elpd", ascending=False)
    frame.insert(0, "rank", range(len(frame)))
    frame.attrs["criterion"] = criterion
    return frame


def _by_position(
    name: str, own: _Block, result: Result, others: list[_Block], first: Any
) -> _Block:
    """A user's `log_lik` does not say what it is of, so its order is taken to be the others'.

    `first` is the study of those others, if they are of a user's program too.
    """
    values, study = _concatenate(others).values, result.fit.model.study

    def is_held(wanted: Array) -> bool:
        return any(
            np.allclose(each, wanted, atol=0) for each in study.variables(len(wanted)).values()
        )

    if first:
        mine, theirs = (each.variables(len(values)) for each in (study, first))
        is_same = all(np.array_equal(mine[key], theirs[key], True) for key in mine.keys() & theirs)
    else:
        is_same = is_held(values) or all(is_held(block.values) for block in others)
    if len(own.values) != len(values) or not is_same:
        raise InputError(
            f"{name!r}, whose log_lik has {len(own.values):,} values, is not of the other models' "
            f"{len(values):,} observations; fit the same data, in the same order and units."
        )
    return own._replace(values=values)


def _take(scores: Scores, rows: Any) -> Scores:
    return Scores(*(column[rows] for column in scores))


def _own_blocks(result: Result, criterion: str, by_row: bool) -> list[_Block]:
    loo, blocks = result.loo(criterion), []
    for sample, scores in zip(loo.samples, loo.scores, strict=True):
        rows = sample.tally
        if by_row:
            places = np.arange(len(rows.values))[place_in_tally(sample)]
            scores = _take(scores, places.repeat(sample.weights.astype(int)))
            rows = sample.expanded()
        blocks.append(_Block(rows.values, rows.weights, scores))
    return blocks


def _blocks(name: str, fit: Any, criterion: str) -> list[_Block]:
    if not (hasattr(fit, "log_likelihood") and hasattr(fit, "observed_data")):
        raise InputError(
            f"{name!r} is neither a Result nor an ArviZ object with log_likelihood and "
            "observed_data. In PyMC, call pm.compute_log_likelihood first."
        )
    blocks = []
    for variable, table in fit.log_likelihood.data_vars.items():
        if variable not in fit.observed_data.data_vars:
            raise InputError(f"{name!r} has a log likelihood for {variable!r} but not its data.")
        values = np.ravel(fit.observed_data[variable]).astype(float)
        draws = table.transpose(..., "chain", "draw").to_numpy()
        scores = score(draws.reshape(len(values), *draws.shape[-2:]), criterion)
        blocks.append(_Block(values, np.ones(len(values)), scores))
    return blocks


def _concatenate(blocks: Any) -> _Block:
    values, counts, scores = zip(*blocks, strict=True)
    return _Block(np.concatenate(values), np.concatenate(counts), joined(list(scores)))


def _matched(reference: _Block, blocks: list[_Block], names: str) -> Scores:
    """A model's scores in the reference's order of observations."""

    def same(own: _Block, mine: Any = slice(None), theirs: Any = slice(None)) -> bool:
        return np.array_equal(own.counts[mine], reference.counts[theirs]) and np.allclose(
            own.values[mine], reference.values[theirs], rtol=0, atol=1e-9 * np.ptp(own.values)
        )

    for arrangement in permutations(blocks) if len(blocks) <= 4 else [blocks]:
        if same(own := _concatenate(arrangement)):
            return own.scores
    mine, theirs = np.argsort(own.values), np.argsort(reference.values)
    if not same(own, mine, theirs):
        raise InputError(f"{names} were fitted to different data; fit the same values and units.")
    tied = np.diff(own.values[mine]) == 0
    if np.abs(np.diff(own.scores.elpd[mine])[tied]).max(initial=0) > 1e-8:
        raise InputError(
            f"{names} hold their observations in different orders, and values that both groups "
            "share make the match unclear; give all of x and then all of y, in the same order."
        )
    return _take(own.scores, mine[np.argsort(theirs)])
