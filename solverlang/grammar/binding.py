"""Finding a `Bound` variable that no rule can bind, which is surely misspelt."""

import ast
from collections.abc import Collection, Iterable
from types import FunctionType

from solverlang.errors import LiftError
from solverlang.grammar.markers import Role
from solverlang.grammar.rules import Rule
from solverlang.tracer import source


def _keywords(rule: Rule) -> set[str | None]:
    """What a rule passes to its lazy children. None stands for names that cannot be seen."""
    lazy = {p.name for p in rule.parameters if p.role is Role.LAZY}
    if type(rule.function) is not FunctionType or hasattr(rule.function, "__wrapped__"):
        return {None}
    try:
        nodes = list(ast.walk(source.find(rule.function).node))
    except LiftError:
        return {None}
    calls = {node.func: node for node in nodes if isinstance(node, ast.Call)}
    uses = [node for node in nodes if isinstance(node, ast.Name) and node.id in lazy]
    if any(use not in calls for use in uses):
        return {None}
    return {keyword.arg for use in uses for keyword in calls[use].keywords}


def check_bound(rules: Iterable[Rule], binders: Iterable[Rule], inputs: Collection[str]) -> None:
    read = {p.name: r for r in rules for p in r.parameters if p.role is Role.BOUND}
    if not read or None in (bound := set().union(*map(_keywords, binders))):
        return
    for name, rule in read.items():
        if name not in bound and name not in inputs:
            passed = ", ".join(sorted(filter(None, bound))) or "none"
            raise rule.error(
                f"reads {name}, which no rule passes to a lazy child; those passed are: {passed}"
            )
