"""Path conditions, as a tree whose branches share their beginnings."""

from solverlang.terms.build import all_of, and_, any_of, not_
from solverlang.terms.operators import AND, CONST, NOT, OR
from solverlang.terms.term import FALSE, TRUE, Term

_DEEPEST_FACT = 3


class Path:
    """The conjunction of `condition` and the conditions above it."""

    __slots__ = ("_term", "condition", "depth", "facts", "parent")

    def __init__(self, parent: "Path | None" = None, condition: Term = TRUE) -> None:
        self.parent: Path = parent or self
        self.condition = condition
        self.depth: int = parent.depth + 1 if parent else 0
        self.facts: list[Term] = []
        self._term = None if parent else TRUE

    @property
    def term(self) -> Term:
        missing, path = [], self
        while (term := path._term) is None:
            missing.append(path)
            path = path.parent
        for path in reversed(missing):
            term = path._term = and_(term, path.condition)
        return term

    def since(self, ancestor: "Path") -> list[Term]:
        conditions, path = [], self
        while path is not ancestor:
            conditions.append(path.condition)
            path = path.parent
        return conditions[::-1]

    def common_ancestor(self, other: "Path") -> "Path":
        path = self
        while path is not other:
            if path.depth > other.depth:
                path = path.parent
            else:
                other = other.parent
        return path


class Cursor:
    """The current path, and the tests whose outcome it fixes."""

    __slots__ = ("known", "path")

    def __init__(self) -> None:
        self.path = Path()
        self.known: dict[Term, Term] = {}

    def extend(self, condition: Term) -> None:
        if condition is not TRUE:
            self.path = Path(self.path, condition)
            self._learn(condition, TRUE, _DEEPEST_FACT)

    def _learn(self, term: Term, truth: Term, depth: int) -> None:
        if term.op is NOT:
            term, truth = term.args[0], FALSE if truth is TRUE else TRUE
        if term not in self.known:
            self.known[term] = truth
            self.path.facts.append(term)
            if depth and term.op is (AND if truth is TRUE else OR):
                for arg in term.args:
                    self._learn(arg, truth, depth - 1)

    def retreat(self, ancestor: Path) -> None:
        path, known = self.path, self.known
        while path is not ancestor:
            for fact in path.facts:
                del known[fact]
            path = path.parent
        self.path = path

    def decide(self, test: Term, depth: int = _DEEPEST_FACT) -> Term:
        """TRUE or FALSE if the path settles the test without a solver; else the test."""
        op = test.op
        if op is NOT:
            inner = self.decide(test.args[0], depth)
            return not_(inner) if inner.op is CONST else test
        if (truth := self.known.get(test)) is not None:
            return truth
        if depth and (op is AND or op is OR):
            parts = [self.decide(arg, depth - 1) for arg in test.args]
            if any(part.op is CONST for part in parts):
                whole = all_of(parts) if op is AND else any_of(parts)
                return whole if whole.op is CONST else test
        return test
