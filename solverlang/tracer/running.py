"""Starting and finishing a symbolic run."""

import gc
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from solverlang.config import Settings
from solverlang.deadline import Deadline
from solverlang.errors import LiftError
from solverlang.solvers.session import Session
from solverlang.terms.build import all_of, and_, any_of, not_
from solverlang.terms.rewriting import Model
from solverlang.terms.term import FALSE, TRUE, Term
from solverlang.tracer import calls, lifting, operators, profiling, state
from solverlang.tracer.paths import Cursor
from solverlang.tracer.places import Place
from solverlang.tracer.state import Ending, Endings, Scope, Thunk, Trace, current
from solverlang.types.base import Type
from solverlang.types.symbolic import Value

_PATIENCE = 2.0  # seconds for one "can this loop go on?"; without an answer, it goes on
_FRAMES_PER_CALL = 30
_MANY_OBJECTS = 50_000
_ALLOCATIONS_A_COLLECTION = 5_000_000


def reached(endings: list[Ending]) -> Term:
    return any_of(ending.path.term for ending in endings)


class Run(NamedTuple):
    """What a thunk does on every input. `value` means something only where `finished` holds."""

    value: Value
    finished: Term
    endings: Endings
    written: tuple[Place, ...] = ()

    @property
    def unexplored(self) -> Term:
        return reached(self.endings.unrolled + self.endings.unlifted)

    @property
    def failed(self) -> Term:
        """Where an exception escapes. Negating the other outcomes gives the smaller formula."""
        if not self.endings.raised:
            return FALSE
        return all_of(map(not_, [self.finished, reached(self.endings.excluded), self.unexplored]))


def isolated(thunk: Thunk, context: Term | None = None) -> Run:
    """Run a thunk on a path of its own, so that its outcome can be used under several guards.

    The outcome holds wherever `context` does, which by default is the current path.
    """
    trace = current()
    saved = trace.cursor, trace.endings, trace.scope, trace.context
    trace.context = and_(trace.context, trace.cursor.path.term) if context is None else context
    trace.cursor, trace.endings = Cursor(), Endings()
    scope = trace.scope = Scope(trace.scope, 0)
    scope.outer, scope.catching = None, False
    try:
        return Run(thunk(), trace.cursor.path.term, trace.endings)
    except BaseException as error:
        trace.as_jump(error)
        return Run(None, FALSE, trace.endings)
    finally:
        saved[1].cut_short |= trace.endings.cut_short
        trace.cursor, trace.endings, trace.scope, trace.context = saved


class _Fresh:
    def assume(self, condition: Term) -> None:
        trace = current()
        trace.end_if(not_(condition), trace.endings.excluded, "its type")

    def refine(self, predicate: Callable[[Any], Any], value: Value) -> None:
        self.assume(operators.truth(calls.call(predicate, value)))


def fresh(kind: Type, name: str) -> Value:
    """A new unknown of a type, inside a run."""
    return kind.fresh(name, _Fresh())


class _Feasibility:
    def __init__(self, solver: str, deadline: Deadline) -> None:
        self.session, self._deadline = Session(solver), deadline
        self._witness = Model({})

    def __call__(self, condition: Term) -> bool:
        try:
            if self._witness[condition]:
                return True
        except TypeError:  # a quantifier, which only a solver can evaluate
            pass
        answer = self.session.check(self._deadline.within(_PATIENCE), [condition])
        self._deadline.check()
        self._witness = answer.model or self._witness
        return not answer.unsat


_lock = threading.Lock()
_running = 0
_interpreter: Any = None


@contextmanager
def _room_to_trace() -> Iterator[int]:
    """Lifted calls take more frames than plain ones, and make many terms that are in no cycle."""
    global _running, _interpreter
    with _lock:
        if not _running:
            _interpreter = sys.getrecursionlimit(), gc.get_threshold()
            sys.setrecursionlimit(_interpreter[0] * _FRAMES_PER_CALL)
            gc.set_threshold(_ALLOCATIONS_A_COLLECTION, 50, 100)
        _running += 1
    try:
        yield _interpreter[0]
    finally:
        with _lock:
            _running -= 1
            if not _running:
                sys.setrecursionlimit(_interpreter[0])
                if gc.get_count()[0] > _MANY_OBJECTS and not gc.get_freeze_count():
                    gc.freeze()  # with the next line, ages them all without visiting any
                    gc.unfreeze()
                gc.set_threshold(*_interpreter[1])


def run(thunk: Thunk, settings: Settings, deadline: Deadline, **hooks: Any) -> Run:
    """Trace a thunk, then undo all that it wrote to objects that existed before."""
    possible = _Feasibility(settings.solver, deadline)
    trace = Trace(deadline, settings.unroll, possible)
    trace.hooks = {"lift": lifting.lifted, **hooks}
    token = state.ACTIVE.set(trace)
    try:
        with _room_to_trace() as trace.deepest, possible.session, profiling.observing(trace):
            outcome = isolated(thunk, TRUE)._replace(written=tuple(trace.root.log))
    finally:
        state.ACTIVE.reset(token)
        for place, old in trace.root.log.items():
            place.value = old
    for ending in outcome.endings.unlifted:
        if ending.path.term is TRUE:
            raise lift_error(ending)
    return outcome


def lift_error(ending: Ending) -> LiftError:
    return LiftError(f"{ending.line}: {ending.cause}\n    {ending.line.text}".rstrip())
