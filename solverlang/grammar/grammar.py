"""A set of rules, and the description-length prior that it defines."""

import copy
import math
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from typing import Any, TypeVar, overload

from solverlang.errors import GrammarError
from solverlang.files import FilePath
from solverlang.grammar.binding import check_bound
from solverlang.grammar.instances import instantiate
from solverlang.grammar.markers import Role
from solverlang.grammar.program import Program
from solverlang.grammar.rules import Parameter, Rule, nonterminal_of, read_rule
from solverlang.types.annotations import type_of
from solverlang.types.base import Type
from solverlang.types.generics import is_generic

F = TypeVar("F", bound=Callable[..., Any])


def _unchanged(value: Any) -> Any:
    return value


class Grammar:
    """Rules, each a typed Python function, for the programs of a start nonterminal."""

    def __init__(self, start: Any) -> None:
        self.start = nonterminal_of(start)
        if not self.start:
            raise GrammarError(
                'start must be a nonterminal, such as Annotated[int, sl.Nonterminal("Expr")], not '
                f"{start!r}"
            )
        self.rules: dict[str, Rule] = {}
        self._binders: tuple[Rule, ...] = ()  # rules with lazy children, even ones since removed
        self.types: dict[str, Type] = {self.start: type_of(start)}
        # The nonterminals that have been written with a type variable, and so have many types.
        self.generic = frozenset([self.start] if is_generic(self.types[self.start]) else [])
        self.declared: dict[
            str, Type
        ] = {}  # every input that a rule has named, even one since removed

    @overload
    def rule(self, template: F, /) -> F: ...
    @overload
    def rule(
        self, template: str | None = None, /, *, weight: float = 1, name: str | None = None
    ) -> Callable[[F], F]: ...
    def rule(self, template: Any = None, /, *, weight: float = 1, name: str | None = None) -> Any:
        """Add the decorated function as a rule, and leave it as it is.

        The template prints it, with `{parameter}` for each part. A rule's probability is its
        share of the weights of its nonterminal's rules.
        """
        if callable(template):
            return self.rule()(template)

        def decorate(function: F) -> F:
            self.add(read_rule(function, name, template, weight))
            return function

        return decorate

    def add_input(self, name: str, nonterminal: Any, *, weight: float = 1) -> None:
        """Add the rule, of the same name, that reads an input as a program of a nonterminal."""
        if not (owner := nonterminal_of(nonterminal)) or not name.isidentifier():
            raise GrammarError(
                f"add_input takes a Python name and a nonterminal, not {name!r} and {nonterminal!r}"
            )
        kind = type_of(nonterminal)
        self.add(
            Rule(name, _unchanged, owner, kind, [Parameter(name, Role.INPUT, kind)], name, weight)
        )

    def add(self, rule: Rule) -> None:
        old = self.rules.get(rule.name)
        # Running a notebook's cell again redefines a rule. A loop that makes many must name them.
        if old is not None and getattr(old.function, "__code__", 0) is getattr(
            rule.function, "__code__", 1
        ):
            raise rule.error("is added twice; give each its own name=")
        kept = [other for other in self.rules.values() if other is not old]
        inputs = {
            p.name: p.type for other in kept for p in other.parameters if p.role is Role.INPUT
        }
        uses = [(rule.nonterminal, rule.result, self.types)]
        uses += [(p.nonterminal, p.type, self.types) for p in rule.parameters if p.is_child]
        generic = self.generic | {name for name, kind, _ in uses if is_generic(kind)}
        uses += [(p.name, p.type, inputs) for p in rule.parameters if p.role is Role.INPUT]
        for name, kind, known in uses:
            if known is inputs and is_generic(kind):
                raise rule.error(f"has a type variable in its input {name}; give that one type")
            if known.get(name, kind).name != kind.name and (known is inputs or name not in generic):
                raise rule.error(
                    f"is ill-typed: it has {name} as {kind}, but elsewhere that is {known[name]}"
                )
        for name, kind, known in uses:
            known.setdefault(name, kind)
        self.rules[rule.name], self.generic = rule, generic
        self.declared |= inputs
        if any(p.role is Role.LAZY for p in rule.parameters):
            self._binders += (rule,)
        self._forget()

    def _forget(self) -> None:
        for name in ("alternatives", "rule_bits", "heights"):
            vars(self).pop(name, None)

    def copy(self, start: Any = None) -> "Grammar":
        """A grammar with the same rules, to which more can be added. It may have another start."""
        other = copy.copy(self) if start is None else Grammar(start)
        goal = {other.start: other.types[other.start]} if other.start in self.generic else {}
        other.rules, other.types = dict(self.rules), {**other.types, **self.types, **goal}
        other.generic |= self.generic
        other.declared, other._binders = dict(self.declared), self._binders
        other._forget()
        return other

    def without(self, *names: str) -> "Grammar":
        """A copy that lacks the rules of these names."""
        other = self.copy()
        for name in names:
            self[name]
            other.rules.pop(name, None)
        return other

    def only(self, *names: str) -> "Grammar":
        """A copy that has just the rules of these names."""
        kept = [self[name].name for name in names]
        return self.without(*[name for name in self.rules if name not in kept])

    def __getitem__(self, name: str) -> Rule:
        if name not in self.rules:
            raise GrammarError(
                f"there is no rule named {name!r}; the rules are {', '.join(self.rules)}"
            )
        return self.rules[name]

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules.values())

    def program(self, rule: str, *parts: Any) -> Program:
        """The program made by a rule from its children and the values of its holes, in order."""
        return Program.checked(self, self[rule], parts)

    def load(self, path: FilePath) -> Program:
        """A program of this grammar that was saved with `Program.save`."""
        return Program.load(path, self)

    @cached_property
    def alternatives(self) -> dict[str, list[Rule]]:
        """The rules of each nonterminal that the start can reach.

        A generic nonterminal is split into one for each of its types, once the start has a type.
        """
        found: dict[str, list[Rule]] = {}
        if self.generic and not is_generic(goal := self.types[self.start]):
            found, types = instantiate(list(self), self.generic, self.start, goal)
            self.types |= types
            return found
        waiting = [self.start]
        for nonterminal in waiting:
            if nonterminal not in found:
                found[nonterminal] = [rule for rule in self if rule.nonterminal == nonterminal]
                waiting += [child for rule in found[nonterminal] for child in rule.children]
        return found

    @cached_property
    def rule_bits(self) -> dict[str, float]:
        totals: dict[str, float] = {}
        for rule in self:
            totals[rule.nonterminal] = totals.get(rule.nonterminal, 0) + rule.weight
        return {rule.name: math.log2(totals[rule.nonterminal] / rule.weight) for rule in self}

    @cached_property
    def heights(self) -> dict[str, float]:
        """The depth of the shallowest program of each nonterminal."""
        return least_heights(self.alternatives)

    @property
    def inputs(self) -> dict[str, Type]:
        """The inputs that the rules read."""
        names = {rule.name for rules in self.alternatives.values() for rule in rules}
        reachable = [rule for rule in self if rule.name in names]
        return {
            p.name: p.type for rule in reachable for p in rule.parameters if p.role is Role.INPUT
        }

    def check(self) -> None:
        """Raise GrammarError if a nonterminal that the start can reach derives no program."""
        if is_generic(goal := self.types[self.start]):
            raise GrammarError(
                f"the start has the type {goal}, with variables; say which type is wanted, with "
                f"grammar.copy(start={self.start}[...])"
            )
        reachable = [rule for rules in self.alternatives.values() for rule in rules]
        check_bound(reachable, self._binders, self.declared)
        barren = [name for name, height in self.heights.items() if height == math.inf]
        for name in barren:
            if not self.alternatives[name]:
                users = [rule.name for rule in self if name in rule.children]
                needed = f", but the rule {users[0]} needs it" if users else ""
                raise GrammarError(
                    f"the nonterminal {name} derives nothing: it has no rules{needed}"
                )
        if barren:
            raise GrammarError(
                f"the nonterminal {barren[-1]} derives nothing: each of its rules recurs for ever; "
                "add one that ends"
            )

    def usable(self, inputs: Collection[str]) -> dict[str, list[Rule]]:
        """Like `alternatives`, without the rules that need an input outside these."""
        self.check()
        given = {
            name: [rule for rule in rules if rule.inputs <= set(inputs)]
            for name, rules in self.alternatives.items()
        }
        heights = least_heights(given)
        if heights[self.start] == math.inf:
            missing = ", ".join(name for name in self.inputs if name not in inputs)
            raise GrammarError(
                f"every program of the grammar needs an input that is not given ({missing})"
            )
        return {
            name: [r for r in rules if all(heights[c] < math.inf for c in r.children)]
            for name, rules in given.items()
        }

    def __repr__(self) -> str:
        def shown(rule: Rule) -> str:
            names = [slot.nonterminal or f"<{slot.type}>" for slot in rule.slots]
            return Program.layout(rule, names, placeholders=True)

        return "\n".join(
            f"{name} -> {' | '.join(map(shown, rules))}"
            for name, rules in self.alternatives.items()
        )


def least_heights(alternatives: dict[str, list[Rule]]) -> dict[str, float]:
    heights = dict.fromkeys(alternatives, math.inf)
    while True:
        new = {
            name: min(
                (1 + max([heights[c] for c in rule.children], default=0) for rule in rules),
                default=math.inf,
            )
            for name, rules in alternatives.items()
        }
        if new == heights:
            return heights
        heights = new
