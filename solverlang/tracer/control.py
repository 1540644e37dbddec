"""Branches, loops and exceptions under symbolic guards."""

import sys
from collections.abc import Callable
from time import monotonic
from typing import Any, NoReturn

from solverlang.terms.build import implies, not_
from solverlang.terms.term import FALSE, TRUE, Term
from solverlang.tracer import calls, iteration, objects, operators, splitting
from solverlang.tracer.lines import users_line
from solverlang.tracer.state import BREAK, CONTINUE, RAISE, RETURN, Exit, Jump, Thunk, current
from solverlang.types.symbolic import Sentinel, SymBool, Union, Unprintable, Value, wrap

_COMPLETED = Sentinel("completed")
_PATIENCE_WITH_PLAIN_TESTS = 100  # times `unroll`, since such a loop usually ends by itself


def if_(test: Value, then: Thunk | None, otherwise: Thunk | None = None) -> None:
    if test is not True and test is not False:
        current().branch(operators.truth(test), then, otherwise)
    elif (arm := then if test else otherwise) is not None:
        arm()


def conditional(test: Value, then: Thunk, otherwise: Thunk) -> Value:
    if test is True or test is False:
        return then() if test else otherwise()
    return current().branch(operators.truth(test), then, otherwise, valued=True)


def and_(first: Value, rest: Thunk) -> Value:
    return conditional(first, rest, lambda: False if type(first) is SymBool else first)


def or_(first: Value, rest: Thunk) -> Value:
    return conditional(first, lambda: True if type(first) is SymBool else first, rest)


def _truth(test: Thunk) -> Value:
    value = test()
    return value if type(value) is bool or type(value) is SymBool else wrap(operators.truth(value))


def all_true(first: Thunk, *rest: Thunk) -> Value:
    return and_(_truth(first), lambda: all_true(*rest)) if rest else _truth(first)


def any_true(first: Thunk, *rest: Thunk) -> Value:
    return or_(_truth(first), lambda: any_true(*rest)) if rest else _truth(first)


def chain(left: Value, link: tuple[str, Thunk], *rest: tuple[str, Thunk]) -> Value:
    right = link[1]()
    result = operators.compare(link[0], left, right)
    return and_(result, lambda: chain(right, *rest)) if rest else result


def function_body(body: Thunk) -> Value:
    def run() -> None:
        body()

    return current().join(RETURN, run)


def return_(value: Value) -> NoReturn:
    current().jump(RETURN, value)


def break_() -> NoReturn:
    current().jump(BREAK, False)


def continue_() -> NoReturn:
    current().jump(CONTINUE)


def turn(body: Thunk) -> None:
    def run() -> None:
        body()

    current().join(CONTINUE, run)


def leave_if(test: Term, kind: int, value: Value = None) -> None:
    if test is not FALSE:
        trace = current()
        trace.branch(test, lambda: trace.jump(kind, value), None)


def go_on(count: int, bound: int, what: str) -> None:
    """Before another turn of a loop or a recursion: end the path if it is
    impossible or too long.
    """
    trace = current()
    step = 1 << max(0, count.bit_length() - 5)  # the solver is asked less often as turns add up
    early = count > trace.hooks.get("shallow", bound)
    asks = count > bound or early or count % step == 0
    if asks and "unchecked" not in trace.hooks and not trace.feasible():
        raise Jump
    if count > bound or early:
        trace.endings.cut_short |= count <= bound
        trace.end(trace.endings.unrolled, f"this {what} can go on past unroll={trace.unroll}")


