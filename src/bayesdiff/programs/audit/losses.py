"""The mass that a prior loses beyond walls.

Most walls hold by construction, so they are first tried far and wide. Only for one that can fail
is the prior sampled, to find how often it does.
"""

import json
import math
from collections import defaultdict

import numpy as np

from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import EngineError
from bayesdiff.engines import EMBEDDED, embedded
from bayesdiff.engines.base import Program, stan_json
from bayesdiff.fit.checks import USABLE, Convergence
from bayesdiff.numerics import mcmc
from bayesdiff.programs.audit.likelihood import Claim
from bayesdiff.programs.audit.masses import log_density
from bayesdiff.programs.audit.ordering import conditions
from bayesdiff.programs.audit.priors import Priors, label
from bayesdiff.programs.audit.refusal import Refusal
from bayesdiff.programs.audit.walls import Wall, walls_of
from bayesdiff.programs.densities import with_constants
from bayesdiff.programs.tracing.graph import Names
from bayesdiff.programs.tracing.measuring import Listing

_WIDTHS = np.repeat([0.3, 0.7, 1.5, 2.5, 6], 100)
"""For each trial point, the power of ten that its unconstrained coordinates reach."""
_OVERFLOWS = 1
"""Beyond this width, NaN may be the arithmetic's fault and not the program's."""
_ROUNDING = 1e-8
_NEGLIGIBLE = 0.002
"""A smaller share of the prior's draws is counted as error, and a larger one is refused."""


class Losses:
    def __init__(self, priors: Priors, rng: np.random.Generator) -> None:
        self.priors, self.trace, self.rng = priors, priors.trace, rng
        self._parents: dict[str, set[str]] = defaultdict(set)
        for prior in priors:
            self._parents[prior.name].update(*(n.traits.parameters for n in conditions(prior)))

    def error(self, excused: Names) -> float:
        """The error that the loss makes in the log. Raises Refusal if it is not negligible."""
        groups: dict[Names, list[Wall]] = defaultdict(list)
        for wall in walls_of(self.priors):
            names = wall.parameters
            if not ({wall.name, *names} & excused or names <= self.priors.exempt):
                groups[self._with_ancestors(names)].append(wall)
        return sum(self._lost_at(walls, names) for names, walls in groups.items())

    def _with_ancestors(self, names: Names) -> Names:
        found, pending = set(names), list(names)
        while pending:
            name = pending.pop()
            declared = self.trace.parameters[name].declaration
            written = {part.name for bound in declared.bounds.values() for part in bound.walk()}
            pending += (
                fresh := (self._parents[name] | written & self.trace.parameters.keys()) - found
            )
            found |= fresh
        return frozenset(found)

    def _lost_at(self, walls: list[Wall], names: Names) -> float:
        source, wall = self.trace.source, walls[0]
        declared = " ".join(p.statement for n, p in self.trace.parameters.items() if n in names)
        start = with_constants(source.only("functions", "data", "transformed data"))
        start += f"parameters {{ {declared} }}"
        try:
            density = embedded.density(Program("audit", start), self.trace.given.data)
            powers = self.rng.uniform(-2, _WIDTHS[:, None], (len(_WIDTHS), density.size))
            trials = density.constrain(self.rng.choice([-1, 1], powers.shape) * 10**powers)
            fails = self._failures(walls, density.names, trials, _WIDTHS < _OVERFLOWS).any(axis=0)
            if not fails.any():
                return 0.0
            walls = [walls[place] for place in np.flatnonzero(fails)]
            wall, draws = walls[0], self._prior_draws(names, density.names, declared)
            rows = draws.reshape(-1, draws.shape[-1])
            failures = self._failures(walls, density.names, rows, np.ones(len(rows), bool))
        except EngineError:
            raise self._refusal(
                wall, "may reject a part of the prior that cannot be measured"
            ) from None
        is_lost = failures.any(axis=1).reshape(draws.shape[:2]).astype(float)
        if (share := float(is_lost.mean())) > _NEGLIGIBLE:
            wall = walls[failures.sum(axis=0).argmax()]
            raise self._refusal(wall, f"rejects about {share:.1%} of the prior")
        return math.hypot(share, mcmc.mean_error(is_lost), 1 / is_lost.size)

    def _failures(
        self, walls: list[Wall], columns: list[str], rows: Array, counts_nan: np.ndarray
    ) -> np.ndarray:
        """Shaped (row, wall)."""
        sides = [side for wall in walls for side in (wall.low, wall.high)]
        values = self.trace.calculator.at(sides, self.trace.points(columns, rows), len(rows))
        table = np.array([values[side] for side in sides]).T
        low, high = table[:, ::2], table[:, 1::2]
        is_undefined = (np.isnan(low) | np.isnan(high)) & counts_nan[:, None]
        with np.errstate(all="ignore"):
            return is_undefined | (low - high > _ROUNDING * np.maximum(1, np.abs(low)))

    def _prior_draws(self, names: Names, columns: list[str], declared: str) -> Array:
        """Shaped (chain, draw, column). Raises EngineError unless they are sound."""
        loose = (term.parameters for term, claim in self.priors.loose if claim is Claim.NONE)
        has_normaliser = any(read and read <= names for read in loose)
        if names & self.priors.exempt or has_normaliser:
            raise EngineError("the prior is not known")
        priors = [prior for prior in self.priors if prior.name in names]
        listing = Listing(
            [log_density(self.trace.graph, prior) for prior in priors],
            lambda node: label(node) if node.op == "#parameter" else None,
        )
        source = self.trace.source
        data, prepared = (
            source.text[slice(*source.blocks[name].span)] if name in source.blocks else ""
            for name in ("data", "transformed data")
        )
        model = [*listing.lines, *(f"target += {text};" for text in listing.results)]
        text = (
            f"{self.trace.calculator.functions(listing, every=True)}"
            f"data {{ {' '.join(listing.declarations)} {data} }} transformed data {{ {prepared} }}"
            f"parameters {{ {declared} }} model {{ {' '.join(model)} }}"
        )
        values = stan_json(json.loads(self.trace.given.data) | listing.data)
        seed = int(self.rng.integers(2**31))
        table = embedded.sample(Program("audit", text), values, EMBEDDED, seed, None)
        if Convergence.of({"lp__": table["lp__"]}, table).problems(USABLE._replace(divergent=1)):
            raise EngineError("the prior could not be sampled")
        return np.stack([table[column] for column in columns], axis=-1)

    def _refusal(self, wall: Wall, fault: str) -> Refusal:
        name = wall.name or min(wall.parameters)
        remedy = (
            f"Declare {', '.join(sorted(wall.parameters))} so that this cannot happen. Or, if the "
            f"prior is whole and the data are impossible there, pass likelihood_bounds=[{name!r}] "
            "(--likelihood-bounds)."
        )
        return Refusal(wall.statement, fault, remedy, wall.parameters)
