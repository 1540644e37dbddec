"""The state of one symbolic run: its path, its write log, and how paths split and join.

Every write goes through `Trace.write`, which logs the old value in the innermost scope that
may have to undo it. A fork runs each arm from the same state and merges what they wrote. A path
that leaves early (return, break, raise) is parked, with its writes, at the scope where it
lands, and is merged with the other arrivals when that scope closes.
"""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from time import monotonic
from typing import Any, NamedTuple, NoReturn

from solverlang.deadline import Deadline
from solverlang.errors import LiftError, SolverlangError
from solverlang.terms.build import all_of, implies, not_, opposite, or_
from solverlang.terms.term import FALSE, TRUE, Term
from solverlang.tracer.lines import Line, users_line
from solverlang.tracer.paths import Cursor, Path
from solverlang.tracer.places import Cell, Contents, Name, Place
from solverlang.types.merging import merge, merge_all
from solverlang.types.symbolic import Unprintable, Value

RETURN, BREAK, CONTINUE, RAISE, YIELD, EXHAUSTED = (1 << bit for bit in range(6))
Thunk = Callable[[], Value]
Writes = dict[Place, Value]
_NOT_THE_PROGRAMS = (SolverlangError, RecursionError, MemoryError)
_OWN_CLASSES = (
    *("SymBool", "SymInt", "SymReal", "SymFloat", "SymStr", "SymAtom", "SymBits", "SymTuple"),
    *(
        "SymRange",
        "'Union'",
        "'View'",
        "'Hidden'",
        "'Generator'",
        "'Unprintable'",
        "'_Over",
        "'Term'",
    ),
    "module 'solverlang.",
)


class Ending(NamedTuple):
    """A path that stopped before the end of the query."""

    path: Path
    line: Line
    cause: Any  # the class of an uncaught exception, or a message


class Endings:
    """Why paths stopped. Together with the path that runs to the end, they cover every input."""

    def __init__(self) -> None:
        self.raised: list[Ending] = []
        self.excluded: list[Ending] = []  # by an assumption
        self.unrolled: list[Ending] = []  # at the `unroll` bound
        self.unlifted: list[Ending] = []
        self.cut_short = False  # some of `unrolled` stopped before the bound, as a first try
        self.asserts = False  # whether any assertion or assumption was met
        self.costs: list[tuple[Path, Value]] = []


class Scope:
    """A stretch of execution that paths can be forked in, or can land at the end of.

    `parent` follows the Python stack. `outer` is where a jump goes next, which skips a generator
    while it is running its consumer's loop body. A place born at or after `epoch` is seen by no
    other path, so writes to it need no log.
    """

    __slots__ = ("arrivals", "catching", "epoch", "log", "outer", "parent", "stops")

    def __init__(self, parent: "Scope | None", stops: int, outer: "Scope | None" = None) -> None:
        self.parent, self.stops = parent, stops
        self.outer = outer = outer or parent
        self.log: Writes = parent.log if parent else {}
        self.epoch: int = parent.epoch if parent else 1
        self.catching: bool = bool(stops & RAISE or (outer and outer.catching))
        self.arrivals: list[Arrival] | None = None


class Arrival(NamedTuple):
    path: Path
    value: Value
    writes: Writes
    clock: int


class Exit:
    """A jump that a `finally` block is holding up."""

    __slots__ = ("kind", "value")

    def __init__(self, kind: int, value: Value) -> None:
        self.kind, self.value = kind, value


class Jump(BaseException):
    """Unwinds the current path to the scope where it lands, or ends it if there is none."""

    __slots__ = ("landing", "value")

    def __init__(self, landing: Scope | None = None, value: Value = None) -> None:
        self.landing, self.value = landing, value


def _is_about_symbols(error: BaseException) -> bool:
    """Whether Python is objecting to one of the tracer's own objects, as it never would in a plain
    run.
    """
    if (
        type(error) not in (TypeError, AttributeError)
        or not error.args
        or type(error.args[0]) is not str
    ):
        return False
    return any(name in error.args[0] for name in _OWN_CLASSES)


