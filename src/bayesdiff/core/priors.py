"""Prior distributions, as plain values."""

import math
from dataclasses import astuple, dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special

from bayesdiff.core.arrays import Array, Numbers
from bayesdiff.core.errors import InputError, require_interval, require_number


class Prior:
    """Checks and prints the parameters of every prior."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            signed = name in ("loc", "low", "high")
            number = require_number(f"{type(self).__name__}'s {name}", value, positive=not signed)
            object.__setattr__(self, name, number)

    def __str__(self) -> str:
        values = ", ".join(f"{value:.4g}" for value in astuple(self))  # type: ignore[call-overload]
        return f"{type(self).__name__}({values})"


def log_pdf_within(prior: Any, regions: list[tuple[float, float]], x: Numbers) -> Array:
    """The log density of a prior on the effect, cut to these intervals and renormalised."""
    kept = np.any([(low <= x) & (x <= high) for low, high in regions], axis=0)
    mass = np.logaddexp.reduce([prior.log_mass(*region) for region in regions])
    return np.where(kept, prior.log_pdf(x) - mass, -np.inf)


class Symmetric(Prior):
    """Methods take an optional `scale` in place of the prior's own, which may be an array."""

    loc: float
    scale: float

    def log_pdf(self, x: Numbers, scale: Numbers = None) -> Array:
        raise NotImplementedError

    def _log_cdf(self, z: Numbers) -> Array:
        raise NotImplementedError

    @property
    def marks(self) -> list[tuple[float, float]]:
        """Where the density changes, and over what width."""
        return [(self.loc, self.scale)]

    def times(self, factor: float) -> Self:
        return replace(self, loc=self.loc * factor, scale=self.scale * factor)  # type: ignore[type-var]

    def with_scale(self, scale: float) -> Self:
        return replace(self, scale=scale)  # type: ignore[type-var]

    def log_mass(self, low: float, high: float, scale: Numbers = None) -> Array:
        """The log probability of the interval, accurate far into either tail."""
        scale = self.scale if scale is None else scale
        below, above = low - self.loc, high - self.loc
        if below > 0:
            below, above = -above, -below
        with np.errstate(divide="ignore", invalid="ignore"):
            log_above = self._log_cdf(above / scale)
            mass = log_above + np.log(-np.expm1(self._log_cdf(below / scale) - log_above))
            # The two CDFs cancel over a sliver, where the density is flat anyway.
            sliver = self.log_pdf((low + high) / 2, scale) + np.log(high - low)
        return np.where(high - low < 1e-6 * scale, sliver, np.where(np.isnan(mass), -np.inf, mass))


@dataclass(frozen=True)
class Logistic(Symmetric):
    """As the prior of a log odds, the standard one makes every share equally likely."""

    loc: float = 0.0
    scale: float = 1.0

    def log_pdf(self, x: Numbers, scale: Numbers = None) -> Array:
        scale = self.scale if scale is None else scale
        z = (x - self.loc) / scale
        return self._log_cdf(z) + self._log_cdf(-z) - np.log(scale)

    def _log_cdf(self, z: Numbers) -> Array:
        return special.log_expit(z)


class EffectPrior(Symmetric):
    """A Student-t prior, or one of its two limits: Cauchy (df 1) and normal (df infinite)."""

    df: float

    def log_pdf(self, x: Numbers, scale: Numbers = None) -> Array:
        scale = self.scale if scale is None else scale
        z2 = np.square((x - self.loc) / scale)
        if math.isinf(self.df):
            return -0.5 * z2 - np.log(scale * math.sqrt(2 * math.pi))
        constant = special.betaln(self.df / 2, 0.5) + 0.5 * math.log(self.df)
        return -(self.df + 1) / 2 * np.log1p(z2 / self.df) - (constant + np.log(scale))

    def log_pdf_blurred(self, x: Numbers, sd: Numbers) -> Array:
        """The log density of an estimate of the effect that has a normal error of this SD."""
        if self.df == 1:
            return np.log(special.voigt_profile(x - self.loc, sd, self.scale))
        if math.isinf(self.df):
            return self.log_pdf(x, np.hypot(self.scale, sd))
        # A Student-t is a mixture of normals whose precisions have a gamma distribution.
        width = math.sqrt(2 / self.df)
        logs = np.arange(-min(24, 70 / self.df + 8 * width), 5 * width, 0.6 * min(width, 1))
        terms = zip(special.log_softmax(self.df / 2 * (logs - np.exp(logs))), logs, strict=True)
        normals = ((w, Normal(self.loc, self.scale * math.exp(-log / 2))) for w, log in terms)
        density: Numbers = sum(np.exp(w + each.log_pdf_blurred(x, sd)) for w, each in normals)
        return np.log(density)

    def size_cdf(self, sizes: Array) -> Array:
        """As a mixture of normals, the share of them with an SD below each size."""
        return special.chdtrc(self.df, self.df * (self.scale / sizes) ** 2)

    def draw(self, rng: np.random.Generator, size: Numbers, low: float, high: float) -> Array:
        """Draws from the prior cut to (low, high), by inverting the CDF in its nearer tail."""
        side = -1 if low > self.loc else 1
        edge = max(side * (low - self.loc), side * (high - self.loc)) / self.scale
        log_edge = self._log_cdf(edge)
        share = np.exp(self.log_mass(low, high) - log_edge)
        log_p = log_edge + np.log1p(-share * rng.random(size))
        normal = math.isinf(self.df)
        z = special.ndtri_exp(log_p) if normal else special.stdtrit(self.df, np.exp(log_p))
        return self.loc + side * self.scale * z

    def _log_cdf(self, z: Numbers) -> Array:
        return special.log_ndtr(z) if math.isinf(self.df) else np.log(special.stdtr(self.df, z))


