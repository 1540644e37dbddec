"""Bounded integer linear programs, for HiGHS."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from solverlang.solvers.backend import Backend, Undecided
from solverlang.solvers.theories import Theory
from solverlang.terms import intervals
from solverlang.terms import operators as ops
from solverlang.terms.build import not_
from solverlang.terms.operators import CONST, VAR
from solverlang.terms.rewriting import Model, conjuncts
from solverlang.terms.sorts import BOOL, INT
from solverlang.terms.term import Term, postorder

Linear = dict[int, int]  # coefficients by column; the key _ONE holds the constant
_ONE = -1
_MOST_VALUES = 128
_ALREADY_LINEAR = (VAR, ops.ADD, ops.SUB, ops.MUL)
_LARGEST = 1e6  # with HiGHS's tolerance of 1e-8 below, no rounding can change an integer


def _combined(*parts: tuple[int, Linear]) -> Linear:
    total: Linear = {}
    for factor, form in parts:
        for column, coefficient in form.items():
            total[column] = total.get(column, 0) + factor * coefficient
    return total


class _Table(NamedTuple):
    """A term's value for each value of its only unknown."""

    name: Term
    values: Sequence[int]


def _negated(truth: Linear) -> Linear:
    return _combined((1, {_ONE: 1}), (-1, truth))