def while_(test: Thunk, body: Thunk, otherwise: Thunk | None, endless: bool) -> None:
    trace = current()

    def turns() -> bool:
        symbolic = plain = 0
        before = trace.cursor.path
        while True:
            if monotonic() > trace.deadline.end:
                trace.deadline.check()
            value = test()
            condition = TRUE if value is True else trace.decide(operators.truth(value))
            if condition is FALSE:
                return True
            leave_if(not_(condition), BREAK, True)
            if type(value) is not bool or (endless and trace.cursor.path is not before):
                symbolic += 1
                go_on(symbolic, trace.unroll, "loop")
            elif trace.forked and (plain := plain + 1) % trace.unroll == 0:
                bound = _PATIENCE_WITH_PLAIN_TESTS if trace.cursor.path is not before else plain
                go_on(plain // trace.unroll, bound, "loop")
            before = trace.cursor.path
            body()

    exhausted = trace.join(BREAK, turns)
    if otherwise is not None:
        if_(exhausted, otherwise)


def for_(
    source: Value,
    bind: Callable[[Value], Any],
    body: Thunk,
    otherwise: Thunk | None,
    temporary: bool,
    resuming: bool = False,
) -> None:
    def take(item: Value) -> None:
        bind(item)
        body()

    def turns() -> bool:
        if resuming:
            body()
        iteration.each(source, take)
        return True

    def loop() -> None:
        exhausted = current().join(BREAK, turns)
        if otherwise is not None:
            if_(exhausted, otherwise)

    if temporary and isinstance(source, iteration.Iterator) and source.cleans_up:
        finally_(loop, source.close)  # as CPython does when it drops the last reference
    else:
        loop()


def relaxed(test: Term) -> Term:
    """An assertion or assumption, which the search for a core can switch off by its line."""
    switch = current().hooks.get("switch")
    return test if switch is None else implies(switch(users_line()), test)


def assert_(test: Value, message: Thunk | None = None) -> None:
    trace = current()
    trace.endings.asserts = True
    if test is True:
        return
    holds = operators.truth(test)
    failing = not_(relaxed(holds) if "switch" in trace.hooks else holds)
    if message is not None and trace.scope.catching:
        trace.branch(failing, lambda: trace.jump(RAISE, AssertionError(message())), None)
    else:
        trace.raise_if(failing, AssertionError)


def raise_(error: Value, *cause: Value) -> NoReturn:
    in_a_model = (
        sys._getframe(1).f_globals.get("__name__", "").startswith("solverlang.tracer.models")
    )
    if in_a_model and isinstance(error, BaseException) and error.args:
        error.args = (Unprintable(),)  # a model's wording is not Python's

    def throw(one: Value) -> NoReturn:
        if isinstance(one, type) and issubclass(one, BaseException):
            one = calls.call(one)
        if not isinstance(one, BaseException):
            raise TypeError("exceptions must derive from BaseException")
        if cause:  # not logged, as Python allows only an exception here and not a merge of them
            one.__cause__ = cause[0] if isinstance(cause[0], BaseException) else None
        current().jump(RAISE, one)

    splitting.split(error, throw)
    raise Jump


def try_(
    body: Thunk, otherwise: Thunk | None, *handlers: tuple[Thunk | None, Callable[[Value], Any]]
) -> None:
    def attempt() -> Sentinel:
        body()
        return _COMPLETED

    def handle(error: Value, index: int) -> None:
        if index == len(handlers):
            raise_(error)
        kinds, handler = handlers[index]
        matches = True if kinds is None else objects.is_instance(error, kinds())
        if_(matches, lambda: handler(splitting.narrowed(error)), lambda: handle(error, index + 1))

    outcome = current().join(RAISE, attempt)
    if_(operators.compare("Is", outcome, _COMPLETED), otherwise, lambda: handle(outcome, 0))


def finally_(body: Thunk, cleanup: Thunk) -> None:
    def attempt() -> None:
        body()

    trace = current()
    outcome = trace.join(RETURN | BREAK | CONTINUE | RAISE, attempt)
    cleanup()
    for guard, option in outcome.options if type(outcome) is Union else [(TRUE, outcome)]:
        if type(option) is Exit:
            leave_if(guard, option.kind, option.value)