@dataclass(frozen=True)
class Cauchy(EffectPrior):
    """A Cauchy prior. The default is the one JASP uses for the standardised effect.

    Examples:
        >>> print(bd.Cauchy())
        Cauchy(0, 0.707)
    """

    loc: float = 0.0
    scale: float = 0.707
    df = 1.0


@dataclass(frozen=True)
class Normal(EffectPrior):
    """A normal prior with mean `loc` and standard deviation `scale`.

    Examples:
        >>> print(bd.Normal(0.5, 0.2))
        Normal(0.5, 0.2)
    """

    loc: float = 0.0
    scale: float = 1.0
    df = math.inf


@dataclass(frozen=True)
class StudentT(EffectPrior):
    """A Student-t prior with `df` degrees of freedom.

    Examples:
        >>> print(bd.StudentT(3, 0.35, 0.1))
        StudentT(3, 0.35, 0.1)
    """

    df: float
    loc: float = 0.0
    scale: float = 1.0


@dataclass(frozen=True)
class AnySize(Prior):
    """A prior on an effect of unknown size: Normal(0, s), with log s uniform between two sizes.

    Examples:
        >>> print(bd.AnySize(0.5, 20))
        AnySize(0.5, 20)
    """

    smallest: float
    largest: float
    loc, df = 0.0, math.nan

    def __post_init__(self) -> None:
        super().__post_init__()
        require_interval("AnySize's range", (self.smallest, self.largest))

    @property
    def scale(self) -> float:
        return self.largest

    @property
    def marks(self) -> list[tuple[float, float]]:
        return [(0.0, self.smallest)]

    def size_cdf(self, sizes: Array) -> Array:
        return (np.log(sizes / self.smallest) / math.log(self.largest / self.smallest)).clip(0, 1)

    def times(self, factor: float) -> AnySize:
        return AnySize(self.smallest * factor, self.largest * factor)

    def with_scale(self, scale: float) -> AnySize:
        return self.times(scale / self.largest)

    def log_pdf(self, x: Numbers, scale: Numbers = None) -> Array:
        stretch = 1 if scale is None else scale / self.largest
        # Below this size it is flat, to ten digits.
        size = np.maximum(np.abs(x) / stretch, 1e-5 * self.smallest)
        near, far = (special.log_ndtr(-size / each) for each in (self.smallest, self.largest))
        between = far + np.log(-np.expm1(near - far))
        return between - np.log(stretch * size * math.log(self.largest / self.smallest))

    def log_mass(self, low: float, high: float, scale: Numbers = None) -> Array:
        if {low, high} <= {-math.inf, 0, math.inf}:
            return np.asarray(np.log((np.sign(high) - np.sign(low)) / 2))
        shares = np.geomspace(self.smallest / self.largest, 1, 401)[1::2]
        sizes = np.multiply.outer(self.largest if scale is None else scale, shares)
        return special.logsumexp(Normal().log_mass(low, high, sizes), -1) - math.log(len(shares))


@dataclass(frozen=True)
class LogNormal(Prior):
    """A prior on a positive quantity whose log is normal, with standard deviation `log_sd`.

    Examples:
        >>> print(bd.LogNormal(median=0.4, log_sd=2))
        LogNormal(0.4, 2)
    """

    median: float
    log_sd: float

    def on_log_scale(self) -> Normal:
        return Normal(math.log(self.median), self.log_sd)


@dataclass(frozen=True)
class Uniform(Prior):
    """A uniform prior from `low` to `high`.

    Examples:
        >>> print(bd.Uniform(1, 60))
        Uniform(1, 60)
    """

    low: float
    high: float

    def __post_init__(self) -> None:
        super().__post_init__()
        require_interval("Uniform's range", (self.low, self.high))


@dataclass(frozen=True)
class Exponential(Prior):
    """An exponential prior with mean 1 / `rate`.

    Examples:
        >>> print(bd.Exponential(1 / 29))
        Exponential(mean 29)
    """

    rate: float

    def __str__(self) -> str:
        return f"Exponential(mean {1 / self.rate:.4g})"


@dataclass(frozen=True)
class Beta(Prior):
    """A beta prior on a share.

    Examples:
        >>> print(bd.Beta(2, 30))
        Beta(2, 30)
    """

    alpha: float
    beta: float

    def log_pdf(self, x: Array) -> Array:
        inside = np.clip(x, 1e-300, 1 - 1e-16)
        kernel = (self.alpha - 1) * np.log(inside) + (self.beta - 1) * np.log1p(-inside)
        return kernel - special.betaln(self.alpha, self.beta)


def require_prior(argument: str, prior: object, kind: type[Prior]) -> None:
    if not isinstance(prior, kind):
        legal = kind.__subclasses__() or [kind]
        names = " or ".join(f"bayesdiff.{option.__name__}" for option in legal)
        raise InputError(f"{argument} is {prior!r}; give a {names}.")
