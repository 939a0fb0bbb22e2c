"""A `bridgestan.StanModel`, evaluated at many points at once."""

import ctypes
from contextlib import suppress
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np

from bayesdiff.core.arrays import Array
from bayesdiff.numerics.spline import cubic_spline

_GRID = 400
_POINTER, _FLAG = ctypes.c_void_p, ctypes.c_bool
# These hold the interpreter's lock, which costs less than releasing it for a microsecond's work.
_LOG_DENSITY = ctypes.PYFUNCTYPE(ctypes.c_int, _POINTER, _FLAG, _FLAG, _POINTER, _POINTER, _POINTER)
_CONSTRAIN = ctypes.PYFUNCTYPE(ctypes.c_int, _POINTER, _FLAG, _FLAG, *[_POINTER] * 4)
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
            with suppress(RuntimeError):
                return np.full(len(points), self.model.log_density(points[0], propto=self.propto))
            return np.full(len(points), -np.inf)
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

    def constrain(self, points: Array, seed: int | None = None) -> Array:
        """Each row's parameters, and given a seed, all else that the program writes; or NaN."""
        points, writes = np.ascontiguousarray(points, dtype=float), seed is not None
        rows = np.empty((len(points), self.model.param_num(include_tp=writes, include_gq=writes)))
        rng = self.model.new_rng(seed or 0)
        convert = _CONSTRAIN(("bs_param_constrain", self.model.stanlib))
        fixed = repeat(self.model.model), repeat(writes), repeat(writes)
        addresses = _row_addresses(points), _row_addresses(rows)
        codes = map(convert, *fixed, *addresses, repeat(rng.ptr), repeat(None))
        rows[np.fromiter(codes, bool, len(points))] = np.nan
        return rows

    @cached_property
    def columns(self) -> list[str]:
        """The names of all that `constrain` gives with a seed."""
        return self.model.param_names(include_tp=True, include_gq=True)

    def generate(self, points: Array, variable: str, seed: int) -> Array:
        """A vector of the generated quantities, at each row."""
        wanted = np.flatnonzero([name.startswith(f"{variable}.") for name in self.columns])
        return self.constrain(points, seed)[:, wanted[0] : wanted[-1] + 1]

    def unconstrain(self, rows: Array) -> Array:
        """Each row of values, ordered as `names`, on the unconstrained scale; NaN if illegal."""
        rows = np.ascontiguousarray(rows, dtype=float).reshape(len(rows), len(self.names))
        points = np.empty((len(rows), self.size))
        convert = _UNCONSTRAIN(("bs_param_unconstrain", self.model.stanlib))
        addresses = _row_addresses(rows), _row_addresses(points)
        codes = map(convert, repeat(self.model.model), *addresses, repeat(None))
        points[np.fromiter(codes, bool, len(rows))] = np.nan
        return points

    def unconstrain_draws(self, rows: Array) -> Array:
        """The same, but ten times quicker where each parameter is constrained on its own.

        Then a few hundred of the model's own constrained points show the way back for all.
        """
        if len(self.names) == self.size and len(rows) > 2 * _GRID:
            ends = self.unconstrain(np.array([rows.min(axis=0), rows.max(axis=0)]))
            # Shuffled, a parameter that depends on another cannot come out in order.
            order = np.random.default_rng(0).random((_GRID, self.size)).argsort(axis=0)
            grid = np.linspace(ends[0], ends[1], _GRID)
            values = self.constrain(np.take_along_axis(grid, order, axis=0))
            values = np.take_along_axis(values, order.argsort(axis=0), axis=0)
            with suppress(ValueError):  # out of order, or not finite
                columns = zip(values.T, grid.T, rows.T, strict=True)
                points = np.column_stack(
                    [row if (v == u).all() else cubic_spline(v, u, row) for v, u, row in columns]
                )
                some = slice(None, None, len(rows) // 16)
                if (
                    abs(points[some] - self.unconstrain(rows[some])) < 1e-7 * np.ptp(grid, 0)
                ).all():
                    return points
        return self.unconstrain(rows)

    def unconstrain_guesses(self, rows: Array) -> Array:
        """The same, after moving any value that is out of bounds to just inside."""
        points = self.unconstrain(rows)
        if (is_legal := np.isfinite(points)).all():
            return points
        reach = np.outer([-800, 800, -4, 4], np.ones(self.size))
        (low, high), (first, last) = np.sort(self.constrain(reach).reshape(2, 2, -1), axis=1)
        # So far out, a bounded parameter is at its bound or infinite, and a free one is not.
        is_bounded = np.abs(low) != 800
        rows = np.where(is_bounded & (rows <= low), first, rows)
        moved = self.unconstrain(np.where(is_bounded & (rows >= high), last, rows))
        return np.where(is_legal, points, moved)
