"""Rules with type variables, copied at each type where they can be used.

The copies form an ordinary grammar with one nonterminal a type, so every engine reads them.
"""

import itertools
from collections.abc import Collection, Iterator, Sequence

from solverlang.errors import GrammarError
from solverlang.grammar.rules import Rule
from solverlang.types.base import Type
from solverlang.types.generics import (
    Bindings,
    Tree,
    nesting,
    substituted,
    subtrees,
    tree_of,
    type_from,
    unify,
    variables,
)

MOST_INSTANCES = 50_000
_Use = tuple[str, Tree]  # a nonterminal at a type


def _matches(
    wanted: Sequence[_Use], pools: Sequence[list[Tree]], so: Bindings
) -> Iterator[Bindings]:
    """Each way of giving the children types from their pools."""
    if not wanted:
        yield so
        return
    pattern = substituted(wanted[0][1], so)
    if not variables(pattern):
        if pattern in pools[0]:
            yield from _matches(wanted[1:], pools[1:], so)
        return
    for option in pools[0]:
        if unify(pattern, option, bindings := dict(so)):
            yield from _matches(wanted[1:], pools[1:], bindings)


def _productive(rules: Sequence[Rule], goal: Tree) -> dict[_Use, list[tuple[Rule, Bindings]]]:
    """The copies that derive a program, found from the leaves up.

    Two bounds keep them finite. A variable that no child settles ranges over the types, other
    than functions, that are written in the grammar, and no type nests deeper than one written.
    """
    written = [goal, *[tree_of(kind) for r in rules for kind in (r.result, *r.slot_types)]]
    deepest = max(map(nesting, written))
    ground = [p for tree in written for p in subtrees(tree) if not variables(p)]
    sizes = list(dict.fromkeys(p for p in ground if p[0][0] == "size"))
    data = list(dict.fromkeys(p for p in ground if p[0][0] not in ("size", "function")))
    found: dict[_Use, list[tuple[Rule, Bindings]]] = {}
    old: dict[str, list[Tree]] = {}
    new: dict[str, list[Tree]] = {}
    for round_ in itertools.count():
        known = len(found)
        for rule in rules:
            wanted = [(s.nonterminal, tree_of(s.type)) for s in rule.slots if s.is_child]
            before = [old.get(name, []) for name, _ in wanted]
            latest = [new.get(name, []) for name, _ in wanted]
            both = [a + b for a, b in zip(before, latest, strict=True)]
            # Each combination is met once: in the round when its newest child is new.
            splits = [[*before[:i], latest[i], *both[i + 1 :]] for i in range(len(wanted))]
            result, slots = tree_of(rule.result), [tree_of(kind) for kind in rule.slot_types]
            names = variables((("tuple",), result, *slots))
            for pools in splits if round_ or wanted else [[]]:
                for bindings in _matches(wanted, pools, {}):
                    free = [name for name in names if name not in bindings]
                    for picks in itertools.product(*[sizes if n[0] == "#" else data for n in free]):
                        whole = bindings | dict(zip(free, picks, strict=True))
                        if nesting(made := substituted(result, whole)) <= deepest:
                            found.setdefault((rule.nonterminal, made), []).append((rule, whole))
            if sum(map(len, found.values())) > MOST_INSTANCES:
                raise rule.error(
                    f"brings the grammar past {MOST_INSTANCES:,} uses of rules at different "
                    "types; give it fewer type variables"
                )
        if len(found) == known:
            break
        for name, trees in new.items():
            old.setdefault(name, []).extend(trees)
        new = {}
        for name, tree in list(found)[known:]:
            new.setdefault(name, []).append(tree)
    return found


def instantiate(
    rules: Sequence[Rule], generic: Collection[str], start: str, goal: Type
) -> tuple[dict[str, list[Rule]], dict[str, Type]]:
    """The rules of each nonterminal that the start can reach at its type, and their types."""
    root = start, tree_of(goal)
    found, order = _productive(rules, root[1]), {rule: i for i, rule in enumerate(rules)}
    if root not in found:
        raise GrammarError(f"no program of {start} has the type {goal}; add a rule that gives it")
    keys, types = {root: start}, {start: goal}
    alternatives: dict[str, list[Rule]] = {}
    for use in (waiting := [root]):
        copies = alternatives[keys[use]] = []
        for rule, bindings in sorted(found[use], key=lambda pair: order[pair[0]]):
            parameters = []
            for parameter in rule.parameters:
                tree = substituted(tree_of(parameter.type), bindings)
                if parameter.is_child:
                    if (child := (parameter.nonterminal, tree)) not in keys:
                        kind = type_from(tree)
                        keys[child] = f"{child[0]}<{kind}>" if child[0] in generic else child[0]
                        types[keys[child]] = kind
                        waiting.append(child)
                    parameter = parameter._replace(nonterminal=keys[child], type=types[keys[child]])
                elif parameter.type.name != (kind := type_from(tree)).name:
                    parameter = parameter._replace(type=kind)
                parameters.append(parameter)
            copies.append(rule.at(keys[use], types[keys[use]], parameters))
    return alternatives, types
