"""Queries as formulas for other tools."""

from collections.abc import Callable
from typing import Any, Literal

from solverlang.errors import SolverlangError
from solverlang.queries.query import Query, start, unexplored_reason
from solverlang.solvers.encodings import NumberedAtoms
from solverlang.solvers.smtlib import script
from solverlang.terms.build import all_of
from solverlang.terms.operators import CONST, VAR
from solverlang.terms.rewriting import conjuncts, substitute
from solverlang.terms.sorts import ATOM
from solverlang.terms.term import Term, atom_variable, const, postorder


def formula(
    function: Callable[..., Any],
    query: Literal["verify", "solve"] = "verify",
    *,
    solver: str | None = None,
    timeout: float | None = None,
    unroll: int | None = None,
) -> Term:
    """The term whose models are the function's counterexamples, or its solutions.

    Enum members, None and literal strings appear in it as numbers.
    """
    if query not in ("verify", "solve"):
        raise SolverlangError(f"the query must be 'verify' or 'solve', not {query!r}")
    traced = Query(function, *start(solver, timeout, unroll))
    if reason := unexplored_reason(traced.run, traced.ask):
        raise SolverlangError(f"the formula would leave out some inputs: {reason}")
    root = traced.run.failed if query == "verify" else traced.run.finished
    codes: dict[Any, int] = {}
    numbered = {}
    for term in postorder([root]):
        if term.sort is ATOM and term.op is CONST:
            numbered[term] = const(codes.setdefault(term.value, len(codes)), ATOM)
        elif term.sort is ATOM and term.op is VAR:
            domain = tuple(codes.setdefault(value, len(codes)) for value in term.value.domain)
            numbered[term] = atom_variable(term.value.name, domain)
    if not numbered:
        return root
    encoded, domains = NumberedAtoms().encode([substitute(root, numbered)])
    return all_of(domains + encoded)


def to_smtlib(
    function: Callable[..., Any], query: Literal["verify", "solve"] = "verify", **options: Any
) -> str:
    """An SMT-LIB script that is unsat just when the function is proved, or has no solution."""
    return script(conjuncts(formula(function, query, **options)))
