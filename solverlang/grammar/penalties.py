"""Description lengths as weighted soft constraints, and the search for the least."""

import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import reduce

from solverlang.deadline import Deadline
from solverlang.errors import SolverlangError
from solverlang.queries.descent import Descent, minimum
from solverlang.queries.results import Status
from solverlang.solvers.session import Session, check
from solverlang.terms import operators as ops
from solverlang.terms.build import add, and_, any_of, apply, integer, ite, not_
from solverlang.terms.finite import Finite
from solverlang.terms.rewriting import Model, conjuncts
from solverlang.terms.sorts import FLOAT, INT, REAL
from solverlang.terms.term import FALSE, TRUE, Term, const, postorder
from solverlang.tracer import arithmetic
from solverlang.types.symbolic import Scalar, Union, Value, python_type

_UNIT = 1 << 20  # weights are whole multiples of this fraction of a bit
_SUMS = {ops.ADD: 1, ops.FADD: 1, ops.SUB: -1, ops.FSUB: -1}


class Penalties:
    """A number of bits, as a constant plus a weight for each formula that holds.

    `rest` has the costs with too many values for that: (guard, factor, term).
    """

    def __init__(self, finite: Finite) -> None:
        self._finite = finite
        self.weights: dict[Term, float] = {}
        self.rest: list[tuple[Term, float, Term]] = []

    def include(self, other: "Penalties", times: float = 1.0) -> None:
        for formula, weight in other.weights.items():
            self.weights[formula] = self.weights.get(formula, 0.0) + times * weight
        self.rest += [(guard, times * factor, term) for guard, factor, term in other.rest]

    def _charge(self, guard: Term, weight: float) -> None:
        if weight and (formula := self._finite.lower(guard)) is not FALSE:
            if weight < 0 and formula is not TRUE:
                self._charge(TRUE, weight)
                formula, weight = not_(formula), -weight
            self.weights[formula] = self.weights.get(formula, 0.0) + weight

    def charge(self, guard: Term, bits: Value) -> None:
        if type(bits) is Union:
            for condition, option in bits.options:
                self.charge(and_(guard, condition), option)
        elif not arithmetic.is_number(python_type(bits)):
            raise SolverlangError(
                f"a cost must be a number of bits, not a {python_type(bits).__name__}"
            )
        elif not isinstance(bits, Scalar):
            self._charge(guard, float(bits))
        else:
            self._split(
                guard, bits.term if bits.term.sort in (REAL, FLOAT) else arithmetic.int_term(bits)
            )

    def _split(self, outer: Term, root: Term) -> None:
        """Sums are charged part by part, which is linear where their cases would multiply."""
        stack = [(outer, 1.0, root)]
        while stack:
            guard, factor, term = stack.pop()
            op, args = term.op, term.args
            if op in _SUMS:
                stack += [(guard, factor, args[0]), (guard, factor * _SUMS[op], args[1])]
            elif (
                op in (ops.MUL, ops.FMUL, ops.FDIV, ops.RATIO)
                and args[1].op is ops.CONST
                and args[1].value
            ):
                scale = float(args[1].value)
                stack.append(
                    (
                        guard,
                        factor * scale if op in (ops.MUL, ops.FMUL) else factor / scale,
                        args[0],
                    )
                )
            elif op in (ops.TO_REAL, ops.REAL_TO_FLOAT):
                stack.append((guard, factor, args[0]))
            elif op is ops.BITS_TO_FLOAT and args[0].op is ops.TO_BITS:
                stack.append((guard, factor, args[0].args[0]))
            elif (
                op is ops.ITE and args[1].op in _SUMS and args[1].args[0] is args[2]
            ):  # if test: total += part
                stack += [
                    (guard, factor, args[2]),
                    (and_(guard, args[0]), factor * _SUMS[args[1].op], args[1].args[1]),
                ]
            elif (cases := self._finite.cases(term)) is not None:
                self.steps(guard, [(factor * float(value.value), test) for test, value in cases])
            else:
                self.rest.append((guard, factor, term))

    def steps(self, guard: Term, cases: list[tuple[float, Term]]) -> None:
        """Charge (bits, test) cases by the steps between them, which cores prove one at a time."""
        cases = sorted(cases, key=lambda case: case[0])
        for index, (level, _) in enumerate(cases):
            reached = any_of(test for _, test in cases[index:]) if index else TRUE
            self._charge(and_(guard, reached), level - cases[index - 1][0] if index else level)
            if level == math.inf:
                break

    @property
    def forbidden(self) -> list[Term]:
        return [not_(formula) for formula, weight in self.weights.items() if weight == math.inf]

    def total(self, model: Model) -> float:
        paid = [weight for formula, weight in self.weights.items() if model[formula]]
        return math.fsum(
            [
                *paid,
                *[factor * float(model[term]) for guard, factor, term in self.rest if model[guard]],
            ]
        )

    def whole_weights(self) -> dict[Term, int]:
        scaled = {
            f: round(w * _UNIT) for f, w in self.weights.items() if f is not TRUE and w < math.inf
        }
        return {formula: weight for formula, weight in scaled.items() if weight}

    def objective(self) -> Term:
        """The total as one term, up to a constant and a positive factor."""
        parts = [
            ite(formula, integer(weight), integer(0))
            for formula, weight in self.whole_weights().items()
        ]
        real = any(term.sort is not INT for _, _, term in self.rest)
        parts = [apply(ops.TO_REAL, part) for part in parts] if real else parts
        sort = REAL if real else INT
        for guard, factor, term in self.rest:
            number = (
                apply(ops.FLOAT_TO_REAL if term.sort is FLOAT else ops.TO_REAL, term)
                if term.sort is not sort
                else term
            )
            scale = const(Fraction(round(factor * _UNIT)) if real else round(factor * _UNIT), sort)
            parts.append(ite(guard, apply(ops.MUL, number, scale), const(0, sort)))
        return reduce(add, parts)


