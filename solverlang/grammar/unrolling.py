"""Every program of a grammar up to a depth, as one symbolic program (Algorithm 1 of Ellis et al.).

Each node has an unknown that selects its rule. The rules of a node share their children and
holes, so the formula grows with the largest rule and not with the number of rules.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cache, partial
from typing import Any

from solverlang.errors import AnnotationError, GrammarError
from solverlang.grammar.grammar import Grammar, least_heights
from solverlang.grammar.program import DEEPEST, Environment, Program, applier, bind_inputs
from solverlang.grammar.rules import Rule
from solverlang.queries.query import MISTAKES
from solverlang.terms.build import and_, any_of, eq, integer
from solverlang.terms.rewriting import Model
from solverlang.terms.sorts import INT
from solverlang.terms.term import FALSE, TRUE, Term, variable
from solverlang.tracer import calls, operators, running, splitting
from solverlang.tracer.paths import Path
from solverlang.tracer.primitives import Excluded
from solverlang.tracer.running import Run, reached
from solverlang.tracer.state import Jump, current
from solverlang.types.decoding import Decoder, snapshot
from solverlang.types.symbolic import Scalar, Value

MOST_NODES = 20_000


class _Node:
    def __init__(self, rules: list[Rule]) -> None:
        self.rules = rules
        selector = variable("rule", INT, 0, len(rules) - 1) if len(rules) > 1 else integer(0)
        self.chosen = [eq(selector, integer(index)) for index in range(len(rules))]
        self.slots: list[list[Any]] = []  # for each rule, a node or a hole's value for each slot


def _keys(rule: Rule) -> Iterator[tuple[Any, int]]:
    """Names for a rule's slots, which are equal where two rules can share one."""
    seen: Counter[Any] = Counter()
    for slot in rule.slots:
        kind = slot.nonterminal or (rule.name, slot.name)
        yield kind, seen[kind]
        seen[kind] += 1


class Shape:
    """Which rules fit at each depth, and how large the unrolling would be."""

    def __init__(self, grammar: Grammar, inputs: Collection[str]) -> None:
        self.grammar, self.usable = grammar, grammar.usable(inputs)
        self.heights = least_heights(self.usable)
        self.shallowest = int(self.heights[grammar.start])
        self.nodes = cache(self._nodes)

    def rules(self, nonterminal: str, depth: int) -> list[Rule]:
        return [
            r for r in self.usable[nonterminal] if all(self.heights[c] < depth for c in r.children)
        ]

    def _nodes(self, nonterminal: str, depth: int) -> int:
        keys = {key for rule in self.rules(nonterminal, depth) for key in _keys(rule)}
        return 1 + sum(self.nodes(kind, depth - 1) for kind, _ in keys if isinstance(kind, str))

    def fits(self, depth: int) -> bool:
        return depth <= 100 and self.nodes(self.grammar.start, depth) <= MOST_NODES

    def least_bits_beyond(self, depth: int) -> float:
        """A lower bound on the bits of any program that is deeper than this.

        Infinite if none is.
        """
        own = {
            rule: self.grammar.rule_bits[rule.name]
            + sum(s.type.flat_bits or 0 for s in rule.slots if not s.is_child)
            for rules in self.usable.values()
            for rule in rules
        }
        least = dict.fromkeys(self.usable, math.inf)

        def total(rule: Rule) -> float:
            return own[rule] + sum(least[child] for child in rule.children)

        for _ in range(len(own) + 1):
            least = {
                name: min(map(total, rules), default=math.inf)
                for name, rules in self.usable.items()
            }
        deep = least
        for _ in range(depth):
            deep = {
                name: min(
                    (total(r) - least[c] + deep[c] for r in rules for c in r.children),
                    default=math.inf,
                )
                for name, rules in self.usable.items()
            }
        return deep[self.grammar.start]


def checked_depth(depth: int | None) -> None:
    if depth is not None and (type(depth) is not int or not 1 <= depth <= DEEPEST):
        raise GrammarError(
            f"depth must be a whole number from 1 to {DEEPEST}, not {depth!r}; leave it out to "
            "search deeper and deeper"
        )


