"""Calls: which are lifted, which have models, and which run as they are."""

import functools
import sys
from collections.abc import Callable
from time import monotonic
from types import BuiltinFunctionType, FunctionType, MethodType, MethodWrapperType, ModuleType
from typing import Any, NamedTuple, TypeVar

from solverlang.tracer import (
    arithmetic,
    control,
    dataclass_methods,
    iteration,
    native,
    objects,
    sequences,
    splitting,
)
from solverlang.tracer.state import Trace, current
from solverlang.types import contents
from solverlang.types.functions import SolvedFunction, SymFunction
from solverlang.types.merging import text_term
from solverlang.types.symbolic import (
    SymAtom,
    Symbolic,
    SymTuple,
    Union,
    Value,
    python_type,
    term_of,
    wrap,
)
from solverlang.types.wrapping import Wrapping

F = TypeVar("F", bound=Callable[..., Any])
LIFTED = "<lifted>"  # the qualified name of all rewritten code
UNROLL = "_solverlang_unroll"
_UNCHECKED_RECURSION = 3  # levels under symbolic guards before a solver is asked


class Model(NamedTuple):
    """What lifted code calls in place of `target`."""

    target: Any
    function: Callable[..., Any]
    lifted: bool  # else it is the tracer's own code, which handles symbolic values itself
    shortcut: bool  # plain data may go to the target instead


_models: dict[int, Model] = {}
_LIBRARIES = {
    "builtins": ("builtins", "numbers", "iterators", "sequences", "tables", "text"),
    "itertools": ("itertools",),
    **dict.fromkeys(["functools", "operator", "heapq", "bisect", "copy", "typing"], ("library",)),
}
_loaded: set[str] = set()


def model(target: Callable[..., Any]) -> Callable[[F], F]:
    """Have queries lift the decorated function in place of `target`, such as a C function.

    The two must agree. Replays call the real `target`, so a model that lies can hide a
    counterexample but cannot invent one.
    """
    _load_models(target)
    return register(target, lifted=True, shortcut=False)


def register(*targets: Any, lifted: bool, shortcut: bool) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for target in targets:
            _models[id(target)] = Model(target, function, lifted, shortcut)
        return function

    return decorate


def intrinsic(*targets: Any, shortcut: bool = False) -> Callable[[F], F]:
    """Register the tracer's own code as a model. Lifted models can call it too."""

    def decorate(function: F) -> F:
        return register(function, *targets, lifted=False, shortcut=shortcut)(function)

    return decorate


def in_python(*targets: Any, shortcut: bool = True) -> Callable[[F], F]:
    """Register plain Python, to be lifted, as a model."""
    return register(*targets, lifted=True, shortcut=shortcut)


def _load_models(target: Any) -> None:
    """Models are imported when their library is first called, to keep start-up short."""
    for library in ("builtins", native.module_of(target)):
        if library not in _loaded:
            for name in _LIBRARIES.get(library, ()):
                __import__(f"solverlang.tracer.models.{name}")
            _loaded.add(library)


def is_lifted(function: FunctionType) -> bool:
    return function.__code__.co_qualname == LIFTED


def call(function: Value, /, *args: Value, **keywords: Value) -> Value:
    kind = type(function)
    if kind is MethodType:
        if isinstance(
            function.__self__, iteration.Iterator
        ) and function.__func__.__module__.startswith("solverlang."):
            return function(*args, **keywords)
        function, args = function.__func__, (function.__self__, *args)
        kind = type(function)
    if kind is FunctionType and function.__code__.co_qualname == LIFTED:
        return _enter(function, function, args, keywords)
    if kind is BuiltinFunctionType or kind is MethodWrapperType:
        receiver = function.__self__
        if (
            receiver is not None and not isinstance(receiver, ModuleType | type)
        ) or function.__name__ in ("fromkeys", "from_iterable"):
            function, args = _unbound(function, receiver), (receiver, *args)
    elif isinstance(function, Symbolic) and kind is not SymFunction:
        if kind is Union or kind is SymAtom:
            return splitting.split(function, lambda option: call(option, *args, **keywords))
        raise TypeError(f"'{python_type(function).__name__}' object is not callable")
    found = _models.get(id(function))
    if found is None and kind is FunctionType and function in current().twins:
        return _enter(function, current().twins[function], args, keywords)
    if found is None and kind is not SymFunction:
        _load_models(function)
        found = _models.get(id(function))
    if found is not None:
        if found.function is function and not found.lifted:
            return function(*args, **keywords)
        if found.shortcut and native.is_data((args, keywords)):
            return _fresh_result(native.call(function, args, keywords))
        if found.lifted:
            return call_python(found.function, args, keywords)  # type: ignore[arg-type]
        return found.function(*args, **keywords)
    if kind is FunctionType:
        return call_python(function, args, keywords)
    return _call_object(function, args, keywords)


