"""Tracing expressions, and through them the user's own functions."""

from collections import ChainMap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import NamedTuple

from bayesdiff.core.errors import EngineError, InputError
from bayesdiff.programs.densities import normalised_name
from bayesdiff.programs.syntax import Expression, Function, Span, Statement
from bayesdiff.programs.tracing import operations
from bayesdiff.programs.tracing.given import size_name
from bayesdiff.programs.tracing.graph import KIND_RANKS, NO_TRAITS, Names, Node, Traits
from bayesdiff.programs.tracing.operations import DENSITY, TAIL, apply
from bayesdiff.programs.tracing.trace import Origin, Trace
from bayesdiff.programs.tracing.variables import Variable

_MOST_QUESTIONS = 200
"""Each question put to Stan costs a few milliseconds. After so many, values are left unknown."""
_ADDS_TO_TARGET = ("_lp", "_jacobian")


class Leave(Exception):
    """A `break`, `continue` or `return`, and the undecided condition that it stands under."""

    def __init__(self, kind: str, guard: Node | None, value: Node | None) -> None:
        self.kind, self.guard, self.value = kind, guard, value


class Call(NamedTuple):
    """A function that is running. `returns` holds those that parameters decide, with conditions."""

    function: Function
    guard: Node | None
    returns: list[tuple[Node, Node]]

    @property
    def can_go_on(self) -> bool:
        """Whether it is harmless to trace past a `return` that may have been taken."""
        has_while = any(each.kind == "while" for each in self.function.body.walk())
        return not (has_while or self.function.name.endswith(_ADDS_TO_TARGET))