class Unrolled:
    """Make one inside a run. It can then be called, in that run or a later one, like a program."""

    def __init__(self, shape: Shape, depth: int) -> None:
        self.grammar, self._shape = shape.grammar, shape
        if not shape.fits(depth):
            raise GrammarError(
                f"unrolling the grammar to depth {depth} would take more than {MOST_NODES:,} "
                "nodes; "
                "lower depth=, or split rules with many children"
            )
        self.costs: list[tuple[Term, Value]] = []  # bits, each paid where its guard holds
        self.preferences: list[Term] = []  # among programs of equal bits, avoid these
        self._checked: set[Rule] = set()
        self._root = self._grow(self.grammar.start, depth, TRUE)

    def _grow(self, nonterminal: str, depth: int, used: Term) -> _Node:
        node = _Node(self._shape.rules(nonterminal, depth))
        users: dict[Any, list[Term]] = {}
        for rule, chosen in zip(node.rules, node.chosen, strict=True):
            for key in _keys(rule):
                users.setdefault(key, []).append(chosen)
        bits = [self.grammar.rule_bits[rule.name] for rule in node.rules]
        self.costs.append((used, min(bits)))
        self.costs += [
            (and_(used, chosen), own - min(bits))
            for chosen, own in zip(node.chosen, bits, strict=True)
        ]
        made: dict[Any, Any] = {}
        for rule in node.rules:
            for key, slot in zip(_keys(rule), rule.slots, strict=True):
                if key not in made:
                    needed = (
                        used
                        if len(users[key]) == len(node.rules)
                        else and_(used, any_of(users[key]))
                    )
                    made[key] = (
                        self._grow(slot.nonterminal, depth - 1, needed)
                        if slot.is_child
                        else self._hole(rule, slot, needed)
                    )
            node.slots.append([made[key] for key in _keys(rule)])
        return node

    def _hole(self, rule: Rule, slot: Any, used: Term) -> Value:
        try:
            value = running.fresh(slot.type, slot.name)
        except AnnotationError as error:
            raise rule.error(f"has a hole that a solver cannot fill: {error}") from None
        flat = slot.type.flat_bits
        self.costs.append((used, calls.call(slot.type.bits, value) if flat is None else flat))
        if isinstance(value, Scalar) and slot.type.size == 2:
            self.preferences.append(and_(used, operators.equal(value, list(slot.type.values())[1])))
        return snapshot(value)

    def decode(self, model: Model, node: _Node | None = None) -> Program:
        node = node or self._root
        index = next(index for index, chosen in enumerate(node.chosen) if model[chosen])
        parts = [
            self.decode(model, s) if type(s) is _Node else Decoder(model)(s)
            for s in node.slots[index]
        ]
        return Program(self.grammar, node.rules[index], tuple(parts))

    @calls.intrinsic()
    def __call__(self, *args: Value, **inputs: Value) -> Value:
        return self.run(bind_inputs(self.grammar, args, inputs))

    def run(self, environment: Environment) -> Value:
        trace = current()
        context = and_(trace.context, trace.cursor.path.term)
        outcomes: dict[tuple[_Node, int], tuple[Run, Environment]] = {}

        def evaluate(node: _Node, environment: Environment) -> Value:
            # A node is traced once, on a path of its own, however many rules use it.
            key = node, id(environment)
            if key not in outcomes:
                shared = (
                    context
                    if environment is outermost
                    else and_(trace.context, trace.cursor.path.term)
                )
                run = running.isolated(partial(self._choose, node, environment, evaluate), shared)
                # The writes that made the value are undone when the arm that first needs it ends.
                outcomes[key] = run._replace(value=snapshot(run.value)), environment
            value = _resume(outcomes[key][0])
            return snapshot(value) if node.rules[0].result.mutable else value

        outermost = environment
        return evaluate(self._root, environment)

    def _choose(self, node: _Node, environment: Environment, evaluate: Any) -> Value:
        def arm(index: int) -> Value:
            rule = node.rules[index]
            slots = [
                partial(evaluate, slot) if type(slot) is _Node else slot
                for slot in node.slots[index]
            ]
            if rule in self._checked:
                return applier(rule, slots, partial(calls.call, rule.function))(environment)
            return applier(rule, slots, partial(self._first_call, rule))(environment)

        return splitting.by_case(list(zip(node.chosen, range(len(node.rules)), strict=True)), arm)

    def _first_call(self, rule: Rule, *args: Value) -> Value:
        self._checked.add(rule)
        return _resume(checked_call(rule, args))


def checked_call(rule: Rule, args: tuple[Value, ...]) -> Run:
    """Trace a rule on a path of its own, and report it if it is ill-typed."""
    run = running.isolated(lambda: calls.call(rule.function, *args))
    for ending in run.endings.raised:
        if issubclass(ending.cause, MISTAKES) and current().feasible(ending.path.term):
            raise rule.mistake(f"{ending.cause.__name__} at {ending.line}: {ending.line.text}")
    if run.finished is not FALSE:
        rule.check_result(run.value)
    return run


def _resume(run: Run) -> Value:
    """Take an isolated run's outcome as that of the current path."""
    trace, endings = current(), run.endings
    base = trace.cursor.path
    trace.endings.costs += [(Path(base, path.term), bits) for path, bits in endings.costs]
    if run.finished is TRUE:
        return run.value
    for inner, outer in (
        (endings.unlifted, trace.endings.unlifted),
        (endings.unrolled, trace.endings.unrolled),
    ):
        outer += [ending._replace(path=Path(base, ending.path.term)) for ending in inner]
    failures = endings.raised + [ending._replace(cause=Excluded) for ending in endings.excluded]
    for cause in dict.fromkeys(ending.cause for ending in failures):
        alike = [ending for ending in failures if ending.cause is cause]
        if trace.scope.catching and cause is not Excluded:
            trace.raise_if(reached(alike), cause)
        else:
            trace.endings.raised.append(
                alike[0]._replace(path=Path(trace.cursor.path, reached(alike)))
            )
    if run.finished is FALSE:
        raise Jump
    trace.cursor.extend(run.finished)
    return run.value
