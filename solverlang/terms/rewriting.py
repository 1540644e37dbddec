"""Substitution and evaluation. Both are iterative, and visit a shared term once."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from solverlang.terms.build import all_of, apply
from solverlang.terms.operators import AND, CALL, CONST, FORALL, LE, LENGTH, NOT, OR, VAR
from solverlang.terms.sorts import ATOM, BOOL, FLOAT, INT, STRING, Sort
from solverlang.terms.term import TRUE, Symbol, Term, const, node, postorder


def rebuilt(term: Term, args: Iterable[Term]) -> Term:
    """The term's operator on other arguments."""
    args = tuple(args)
    return term if args == term.args else apply(term.op, *args, indices=term.value)


def substitute(root: Term, replacements: dict[Term, Term]) -> Term:
    """Replace terms. The mapping gains every term visited, so that it can serve further roots."""
    for term in postorder([root], replacements):
        replacements[term] = rebuilt(term, [replacements[arg] for arg in term.args])
    return replacements[root]


def variables(roots: Iterable[Term]) -> list[Term]:
    """The variables that no quantifier binds."""
    terms = postorder(roots)
    bound = {name for term in terms if term.op is FORALL for name in term.args[:-1]}
    return [term for term in terms if term.op is VAR and term not in bound]


def conjuncts(root: Term) -> list[Term]:
    """Terms whose conjunction is the root, split as far as `and` and `not or` allow."""
    found: dict[Term, None] = {}
    seen: set[Term] = set()
    stack = [root]
    while stack:
        term = stack.pop()
        if term in seen or term is TRUE:
            continue
        seen.add(term)
        if term.op is AND:
            stack += reversed(term.args)
        elif term.op is NOT and term.args[0].op is OR:
            stack += [apply(NOT, arg) for arg in reversed(term.args[0].args)]
        else:
            found[term] = None
    return list(found)


def domain_constraint(name: Term) -> Term:
    """A variable's bounds, spelled out. `le` would fold them to true."""
    if name.sort is not INT and name.sort is not STRING:
        return TRUE
    low, high = name.value.domain
    number = name if name.sort is INT else node(LENGTH, (name,))
    lower = [node(LE, (const(low, INT), number))] if isinstance(low, int) else []
    upper = [node(LE, (number, const(high, INT)))] if isinstance(high, int) else []
    return all_of(lower + upper)


class Lambda(NamedTuple):
    """A function given by a term."""

    parameters: tuple[Term, ...]
    body: Term

    def __call__(self, *args: Term) -> Term:
        return substitute(self.body, dict(zip(self.parameters, args, strict=True)))


def expand_calls(root: Term, expand: Callable[[Symbol, list[Term]], Term | None]) -> Term:
    """Replace the calls of uninterpreted functions, innermost first."""
    done: dict[Term, Term] = {}
    for term in postorder([root]):
        args = [done[arg] for arg in term.args]
        result = expand(term.value[0], args) if term.op is CALL else None
        done[term] = rebuilt(term, args) if result is None else result
    return done[root]


def default_value(of: Symbol) -> Any:
    """The value that a total model gives to a symbol which no constraint mentions."""
    if of.sort is ATOM:
        return of.domain[0]
    if of.domain and not isinstance(of.domain[0], Sort):
        return min(max(0, of.domain[0]), of.domain[1]) if of.sort is INT else "a" * of.domain[0]
    return const({BOOL: False, FLOAT: 0.0, STRING: ""}.get(of.sort, 0), of.sort).value


class Model:
    """A value for every variable, and a meaning for every uninterpreted function."""

    def __init__(
        self, values: Mapping[Term, Any], functions: Mapping[Symbol, Lambda] | None = None
    ) -> None:
        self.values = dict(values)
        self.functions = dict(functions or {})
        self._known = dict(values)

    def __getitem__(self, root: Term) -> Any:
        """The term's value. Raises TypeError if it depends on a quantifier."""
        known = self._known
        for term in postorder([root], known):
            op = term.op
            if op is CONST:
                known[term] = term.value
            elif op is VAR:
                known[term] = default_value(term.value)
            elif op is CALL:
                known[term] = self.call(term.value[0], [known[arg] for arg in term.args])
            else:
                values = [known[arg] for arg in term.args]
                known[term] = op.fold(term.args[0].sort.width, *term.value, *values)
        return known[root]

    def call(self, function: Symbol, values: list[Any]) -> Any:
        if function not in self.functions:
            return default_value(function)
        parameters, body = self.functions[function]
        return Model(dict(zip(parameters, values, strict=True)))[body]