class Highs(Backend):
    """Every term becomes a linear form, and a formula a form that is 0 or 1.

    A test or a look-up on one unknown with few values is a sum over a 0-1 column for each value.
    Its relaxation is exact, where that of a chain of comparisons says next to nothing.
    """

    package = "highspy"
    supports = frozenset([Theory.INTEGERS])

    def __init__(self, name: str, theories: frozenset[Theory]) -> None:
        super().__init__(name, theories)
        self._forms: dict[Term, Linear] = {}
        self._columns: list[tuple[int, int]] = []
        self._rows: list[Linear] = []  # each is at most zero
        self._solution: list[float] = []
        self._tables: dict[Term, _Table | None] = {}
        self._indicators: dict[Term, list[Linear]] = {}

    def _column(self, low: int = 0, high: int = 1) -> Linear:
        self._columns.append((low, high))
        return {len(self._columns) - 1: 1}

    def _when(self, truth: Linear, form: Linear, largest: int) -> None:
        """Require `form <= 0` where the truth is 1, given that it is never above `largest`."""
        self._rows.append(_combined((1, form), (-max(largest, 0), _negated(truth))))

    def _at_most(self, a: Term, b: Term) -> Linear:
        gap, truth = _combined((1, self._forms[a]), (-1, self._forms[b])), self._column()
        self._when(truth, gap, a.high - b.low)
        self._when(_negated(truth), _combined((1, {_ONE: 1}), (-1, gap)), b.high - a.low + 1)
        return truth

    def _all(self, truths: list[Linear]) -> Linear:
        every = self._column()
        self._rows += [_combined((1, every), (-1, truth)) for truth in truths]
        self._rows.append(_combined((1, _negated(every)), *[(-1, _negated(t)) for t in truths]))
        return every

    def _choice(self, term: Term, test: Linear, a: Linear, b: Linear) -> Linear:
        gap = _combined((1, a), (-1, b))
        if not any(value for column, value in gap.items() if column != _ONE):
            return _combined((1, b), (gap.get(_ONE, 0), test))
        low, high = intervals.either(*term.args) if term.sort is INT else (0, 1)
        result = self._column(low, high)
        for truth, form in ((test, a), (_negated(test), b)):
            for sign in (1, -1):
                self._when(truth, _combined((sign, result), (-sign, form)), high - low)
        return result

    def _translate(self, term: Term, args: list[Linear]) -> Linear:
        op = term.op
        if op is CONST:
            return {_ONE: int(term.value)}
        if op is VAR:
            return self._column(term.low, term.high) if term.sort is INT else self._column()
        if op is ops.ADD or op is ops.SUB:
            return _combined((1, args[0]), (1 if op is ops.ADD else -1, args[1]))
        if op is ops.MUL:
            return _combined((term.args[1].value, args[0]))
        if op is ops.NOT:
            return _negated(args[0])
        if op is ops.AND:
            return self._all(args)
        if op is ops.OR:
            return _negated(self._all([_negated(arg) for arg in args]))
        if op is ops.ITE:
            return self._choice(term, *args)
        if op is ops.LE:
            return self._at_most(*term.args)
        if op is ops.EQ and term.args[0].sort is BOOL:
            return self._choice(term, args[0], args[1], _negated(args[1]))
        if op is ops.EQ:
            return self._all([self._at_most(*term.args), self._at_most(*term.args[::-1])])
        raise Undecided(f"{op.name} is not linear")

    def _tabulate(self, term: Term) -> _Table | None:
        if term.op is VAR:
            few = term.sort is INT and term.high - term.low < _MOST_VALUES
            return _Table(term, range(term.low, term.high + 1)) if few else None
        tables = {arg: self._tables[arg] for arg in term.args if arg.op is not CONST}
        known = [table for table in tables.values() if table]
        if not known or len(known) < len(tables) or len({table.name for table in known}) > 1:
            return None
        count = len(known[0].values)
        columns = [t.values if (t := tables.get(arg)) else [arg.value] * count for arg in term.args]
        rows = zip(*columns, strict=True)
        return _Table(known[0].name, [term.op.fold(0, *term.value, *row) for row in rows])

    def _table(self, root: Term) -> _Table | None:
        for term in postorder([root], self._tables):
            self._tables[term] = self._tabulate(term)
        return self._tables[root]

    def _sum_over(self, name: Term, weights: Sequence[int]) -> Linear:
        if name not in self._indicators:
            values, form = range(name.low, name.high + 1), self._form(name)
            self._indicators[name] = [self._column() for _ in values]
            for total, parts in ({_ONE: 1}, [1] * len(values)), (form, values):
                gap = _combined((1, total), (-1, self._sum_over(name, parts)))
                self._rows += [gap, _combined((-1, gap))]
        return _combined(*zip(map(int, weights), self._indicators[name], strict=True))

    def _looked_up(self, term: Term) -> _Table | None:
        return None if term.op in _ALREADY_LINEAR else self._tables[term]

    def _form(self, root: Term) -> Linear:
        self._table(root)
        for term in postorder([root], self._forms, lambda t: () if self._looked_up(t) else t.args):
            if term.sort is INT and max(-term.low, term.high) > _LARGEST:
                raise Undecided(f"it is exact only on integers bounded by {_LARGEST:,.0f}")
            if table := self._looked_up(term):
                self._forms[term] = self._sum_over(*table)
            elif term not in self._forms:
                self._forms[term] = self._translate(term, [self._forms[arg] for arg in term.args])
        return self._forms[root]

    def _differ(self, a: _Table, b: _Table) -> None:
        for value in set(a.values) & set(b.values):
            both = [(1, self._sum_over(t.name, [v == value for v in t.values])) for t in (a, b)]
            self._rows.append(_combined((-1, {_ONE: 1}), *both))

    def add(self, formulas: Sequence[Term]) -> None:
        for formula in formulas:
            denied = conjuncts(not_(formula))  # one row says that they do not all hold
            if len(denied) == 1 and denied[0].op is ops.EQ:
                a, b = map(self._table, denied[0].args)
                if a and b:
                    self._differ(a, b)
                    continue
            parts = [(-1, _negated(self._form(part))) for part in denied]
            self._rows.append(_combined((1, {_ONE: 1}), *parts))

    def _solve(self, extra: list[Linear], objective: Linear, seconds: float) -> bool | None:
        """True if solved, False if time ran out on a solution, and None if there is none."""
        import highspy

        highs = highspy.Highs()
        options = {
            "output_flag": False,
            "mip_rel_gap": 0.0,
            "mip_feasibility_tolerance": 1e-8,
            "threads": 1,
            "time_limit": seconds,
        }
        for option, value in options.items():
            highs.setOptionValue(option, value)
        for column, (low, high) in enumerate(self._columns or [(0, 0)]):
            highs.addCol(objective.get(column, 0), low, high, 0, [], [])
            highs.changeColIntegrality(column, highspy.HighsVarType.kInteger)
        for row in self._rows + extra:
            entries = {column: value for column, value in row.items() if column != _ONE and value}
            highs.addRow(
                -highspy.kHighsInf, -row.get(_ONE, 0), len(entries), [*entries], [*entries.values()]
            )
        highs.run()
        status = highs.getModelStatus()
        if status == highspy.HighsModelStatus.kInfeasible:
            return None
        if highs.getInfo().primal_solution_status != highspy.kSolutionStatusFeasible:
            raise Undecided(highs.modelStatusToString(status))
        self._solution = list(highs.getSolution().col_value)
        return bool(status == highspy.HighsModelStatus.kOptimal)

    def check(self, assumptions: Sequence[Term]) -> bool:
        rows = [_negated(self._form(term)) for term in assumptions]
        return self._solve(rows, {}, math.inf) is not None

    def minimize(self, objective: Term, seconds: float) -> bool | None:
        return self._solve([], self._form(objective), seconds)

    def model(self) -> Model:
        names = {name: next(iter(form)) for name, form in self._forms.items() if name.op is VAR}
        values = {name: round(self._solution[column]) for name, column in names.items()}
        return Model({name: bool(v) if name.sort is BOOL else v for name, v in values.items()})
