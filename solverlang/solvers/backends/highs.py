"""Bounded integer linear programs, for HiGHS."""

from collections.abc import Sequence

from solverlang.solvers.backend import Backend, Undecided
from solverlang.solvers.theories import Theory
from solverlang.terms import intervals
from solverlang.terms import operators as ops
from solverlang.terms.operators import CONST, VAR
from solverlang.terms.rewriting import Model
from solverlang.terms.sorts import BOOL, INT
from solverlang.terms.term import Term, postorder

Linear = dict[int, int]  # coefficients by column; the key _ONE holds the constant
_ONE = -1
_LARGEST = 1e6  # with HiGHS's tolerance of 1e-8 below, no rounding can change an integer


def _combined(*parts: tuple[int, Linear]) -> Linear:
    total: Linear = {}
    for factor, form in parts:
        for column, coefficient in form.items():
            total[column] = total.get(column, 0) + factor * coefficient
    return total


def _negated(truth: Linear) -> Linear:
    return _combined((1, {_ONE: 1}), (-1, truth))


class Highs(Backend):
    """Every term becomes a linear form, and a formula a form that is 0 or 1."""

    package = "highspy"
    supports = frozenset([Theory.INTEGERS])

    def __init__(self, name: str, theories: frozenset[Theory]) -> None:
        super().__init__(name, theories)
        self._forms: dict[Term, Linear] = {}
        self._columns: list[tuple[int, int]] = []
        self._rows: list[Linear] = []  # each is at most zero
        self._solution: list[float] = []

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
        if term.sort is INT and max(-term.low, term.high) > _LARGEST:
            raise Undecided(f"it is exact only on integers bounded by {_LARGEST:,.0f}")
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

    def _form(self, root: Term) -> Linear:
        for term in postorder([root], self._forms):
            self._forms[term] = self._translate(term, [self._forms[arg] for arg in term.args])
        return self._forms[root]

    def add(self, formulas: Sequence[Term]) -> None:
        self._rows += [_negated(self._form(formula)) for formula in formulas]

    def _solve(self, extra: list[Linear], objective: Linear) -> bool:
        import highspy

        highs = highspy.Highs()
        options = {
            "output_flag": False,
            "mip_rel_gap": 0.0,
            "mip_feasibility_tolerance": 1e-8,
            "threads": 1,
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
        if status not in (highspy.HighsModelStatus.kOptimal, highspy.HighsModelStatus.kInfeasible):
            raise Undecided(highs.modelStatusToString(status))
        self._solution = list(highs.getSolution().col_value)
        return bool(status == highspy.HighsModelStatus.kOptimal)

    def check(self, assumptions: Sequence[Term]) -> bool:
        return self._solve([_negated(self._form(term)) for term in assumptions], {})

    def minimize(self, objective: Term) -> bool | None:
        return self._solve([], self._form(objective)) or None

    def model(self) -> Model:
        names = {name: next(iter(form)) for name, form in self._forms.items() if name.op is VAR}
        values = {name: round(self._solution[column]) for name, column in names.items()}
        return Model({name: bool(v) if name.sort is BOOL else v for name, v in values.items()})