def _unbound(method: Any, receiver: Any) -> Any:
    """The C method itself, even when a Python subclass overrides it and calls it by `super()`."""
    kind = receiver if isinstance(receiver, type) else type(receiver)
    found = (vars(base).get(method.__name__) for base in kind.__mro__)
    return next(item for item in found if hasattr(item, "__objclass__"))


def _fresh_result(result: Value) -> Value:
    # A container that only this frame refers to was made by the call.
    unshared = isinstance(result, list | dict | set) and sys.getrefcount(result) <= _UNSHARED
    return current().born(result) if unshared else result


def _references(value: object) -> int:
    return sys.getrefcount(value)


_UNSHARED = _references([])


def _runs_as_it_is(
    function: FunctionType, args: tuple[Value, ...], keywords: dict[str, Value]
) -> bool:
    """Whether this is a library's function, on plain data, with no effect that a fork must undo."""
    module = native.module_of(function)
    if module == "solverlang":
        return False
    standard = module in sys.stdlib_module_names
    if standard:
        native.check_repeatable(function)
    elif "-packages" not in function.__code__.co_filename:
        return False
    if function.__closure__ and function.__code__.co_freevars != ("__class__",):
        return False
    return (native.is_pure(function) or not current().forked) and native.is_data((args, keywords))


def call_python(
    function: FunctionType, args: tuple[Value, ...], keywords: dict[str, Value]
) -> Value:
    trace = current()
    twins = trace.twins
    twin = twins.get(function)
    if twin is None:
        if dataclass_methods.is_generated(function):
            return dataclass_methods.call(function, args, keywords)
        module = native.module_of(function)
        if module in ("logging", "warnings") and function.__name__ != "getLogger":
            return None
        if function.__name__ in ("dataclass", "total_ordering", "wraps") and module in (
            "dataclasses",
            "functools",
        ):
            return function(*args, **keywords)
        if _runs_as_it_is(function, args, keywords):
            return native.call(function, args, keywords)
        twin = trace.hooks["lift"](function)
        if module not in sys.stdlib_module_names and len(twins) < 10_000:
            twins[function] = twin
    return _enter(function, twin, args, keywords)


def _measure(args: tuple[Value, ...]) -> list[float]:
    """Sizes that cannot fall for ever, so that a recursion which lowers one needs no solver."""
    sizes: list[float] = []
    for arg in args:
        if sequences.is_sequence(arg):
            sizes.append(len(contents.slots_and_length(sequences.items_of(arg))[0]))
        elif type(arg) is int and arg >= 0:
            sizes.append(arg)
    return sizes


def _recursion(trace: Trace, outer: Any, args: tuple[Value, ...]) -> tuple[Any, ...]:
    path, outer_args, depth = outer
    if trace.cursor.path is not path:
        sizes, before = _measure(args), _measure(outer_args)
        if not (sizes < before and all(size <= trace.unroll for size in sizes)):
            depth += 1
            if depth > min(_UNCHECKED_RECURSION, trace.unroll):
                control.go_on(depth, trace.unroll, "recursion")
    return trace.cursor.path, args, depth


def _enter(
    function: FunctionType, twin: FunctionType, args: tuple[Value, ...], keywords: dict[str, Value]
) -> Value:
    trace = current()
    if monotonic() > trace.deadline.end:
        trace.deadline.check()
    code, unroll = id(function.__code__), trace.unroll
    outer = trace.activations.get(code)
    if trace.depth >= trace.deepest:
        trace.end(trace.endings.unrolled, "these calls nest past Python's recursion limit")
    trace.depth += 1
    try:
        trace.unroll = function.__dict__.get(UNROLL, unroll)
        first = outer is None or function.__module__.startswith("solverlang.tracer")
        trace.activations[code] = (
            (trace.cursor.path, args, 0) if first else _recursion(trace, outer, args)
        )
        return twin(*args, **keywords)
    finally:
        trace.depth -= 1
        trace.activations[code], trace.unroll = outer, unroll