class Trace:
    """One symbolic run. `current()` is the one that this thread is in."""

    def __init__(self, deadline: Deadline, unroll: int, possible: Callable[[Term], bool]) -> None:
        self.deadline, self.unroll, self.possible = deadline, unroll, possible
        self.cursor = Cursor()
        self.context = TRUE  # what holds outside the isolated run that is going on, if any
        self.endings = Endings()
        self.root = self.scope = Scope(None, 0)
        self.clock = 1
        self.merges = 0
        self.tests: list[Term] = []  # of the open arms
        self.activations: dict[Any, Any] = {}
        self.depth, self.deepest = 0, 1000  # of calls
        self.hooks: dict[str, Any] = {}
        self.twins: dict[Any, Any] = {}  # lifted functions, by their originals
        self.borrowed: dict[int, Any] = {}
        self._places: dict[tuple[int, str], Name] = {}
        self._births: dict[int, tuple[int, Any]] = {}

    @property
    def forked(self) -> bool:
        """Whether some other path shares the state, so that every effect must be logged."""
        return self.scope.epoch > 1

    def cell(self, value: Value) -> Cell:
        return Cell(self.clock, value)

    def born(self, new: Value) -> Value:
        """Note an object that no earlier path can reach."""
        if self.scope.epoch > 1:
            self._births[id(new)] = self.clock, new
        return new

    def place(self, kind: type[Name], owner: Any, key: str = "", parent: Any = None) -> Name:
        found = self._places.get((id(owner), key))
        if found is None:
            born = self._births.get(id(owner if parent is None else parent), (0,))[0]
            found = self._places[id(owner), key] = kind(born, owner, key)
        return found

    def write(self, place: Place, value: Value) -> None:
        scope = self.scope
        if place.born < scope.epoch and place not in scope.log:
            scope.log[place] = place.value
        place.value = value

    def touch(self, container: Any) -> None:
        """Log a container before it is changed in place."""
        place: Any = self.place(Contents, container)
        place.touches += 1
        scope = self.scope
        if place.born < scope.epoch and place not in scope.log:
            scope.log[place] = place.value

    def decide(self, test: Term) -> Term:
        return self.cursor.decide(test)

    def feasible(self, extra: Term = TRUE) -> bool:
        """False only if a solver shows that no input reaches this point with `extra` true."""
        return self.possible(all_of([self.context, self.cursor.path.term, extra]))

    def end(self, endings: list[Ending], cause: Any) -> NoReturn:
        endings.append(Ending(self.cursor.path, users_line(), cause))
        raise Jump

    def end_if(self, test: Term, endings: list[Ending], cause: Any) -> None:
        cursor = self.cursor
        test = cursor.decide(test)
        if test is TRUE:
            self.end(endings, cause)
        if test is not FALSE:
            endings.append(Ending(Path(cursor.path, test), users_line(), cause))
            cursor.extend(not_(test))

    def raise_if(self, test: Term, kind: type[BaseException], *args: Value) -> None:
        if test is FALSE:
            return
        if self.scope.catching:
            # Python's own wording varies between versions, so it is not guessed at.
            error = kind(*args) if kind is KeyError or not args else kind(Unprintable())
            self.branch(test, lambda: self.jump(RAISE, error), None)
        else:
            self.end_if(test, self.endings.raised, kind)

    def jump(self, kind: int, value: Value = None) -> NoReturn:
        raise self._route(kind, value)

    def _route(self, kind: int, value: Value, error: BaseException | None = None) -> Jump:
        scope: Scope | None = self.scope
        while scope is not None and not scope.stops & kind:
            scope = scope.outer
        if scope is None:
            self.endings.raised.append(Ending(self.cursor.path, users_line(error), type(value)))
        elif scope.stops & (scope.stops - 1):  # only `finally` stops several kinds
            value = Exit(kind, value)
        return Jump(scope, value)

    def as_jump(self, error: BaseException) -> Jump:
        """Where a path goes after an exception. One that is not the program's own goes on up."""
        if isinstance(error, Jump):
            return error
        if isinstance(error, LiftError) or _is_about_symbols(error):
            message = (
                str(error) if isinstance(error, LiftError) else f"this cannot be lifted ({error})"
            )
            self.endings.unlifted.append(Ending(self.cursor.path, users_line(error), message))
            return Jump()
        if isinstance(error, _NOT_THE_PROGRAMS) or not isinstance(error, Exception):
            raise error
        jump = self._route(RAISE, error, error)
        error.__traceback__ = None
        return jump

    def _park(self, jump: Jump) -> None:
        if (landing := jump.landing) is None:
            return
        self.clock += 1
        writes: Writes = {}
        inherited, own_log = landing.log, landing.arrivals is not None
        if landing.arrivals is None:
            landing.arrivals = []
        log = inherited if own_log else {}
        scope: Any = self.scope
        seen = None
        while True:
            if scope.log is inherited:
                scope.log = log
            if scope.log is not seen:
                seen = scope.log
                writes.update({place: place.value for place in seen if place not in writes})
            scope.epoch = self.clock
            if scope is landing:
                break
            scope = scope.parent
        landing.arrivals.append(Arrival(self.cursor.path, jump.value, writes, self.clock))

    def branch(
        self, test: Term, then: Thunk | None, otherwise: Thunk | None, valued: bool = False
    ) -> Value:
        test = self.cursor.decide(test)
        if test is TRUE or test is FALSE:
            arm = then if test is TRUE else otherwise
            return None if arm is None else arm()
        return self.fork([(test, then), (not_(test), otherwise)], valued)

    def fork(self, arms: Sequence[tuple[Term, Thunk | None]], valued: bool = True) -> Value:
        """Run each arm under its guard, and merge. Exactly one guard holds on this path."""
        if monotonic() > self.deadline.end:
            self.deadline.check()
        cursor, parent = self.cursor, self.scope
        base, began = cursor.path, self.clock + 1
        results: list[tuple[Term, Value, Writes]] = []
        olds: Writes = {}
        survival: list[Term] = []
        for guard, thunk in arms:
            if thunk is None:
                results.append((guard, None, {}))
                continue
            scope = self.scope = Scope(parent, 0)
            self.clock = scope.epoch = self.clock + 1
            log = scope.log = {}
            cursor.extend(guard)
            entry = cursor.path
            self.tests.append(guard)
            try:
                value = thunk()
                if (path := cursor.path) is not entry:
                    rest = path.condition if path.parent is entry else all_of(path.since(entry))
                    survival.append(implies(guard, rest))
                writes = {}
                for place in log:
                    writes[place] = place.value
                results.append((guard, value, writes))
                olds.update(log)
            except BaseException as error:
                self._park(self.as_jump(error))
                survival.append(not_(guard))
            finally:
                self.tests.pop()
                for place, old in log.items():
                    place.value = old
                cursor.retreat(base)
                self.scope = parent
        if not results:
            raise Jump
        for condition in survival:
            cursor.extend(condition)
        self.merges += len(olds) + valued
        for place, old in olds.items():
            if place.born < began:
                merged = results[-1][2].get(place, old)
                for guard, _, writes in results[-2::-1]:
                    merged = merge(guard, writes.get(place, old), merged)
                self.write(place, merged)
            else:
                self.write(place, next(w[place] for _, _, w in results if place in w))
        return merge_all([(guard, value) for guard, value, _ in results]) if valued else None

    def join(self, stops: int, thunk: Thunk, outer: Scope | None = None) -> Value:
        """Run a thunk, and merge its value with those of the jumps that land here."""
        parent = self.scope
        scope = self.scope = Scope(parent, stops, outer)
        try:
            try:
                value = thunk()
            except BaseException as error:
                jump = self.as_jump(error)
                if scope.arrivals is not None:
                    self._park(jump)
                elif jump.landing is scope:
                    return jump.value
                else:
                    raise jump from None
            else:
                if scope.arrivals is None:
                    return value
                self._park(Jump(scope, value))
        finally:
            self.scope = parent
            if scope.arrivals is not None:
                for place, old in scope.log.items():
                    place.value = old
        return self._merge_arrivals(scope.arrivals)

    def _merge_arrivals(self, arrivals: list[Arrival]) -> Value:
        last = arrivals[-1]
        ancestor, rest = last.path, list[Term]()
        tests = []  # latest first: each tells an arrival from all those after it
        for arrival in reversed(arrivals[:-1]):
            common = arrival.path.common_ancestor(ancestor)
            mine, theirs = arrival.path.since(common), ancestor.since(common) + rest
            plain = mine and theirs and opposite(mine[0], theirs[0])
            tests.append(mine[0] if plain else all_of(mine))
            if plain:
                rest = [implies(mine[0], all_of(mine[1:])), implies(theirs[0], all_of(theirs[1:]))]
            else:
                rest = [or_(all_of(mine), all_of(theirs))]
            ancestor, rest = common, [term for term in rest if term is not TRUE]
        common = ancestor.common_ancestor(self.cursor.path)
        self.cursor.retreat(common)
        for condition in ancestor.since(common) + rest:
            self.cursor.extend(condition)
        earlier = list(zip(tests, reversed(arrivals[:-1]), strict=True))
        for place in {place: None for arrival in arrivals for place in arrival.writes}:
            old = place.value
            value = last.writes.get(place, old)
            for test, arrival in earlier:
                if place.born < arrival.clock:
                    value = merge(test, arrival.writes.get(place, old), value)
            self.merges += 1
            self.write(place, value)
        value = last.value
        for test, arrival in earlier:
            value = merge(test, arrival.value, value)
        return value


ACTIVE: ContextVar[Trace] = ContextVar("trace")
current = ACTIVE.get
