"""Putting draws that a CSV file rounded back on their constraints, which Stan holds to 1e-8."""

import numpy as np

from bayesdiff.core.arrays import Array
from bayesdiff.programs.syntax import Declaration


def restore_constraints(rows: Array, names: list[str], parameters: list[Declaration]) -> Array:
    """`rows` has a column for each name, such as `theta.2.1`, with the first index fastest."""
    rows = rows.copy()
    for parameter in parameters:
        columns = [i for i, name in enumerate(names) if name.partition(".")[0] == parameter.name]
        if not columns or parameter.type not in _REPAIRS:
            continue
        shape = [int(index) for index in names[columns[-1]].split(".")[1:]]
        values = rows[:, columns].reshape((len(rows), *shape), order="F")
        rows[:, columns] = _REPAIRS[parameter.type](values).reshape((len(rows), -1), order="F")
    return rows


def _centred(values: Array, axis: int) -> Array:
    return values - values.mean(axis, keepdims=True)


_REPAIRS = {
    "simplex": lambda values: values / values.sum(-1, keepdims=True),
    "row_stochastic_matrix": lambda values: values / values.sum(-1, keepdims=True),
    "column_stochastic_matrix": lambda values: values / values.sum(-2, keepdims=True),
    "cholesky_factor_corr": lambda values: values / np.linalg.norm(values, axis=-1, keepdims=True),
    "sum_to_zero_vector": lambda values: _centred(values, -1),
    "sum_to_zero_matrix": lambda values: _centred(_centred(values, -1), -2),
}
