"""Tracing statements. Data decide loops and branches; where parameters do, both ways are kept."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from bayesdiff.programs.densities import density_function
from bayesdiff.programs.syntax import Declaration, Expression, Source, Statement
from bayesdiff.programs.tracing.expressions import Evaluator, Leave
from bayesdiff.programs.tracing.given import Given
from bayesdiff.programs.tracing.graph import KIND_RANKS, Graph, Node, Shape, Traits
from bayesdiff.programs.tracing.measuring import Calculator
from bayesdiff.programs.tracing.operations import apply, typed
from bayesdiff.programs.tracing.trace import Declared, Rejection, Trace
from bayesdiff.programs.tracing.variables import Variable


def traced(source: Source, data: str) -> Trace:
    graph = Graph()
    trace = Trace(source, graph, Given(source, data, graph), Calculator(source))
    _Tracer(trace).run_program()
    return trace


class _Undecided(Exception):
    """Parameters decide whether a loop goes on."""


class _Tracer(Evaluator):
    def run_program(self) -> None:
        trace = self.trace
        for name, declared in trace.given.declared.items():
            trace.data[name] = trace.given.node(declared, self._shape(declared))
            self.scope[name] = Variable(self.graph, trace.data[name])
        for declared in self.source.declarations("parameters"):
            self.scope[declared.name] = Variable(self.graph, self._parameter(declared))
            trace.parameters[declared.name] = self._with_bounds(declared)
        for statement in self.source.statements("transformed parameters"):
            self.run(statement)
        for declared in self.source.declarations("transformed parameters"):
            if declared.bounds or declared.type != declared.kind:
                trace.transformed[declared.name] = self._with_bounds(declared)
        for statement in self.source.statements("model"):
            self.run(statement)

    def _shape(self, declared: Declaration) -> Shape | None:
        shape = tuple(self.decided(size).value for size in declared.dimensions)
        return None if None in shape or declared.kind not in KIND_RANKS else shape

    def _parameter(self, declared: Declaration) -> Node:
        traits = Traits(frozenset([declared.name]))
        if (shape := self._shape(declared)) is None:
            return Node("#unknown", traits=traits)
        items = np.empty(shape, dtype=object)
        for index in np.ndindex(shape):
            items[index] = Node("#parameter", (), (), "real", (declared.name, index), traits)
        return self.graph.gathered(items, declared.kind)

    def _with_bounds(self, declared: Declaration) -> Declared:
        defaults = {"lower": self.graph.lowest, "upper": self.graph.highest}
        if declared.type == "positive_ordered":
            defaults["lower"] = self.graph.zero
        lower, upper = (
            self.value(declared.bounds[side]) if side in declared.bounds else default
            for side, default in defaults.items()
        )
        value = self.scope[declared.name].get()
        return Declared(declared, self.source.declared(declared), value, lower, upper)

    def run(self, statement: Statement) -> None:
        outer = self.span, self.control, self.scope
        self.span = statement.span
        try:
            self._dispatch(statement)
        finally:
            self.span, self.control, self.scope = outer

    def _dispatch(self, statement: Statement) -> None:
        expressions = statement.expressions
        match statement.kind:
            case "assign":
                self._assign(expressions[0], statement.name, self.value(expressions[1]))
            case "block":
                self._block(statement)
            case "declare":
                self._declarations(statement)
            case "~":
                self._tilde(statement)
            case "if":
                self._branch(self.condition(expressions[0]), statement.body)
            case "for" | "while":
                self._loop(statement)
            case "call":
                self.value(expressions[0])
            case "reject":
                self._reject()
            case "break" | "continue" | "return":
                self._leave(statement.kind, self.value(expressions[0]) if expressions else None)

    def _block(self, statement: Statement) -> None:
        self.scope = self.scope.new_child()
        for inner in statement.body:
            self.run(inner)

    def _declarations(self, statement: Statement) -> None:
        for declared in statement.declarations:
            self._declare(declared)

    def _reject(self) -> None:
        condition = self.guard or self.graph.number(1)
        for taken, _ in (each for call in self.calls for each in call.returns):
            condition = self.graph.scalar("&&", [condition, self.graph.scalar("!", [taken])])
        if condition.traits.parameters:
            self.trace.rejections.append(Rejection(condition, self.quoted(self.span)))

    def _leave(self, kind: str, value: Node | None) -> None:
        call = self.calls[-1] if kind == "return" else None
        if not (call and self.guard and self.guard is not call.guard and call.can_go_on):
            raise Leave(kind, self.guard, value)
        call.returns.append((self.guard, value or self.graph.zero))

    def _declare(self, declared: Declaration) -> None:
        if (shape := self._shape(declared)) is None:
            unset = Node("#unknown")
        else:
            blank = np.broadcast_to(0 if declared.kind == "int" else math.nan, shape)
            unset = self.graph.gathered(blank, declared.kind)
        variable = self.scope[declared.name] = Variable(self.graph, unset, self.guard)
        if declared.value:
            value = self.value(declared.value)
            variable.set(self._marked(typed(self.graph, value, variable.shape, variable.kind)))

    def _marked(self, value: Node) -> Node:
        """A scalar that may be on its way to `target` keeps the statement that wrote it."""
        is_chosen = self.control & self.trace.given.containers and value.operands
        return (
            self.stated(value) if value.shape == () and (value.traits.holds or is_chosen) else value
        )

    def _assign(self, place: Expression, operator: str, value: Node) -> None:
        if place.name in ("target", "jacobian") and place.name not in self.scope:
            self.add(value)
            return
        root, groups = place, list[tuple[Expression, ...]]()
        while root.form == "index":
            groups.insert(0, root.operands[1:])
            root = root.operands[0]
        variable = self.scope.get(root.name) if root.form == "name" else None
        indices = self.indices([index for group in groups for index in group])
        # x[i][j] is x[i, j], if i is a single index.
        is_flat = all(each.shape == () for each in indices[: sum(map(len, groups[:-1]))])
        if variable and not groups:
            part, shape, kind = None, variable.shape, variable.kind
        elif variable and is_flat and (part := variable.select(indices)):
            shape, kind = part.shape, part.kind
        else:
            self._blur(Statement("assign", place.span, "=", (place,)), [value])
            return
        is_guarded = self.guard is not variable.guard
        if operator == "=" and not is_guarded:
            value = self._marked(typed(self.graph, value, shape, kind))
        else:
            old = variable.read(part) if part else variable.get()
            value = typed(self.graph, self._updated(old, operator, value, is_guarded), shape, kind)
        if part:
            variable.write(part, value)
        else:
            variable.set(value)

    def _updated(self, old: Node, operator: str, value: Node, is_guarded: bool) -> Node:
        if operator in ("+=", "-=") and old.shape == () and old.kind == "real":
            value = typed(self.graph, value, (), "real")
            step = self.guarded(value, self.graph.zero) if is_guarded else value
            return self.graph.scalar(operator[0], [old, self.stated(step)])
        new = value if operator == "=" else apply(self.graph, operator[:-1], old, value)
        return self.guarded(new, old) if is_guarded else new

    def _blur(self, statement: Statement, inputs: Iterable[Node] = ()) -> Node:
        """Let whatever a statement sets depend, in an unknown way, on all that it reads."""
        read = [self.scope[name].get() for name in statement.mentions("name") if name in self.scope]
        sources = (*read, *inputs, *filter(None, [self.guard]))
        for name in {name for inner in statement.walk() for name in inner.assigned()}:
            if variable := self.scope.get(name):
                variable.set(Node("#unknown", sources, variable.shape, variable.kind))
        return Node("#unknown", sources, (), "int")

    def _tilde(self, statement: Statement) -> None:
        variate, call, *ends = statement.expressions
        operands = [self.value(each) for each in (variate, *call.operands)]
        function = density_function(self.source, statement.name)
        if not ends:
            self.add(self.call(function, operands))
            return
        limits = (
            default if end.form == "blank" else self.value(end)
            for end, default in zip(ends, (self.graph.lowest, self.graph.highest), strict=True)
        )
        density = apply(self.graph, function, *operands)
        self.add(self.graph.make("#truncated", [density, *limits], (), "real"))

    def _branch(self, condition: Node, branches: tuple[Statement, ...]) -> None:
        if condition.value is not None:
            for branch in branches[:1] if condition.value else branches[1:]:
                self.run(branch)
            return
        guards = condition, self.graph.scalar("!", [condition])
        for guard, branch in zip(guards, branches, strict=False):
            with self.under(guard):
                self.run(branch)

    def _loop(self, statement: Statement) -> None:
        self.scope = self.scope.new_child()
        try:
            for item in self._rounds(statement):
                self.scope[statement.name] = Variable(self.graph, item)
                try:
                    self.run(statement.body[0])
                except Leave as leaving:
                    if leaving.kind == "return":
                        raise
                    if leaving.guard is not self.guard:
                        raise _Undecided from None
                    if leaving.kind == "break":
                        return
        except _Undecided:
            self._run_blurred(statement)

    def _rounds(self, loop: Statement) -> Iterator[Node]:
        if loop.kind == "while":
            while (condition := self.condition(loop.expressions[0])).value:
                yield condition
            if condition.value is None:
                raise _Undecided
        elif len(loop.expressions) == 2:
            first, last = (self.decided(end) for end in loop.expressions)
            if first.value is None or last.value is None:
                raise _Undecided
            self.control |= first.traits.data | last.traits.data
            yield from map(self.graph.number, range(first.value, last.value + 1))
        else:
            yield from self._items(self.value(loop.expressions[0]))

    def _items(self, container: Node) -> Iterator[Node]:
        if not container.shape or container.array_rank is None:
            raise _Undecided
        if not container.array_rank:
            yield from self.graph.elements(container).ravel("F")
            return
        array = Variable(self.graph, container)
        for position in range(container.shape[0]):
            part = array.select([self.graph.number(position + 1)])
            assert part
            yield array.read(part)

    def _run_blurred(self, loop: Statement) -> None:
        """Every statement in the loop runs once, under a condition of which nothing is known."""
        unknown = self._blur(loop)
        self.scope[loop.name] = Variable(self.graph, Node("#unknown", (unknown,)))
        with self.under(unknown):
            self.run(_without_jumps(loop.body[0]))
        self._blur(loop)


def _without_jumps(statement: Statement) -> Statement:
    if statement.kind in ("break", "continue"):
        return Statement("print", statement.span)
    if statement.kind in ("for", "while"):
        return statement
    return statement._replace(body=tuple(map(_without_jumps, statement.body)))