def _independent(formulas: Iterable[Term]) -> list[list[Term]]:
    """Groups of formulas that share no unknown."""
    formulas = list(formulas)
    leaders: dict[object, object] = {}

    def leader(item: object) -> object:
        while (above := leaders.setdefault(item, item)) is not item:
            leaders[item] = leaders[above]
            item = above
        return item

    for term in postorder(formulas):
        for part in (*term.args, *([ops.CALL] if term.op is ops.CALL else [])):
            if getattr(part, "op", None) is not ops.CONST:
                leaders[leader(term)] = leader(part)
    groups: dict[object, list[Term]] = {}
    for formula in formulas:
        groups.setdefault(leader(formula), []).append(formula)
    return list(groups.values())


def least_bits(
    solver: str,
    constraints: Sequence[Term],
    penalties: Penalties,
    deadline: Deadline,
    preferences: Sequence[Term] = (),
    on_better: Callable[[Model], None] = lambda _: None,
) -> Descent:
    """The model with the fewest bits. Among equals, it has the fewest preferences true."""
    hard = [part for formula in (*constraints, *penalties.forbidden) for part in conjuncts(formula)]
    if penalties.rest:
        return minimum(solver, hard, penalties.objective(), deadline, on_better)
    if FALSE in hard:
        return Descent(Status.UNSAT)
    weights = {
        formula: weight * (len(preferences) + 1)
        for formula, weight in penalties.whole_weights().items()
    }
    for formula in preferences:
        if formula.op is not ops.CONST:
            weights[formula] = weights.get(formula, 0) + 1
    required = dict.fromkeys(hard)
    groups = sorted(_independent({**required, **weights}), key=len)
    values: dict[Term, object] = {}

    def report(model: Model) -> None:
        on_better(Model(values | model.values))

    if len(groups) > 1 and hard:  # a whole model first, so that there is one at any time
        first = check(solver, deadline, *hard)
        if first.model is None:
            return Descent(Status.UNSAT if first.decided else Status.UNKNOWN, None, first.reason)
        values |= first.model.values
    reason = ""
    for index, group in enumerate(groups):
        share = deadline.within(deadline.remaining * min(1, 2 / (len(groups) - index)))
        with Session(solver, [formula for formula in group if formula in required]) as session:
            own = {formula: weights[formula] for formula in group if formula in weights}
            answer = session.minimize_weight(share, own, report)
        if answer.model is None and (answer.decided or (len(groups) == 1 and hard)):
            return Descent(Status.UNSAT if answer.decided else Status.UNKNOWN, None, answer.reason)
        values |= answer.model.values if answer.model else {}
        reason = reason or (
            deadline.reason if not answer.decided and share.expired else answer.reason
        )
    return Descent(Status.FEASIBLE if reason else Status.OPTIMAL, Model(values), reason)
