"""A `bridgestan.StanModel`, evaluated at many points at once."""

import ctypes
from contextlib import suppress
from itertools import repeat
from typing import Any

import numpy as np

from bayesdiff.arrays import Array
from bayesdiff.numerics.transforms import unbounded

_FAR = np.array([-812.5, 812.5])
_POINTER, _FLAG = ctypes.c_void_p, ctypes.c_bool
# These hold the interpreter's lock, which costs less than releasing it for a microsecond's work.
_LOG_DENSITY = ctypes.PYFUNCTYPE(ctypes.c_int, _POINTER, _FLAG, _FLAG, _POINTER, _POINTER, _POINTER)
_UNCONSTRAIN = ctypes.PYFUNCTYPE(ctypes.c_int, _POINTER, _POINTER, _POINTER, _POINTER)


def _row_addresses(array: Array) -> range:
    return range(array.ctypes.data, array.ctypes.data + array.nbytes, array.nbytes // len(array))


class Density:
    """A program's log density on the unconstrained scale, Jacobian included.

    It holds native memory: use it from one thread, and never keep it on a result. Batches go to
    BridgeStan's C interface, as the Python methods spend most of each call checking arguments.
    """

    def __init__(self, model: Any, *, propto: bool) -> None:
        self.model = model
        self.propto = propto
        self.size: int = model.param_unc_num()
        self.names: list[str] = [name.replace(":", ".") for name in model.param_names() if name]

    def __call__(self, points: Array) -> Array:
        """The log density at each row; -inf where the program rejects it."""
        points = np.ascontiguousarray(points, dtype=float)
        values = np.empty(len(points))
        if self.size == 0:
            return np.full(len(points), self.model.log_density(points[0], propto=self.propto))
        if points.shape[1:] != (self.size,):
            raise ValueError(f"points has shape {points.shape}, for {self.size} parameters")
        evaluate = _LOG_DENSITY(("bs_log_density", self.model.stanlib))
        fixed = repeat(self.model.model), repeat(self.propto), repeat(True)
        codes = map(evaluate, *fixed, _row_addresses(points), _row_addresses(values), repeat(None))
        values[np.fromiter(codes, bool, len(points)) | np.isnan(values)] = -np.inf
        return values

    def with_gradient(self, point: Array) -> tuple[float, Array]:
        try:
            return self.model.log_density_gradient(point, propto=self.propto)
        except RuntimeError:
            return -np.inf, np.full(self.size, np.nan)

    def constrain(self, point: Array) -> dict[str, float]:
        return dict(zip(self.names, self.model.param_constrain(point).tolist(), strict=True))

    def unconstrain(self, rows: Array) -> Array:
        """Each row of values, ordered as `names`, on the unconstrained scale; NaN if illegal."""
        rows = np.ascontiguousarray(rows, dtype=float).reshape(len(rows), len(self.names))
        points = np.empty((len(rows), self.size))
        convert = _UNCONSTRAIN(("bs_param_unconstrain", self.model.stanlib))
        addresses = _row_addresses(rows), _row_addresses(points)
        codes = map(convert, repeat(self.model.model), *addresses, repeat(None))
        points[np.fromiter(codes, bool, len(rows))] = np.nan
        return points

    def unconstrain_boxed(self, rows: Array) -> Array:
        """The same but quicker, for parameters whose bounds depend on no other parameter."""
        if len(self.names) == self.size:
            with suppress(RuntimeError):
                # So far out, a bounded parameter is at a bound or infinite, and a free one is not.
                ends = np.array([self.model.param_constrain(np.full(self.size, u)) for u in _FAR])
                ends = np.sort(
                    np.where(ends == _FAR[:, None], _FAR[:, None] * np.inf, ends), axis=0
                )
                points = np.column_stack(list(map(unbounded, rows.T, *ends)))
                some = slice(None, None, len(rows) // 16 + 1)
                if np.allclose(points[some], self.unconstrain(rows[some]), rtol=1e-9, atol=1e-9):
                    return points
        return self.unconstrain(rows)
