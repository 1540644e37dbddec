"""What all queries share: tracing a function on unknowns, and replaying a model."""

import sys
from collections.abc import Callable, Iterable
from functools import partial
from types import FunctionType, MethodType
from typing import Any, NamedTuple, NoReturn

from solverlang.config import Settings, current_settings
from solverlang.deadline import Deadline
from solverlang.errors import AnnotationError, LiftError, ReplayError, SolverlangError
from solverlang.solvers import registry
from solverlang.solvers.session import Answer, check
from solverlang.terms.rewriting import Model
from solverlang.terms.term import Term
from solverlang.tracer import calls, running
from solverlang.tracer.iteration import Iterator
from solverlang.tracer.lines import Line, is_users, raising_line
from solverlang.tracer.places import Place
from solverlang.tracer.primitives import Excluded
from solverlang.tracer.running import Run, reached
from solverlang.tracer.state import Ending
from solverlang.types.annotations import hints, type_of
from solverlang.types.base import Type
from solverlang.types.decoding import Decoder, snapshot
from solverlang.types.symbolic import SymBool, Value

_GENERATOR, _NO_CODE = 0x20, (lambda: None).__code__  # the flag of a generator's code
MISTAKES = (TypeError, NameError, AttributeError)  # bugs in the code, not properties of an input


def name_of(function: Any) -> str:
    function = function.func if isinstance(function, partial) else function
    return str(getattr(function, "__qualname__", type(function).__name__))


def where_defined(function: Any) -> str:
    code = getattr(function, "__code__", None)
    return f"{code.co_filename}:{code.co_firstlineno}: " if code else ""


def parameters(function: Callable[..., Any]) -> list[tuple[str, Any, bool]]:
    """Each parameter's name, its annotation or `...`, and whether it has a default."""
    if type(function) is FunctionType and not hasattr(function, "__wrapped__"):
        code = function.__code__  # `inspect` takes longer to import than a small query to answer
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        first_default = code.co_argcount - len(function.__defaults__ or ())
        optional = {*names[first_default : code.co_argcount], *(function.__kwdefaults__ or ())}
        annotated = hints(function)
        return [(name, annotated.get(name, ...), name in optional) for name in names]
    import inspect

    if not callable(function):
        raise AnnotationError(
            f"a query takes a function, not {function!r}; pass it without calling it"
        )
    inner, fixed = (
        (function.func, function.keywords) if isinstance(function, partial) else (function, {})
    )
    annotated = hints(inner if hasattr(inner, "__annotations__") else type(inner).__call__)
    return [
        (name, annotated.get(name, ...), parameter.default is not parameter.empty)
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        and name not in fixed
    ]


def unknowns(function: Callable[..., Any], skip: int = 0) -> dict[str, Type]:
    """The types of the annotated parameters. One with a default and no annotation is left alone."""
    types = {}
    for name, annotation, optional in parameters(function)[skip:]:
        if annotation is not ...:
            types[name] = type_of(annotation)
        elif not optional:
            raise AnnotationError(
                f"{where_defined(function)}the parameter {name} of {name_of(function)} needs a "
                f"type annotation, such as `{name}: int`"
            )
    return types


def invoke(call: Callable[..., Any], function: Any, values: dict[str, Value], *first: Value) -> Any:
    """Call with each value under its name, or in its place if it can only be positional."""
    code = getattr(function, "__code__", None)
    count = (
        max(0, code.co_posonlyargcount - len(first) - isinstance(function, MethodType))
        if code
        else 0
    )
    items = list(values.items())
    return call(function, *first, *[value for _, value in items[:count]], **dict(items[count:]))


def plain_call(function: Any, /, *args: Any, **keywords: Any) -> Any:
    return function(*args, **keywords)


def fresh_values(function: Any, types: dict[str, Type]) -> dict[str, Value]:
    try:
        return {name: running.fresh(kind, name) for name, kind in types.items()}
    except AnnotationError as error:
        raise AnnotationError(f"{where_defined(function)}{error}") from None


class Replay(NamedTuple):
    """What plain Python did: it returned `value`, or raised `error`."""

    value: Any = None
    error: BaseException | None = None

    @property
    def line(self) -> Line | None:
        return None if self.error is None else raising_line(self.error)

    @property
    def traceback(self) -> str:
        import traceback

        assert self.error is not None
        frames = self.error.__traceback__
        while frames is not None and not is_users(frames.tb_frame):
            frames = frames.tb_next
        return "".join(traceback.format_exception(type(self.error), self.error, frames))

    def __str__(self) -> str:
        if self.error is None:
            return f"returns {self.value!r}"
        return f"raises {type(self.error).__name__}({self.error}) at {self.line}"


def replay(thunk: Callable[[], Any], written: Iterable[Place] = ()) -> Replay:
    """Run plain Python, then restore what tracing showed that it may change."""
    saved = [(place, place.value) for place in written]
    try:
        return Replay(snapshot(thunk()))
    except SolverlangError:
        raise
    except (Exception, Excluded, SystemExit) as error:
        return Replay(error=error)
    finally:
        for place, value in saved:
            place.value = value


