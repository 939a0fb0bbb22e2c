"""Where Stan's distributions live. Their densities and masses are left to Stan."""

from typing import NamedTuple

from bayesdiff.programs.tracing.graph import Graph, Node
from bayesdiff.programs.tracing.operations import DENSITY, TAIL


class Univariate(NamedTuple):
    """`support` is real, positive, unit, above or between: its first one or two arguments."""

    support: str
    positive: tuple[int, ...]
    """The arguments, from 1, that must be above 0."""


UNIVARIATE = {
    name: Univariate(support, positive)
    for names, support, positive in [
        ("std_normal", "real", ()),
        ("normal cauchy logistic double_exponential gumbel skew_normal", "real", (2,)),
        ("skew_double_exponential exp_mod_normal", "real", (2, 3)),
        ("student_t", "real", (1, 3)),
        ("exponential chi_square inv_chi_square rayleigh", "positive", (1,)),
        ("lognormal", "positive", (2,)),
        ("gamma inv_gamma weibull frechet loglogistic scaled_inv_chi_square", "positive", (1, 2)),
        ("beta beta_proportion", "unit", (1, 2)),
        ("pareto", "above", (1, 2)),
        ("pareto_type_2", "above", (2, 3)),
        ("uniform", "between", ()),
    ]
    for name in names.split()
}
OF_VECTORS = {
    "multi_normal": 1,
    "multi_normal_prec": 1,
    "multi_normal_cholesky": 1,
    "multi_student_t": 2,
    "multi_student_t_cholesky": 2,
    "dirichlet": 1,
}
"""These take arrays of vectors too, as their variate and as the argument at this place."""
UNBOUNDED = {*OF_VECTORS, "multi_gp", "multi_gp_cholesky", "matrix_normal_prec"} - {"dirichlet"}
MADE_FOR = {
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
"""The types with fewer dimensions than elements, and the distributions on each."""
MULTIVARIATE = UNBOUNDED.union(*MADE_FOR.values())


def untruncated(node: Node) -> Node:
    return node.operands[0] if node.op == "#truncated" else node


def distribution_of(node: Node) -> str | None:
    """That of a density or a tail mass."""
    op = untruncated(node).op
    found = DENSITY.fullmatch(op) or TAIL.fullmatch(op)
    return found[1] if found else None


def is_density(node: Node) -> bool:
    return bool(DENSITY.fullmatch(untruncated(node).op))


def support(graph: Graph, density: Node) -> tuple[Node, Node]:
    """Of a built-in univariate density, apart from any truncation."""
    arguments = untruncated(density).operands[1:]
    match UNIVARIATE[distribution_of(density) or ""].support:
        case "positive":
            return graph.zero, graph.highest
        case "unit":
            return graph.zero, graph.one
        case "above":
            return arguments[0], graph.highest
        case "between":
            return arguments[0], arguments[1]
    return graph.lowest, graph.highest
