"""Statements mean under a symbolic guard what they mean in CPython."""

import contextlib
import functools
import itertools
from typing import Annotated

from annotated_types import Interval, MaxLen
from support import assert_exact, cases

import solverlang as sl

Small = Annotated[int, Interval(ge=-3, le=4)]
Smalls = Annotated[list[Small], MaxLen(3)]
counter = 0


def case_branches(a: Small, b: Small):
    if a > b:
        c = a - b
    elif a == b:
        return "same"
    else:
        c = None
    return c, a and b, a or b, not a, a < b <= 2, (a if b else "no")


def case_name_bound_on_one_arm(a: Small):
    if a > 0:
        b = 1
    if a > 2:
        del b
    return b


def case_break_continue_else(a: Small, b: Small):
    log = []
    for i in range(5):
        if i == a:
            continue
        if i == b:
            break
        log.append(i)
    else:
        log.append("else")
    while a > 0:
        a -= 1
        if a == b:
            break
    else:
        log.append(a)
    return log, i, a


def case_nested_loops_with_return(a: Small, b: Small):
    total = 0
    for i in range(a):
        for j in range(i, b, 2):
            if i + j == 4:
                return -total
            total += j
    return total


def case_while_true(a: Small):
    steps = 0
    while True:
        if a <= 0:
            break
        a, steps = a - 2, steps + 1
    return a, steps


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def is_even(n):
    return True if n == 0 else is_odd(n - 1)


def is_odd(n):
    return False if n == 0 else is_even(n - 1)


def case_recursion(a: Small):
    return fibonacci(a + 2), is_even(abs(a))


class Custom(Exception):
    def __init__(self, code):
        super().__init__("custom", code)
        self.code = code


def risky(a):
    if a == 1:
        raise Custom(a + 1)
    if a == 2:
        raise KeyError(a)
    return 6 // a


def case_exceptions(a: Small, b: Small):
    log = []
    try:
        try:
            log.append(risky(a))
            log.append([1, 2][b])
        except (ZeroDivisionError, IndexError):
            log.append("caught")
            if b == 3:
                raise
        except Custom as error:
            log.append(error.code)
            raise ValueError(f"bad {b}") from error
        else:
            log.append("else")
        finally:
            log.append("finally")
    except ValueError as error:
        log.append(str(error))
    return log


def case_finally_and_jumps(a: Small, b: Small):
    log = []

    def inner():
        for i in range(3):
            try:
                if i == a:
                    continue
                if i == b:
                    break
                if a + b == i:
                    return "early"
                assert a != -1, "message"
            finally:
                log.append(i)
                if b == -2:
                    return "overridden"  # noqa: B012
        return "late"

    try:
        return inner(), log
    except AssertionError as error:
        return error.args[0][:7], log


class Manager:
    def __init__(self, log, swallow):
        self.log, self.swallow = log, swallow

    def __enter__(self):
        self.log.append("enter")
        return 5

    def __exit__(self, kind, error, _):
        self.log.append(kind and kind.__name__)
        return self.swallow


@contextlib.contextmanager
def managed(log):
    log.append("before")
    try:
        yield 7
    except KeyError:
        log.append("handled")
    finally:
        log.append("after")