def disagreement(function: Any, values: Any, expected: str, actual: Replay) -> NoReturn:
    raise ReplayError(
        f"{where_defined(function)}on {values!r} the solver expects that {name_of(function)} "
        f"{expected}, but in plain Python it {actual}. It may depend on the order of a set, on "
        "state outside it, or on a wrong @sl.model; if not, this is a bug in solverlang"
    )


def start(
    solver: str | None, timeout: float | None, unroll: int | None
) -> tuple[Settings, Deadline]:
    if sys.flags.optimize:
        raise SolverlangError(
            "python -O removes the assertions that a replay needs; run without -O"
        )
    settings = current_settings(solver=solver, timeout=timeout, unroll=unroll)
    registry.validate(settings.solver)
    return settings, Deadline(settings.timeout)


@calls.intrinsic(start)
def _start_inside_a_query(*_: Value) -> NoReturn:
    raise LiftError(
        "a query cannot run inside another; use sl.forall or sl.exists, or run it first"
    )


def ending_in(model: Model, endings: list[Ending]) -> Ending:
    """The ending that a model reaches."""
    try:
        return next(ending for ending in endings if model[ending.path.term])
    except TypeError:  # a quantifier, which a model cannot evaluate
        return endings[0]


def unexplored_reason(run: Run, ask: Callable[[Term], Answer]) -> str:
    """Why an absence of models proves nothing, or "" if it does prove it.

    Raises LiftError if some input reaches code that could not be lifted.
    """
    for endings in (run.endings.unlifted, run.endings.unrolled):
        answer = ask(reached(endings))
        if answer.model is not None:
            ending = ending_in(answer.model, endings)
            if endings is run.endings.unlifted:
                raise running.lift_error(ending)
            return (
                f"{ending.line}: {ending.cause}; raise unroll=, or bound the inputs "
                f"({ending.line.text})"
            )
        if not answer.decided:
            return answer.reason
    return ""


def depths() -> list[dict[str, int]]:
    """Hooks that unroll further each time. Most bugs and solutions need few turns of a loop."""
    return [{"shallow": 3}, {"shallow": 10}, {"shallow": 40}, {}]


class Query:
    """A function, traced on the unknowns that its annotations describe."""

    def __init__(
        self, function: Callable[..., Any], settings: Settings, deadline: Deadline, **hooks: Any
    ) -> None:
        self.function, self.settings, self.deadline = function, settings, deadline
        self.inputs: dict[str, Value] = {}
        self.run = self.trace(function, **hooks)

    def trace(self, function: Callable[..., Any], **hooks: Any) -> Run:
        """Trace a function. Its parameters are the unknowns of those names, or new ones."""
        names = [name for name, _, _ in parameters(function)]
        shared = {name: value for name, value in self.inputs.items() if name in names}
        types = unknowns(partial(function, **dict.fromkeys(shared)) if shared else function)

        def body() -> Value:
            self.inputs.update(snapshot(new := fresh_values(function, types)))
            given = {**snapshot(shared), **new}
            return snapshot(
                invoke(calls.call, function, {name: given[name] for name in names if name in given})
            )

        run = running.run(body, self.settings, self.deadline, **hooks)
        if (
            isinstance(run.value, Iterator)
            and getattr(function, "__code__", _NO_CODE).co_flags & _GENERATOR
        ):
            raise SolverlangError(
                f"{where_defined(function)}{name_of(function)} is a generator, so calling it runs "
                "nothing; loop over it in another function"
            )
        return run

    def reject_predicate(self, function: Any = None, run: Run | None = None) -> None:
        """A function that only returns a truth value was surely meant to assert it."""
        function, run = function or self.function, run or self.run
        if type(run.value) is SymBool and not run.endings.asserts and not run.endings.raised:
            raise SolverlangError(
                f"{where_defined(function)}{name_of(function)} returns a truth value, which this "
                "query would ignore; assert it instead"
            )

    def ask(self, *formulas: Term) -> Answer:
        return check(self.settings.solver, self.deadline, *formulas)

    def values(self, model: Model) -> dict[str, Any]:
        return {name: Decoder(model)(value) for name, value in self.inputs.items()}

    def replay(self, model: Model, function: Any = None, run: Run | None = None) -> Replay:
        function, run = function or self.function, run or self.run
        values = self.values(model)
        given = {name: values[name] for name, _, _ in parameters(function) if name in values}
        return replay(lambda: invoke(plain_call, function, given), run.written)

    def confirm_solution(
        self, model: Model, function: Any = None, run: Run | None = None
    ) -> Replay:
        if (outcome := self.replay(model, function, run)).error is not None:
            disagreement(function or self.function, self.values(model), "returns", outcome)
        return outcome

    def raise_mistakes(self, function: Any = None, run: Run | None = None) -> None:
        """An input on which the code has a type error is a bug to report, not a non-solution."""
        mistakes = [e for e in (run or self.run).endings.raised if issubclass(e.cause, MISTAKES)]
        if (model := self.ask(reached(mistakes)).model) is not None:
            if (outcome := self.replay(model, function, run)).error is None or not isinstance(
                outcome.error, MISTAKES
            ):
                disagreement(
                    function or self.function, self.values(model), "has a type error", outcome
                )
            outcome.error.add_note(f"solverlang: this happens on {self.values(model)!r}")
            raise outcome.error