class Evaluator:
    """`guard` is the condition under which the code now runs, if parameters decide that."""

    def __init__(self, trace: Trace) -> None:
        self.trace, self.graph, self.source = trace, trace.graph, trace.source
        self.scope: ChainMap[str, Variable] = ChainMap()
        self.guard: Node | None = None
        self.control: Names = frozenset()
        self.span = Span(0, 0)
        self.quoted = cache(self.source.__getitem__)
        self.calls: list[Call] = []
        self._answers: dict[Node, Node] = {}
        self._holds_densities = cache(self._calls_densities)

    def run(self, statement: Statement) -> None:
        raise NotImplementedError

    def stated(self, node: Node, observed: Names | None = None) -> Node:
        origin = Origin(self.quoted(self.span), self.control, observed)
        return Node("#stated", (node,), node.shape, node.kind, origin, NO_TRAITS, node.value)

    def add(self, node: Node) -> None:
        total = node if node.shape == () else apply(self.graph, "sum", node)
        if node.shape is None:  # Stan sums only a container
            total = self.graph.make("#as", [node], (), "real")
        self.trace.increments.append(self.stated(self.guarded(total, self.graph.zero)))

    def guarded(self, value: Node, otherwise: Node) -> Node:
        return apply(self.graph, "?:", self.guard, value, otherwise) if self.guard else value

    @contextmanager
    def under(self, condition: Node) -> Iterator[None]:
        outer = self.guard
        self.guard = self.graph.scalar("&&", [outer, condition]) if outer else condition
        try:
            yield
        finally:
            self.guard = outer

    def decided(self, expression: Expression) -> Node:
        """A value that the course of the program rests on. Stan is asked, if only data enter it."""
        node = self.value(expression)
        if node.value is not None or node.traits.parameters or node.shape:
            return node
        if node not in self._answers and len(self._answers) < _MOST_QUESTIONS:
            self._answers[node] = node
            with suppress(EngineError, ValueError, OverflowError):
                value = self.trace.calculator.at([node], {}, 1)[node].item()
                number = int(value) if value == int(value) else value
                self._answers[node] = self.graph.number(number, node.traits)
        return self._answers.get(node, node)

    def condition(self, expression: Expression) -> Node:
        node = self.decided(expression)
        self.control |= node.traits.data & self.trace.given.containers
        return node

    def value(self, expression: Expression) -> Node:
        form, name, operands, _ = expression
        if form == "name" and name in self.scope:
            return self.scope[name].get()
        if form == "number" and not name.endswith("i"):
            digits = name.replace("_", "")
            return self.graph.number(int(digits) if digits.isdigit() else float(digits))
        if form == "index":
            variable, indices = self.variable(operands[0]), self.indices(operands[1:])
            if part := variable.select(indices):
                return variable.read(part)
            return self.graph.make("#index", [variable.get(), *indices])
        if form != "apply":
            return self.graph.make("#word", detail=name)
        if name in ("?:", "&&", "||"):
            return self._chosen(name, operands)
        if name in operations.SIZES and len(operands) == 1:
            return self._size(name, operands[0])
        return self.call(normalised_name(name), [self.value(operand) for operand in operands])

    def variable(self, expression: Expression) -> Variable:
        if expression.form == "name":
            return self.scope[expression.name]
        return Variable(self.graph, self.value(expression))

    def indices(self, expressions: Sequence[Expression]) -> list[Node]:
        def index(each: Expression) -> Node:
            if each.form == "range":
                return self.graph.make("#range", [index(end) for end in each.operands])
            return self.value(each) if each.form == "blank" else self.decided(each)

        return [index(each) for each in expressions]

    def _size(self, function: str, operand: Expression) -> Node:
        variable = self.variable(operand)
        if variable.shape is None:
            return self.graph.make(function, [variable.get()], (), "int")
        if operand.name in self.trace.given.declared:
            names = frozenset([operand.name])
        else:  # a function's argument
            is_data = self.calls and not variable.get().traits.parameters
            names = variable.get().traits.data if is_data else frozenset()
        traits = Traits(data=frozenset(map(size_name, names)))
        return self.graph.number(operations.size(function, variable.shape, variable.kind), traits)

    def _chosen(self, op: str, operands: Sequence[Expression]) -> Node:
        """An operator that evaluates only some of its operands."""
        first = self.condition(operands[0])
        if op != "?:":
            if first.value is not None and bool(first.value) == (op == "||"):
                return self.graph.number(int(op == "||"), first.traits)
            return self.graph.scalar(op, [first, self.value(operands[1])])
        if first.value is not None:
            return self.value(operands[1 if first.value else 2])
        with self.under(first):
            then = self.value(operands[1])
        with self.under(self.graph.scalar("!", [first])):
            return apply(self.graph, op, first, then, self.value(operands[2]))

    def call(self, name: str, operands: list[Node]) -> Node:
        if name.startswith("reduce_sum") and operands[1].shape:
            function, sliced, _, *shared = operands
            ends = self.graph.number(1), self.graph.number(operands[1].shape[0])
            return self.call(normalised_name(function.detail), [sliced, *ends, *shared])
        if name == "target":
            raise self._unfollowed("reads target()")
        matches = [each for each in self.source.functions.get(name, ()) if _takes(each, operands)]
        if len(matches) > 1:  # an integer is promoted only if nothing takes it as it is
            kinds = [operand.kind for operand in operands]
            matches = [each for each in matches if [a.kind for a in each.arguments] == kinds]
        if len(matches) == 1:
            return self._own_call(matches[0], operands)
        if name.endswith(_ADDS_TO_TARGET):
            raise self._unfollowed(f"calls {name}")
        if name in self.source.functions and not DENSITY.fullmatch(name):
            return self.graph.make(name, operands)
        return apply(self.graph, name, *operands)

    def _own_call(self, function: Function, operands: list[Node]) -> Node:
        name, (_, kind, rank) = function.name, function.returns
        is_density = bool(DENSITY.fullmatch(name))
        of_data = is_density and not operands[0].traits.parameters
        # A density of one parameter is integrated whole, and one of data can hide only a prior.
        is_whole = not self._holds_densities(name) if of_data else operands[:1] and is_density
        if TAIL.fullmatch(name) or (is_whole and (of_data or operands[0].shape == ())):
            return apply(self.graph, name, *operands)
        rejections = len(self.trace.rejections)
        result = self._inlined(function, operands)
        if of_data:
            del self.trace.rejections[rejections:]
        if result is None and name.endswith(_ADDS_TO_TARGET):
            raise self._unfollowed(f"calls {name}")
        if result is None and is_density:
            return apply(self.graph, name, *operands)
        shape = () if KIND_RANKS.get(kind) == 0 == rank else None
        result = result or self.graph.make(name, operands)
        result = operations.typed(self.graph, result, shape, kind)
        if not of_data:
            return result
        marked = self.stated(result, operands[0].traits.data)
        return Node(
            "#as", (marked,), (), "real", None, operations.density_traits(name, operands[0])
        )

    def _inlined(self, function: Function, operands: list[Node]) -> Node | None:
        """What the function returns, or None if that cannot be followed."""
        if any(call.function is function for call in self.calls):
            return None
        outer, self.scope = self.scope, ChainMap()
        for argument, operand in zip(function.arguments, operands, strict=True):
            if operand.kind == "int" and argument.kind == "real":
                operand = operations.typed(self.graph, operand, operand.shape, "real")
            elif KIND_RANKS.get(argument.kind) == 0 == argument.array_rank:
                operand = operations.typed(self.graph, operand, (), argument.kind)
            self.scope[argument.name] = Variable(self.graph, operand)
        self.calls.append(call := Call(function, self.guard, []))
        try:
            self.run(function.body)
        except Leave as leaving:
            if leaving.guard is not self.guard:
                return None
            call.returns.append((self.graph.one, leaving.value or self.graph.zero))
        finally:
            self.scope = outer
            self.calls.pop()
        result = call.returns.pop()[1] if call.returns else self.graph.zero
        for condition, value in reversed(call.returns):
            result = apply(self.graph, "?:", condition, value, result)
        return result

    def _calls_densities(self, name: str) -> bool:
        called = {
            each for own in self.source.functions[name] for each in own.body.mentions("apply")
        }
        return any(
            DENSITY.fullmatch(normalised_name(each)) or each in self.source.functions
            for each in called
        )

    def _unfollowed(self, fault: str) -> InputError:
        return InputError(
            f"The statement `{self.quoted(self.span)}` {fault}, which bayesdiff cannot follow, so "
            "the priors cannot be checked. Write what it adds with `~` or `target +=`."
        )


def _takes(function: Function, operands: list[Node]) -> bool:
    return len(function.arguments) == len(operands) and all(
        operand.array_rank is None
        or (
            operand.array_rank == argument.array_rank
            and argument.kind in (operand.kind, "real" if operand.kind == "int" else None)
        )
        for argument, operand in zip(function.arguments, operands, strict=True)
    )
