"""Whether each parameter's prior integrates to 1, as a marginal likelihood needs it to.

The text says which statements are priors, and which of them a declared bound cuts. Stan itself
then says by how much: edited copies of the program are evaluated beside the original.
"""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

import numpy as np

from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import EngineError, InputError
from bayesdiff.programs.densities import Use, uses
from bayesdiff.programs.syntax import NAME, Declaration, Edit, Source, Span

Evaluate = Callable[[str], Array]
"""The log density of a program's text, constants restored, at a few fixed points."""

_POSITIVE = re.compile(
    r"exponential|(inv_)?gamma|lognormal|(scaled_)?(inv_)?chi_square|weibull|frechet|rayleigh"
    r"|loglogistic"
)
_OWN_PRIORS = {
    "simplex": ("dirichlet",),
    "row_stochastic_matrix": ("dirichlet",),
    "column_stochastic_matrix": ("dirichlet",),
    "corr_matrix": ("lkj_corr",),
    "cholesky_factor_corr": ("lkj_corr_cholesky",),
    "cov_matrix": ("wishart", "inv_wishart"),
    "cholesky_factor_cov": ("wishart_cholesky", "inv_wishart_cholesky"),
    "sum_to_zero_vector": (),
    "sum_to_zero_matrix": (),
}
_RESHAPED = re.compile(r"(?:to_(?:vector|row_vector|array_1d) ?\( ?)?(\w+) ?(\[.*\])? ?'? ?\)?")
_TAIL_MASS = re.compile(r"(\w+)_(?:lccdf|lcdf|cdf)")
_VOUCH = "If it is normalised as written, pass normalised=[{!r}] (--normalised)."


