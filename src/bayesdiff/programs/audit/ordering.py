"""The order in which priors condition on each other, and the order within `ordered` vectors."""

from graphlib import CycleError, TopologicalSorter

from bayesdiff.programs.audit.distributions import untruncated
from bayesdiff.programs.audit.priors import Prior, Priors, label
from bayesdiff.programs.audit.refusal import Refusal
from bayesdiff.programs.tracing.graph import Node, parameters_in, reachable, traits_of

Block = tuple[Prior, ...]
"""One prior; or those of an ordered vector's elements, whose joint mass the ordering cuts."""


def conditions(prior: Prior) -> list[Node]:
    """The values that a prior is given."""
    nodes = [term.node for term in prior.terms]
    if prior.form == "general":
        given = [x for x in parameters_in(nodes) if x is not prior.elements[0]]
    elif nodes and nodes[0].op == "log_mix":
        weight, *components = nodes[0].operands
        given = [weight, *(each for part in components for each in part.bare().operands[1:])]
    else:
        given = [each for node in nodes for each in untruncated(node).operands[1:]]
        given += [end for node in nodes if node.op == "#truncated" for end in node.operands[1:]]
    return [*given, prior.lower, prior.upper]


def blocks_of(priors: Priors) -> list[Block]:
    """Blocks whose masses multiply to that of the whole prior."""
    blocks: dict[Node, Block] = {prior.elements[0]: (prior,) for prior in priors}
    for name, parameter in priors.trace.parameters.items():
        if "ordered" not in parameter.declaration.type or name in priors.exempt:
            continue
        for unit in parameter.units(priors.trace.graph):
            members = tuple(blocks.pop(element)[0] for element in unit)
            given = [node for prior in members for node in conditions(prior)]
            if name in traits_of(given).parameters and {*unit} & {*parameters_in(given)}:
                # Each is drawn given the one before, which is then its lower bound.
                lowers = members[0].lower, *unit[:-1]
                for prior, lower in zip(members, lowers, strict=True):
                    blocks[prior.elements[0]] = (prior._replace(lower=lower),)
            else:
                blocks[unit[0]] = members
    _require_no_circle(list(blocks.values()))
    return list(blocks.values())


def _require_no_circle(blocks: list[Block]) -> None:
    """Conditional densities multiply to a joint one only if none rests on itself."""
    sorter, roots = TopologicalSorter[Node | int](), []
    for number, block in enumerate(blocks):
        given = [node for prior in block for node in conditions(prior) if node.traits.parameters]
        sorter.add(number, *given)
        roots += given
        for element in (element for prior in block for element in prior.elements):
            sorter.add(element, number)
    for node in reachable(roots, lambda node: node.traits.parameters):
        sorter.add(node, *(each for each in node.operands if each.traits.parameters))
    try:
        sorter.prepare()
    except CycleError as error:
        circle = [blocks[each][0] for each in error.args[1] if isinstance(each, int)]
        prior = circle[0]
        fault = f"makes the prior of {label(prior.elements[0])} depend, in a circle, on itself"
        remedy = "Write each prior given only those before it, or use one joint density."
        raise Refusal(prior.statement, fault, remedy, [each.name for each in circle]) from None