def _argument_term(kind: type, value: Value) -> Any:
    if kind is str:
        return text_term(value)
    if issubclass(python_type(value), int) or python_type(value) is kind:
        return term_of(call(kind, value))
    return None


def _apply_unknown(function: SymFunction | SolvedFunction, args: tuple[Value, ...]) -> Value:
    index = next((index for index, arg in enumerate(args) if type(arg) is Union), None)
    if index is not None:
        before, after = args[:index], args[index + 1 :]
        return splitting.split(
            args[index], lambda x: _apply_unknown(function, (*before, x, *after))
        )
    terms = [
        _argument_term(kind, arg) for kind, arg in zip(function.parameters, args, strict=False)
    ]
    if len(args) != len(function.parameters) or None in terms:
        raise TypeError(
            f"this function takes ({', '.join(kind.__name__ for kind in function.parameters)})"
        )
    return function.applied(terms)


def _call_object(function: Any, args: tuple[Value, ...], keywords: dict[str, Value]) -> Value:
    if isinstance(function, SymFunction | SolvedFunction):
        return _apply_unknown(function, args)
    if isinstance(function, type):
        return _construct(function, args, keywords)
    if isinstance(function, functools.partial):
        return call(function.func, *function.args, *args, **{**function.keywords, **keywords})
    if isinstance(function, staticmethod):
        return call(function.__wrapped__, *args, **keywords)
    if hasattr(function, "cache_info"):
        memo = current().hooks.setdefault("cached", {}).setdefault(function, {})
        return call(_remembered, function.__wrapped__, memo, args, keywords)
    if method := objects.python_method(function, "__call__"):
        return call(method, function, *args, **keywords)
    if id(type(function).__call__) in _models:
        return call(type(function).__call__, function, *args, **keywords)
    if not callable(function):
        raise TypeError(f"'{type(function).__name__}' object is not callable")
    if (
        getattr(function, "__objclass__", None) in (object, BaseException, *_EXCEPTIONS)
        and function.__name__ == "__init__"
    ):
        return function(*args, **keywords)
    return native.call(function, args, keywords)


_EXCEPTIONS = (
    Exception,
    *Exception.__subclasses__(),
    *LookupError.__subclasses__(),
    *ArithmeticError.__subclasses__(),
)


def _remembered(function: Any, memo: Any, args: Any, keywords: Any) -> Any:
    """`functools.cache` within one run, so that symbolic results never reach the real cache."""
    key = (args, tuple(keywords.items()))
    if key in memo:
        return memo[key]
    result = memo[key] = function(*args, **keywords)
    return result


def _construct(kind: Any, args: tuple[Value, ...], keywords: dict[str, Value]) -> Value:
    if issubclass(kind, Wrapping):
        value = (
            call(int, *args) if not (args and issubclass(python_type(args[0]), int)) else args[0]
        )
        if type(value) is Union:
            return splitting.split(value, lambda option: call(kind, option))
        return (
            kind(value) if isinstance(value, int) else wrap(arithmetic.bits_term(value, kind), kind)
        )
    if method := objects.python_method(kind, "__call__"):
        if native.module_of(method) == "enum":
            return splitting.concretely(args, lambda plain: kind(*plain, **keywords), kind.__name__)
        return call(method, kind, *args, **keywords)
    return instantiate(kind, *args, **keywords)


@intrinsic(type.__call__)
def instantiate(kind: Any, /, *args: Value, **keywords: Value) -> Value:
    new, init = kind.__new__, kind.__init__
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        return kind(*args, **keywords)
    if isinstance(new, FunctionType) and not native.is_pure(kind):
        instance = call(new, kind, *args, **keywords)
    elif issubclass(kind, BaseException):
        instance = current().born(new(kind, *args))
        if not isinstance(init, FunctionType):
            return kind(*args, **keywords)
    elif new is object.__new__ or issubclass(kind, contents.SEQUENCES + contents.TABLES[:2]):
        instance = current().born(new(kind))
    else:
        return native.call(kind, args, keywords)
    if isinstance(instance, kind) and (init is not object.__init__ or new is object.__new__):
        if init is object.__init__ and (args or keywords):
            raise TypeError(f"{kind.__name__}() takes no arguments")
        call(init, instance, *args, **keywords)
    return instance


def call_spliced(function: Value, args: Value, /, **keywords: Value) -> Value:
    if type(args) is not SymTuple:
        return call(function, *args, **keywords)
    return splitting.split_term(
        args.length, lambda count: call(function, *args.slots[:count], **keywords), "*"
    )
