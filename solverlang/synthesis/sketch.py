"""A function whose holes have been filled."""

import ast
import linecache
import textwrap
from collections.abc import Callable
from types import FunctionType
from typing import Any

from solverlang.grammar.python import Module, Translator, variable_names
from solverlang.synthesis.holes import FILLINGS, Holes, Site
from solverlang.terms.rewriting import Model
from solverlang.tracer import calls, source
from solverlang.types.decoding import Decoder
from solverlang.types.symbolic import Value

_SELF_CONTAINED = (ast.Name, ast.Constant, ast.Call, ast.Attribute, ast.Subscript, ast.List)
_BINDS_TIGHTLY = (
    ast.BinOp,
    ast.UnaryOp,
    ast.BoolOp,
    ast.Compare,
    ast.Attribute,
    ast.Subscript,
    ast.IfExp,
)


class Completed:
    """Call it like the sketch. It prints as the sketch's source, with the holes filled."""

    def __init__(self, function: Callable[..., Any], holes: Holes, model: Model) -> None:
        self.__wrapped__ = (
            source.as_written(function) if isinstance(function, FunctionType) else function
        )
        self.__qualname__ = self.__name__ = getattr(function, "__name__", "sketch")
        self.__annotations__ = getattr(function, "__annotations__", {})
        self._kinds = {site: kind for site, (kind, _) in holes.by_site.items()}
        self.fillings: dict[Site, Any] = {
            site: value.decode(model) if kind == "expression" else Decoder(model)(value)
            for site, (kind, value) in holes.by_site.items()
        }

    def _run(self, call: Callable[..., Any], args: Any, keywords: Any) -> Any:
        token = FILLINGS.set(FILLINGS.get({}) | self.fillings)
        try:
            return call(*args, **keywords)
        finally:
            FILLINGS.reset(token)

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return self._run(self.__wrapped__, args, keywords)

    def _filled(self, module: Module, node: ast.Call, site: Site) -> ast.expr:
        filling = self.fillings[site]
        if self._kinds[site] == "hole":
            return ast.parse(module.literal(filling), mode="eval").body
        if self._kinds[site] == "expression":
            scope = {word.arg: word.value for word in node.keywords if word.arg}
            return Translator(module, variable_names(filling)).expression(filling, scope)
        if any(isinstance(option, ast.Starred) for option in node.args):
            return ast.Subscript(
                ast.Tuple(node.args, ast.Load()), ast.Constant(filling), ast.Load()
            )
        return node.args[int(filling)]

    def _definition(
        self, module: Module, file: str, definition: ast.AST, lines: list[bytes]
    ) -> str:
        def site(node: Any) -> Site | None:
            found = isinstance(node, ast.Call) and (
                file,
                node.end_lineno or 0,
                node.end_col_offset or 0,
            )
            return found if found and found in self.fillings else None

        class Filler(ast.NodeTransformer):
            def visit_Call(inner, node: ast.Call) -> Any:
                inner.generic_visit(node)
                return self._filled(module, node, found) if (found := site(node)) else node

        edits, stack = [], [definition]
        while stack:
            for child in ast.iter_child_nodes(parent := stack.pop()):
                if not site(child):
                    stack.append(child)
                    continue
                span: Any = child
                place = (span.lineno - 1, span.col_offset, span.end_lineno - 1, span.end_col_offset)
                filled = Filler().visit(child)
                tight = isinstance(parent, _BINDS_TIGHTLY) or getattr(parent, "func", None) is child
                text = ast.unparse(ast.fix_missing_locations(filled))
                edits.append(
                    (
                        place,
                        f"({text})" if tight and not isinstance(filled, _SELF_CONTAINED) else text,
                    )
                )
        lines = list(lines)
        for (first, start, last, end), text in sorted(edits, reverse=True):
            lines[first : last + 1] = [
                lines[first][:start] + text.encode() + lines[last][end:],
                *[b""] * (last - first),
            ]
        outer: Any = definition
        return textwrap.dedent(
            b"".join(lines[outer.lineno - 1 : outer.end_lineno]).decode()
        ).rstrip()

    def to_python(self) -> str:
        """The source of each function that has a hole, with anything new that the fillings name."""
        code = getattr(self.__wrapped__, "__code__", None)
        module = Module([], getattr(self.__wrapped__, "__globals__", {}))
        definitions = []
        for file in dict.fromkeys(
            [*([code.co_filename] if code else []), *[site[0] for site in self.fillings]]
        ):
            text = "".join(linecache.getlines(file))
            functions = [
                n for n in ast.walk(ast.parse(text)) if isinstance(n, ast.FunctionDef | ast.Lambda)
            ]
            own = [
                n
                for n in functions
                if code and file == code.co_filename and source.first_line(n) == code.co_firstlineno
            ][:1]
            for _, line, _ in (site for site in self.fillings if site[0] == file):
                around = [
                    n
                    for n in (*own, *reversed(functions))
                    if n.lineno <= line <= (n.end_lineno or 0)
                ]
                own += [n for n in around[:1] if n not in own]
            definitions += [
                self._definition(module, file, node, text.encode().splitlines(keepends=True))
                for node in own
            ]
        return module.text("\n\n\n".join(definitions))

    def __str__(self) -> str:
        return self.to_python().rstrip()

    __repr__ = __str__


@calls.intrinsic(Completed.__call__)
def _call_symbolically(completed: Completed, *args: Value, **keywords: Value) -> Value:
    return completed._run(calls.call, (completed.__wrapped__, *args), keywords)
