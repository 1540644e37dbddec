"""Rewriting expressions, so that every operation goes through the runtime."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from solverlang.tracer.desugaring import RUNTIME, helper, load
from solverlang.tracer.scopes import COMPREHENSIONS, Names

NAMESPACE = "#namespace"


def function(parameters: Sequence[str], body: ast.expr) -> ast.Lambda:
    return ast.Lambda(
        ast.arguments([], [ast.arg(name) for name in parameters], None, [], [], None, []), body
    )


def thunk(body: ast.expr) -> ast.Lambda:
    return function([], body)


def text(value: Any) -> ast.Constant:
    return ast.Constant(value)


def group(parts: Sequence[ast.expr]) -> ast.Tuple:
    return ast.Tuple(list(parts), ast.Load())


def last(parts: Sequence[ast.expr]) -> ast.expr:
    """Evaluates the parts in order, and has the value of the last."""
    return parts[0] if len(parts) == 1 else ast.Subscript(group(parts), text(-1), ast.Load())


def let(name: str, value: ast.expr) -> ast.expr:
    return ast.NamedExpr(ast.Name(name, ast.Store()), value)


def cell_name(name: str) -> str:
    return f"{name}#"


def unsupported(what: str) -> ast.expr:
    return helper("refuse", text(f"{what} cannot be lifted; write it another way"))


class ExpressionRewriter(ABC):
    """Each `_Kind` method gives the lifted form of one kind of node."""

    def __init__(self, class_name: str) -> None:
        self.class_name = class_name
        self.names = Names(None, [])
        self.first_parameter = ""

    @abstractmethod
    def lifted_function(
        self, arguments: ast.arguments, body: list[ast.stmt], cells: Sequence[ast.AST] | None = None
    ) -> ast.Lambda: ...

    def __call__(self, node: ast.AST) -> ast.expr:
        kind = "Comprehension" if isinstance(node, COMPREHENSIONS) else type(node).__name__
        method = getattr(self, f"_{kind}", None)
        result: ast.expr = method(node) if method else unsupported(f"this {kind} node")
        return ast.copy_location(result, node)

    def optional(self, node: ast.AST | None) -> ast.expr:
        return text(None) if node is None else self(node)

    def mangled(self, name: str) -> str:
        owner = self.class_name.lstrip("_")
        return (
            f"_{owner}{name}"
            if owner and name.startswith("__") and not name.endswith("__")
            else name
        )

    def store_name(self, name: str, value: ast.expr) -> ast.expr:
        match self.names.kind(name):
            case "cell":
                return helper("store", load(cell_name(name)), value)
            case "class":
                return helper("store_name", load(NAMESPACE), text(self.mangled(name)), value)
            case "global":
                return helper(
                    "store_name",
                    helper("namespace", thunk(text(None))),
                    text(self.mangled(name)),
                    value,
                )
        return helper("store_free", thunk(load(name)), value)

    def _Name(self, node: ast.Name) -> ast.expr:
        name = node.id
        match self.names.kind(name):
            case "cell":
                return helper("load", load(cell_name(name)), text(name))
            case "class":
                return helper(
                    "load_name", load(NAMESPACE), text(self.mangled(name)), thunk(load(name))
                )
            case "global":
                return helper(
                    "load_name",
                    helper("namespace", thunk(text(None))),
                    text(self.mangled(name)),
                    text(None),
                )
        return load(name if name in self.names.parameters else self.mangled(name))

    def _Constant(self, node: ast.Constant) -> ast.expr:
        return text(node.value)

    def _NamedExpr(self, node: ast.NamedExpr) -> ast.expr:
        return self.store_name(node.target.id, self(node.value))

    def _BinOp(self, node: ast.BinOp) -> ast.expr:
        return helper("binary", text(type(node.op).__name__), self(node.left), self(node.right))

    def _UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        if isinstance(node.op, ast.Not):
            return helper("negation", self.test(node.operand))
        return helper("unary", text(type(node.op).__name__), self(node.operand))

    def test(self, node: ast.expr) -> ast.expr:
        """An expression of which only the truth is used, so that `x and y` is one Boolean."""
        if isinstance(node, ast.BoolOp):
            name = "all_true" if isinstance(node.op, ast.And) else "any_true"
            return ast.copy_location(
                helper(name, *[thunk(self.test(v)) for v in node.values]), node
            )
        return self(node)

    def _BoolOp(self, node: ast.BoolOp) -> ast.expr:
        result = self(node.values[-1])
        for value in reversed(node.values[:-1]):
            result = helper(
                "and_" if isinstance(node.op, ast.And) else "or_", self(value), thunk(result)
            )
        return result

    def _IfExp(self, node: ast.IfExp) -> ast.expr:
        return helper(
            "conditional", self.test(node.test), thunk(self(node.body)), thunk(self(node.orelse))
        )

    def _Compare(self, node: ast.Compare) -> ast.expr:
        names = [text(type(op).__name__) for op in node.ops]
        if len(names) == 1:
            return helper("compare", names[0], self(node.left), self(node.comparators[0]))
        links = [
            group([name, thunk(self(right))])
            for name, right in zip(names, node.comparators, strict=True)
        ]
        return helper("chain", self(node.left), *links)

    def _Attribute(self, node: ast.Attribute) -> ast.expr:
        return helper("get_attribute", self(node.value), text(self.mangled(node.attr)))

    def _Subscript(self, node: ast.Subscript) -> ast.expr:
        return helper("get_item", self(node.value), self(node.slice))

    def _Slice(self, node: ast.Slice) -> ast.expr:
        return helper("slice", *map(self.optional, (node.lower, node.upper, node.step)))

    def _sequence(self, items: list[ast.expr]) -> ast.expr:
        if not any(isinstance(item, ast.Starred) for item in items):
            return group([self(item) for item in items])
        parts = [
            helper("as_tuple", self(item.value))
            if isinstance(item, ast.Starred)
            else group([self(item)])
            for item in items
        ]
        return helper("spliced", *parts)

    def _Tuple(self, node: ast.Tuple) -> ast.expr:
        return self._sequence(node.elts)

    def _List(self, node: ast.List) -> ast.expr:
        return helper("new_list", self._sequence(node.elts))

    def _Set(self, node: ast.Set) -> ast.expr:
        return helper("new_set", self._sequence(node.elts))

    def _Dict(self, node: ast.Dict) -> ast.expr:
        pairs = zip(node.keys, node.values, strict=True)
        return helper(
            "new_dict",
            *[group([*([self(key)] if key else []), self(value)]) for key, value in pairs],
        )

    def _Call(self, node: ast.Call) -> ast.expr:
        callee, args = node.func, node.args
        if isinstance(callee, ast.Attribute) and getattr(callee.value, "id", "") == RUNTIME:
            return helper(callee.attr, *map(self, args))
        if getattr(callee, "id", "") == "super" and not args and self.first_parameter:
            args = [
                ast.copy_location(load(name), node) for name in ("__class__", self.first_parameter)
            ]
        if any(isinstance(arg, ast.Starred) for arg in args):
            call = helper("call_spliced", self(callee), self._sequence(args))
        else:
            call = helper("call", self(callee), *map(self, args))
        call.keywords = [
            ast.keyword(
                word.arg, self(word.value) if word.arg else helper("keywords", self(word.value))
            )
            for word in node.keywords
        ]
        return call

    def _JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        return helper("joined", *map(self, node.values))

    def _FormattedValue(self, node: ast.FormattedValue) -> ast.expr:
        spec = self(node.format_spec) if node.format_spec else text("")
        return helper(
            "formatted",
            self(node.value),
            text("" if node.conversion < 0 else chr(node.conversion)),
            spec,
        )

    def _Lambda(self, node: ast.Lambda) -> ast.expr:
        body: list[ast.stmt] = [ast.copy_location(ast.Return(node.body), node.body)]
        return helper("define", self.lifted_function(node.args, body), text("<lambda>"))

    def _Comprehension(self, node: Any) -> ast.expr:
        """A function of the first iterable, with a loop for each clause."""
        if any(clause.is_async for clause in node.generators):
            return unsupported("async code")
        result, source = load("#result"), load("#source")
        body: ast.stmt
        start: ast.expr
        if isinstance(node, ast.GeneratorExp):
            body, start = ast.Expr(ast.Yield(node.elt)), text(None)
        elif isinstance(node, ast.DictComp):
            body, start = (
                ast.Expr(helper("set_item", result, node.key, node.value)),
                helper("new_dict"),
            )
        else:
            adding, making = (
                ("append", "new_list") if isinstance(node, ast.ListComp) else ("add", "new_set")
            )
            body, start = ast.Expr(helper(adding, result, node.elt)), helper(making, group([]))
        for clause in reversed(node.generators):
            for test in reversed(clause.ifs):
                body = ast.If(test, [body], [])
            body = ast.For(
                clause.target, source if clause is node.generators[0] else clause.iter, [body], []
            )
        statements: list[ast.stmt] = [
            ast.fix_missing_locations(ast.copy_location(s, node))
            for s in (body, ast.Return(result))
        ]
        arguments = function(["#source", "#result"], text(None)).args
        loops = self.lifted_function(
            arguments, statements, [clause.target for clause in node.generators]
        )
        first = self(node.generators[0].iter)
        return ast.Call(
            loops,
            [helper("iterate", first) if isinstance(node, ast.GeneratorExp) else first, start],
            [],
        )
