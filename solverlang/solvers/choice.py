"""Choosing solvers and encodings for a formula."""

from typing import Literal, NamedTuple

from solverlang.errors import SolverError
from solverlang.solvers import registry
from solverlang.solvers.theories import Census, Theory
from solverlang.terms import operators as ops

Goal = Literal["check", "minimize", "soft"]
Stages = tuple[str, ...]  # the names of the encodings to apply, in order
_LONGEST_TEXT = 500
_WIDEST_INTEGER = 1 << 300
_ERRATIC = {Theory.STRINGS, Theory.NONLINEAR, Theory.QUANTIFIERS, Theory.FLOATS}
_PATIENCE = 0.5  # seconds that the first solver has to itself on an erratic theory


class Plan(NamedTuple):
    """One attempt at a problem. It starts after `delay` seconds, or when earlier ones give up."""

    solver: str
    encoding: Stages
    theories: frozenset[Theory]
    delay: float = 0.0
    remote: bool = False


def _encodings(census: Census) -> list[tuple[Stages, frozenset[Theory]]]:
    """The exact encodings of the problem with the theories of each, the most promising first."""
    theories, stages = frozenset(census.theories), Stages(["atoms"])
    options = [(stages, theories)]
    spelled = Theory.STRINGS in theories and census.longest_text <= _LONGEST_TEXT
    if spelled and not theories & {Theory.FUNCTIONS, Theory.QUANTIFIERS}:
        theories, stages = theories - {Theory.STRINGS} | {Theory.INTEGERS}, (*stages, "characters")
        options.insert(0, (stages, theories))
    if Theory.INTEGERS in theories and census.largest_integer < _WIDEST_INTEGER:
        rest = theories - {Theory.INTEGERS, Theory.NONLINEAR, Theory.CONVERSIONS}
        if rest <= {Theory.BITS, Theory.FLOATS, Theory.QUANTIFIERS}:
            helps = spelled or theories & {Theory.BITS, Theory.NONLINEAR, Theory.FLOATS}
            options.insert(0 if helps else 1, ((*stages, "cases", "bits"), rest | {Theory.BITS}))
    if census.bits_only_compared and theories <= {Theory.BITS, Theory.INTEGERS}:
        order = "signed order" if ops.BVSLE in census.bit_operators else "unsigned order"
        options.insert(0, ((*stages, order), frozenset([Theory.INTEGERS])))
    return options


def _plan(name: str, census: Census) -> Plan | None:
    if name == "sat":
        return Plan(name, (), frozenset(census.theories)) if census.finite else None
    supported = registry.load(registry.reference(name)).supports
    for encoding, theories in _encodings(census):
        if theories <= supported:
            return Plan(name, encoding, theories)
    return None


def _ranking(census: Census, goal: Goal) -> list[str]:
    theories = _encodings(census)[0][1]
    names = ["cvc5", "z3"] if Theory.STRINGS in theories else ["z3", "cvc5"]
    if Theory.BITS in theories or Theory.FLOATS in theories:
        names.insert(0, "bitwuzla")
    if goal == "soft" or census.suits_clauses:
        names.insert(0, "sat")
    elif census.fits_clauses:
        names.insert(1, "sat")
    if goal == "minimize" and census.linear_program:
        names.insert(0, "highs")
    return [name for name in names if registry.is_installed(name)]


def choose(solver: str, census: Census, goal: Goal) -> list[Plan]:
    """The attempts to make, given the `solver` setting."""
    if solver not in registry.STRATEGIES:
        if (plan := _plan(solver, census)) is None:
            supported = registry.load(registry.reference(solver)).supports
            lacking = ", ".join(sorted(census.theories - supported)) or "unknowns with many values"
            raise SolverError(f"{solver} does not support {lacking}; use solver='auto' or 'z3'")
        return [plan]
    plans = [plan for name in _ranking(census, goal) if (plan := _plan(name, census))]
    if solver == "portfolio":
        delays = [0.0, 0.02, 0.02]
    else:
        counts = goal == "check" and census.fits_clauses and census.combines_unknowns
        delays = [0.0, _PATIENCE] if counts or plans[0].theories & _ERRATIC else [0.0]
    delays += [float("inf")] * len(plans)
    return [plan._replace(delay=delay) for plan, delay in zip(plans, delays, strict=False)]
