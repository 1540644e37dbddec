"""From a Python function to its lifted twin."""

import __future__

import ast
import copy
from collections.abc import Callable
from types import CellType, CodeType, FunctionType
from typing import Any, TypeVar, overload
from weakref import WeakKeyDictionary

from solverlang.config import current_settings
from solverlang.errors import LiftError
from solverlang.tracer import calls, runtime, source
from solverlang.tracer.desugaring import RUNTIME, Desugarer
from solverlang.tracer.rewrite_expressions import function as make_lambda
from solverlang.tracer.rewrite_statements import Rewriter

F = TypeVar("F", bound=Callable[..., Any])
_DESUGARED = (ast.Match, ast.With, ast.YieldFrom)
_RUNTIME_CELL = CellType(runtime)
_codes: WeakKeyDictionary[CodeType, dict[str, CodeType]] = WeakKeyDictionary()


def _compile(function: FunctionType) -> CodeType:
    code = function.__code__
    node, class_name = source.find(function)
    if isinstance(node, ast.AsyncFunctionDef):
        raise LiftError(f"{function.__qualname__} is async, which cannot be lifted")
    if any(isinstance(part, _DESUGARED) for part in ast.walk(node)):
        node = Desugarer().visit(copy.deepcopy(node))
    body = (
        [ast.copy_location(ast.Return(node.body), node.body)]
        if isinstance(node, ast.Lambda)
        else node.body
    )
    arguments = copy.copy(node.args)  # the defaults were evaluated when the function was defined
    arguments.defaults, arguments.kw_defaults = [], [None] * len(arguments.kwonlyargs)
    lazy = bool(code.co_flags & __future__.annotations.compiler_flag)
    lifted = Rewriter(class_name, lazy).lifted_function(arguments, body)  # type: ignore[arg-type]
    enclosing = ast.copy_location(make_lambda([RUNTIME, *code.co_freevars], lifted), node)
    tree = ast.fix_missing_locations(ast.Expression(enclosing))
    for part in ast.walk(tree):
        if isinstance(part, ast.Attribute):  # or a call of the runtime counts as its last line
            part.end_lineno, part.end_col_offset = part.lineno, part.col_offset
    module = compile(tree, code.co_filename, "eval", dont_inherit=True)
    for _ in ("the enclosing lambda", "the lifted one"):
        module = next(inner for inner in module.co_consts if isinstance(inner, CodeType))
    return _marked(module).replace(co_name=code.co_name)


def _marked(code: CodeType) -> CodeType:
    constants = tuple([_marked(c) if isinstance(c, CodeType) else c for c in code.co_consts])
    return code.replace(co_qualname=calls.LIFTED, co_consts=constants)


def lifted(function: FunctionType) -> FunctionType:
    """A function with the same globals, closure and defaults, that runs on symbolic values."""
    code = function.__code__
    by_file = _codes.get(code) or _codes.setdefault(code, {})  # code objects compare without it
    twin = by_file.get(code.co_filename) or by_file.setdefault(code.co_filename, _compile(function))
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
    closure = tuple([cells.get(name, _RUNTIME_CELL) for name in twin.co_freevars])
    result = FunctionType(twin, function.__globals__, None, function.__defaults__, closure)
    result.__kwdefaults__, result.__qualname__ = function.__kwdefaults__, function.__qualname__
    return result


@overload
def lift(function: F, /) -> F: ...
@overload
def lift(*, unroll: int | None = None) -> Callable[[F], F]: ...
def lift(function: Any = None, /, *, unroll: int | None = None) -> Any:
    """Lift a function now, so that missing source is reported here, and give it options.

    The function stays plain Python. `unroll` bounds its loops and its recursion, and those of
    the functions that it calls, in every query.
    """

    def mark(marked: F) -> F:
        if isinstance(marked, FunctionType) and not calls.is_lifted(marked):
            lifted(marked)
        if unroll is not None:
            setattr(marked, calls.UNROLL, current_settings(unroll=unroll).unroll)
        return marked

    return mark if function is None else mark(function)