def case_with(a: Small, swallow: bool):
    log = []
    with Manager(log, swallow) as five, managed(log) as seven:
        if a == 3:
            return log
        log.append(risky(a) + five + seven)
    with contextlib.suppress(ZeroDivisionError):
        log.append(1 // (a + 1))
    return log


def case_match(xs: Smalls, a: Small | None):
    subject = xs if a is None else {"key": a, "other": 1} if a > 2 else (a, xs) if a > 0 else a
    match subject:
        case []:
            return "empty"
        case [0 | 1 as first, *rest] if rest:
            return first, rest
        case [*_, last, 2]:
            return last
        case {"key": 3, **others}:
            return others
        case int(number) if number < -1:
            return number
        case (int(), [inner, *_]):
            return inner
        case _:
            return None


def case_closures(a: Small, b: Small):
    total = 0

    def add(amount, *, times=2):
        nonlocal total
        if amount > 0:
            total += amount * times
        return lambda: total

    reader = add(a) if b else add(1, times=3)
    add(b)
    late = [lambda: i for i in range(2)]  # noqa: B023
    return reader(), late[0](), (y := a + 1), y


def bump():
    global counter
    counter += 1


def case_globals(a: Small):
    for _ in range(a):
        bump()
    return counter


def make_account():
    balance = 10

    def withdraw(amount):
        nonlocal balance
        if amount > balance:
            raise ValueError
        balance -= amount
        return balance

    return withdraw


withdraw = make_account()


def case_closure_made_outside(a: Small):
    if a > 0:
        withdraw(a)
    return withdraw(a * 2)


def case_comprehensions(xs: Smalls, a: Small):
    return (
        [x * y for x in xs if x > 0 for y in range(2) if y != a],
        {x: a for x in xs if x},
        {x % 2 for x in xs},
        sum(x for x in xs if x != a),
        any((found := x) > a for x in xs) and found,
    )


def case_unpacking(xs: Smalls):
    first, *middle, (p, q) = [*xs, (1, 2)]
    a, b = b, a = middle[:1] + [p, q][len(middle[:1]) :]
    return first, middle, a, b, max(*xs, 0, -9), {**{"a": 1}, "b": first}  # noqa: PIE800


def evens(xs, log):
    for x in xs:
        log.append(x)
        if x % 2 == 0:
            yield x
        elif x == 3:
            return
    yield from (10, 20)


def case_generator_is_lazy(xs: Smalls, a: Small):
    log = []
    for x in evens(xs, log):
        log.append("body")
        if x == a:
            break
    return log


def case_generator_pulled(xs: Smalls):
    log = []
    numbers = evens(xs, log)
    first = next(numbers, None)
    if first == 2:
        next(numbers)
    return first, list(zip("ab", numbers, strict=False)), list(numbers), log


def case_generator_advanced_by_its_loop(xs: Smalls):
    numbers = evens(xs, [])
    return [(x, next(numbers, None)) for x in numbers]


def summing():
    total = 0
    while total < 5:
        total += yield total


def case_generator_send(a: Small, b: Small):
    machine = summing()
    next(machine)
    return machine.send(a), machine.send(b)


def guarded(log):
    try:
        yield 1
        yield 2
    finally:
        log.append("closed")


def case_generator_closed_by_break(a: Small):
    log = []
    for x in guarded(log):
        if x == a:
            break
        try:
            log.append(1 // (a + x))
        except ZeroDivisionError:
            log.append("zero")
    log.append("end")
    return log


def case_infinite_generator(a: Small):
    return next(n for n in itertools.count() if n * n > a)


def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **keywords):
        return function(*args, **keywords) + 100

    return wrapper


@logged
def decorated(a, scale=2):
    return a * scale if a > 0 else 0


@functools.cache
def cached(n):
    return 1 if n < 2 else cached(n - 1) + cached(n - 2)


def case_decorators(a: Small):
    @logged
    def local(x):
        return x if x > 1 else -x

    import math as m
    from operator import neg

    return decorated(a, scale=3), local(a), cached(a) + cached(60), m.floor(neg(a))


def case_calling_a_union(a: Small):
    function = abs if a < 0 else (lambda x: x + 1) if a < 2 else fibonacci
    return function(a)


def case_type_error_on_one_arm(a: Small):
    value = "text" if a > 2 else a
    return value + 1


def case_assumptions(a: Small):
    sl.assume(a != 0)
    try:
        sl.assume(a != 1)
    except Exception:
        return "caught"
    return 12 // a


@cases(globals())
def test_agrees_with_cpython(function):
    assert_exact(function)


def test_tracing_leaves_no_trace():
    sl.verify(case_globals)
    sl.verify(case_closure_made_outside)
    assert counter == 0
    assert withdraw(0) == 10
