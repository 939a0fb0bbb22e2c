"""From measured masses to corrections, or to the reason that there can be none."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import EngineError
from bayesdiff.core.evidence import Correction
from bayesdiff.programs.audit.balance import Match, Need, Offer, matched
from bayesdiff.programs.audit.bounds import Bounds
from bayesdiff.programs.audit.likelihood import Claim
from bayesdiff.programs.audit.masses import TOLERANCE, Mass, Scales
from bayesdiff.programs.audit.ordering import Block
from bayesdiff.programs.audit.priors import Priors
from bayesdiff.programs.audit.refusal import AS_LIKELIHOOD, RENORMALISE, Refusal, vouching
from bayesdiff.programs.audit.terms import Term
from bayesdiff.programs.tracing.graph import Names

_NOTHING = 1e-9


class Overrules(NamedTuple):
    """The names in the options of `marginal_likelihood`."""

    improper: Names
    normalised: Names
    likelihood_bounds: Names


def cautions_about(presumed: list[str], tempered: list[str]) -> list[str]:
    by_hand = [
        f"`{statement}` is no plain density of data, but was taken as likelihood, as written."
        for statement in dict.fromkeys(presumed)
    ]
    return by_hand + [
        f"`{statement}` was taken as weighted likelihood. If it is a power prior, subtract the "
        "log marginal likelihood of this program without its other data."
        for statement in tempered
    ]


class Settlement:
    """Raises Refusal.

    Attributes:
        corrections: What to add to the log marginal likelihood.
        error: The error of the masses, whether or not they were corrected.
        cautions: A sentence for each statement whose part rests on a presumption.
    """

    def __init__(
        self, priors: Priors, blocks: list[Block], bounds: Bounds, scales: Scales, told: Overrules
    ) -> None:
        self.priors, self.bounds, self.scales, self.told = priors, bounds, scales, told
        self.likelihood = bounds.likelihood
        self.cautions: list[str] = []
        scales.prepare(blocks)
        needs = self._needs(blocks)
        offers = list(self._offers(any(np.abs(need.size).max() > _NOTHING for need in needs)))
        matches = matched(needs, [offer for offer in offers if self._may_renormalise(offer)])
        for match in matches:
            self._require_no_rival(match)
        settled = {each for match in matches for each in (*match.needs, *match.offers)}
        spare = [
            offer
            for offer in offers
            if offer not in settled and not self._pays_part(offer, {*needs} - settled)
        ]
        due = [n for n in needs if n not in settled and np.abs(n.size).max() > _NOTHING]
        notable = [need for need in due if np.abs(need.size).max() > TOLERANCE]
        for need in notable:
            self._require_correctable(need)
        for offer in spare:
            self._require_explained(offer, notable)
        sizes = [(need, need.size) for need in due]
        sizes += [(match.needs[0], match.left) for match in matches if match.needs]
        self.error = sum(need.error for need in needs) + sum(float(np.ptp(s)) for _, s in sizes)
        self.corrections = [
            Correction(need.name, need.statement, float(size.mean()))
            for need, size in sizes
            if abs(size.mean()) > _NOTHING + 2 * need.error
        ]
        is_presumed = (Claim.WEAK, Claim.PRESUMED)
        presumed = [offer.statement for offer in spare if offer.claim in is_presumed]
        self.cautions += cautions_about(
            [*self.likelihood.presumed, *presumed], self.likelihood.tempered
        )

    def _mass(self, block: Block) -> Mass:
        prior = block[0]
        try:
            mass = self.scales.mass(block)
        except EngineError:
            mass = Mass(np.array([math.nan]))
        if not np.isfinite(mass.log_value).all() or not mass.error < 1e-3:
            fault = f"gives {prior.name} a prior whose mass is infinite, or cannot be measured"
            remedy = (
                f"If it is meant to be improper, pass improper=[{prior.name!r}] (--improper). "
                f"{vouching(prior.name)} {AS_LIKELIHOOD}"
            )
            raise Refusal(prior.statement, fault, remedy, [prior.name])
        return mass

    def _needs(self, blocks: list[Block]) -> list[Need]:
        needs: dict[tuple[str, str], Need] = {}
        for block in blocks:
            key = name, _ = block[0].name, block[0].statement
            if name in self.told.likelihood_bounds:
                block = self.bounds.without(block, self.bounds.of_likelihood(name))
            mass = self._mass(block)
            need = needs.setdefault(key, Need(*key, np.zeros(self.scales.count)))
            need.size, need.error = need.size - mass.log_value, need.error + mass.error
            need.is_whole &= mass.is_whole
            need.blocks.append(block)
        return list(needs.values())

    def _offers(self, any_need: bool) -> Iterator[Offer]:
        groups: dict[tuple[str, int, Claim], list[Term]] = defaultdict(list)
        for term, claim in self.priors.loose:
            groups[term.statement, term.place, claim].append(term)
        unmeasured = np.full(self.scales.count, math.nan)
        for (*_, claim), terms in groups.items():
            # What reads the observations one by one renormalises no prior, and may be very long.
            is_long = claim is Claim.FIRM and len({t.node for t in terms}) > len(self.priors.of)
            is_measured = claim in (Claim.NONE, Claim.WEAK) or (any_need and not is_long)
            offer = Offer(terms, claim, self._total(terms) if is_measured else unmeasured)
            is_wall = offer.parameters and not terms[0].tails()
            if is_wall or not np.abs(offer.size).max() < _NOTHING:
                yield offer

    def _total(self, terms: list[Term]) -> Array:
        counts = Counter(term.weighted(self.scales.graph) for term in terms)
        try:
            return self.scales.values(list(counts)) @ np.array(list(counts.values()))
        except EngineError:
            return np.full(self.scales.count, math.nan)

    @staticmethod
    def _may_renormalise(offer: Offer) -> bool:
        """A function of parameters that is level at the draws may still cut the prior elsewhere."""
        if not np.isfinite(offer.size).all():
            return False
        return bool(not offer.parameters or offer.terms[0].tails() or np.ptp(offer.size) > 0)

    @staticmethod
    def _pays_part(offer: Offer, needs: set[Need]) -> bool:
        """Deduct a prior's own tail mass, if its statement subtracts that too few times."""
        own = [need for need in needs if need.statement == offer.statement]
        if len(own) != 1 or offer.claim is not Claim.NONE or not offer.terms[0].tails():
            return False
        is_part = np.ptp(offer.size) < TOLERANCE and 0 < offer.size[0] < own[0].size.min()
        if is_part:
            own[0].size = own[0].size - offer.size
        return bool(is_part)

    def _require_no_rival(self, match: Match) -> None:
        """A constant that suits a prior and the likelihood alike could be either's."""
        statements = {need.statement for need in match.needs}
        sizes = self.likelihood.sizes(need.name for need in match.needs)
        for offer in match.offers if match.needs else ():
            data = offer.terms[0].data
            is_claimed = offer.claim is not Claim.NONE and (data or offer.claim is not Claim.WEAK)
            # A prior that is vouched for may need a constant too.
            is_claimed = is_claimed or (
                self.priors.exempt - self.told.improper and not offer.terms[0].tails()
            )
            if not is_claimed or offer.parameters or offer.statement in statements:
                continue
            if data & sizes:
                self.cautions.append(
                    f"`{offer.statement}` was taken as the normaliser of {match.needs[0].name}'s "
                    "prior, not as part of the likelihood."
                )
            else:
                need = match.needs[0]
                fault = (
                    f"adds just what the prior of {need.name} lacks, but could be a constant of "
                    "the likelihood or of another prior"
                )
                remedy = f"If it is the prior's, move it into `{need.statement}` {AS_LIKELIHOOD}"
                raise Refusal(offer.statement, fault, remedy, [need.name])

    def _require_correctable(self, need: Need) -> None:
        name, prior = need.name, need.blocks[0][0]
        sides = [] if name in self.told.likelihood_bounds else self.bounds.doubtful(name)
        option = f"pass likelihood_bounds=[{name!r}] (--likelihood-bounds)"
        if not need.is_whole:
            mass = math.exp(-need.size.mean())
            found = f"is {mass:.4g}" if need.is_constant else "depends on other parameters"
            fault = f"gives {name} a prior whose mass {found}, and nothing brings that to 1"
            remedy = f"Add its missing constant or Jacobian. {AS_LIKELIHOOD}"
        elif prior.form == "flat" and (sides or not need.is_constant):
            fault = f"leaves {name} flat, between bounds that rest on the data or on parameters"
            remedy = "Write its prior out, as `uniform(lower, upper)` if it is flat between them."
        elif prior.form == "flat" and name in self.likelihood.presumed_parameters:
            other = self.likelihood.presumed_parameters[name]
            fault = f"leaves {name} flat, unless `{other}` is its prior"
            remedy = f"If it is flat, say so with uniform or dirichlet. {vouching(name)}"
        elif sides and self._matter(need, sides):
            fault = f"is cut by {self.bounds.quoted(name)}, which may belong to the likelihood"
            remedy = (
                f"If {name} holds censored values, or the data are impossible beyond that, "
                f"{option}. Only if the prior itself ends there, truncate the statement."
            )
        elif not need.is_constant:
            fault = f"is cut by the constraint on {name}, by an amount that depends on parameters"
            remedy = RENORMALISE
            if self.bounds.of_likelihood(name):
                remedy = (
                    "If you mean the joint prior, kept to that region, add minus the log of the "
                    f"region's prior probability to the target, and pass normalised=[{name!r}] "
                    "(--normalised). T[lower, upper] gives another model: it renormalises this "
                    "prior at each value of the others, and leaves theirs as written. Only if "
                    f"{name} holds censored or latent observations, {option}; for a prior, that "
                    "gives a wrong value."
                )
        elif name in self.told.normalised:
            fault = (
                f"gives {name} a prior of mass {math.exp(-need.size.mean()):.4g} within its "
                "constraint, though normalised= vouches for it"
            )
            remedy = f"Leave {name} out of normalised=, and it is corrected."
            if self.bounds.of_likelihood(name):
                remedy += (
                    f" If {self.bounds.quoted(name)} belongs to the likelihood, also {option}."
                )
            raise Refusal(need.statement, fault, remedy, [])
        else:
            return
        raise Refusal(need.statement, fault, remedy, [name])

    def _matter(self, need: Need, sides: list[str]) -> bool:
        masses = (self._mass(self.bounds.without(block, sides)) for block in need.blocks)
        whole = sum(self._mass(block).log_value for block in need.blocks)
        return bool(np.abs(sum(mass.log_value for mass in masses) - whole).max() > TOLERANCE)

    def _require_explained(self, offer: Offer, due: list[Need]) -> None:
        names, exempt = offer.parameters, self.priors.exempt
        beside_cut = any(need.statement == offer.statement for need in due)
        if offer.claim is Claim.FIRM or (offer.claim is Claim.PRESUMED and not beside_cut):
            return
        is_exempts = names & exempt or offer.statement in self.priors.exempt_statements
        vouched = self.told.normalised | exempt
        is_vouched = names & vouched if names else vouched
        bounded = (n for n, p in self.priors.trace.parameters.items() if p.declaration.bounds)
        is_weak = offer.claim is Claim.WEAK and not offer.terms[0].data & self.likelihood.sizes(
            bounded
        )
        if (is_exempts and not beside_cut) or (not due and (is_vouched or is_weak)):
            return
        if names:
            fault = f"adds a function of {', '.join(sorted(names))} that is no density of data"
        else:
            fault = f"adds {offer.size.mean():.4g} to the target"
        if due:
            lacks = f"the {due[0].size.mean():.4g} that `{due[0].statement}` lacks"
            fault += f", and that is not {lacks}"
        else:
            fault += ", which no prior needs in order to integrate to 1"
        remedy = f"If it is meant to renormalise a prior, remove it. {AS_LIKELIHOOD}"
        raise Refusal(offer.statement, fault, remedy, [])