class PriorAudit:
    """Raises InputError, naming the statement, for a prior it can neither trust nor correct."""

    def __init__(self, source: Source, exempt: Collection[str]) -> None:
        self.source = source
        declared = source.declarations("parameters")
        self.parameters = {p.name: p for p in declared if p.name not in exempt}
        self.moving = {p.name for p in declared + source.declarations("transformed parameters")}
        self.priors: dict[str, list[Use]] = {name: [] for name in self.parameters}
        for use in uses(source, "transformed parameters", "model"):
            self._classify(use)

    def without_prior(self) -> list[str]:
        """A flat prior on (0, 1) is proper as it stands, so it needs no statement."""
        return [
            name
            for name, p in self.parameters.items()
            if not self.priors[name] and not (_same(p.lower, "0") and _same(p.upper, "1"))
        ]

    def _classify(self, use: Use) -> None:
        whole = _RESHAPED.fullmatch(self.source[use.variate])
        names = self.source.names(use.variate)
        if whole and whole[1] in self.parameters:
            self.priors[whole[1]].append(use)
        elif not whole and names and names <= set(self.parameters):
            raise self._refusal(use, min(names), "puts a density on a function of parameters")

    def _refusal(self, use: Use, name: str, fault: str, remedy: str = "") -> InputError:
        return InputError(
            f"The statement `{self.source[use.statement]};` {fault}, so the prior of {name} may "
            f"not integrate to 1. {remedy}{_VOUCH.format(name)}"
        )

    def log_correction(self, evaluate: Evaluate) -> float:
        """What to add to the log marginal likelihood, for the mass that constraints cut off."""
        cut: dict[Use, tuple[str, str]] = {}
        for name, priors in self.priors.items():
            for use in priors:
                self._check_form(use, self.parameters[name])
                if code := self._renormaliser(use, self.parameters[name]):
                    cut[use] = name, code
            if priors and not self._plainly_once(name):
                self._check_once(name, evaluate)
        if not cut:
            return 0.0
        plain, needed = evaluate(self.source.text), {}
        for use, (name, code) in cut.items():
            with self._refusing(use, name, "is cut by a constraint, by an unknown amount"):
                needed[use] = evaluate(self.source.edited([self._beside(use, code)])) - plain
        loose = self._loose_terms({use.distribution for use in cut})
        given = plain - evaluate(self.source.edited(loose)) if loose else 0 * plain
        total, tolerance = np.sum(list(needed.values()), axis=0), 1e-6 + 1e-12 * abs(plain).max()
        if np.abs(total - given).max() < tolerance or np.abs(total).max() < tolerance:
            return 0.0
        if np.abs(given).max() < tolerance and np.ptp(total) < tolerance:
            return float(total[0])
        worst = max(needed, key=lambda use: (np.ptp(needed[use]) > tolerance, needed[use][0]))
        raise self._refusal(
            worst,
            cut[worst][0],
            "is cut by its parameter's constraint, and the program does not renormalise it fully",
            "Write each bounded prior with T[lower, upper], and no constants of your own. ",
        )

    @contextmanager
    def _refusing(self, use: Use, name: str, fault: str) -> Iterator[None]:
        try:
            yield
        except EngineError:
            raise self._refusal(use, name, fault) from None

    def _check_form(self, use: Use, parameter: Declaration) -> None:
        legal = _OWN_PRIORS.get(parameter.type)
        if legal is not None and use.distribution not in legal:
            remedy = f"Use {' or '.join(legal)}. " if legal else ""
            raise self._refusal(use, parameter.name, f"is no density on a {parameter.type}", remedy)
        if not use.is_tilde and not self._is_added(use) and not self._is_mixed(use):
            raise self._refusal(use, parameter.name, "does more to a density than add it")

    def _added_terms(self, statement: Span) -> list[Span]:
        increment = re.compile(r"\w+\s*\+=").match(self.source.code, *statement)
        return self.source.terms(Span(increment.end(), statement.end)) if increment else []

    def _is_added(self, use: Use) -> bool:
        terms = (
            self.source[term].removeprefix("+").strip() for term in self._added_terms(use.statement)
        )
        return self.source[use.span] in terms

    def _is_mixed(self, use: Use) -> bool:
        return any(call.name == "log_mix" for call in self.source.calls(use.statement))

    def _renormaliser(self, use: Use, parameter: Declaration) -> str:
        """Stan statements that add what this prior lacks, or "" if it lacks nothing."""
        variate = self.source[use.variate]
        lower = "0" if parameter.type == "positive_ordered" else parameter.lower
        bounds = zip(
            (lower, parameter.upper), _support(use), use.truncation or ("", ""), strict=True
        )
        cuts = [
            "" if any(_same(bound, edge) for edge in kept) else bound or ""
            for bound, *kept in bounds
        ]
        code = ""
        if any(cuts):
            if use.truncation or self._is_mixed(use):
                raise self._refusal(use, parameter.name, "does not match the declared bounds")
            operands = [variate, *use.arguments]
            code = f"{use.truncated(operands, *cuts)} target += -{use.call(operands)};"
        if parameter.type.endswith("ordered"):
            if not self._is_exchangeable(use, parameter):
                raise self._refusal(use, parameter.name, "is cut by the ordering of its parameter")
            code += f" target += lgamma(rows({variate}) + 1);"
        return code

    def _is_exchangeable(self, use: Use, parameter: Declaration) -> bool:
        """Whether a whole ordered vector has one scalar prior, so that all orders are alike."""
        scalars = {
            declared.name
            for block in ("data", "transformed data", "parameters", "transformed parameters")
            for declared in self.source.declarations(block)
            if not declared.sizes
        }
        variate = self.source[use.variate]
        indices = variate.count("[") + variate.count(",")
        whole = indices == parameter.array_rank and ":" not in variate
        return whole and all(set(NAME.findall(text)) <= scalars for text in use.arguments)

    def _beside(self, use: Use, code: str) -> Edit:
        """An edit that runs `code` wherever the prior's statement runs."""
        start, end = use.statement
        model = self.source.blocks.get("model", Span(0, 0))
        if model.start <= start < model.end:
            return Span(start, end + 1), f"{{ {code} {self.source.text[start : end + 1]} }}"
        return Span(model.end, model.end), code  # `transformed parameters` cannot add to the target

    def _loose_terms(self, distributions: set[str]) -> list[Edit]:
        """Edits that remove what may be renormalising by hand: constants, and these tail masses."""
        source, edits = self.source, []
        bounds = [b for p in self.parameters.values() for b in (p.lower, p.upper) if b] + ["0"]
        local = {declared.name for declared in source.declarations("model")}
        increments = [
            (NAME.findall(source[statement])[0], term)
            for statement in source.statements("transformed parameters", "model")
            for term in self._added_terms(statement)
        ]
        totals = {"target"} | {
            source[term].lstrip("+ ") for name, term in increments if name == "target"
        }
        for term in (term for name, term in increments if name in totals):
            tail_mass = any(
                (match := _TAIL_MASS.fullmatch(call.name))
                and match[1] in distributions
                and any(_same(source[call.arguments[0]], bound) for bound in bounds)
                for call in source.calls(term)
            )
            is_density = re.search(r"_lu?p[dm]f\b", source[term])
            if not is_density and (tail_mass or not source.names(term) & (self.moving | local)):
                edits.append((term, " + 0"))
        return edits

    def _plainly_once(self, name: str) -> bool:
        """Whether one statement, under no loop or condition, covers the whole parameter."""
        use, *others = self.priors[name]
        block = next(span for span in self.source.blocks.values() if span.end > use.span.start)
        before = self.source.code[block.start : use.statement.start].rstrip()
        unconditional = before.count("{") == before.count("}") and before[-1:] in ("", ";", "}")
        return not others and "[" not in self.source[use.variate] and unconditional

    def _check_once(self, name: str, evaluate: Evaluate) -> None:
        """A probe added beside each prior, and taken once from each element, should cancel."""
        parameter, model = self.parameters[name], self.source.blocks.get("model", Span(0, 0))
        # The components of a mixture share a statement, and are one prior.
        priors = {use.statement: use for use in self.priors[name]}.values()
        matrices = "matrix" in parameter.type or parameter.type.startswith("cholesky")

        def probe(variate: str, flatten: bool) -> str:
            return f"normal_lpdf({f'to_vector({variate})' if flatten else variate} | 0.37, 1.3)"

        loops = [
            f"for (each{i + 1} in {f'each{i}' if i else name})" for i in range(parameter.array_rank)
        ]
        element = f"each{len(loops)}" if loops else name
        edits = [
            (
                Span(model.end, model.end),
                f"{' '.join(loops)} target += -{probe(element, matrices)};",
            )
        ]
        for use in priors:
            variate = self.source[use.variate]
            whole_matrix = matrices and bool(re.search(r"lkj|wishart", use.distribution))
            edits.append(self._beside(use, f"target += {probe(variate, whole_matrix)};"))
        with self._refusing(use, name, "cannot be checked"):
            left = evaluate(self.source.edited(edits)) - (plain := evaluate(self.source.text))
        if np.abs(left).max() > 1e-6 + 1e-12 * np.abs(plain).max():
            raise self._refusal(use, name, "leaves an element with no prior, or with two")


def _support(use: Use) -> tuple[str, str]:
    if _POSITIVE.fullmatch(use.distribution):
        return "0", ""
    if use.distribution in ("beta", "beta_proportion"):
        return "0", "1"
    if use.distribution in ("uniform", "pareto", "pareto_type_2"):
        return use.arguments[0], use.arguments[1] if use.distribution == "uniform" else ""
    return "", ""


def _same(first: str | None, second: str) -> bool:
    try:
        return float(first or "nan") == float(second)
    except ValueError:
        return (first or "").replace(" ", "") == second.replace(" ", "")
