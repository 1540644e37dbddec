"""Finding the syntax tree of a function."""

import ast
import dis
import linecache
from functools import lru_cache
from types import CodeType, FunctionType
from typing import NamedTuple

from solverlang.errors import LiftError

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_OPERATIONS = {dis.opmap["BINARY_OP"], dis.opmap["COMPARE_OP"]}


class Source(NamedTuple):
    node: FunctionNode
    class_name: str  # of the innermost class around it, by which private names are mangled


class _File(NamedTuple):
    functions: dict[tuple[int, str], list[Source]]
    codes: dict[tuple[int, str], list[CodeType]]


def first_line(node: FunctionNode) -> int:
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])


@lru_cache(maxsize=64)
def _index(text: str) -> _File:
    tree = ast.parse(text)
    file = _File({}, {})
    nodes: list[tuple[ast.AST, str]] = [(tree, "")]
    while nodes:
        node, owner = nodes.pop()
        if isinstance(node, FunctionNode):
            key = (first_line(node), getattr(node, "name", "<lambda>"))
            file.functions.setdefault(key, []).append(Source(node, owner))
        owner = node.name if isinstance(node, ast.ClassDef) else owner
        nodes += [(child, owner) for child in ast.iter_child_nodes(node)]
    codes = [compile(tree, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)]
    while codes:
        code = codes.pop()
        file.codes.setdefault((code.co_firstlineno, code.co_name), []).append(code)
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
    return file


def _fingerprint(code: CodeType) -> object:
    """What an edit changes, but the way in which a notebook compiles a cell does not."""
    pairs = zip(code.co_code[::2], code.co_code[1::2], strict=True)
    constants = [repr(value) for value in code.co_consts if type(value) in (int, float, bool)]
    return code.co_names, code.co_varnames, constants, [p for p in pairs if p[0] in _OPERATIONS]


def _body_holds(node: FunctionNode, code: CodeType) -> bool:
    assert isinstance(node, ast.Lambda)
    body = node.body
    start, end = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
    spans = [(a or 0, c or 0, b or 0, d or 0) for a, b, c, d in code.co_positions() if d]
    return all(start <= span[:2] and span[2:] <= end for span in spans)


def text_of(function: FunctionType) -> str:
    return "".join(linecache.getlines(function.__code__.co_filename, function.__globals__))


def _rewritten_by_pytest(function: FunctionType) -> bool:
    return "@pytest_ar" in function.__globals__


def as_written(function: FunctionType) -> FunctionType:
    """The function without pytest's rewriting, which loses the columns inside an `assert`."""
    code = function.__code__
    if not _rewritten_by_pytest(function) or code.co_name == "<lambda>":
        return function
    original = _index(text_of(function)).codes[code.co_firstlineno, code.co_name][0]
    result = FunctionType(
        _in_file(original, code.co_filename),
        function.__globals__,
        None,
        function.__defaults__,
        function.__closure__,
    )
    result.__kwdefaults__, result.__annotations__ = (
        function.__kwdefaults__,
        function.__annotations__,
    )
    return result


def _in_file(code: CodeType, name: str) -> CodeType:
    constants = tuple([_in_file(c, name) if isinstance(c, CodeType) else c for c in code.co_consts])
    return code.replace(co_filename=name, co_consts=constants)


def find(function: FunctionType) -> Source:
    code, name = function.__code__, function.__qualname__
    key = (code.co_firstlineno, code.co_name)
    for attempt in range(2):
        if not (text := text_of(function)):
            raise LiftError(
                f"there is no source for {name}, which comes from {code.co_filename}; "
                "define it in a file or a notebook, or give it a model with @sl.model"
            )
        try:
            file = _index(text)
        except SyntaxError:
            file = _File({}, {})
        sources = file.functions.get(key, [])
        if len(sources) > 1:  # lambdas on one line; the innermost that fits is the one
            sources = [source for source in sources if _body_holds(source.node, code)]
            sources.sort(key=lambda source: -source.node.col_offset)
        same = _rewritten_by_pytest(function) or _fingerprint(code) in map(
            _fingerprint, file.codes.get(key, [])
        )
        if sources and same:
            return sources[0]
        if not attempt:
            linecache.checkcache(code.co_filename)
    raise LiftError(f"{code.co_filename} has changed since {name} was defined; import it again")
