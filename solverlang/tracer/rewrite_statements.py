"""Rewriting statements into expressions, in which each block is a thunk that the runtime can fork.

A generator becomes a function that can be entered at any of its yields: while it is seeking the
one at which it stopped, it skips every statement that does not contain it.
"""

import ast
from collections.abc import Sequence
from typing import Any

from solverlang.tracer.desugaring import helper, load
from solverlang.tracer.rewrite_expressions import (
    NAMESPACE,
    ExpressionRewriter,
    cell_name,
    function,
    group,
    last,
    let,
    text,
    thunk,
    unsupported,
)
from solverlang.tracer.scopes import Names, own_nodes, parameter_names

_GENERATOR, _VALUE = "#generator", "#value"


def _of_generator(name: str) -> ast.expr:
    return ast.Attribute(load(_GENERATOR), name, ast.Load())


def _has(kind: Any, body: Sequence[ast.AST]) -> bool:
    return any(isinstance(node, kind) for node in own_nodes(body))


class Rewriter(ExpressionRewriter):
    def __init__(self, class_name: str, lazy_annotations: bool) -> None:
        super().__init__(class_name)
        self.lazy_annotations = lazy_annotations
        self.labels: dict[ast.AST, int] = {}  # of the current function's yields
        self.declarations: list[ast.expr] = []
        self.handled = ""  # the variable that holds the exception being handled
        self.count = 0

    def _fresh(self) -> str:
        self.count += 1
        return f"#{self.count}"

    def lifted_function(
        self, arguments: ast.arguments, body: list[ast.stmt], cells: Sequence[ast.AST] | None = None
    ) -> ast.Lambda:
        def bare(parameter: Any) -> Any:
            return parameter and ast.arg(parameter.arg)

        signature = ast.arguments(
            [*map(bare, arguments.posonlyargs)],
            [*map(bare, arguments.args)],
            bare(arguments.vararg),
            [*map(bare, arguments.kwonlyargs)],
            [value and self(value) for value in arguments.kw_defaults],
            bare(arguments.kwarg),
            [*map(self, arguments.defaults)],
        )
        saved = self.names, self.labels, self.declarations, self.handled, self.first_parameter
        parameters = parameter_names(arguments)
        self.names = Names(self.names, body if cells is None else cells, parameters)
        if cells is None:
            self.first_parameter = parameters[0] if parameters else ""
        yields = [node for node in own_nodes(body) if isinstance(node, ast.Yield | ast.YieldFrom)]
        self.labels, self.handled = {node: i + 1 for i, node in enumerate(yields)}, ""
        self.declarations = [
            let(cell_name(name), helper("cell", *([load(name)] if name in parameters else [])))
            for name in self.names.cells
        ]
        *before, final = body
        if yields:
            cleans_up = text(any(getattr(node, "finalbody", None) for node in own_nodes(body)))
            result = helper("Generator", function([_GENERATOR], self.block(body)), cleans_up)
        elif _has(ast.Return, before if isinstance(final, ast.Return) else body):
            result = helper("function_body", thunk(self.block(body)))
        elif isinstance(final, ast.Return):
            result = last([*map(self, before), self.optional(final.value)])  # type: ignore[assignment]
        else:
            result = last([*map(self, body), text(None)])  # type: ignore[assignment]
        lifted = ast.Lambda(signature, last([*self.declarations, result]))
        self.names, self.labels, self.declarations, self.handled, self.first_parameter = saved
        return lifted

    def _holds_target(self, body: Sequence[ast.AST]) -> ast.expr:
        labels = tuple(self.labels[node] for node in own_nodes(body) if node in self.labels)
        return ast.Compare(_of_generator("seeking"), [ast.In()], [text(labels)])

    def _unless_seeking(self, usual: ast.expr, body: Sequence[ast.AST]) -> ast.expr:
        """A test that, while a generator is resuming, leads to the yield at which it stopped."""
        return (
            ast.IfExp(_of_generator("seeking"), self._holds_target(body), usual)
            if self.labels
            else usual
        )

    def block(self, body: Sequence[ast.stmt]) -> ast.expr:
        parts = [self(statement) for statement in body]
        if self.labels:
            pairs = zip(body, parts, strict=True)
            parts = [
                ast.IfExp(self._unless_seeking(text(True), [s]), part, text(None))
                for s, part in pairs
            ]
        return ast.copy_location(parts[0] if len(parts) == 1 else group(parts), body[0])

    def _optional_block(self, body: Sequence[ast.stmt]) -> ast.expr:
        return ast.copy_location(thunk(self.block(body)), body[0]) if body else text(None)

    def _right_side(self, node: ast.expr | None) -> ast.expr:
        if not isinstance(node, ast.Yield):
            return self.optional(node)
        return ast.Call(
            _of_generator("yield_"), [text(self.labels[node]), thunk(self.optional(node.value))], []
        )

    def _Yield(self, _: ast.AST) -> ast.expr:
        return unsupported("a yield inside a larger expression")

    def _YieldFrom(self, _: ast.AST) -> ast.expr:
        return unsupported("the value of `yield from`")

    def assign(self, target: ast.expr, value: ast.expr) -> ast.expr:
        match target:
            case ast.Name(name):
                return self.store_name(name, value)
            case ast.Starred(inner):
                return self.assign(inner, value)
            case ast.Attribute(owner, name):
                return helper("assign_attribute", value, self(owner), text(self.mangled(name)))
            case ast.Subscript(owner, index):
                return helper("assign_item", value, self(owner), self(index))
        assert isinstance(target, ast.Tuple | ast.List)
        parts, items = target.elts, self._fresh()
        star = next((i for i, part in enumerate(parts) if isinstance(part, ast.Starred)), None)
        stores = [
            self.assign(p, ast.Subscript(load(items), text(i), ast.Load()))
            for i, p in enumerate(parts)
        ]
        return group([let(items, helper("unpack", value, text(len(parts)), text(star))), *stores])

    def _Assign(self, node: ast.Assign) -> ast.expr:
        if len(node.targets) == 1:
            return self.assign(node.targets[0], self._right_side(node.value))
        value = self._fresh()
        return group(
            [
                let(value, self._right_side(node.value)),
                *[self.assign(t, load(value)) for t in node.targets],
            ]
        )

    def _annotation(self, node: ast.expr) -> ast.expr:
        return text(ast.unparse(node)) if self.lazy_annotations else self(node)

    def _AnnAssign(self, node: ast.AnnAssign) -> ast.expr:
        parts = [self.assign(node.target, self._right_side(node.value))] if node.value else []
        if self.names.is_class and isinstance(node.target, ast.Name):
            name = text(self.mangled(node.target.id))
            parts.append(
                helper("annotate", load(NAMESPACE), name, self._annotation(node.annotation))
            )
        return group(parts)

    def _AugAssign(self, node: ast.AugAssign) -> ast.expr:
        target, op = node.target, text(type(node.op).__name__)
        if isinstance(target, ast.Name) and isinstance(node.value, ast.Yield):
            sent = self._fresh()  # the variable cannot change while its own generator is suspended
            total = helper("in_place", op, self(target), load(sent))
            return group(
                [let(sent, self._right_side(node.value)), self.store_name(target.id, total)]
            )
        if isinstance(target, ast.Name):
            return self.store_name(
                target.id, helper("in_place", op, self(target), self(node.value))
            )
        kind = "attribute" if isinstance(target, ast.Attribute) else "item"
        key = (
            text(self.mangled(target.attr))
            if isinstance(target, ast.Attribute)
            else self(target.slice)
        )
        owner, index = self._fresh(), self._fresh()
        old = helper(f"get_{kind}", let(owner, self(target.value)), let(index, key))
        return helper(
            f"assign_{kind}",
            helper("in_place", op, old, self(node.value)),
            load(owner),
            load(index),
        )

    def _delete(self, target: ast.expr) -> ast.expr:
        match target:
            case ast.Name(name):
                return group([self(target), self.store_name(name, helper("unbound"))])
            case ast.Attribute(owner, name):
                return helper("delete_attribute", self(owner), text(self.mangled(name)))
            case ast.Subscript(owner, index):
                return helper("delete_item", self(owner), self(index))
        assert isinstance(target, ast.Tuple | ast.List)
        return group([self._delete(part) for part in target.elts])

    def _Delete(self, node: ast.Delete) -> ast.expr:
        return group([self._delete(target) for target in node.targets])

    def _Expr(self, node: ast.Expr) -> ast.expr:
        return self._right_side(node.value)

    def _Pass(self, _: ast.stmt) -> ast.expr:
        return text(None)

    _Global = _Nonlocal = _Pass

    def _Return(self, node: ast.Return) -> ast.expr:
        return helper("return_", self._right_side(node.value))

    def _Break(self, _: ast.Break) -> ast.expr:
        return helper("break_")

    def _Continue(self, _: ast.Continue) -> ast.expr:
        return helper("continue_")

    def _If(self, node: ast.If) -> ast.expr:
        test = self._unless_seeking(self.test(node.test), node.body)
        return helper(
            "if_", test, self._optional_block(node.body), self._optional_block(node.orelse)
        )

    def _loop_body(self, body: Sequence[ast.stmt]) -> ast.expr:
        block = self.block(body)
        return helper("turn", thunk(block)) if _has(ast.Continue, body) else block

    def _While(self, node: ast.While) -> ast.expr:
        test = thunk(self._unless_seeking(self.test(node.test), node.body))
        endless = text(isinstance(node.test, ast.Constant))
        return helper(
            "while_",
            test,
            thunk(self._loop_body(node.body)),
            self._optional_block(node.orelse),
            endless,
        )

    def _For(self, node: ast.For) -> ast.expr:
        bind = function([_VALUE], self.assign(node.target, load(_VALUE)))
        blocks = [bind, thunk(self._loop_body(node.body)), self._optional_block(node.orelse)]
        if not _has(ast.Yield, [*node.body, *node.orelse]):
            return helper("for_", self(node.iter), *blocks, text(isinstance(node.iter, ast.Call)))
        iterator = self._fresh()
        self.declarations.append(let(iterator, helper("cell")))
        started = helper("store", load(iterator), helper("iterate", self(node.iter)))
        source = ast.IfExp(
            _of_generator("seeking"), helper("load", load(iterator), text("")), started
        )
        return helper("for_", source, *blocks, text(False), self._holds_target(node.body))

    def _Assert(self, node: ast.Assert) -> ast.expr:
        return helper(
            "assert_", self.test(node.test), *([thunk(self(node.msg))] if node.msg else [])
        )

    def _Raise(self, node: ast.Raise) -> ast.expr:
        if node.exc is not None:
            return helper("raise_", self(node.exc), *([self(node.cause)] if node.cause else []))
        return (
            helper("raise_", load(self.handled))
            if self.handled
            else unsupported("`raise` outside `except`")
        )

    def _handler(self, node: ast.ExceptHandler) -> ast.expr:
        outer, self.handled = self.handled, self._fresh()
        body = self.block(node.body)
        if node.name:
            unbind = thunk(self.store_name(node.name, helper("unbound")))
            body = group(
                [
                    self.store_name(node.name, load(self.handled)),
                    helper("finally_", thunk(body), unbind),
                ]
            )
        handler = group(
            [thunk(self(node.type)) if node.type else text(None), function([self.handled], body)]
        )
        self.handled = outer
        return ast.copy_location(handler, node)

    def _Try(self, node: ast.Try) -> ast.expr:
        if _has(ast.Yield, [*node.handlers, *node.finalbody]):
            return unsupported("a yield inside `except` or `finally`")
        result = self.block(node.body)
        if node.handlers:
            result = helper(
                "try_",
                thunk(result),
                self._optional_block(node.orelse),
                *map(self._handler, node.handlers),
            )
        return (
            helper("finally_", thunk(result), self._optional_block(node.finalbody))
            if node.finalbody
            else result
        )

    def _decorated(self, node: ast.FunctionDef | ast.ClassDef, made: ast.expr) -> ast.expr:
        for decorator in reversed(node.decorator_list):
            made = ast.copy_location(helper("call", self(decorator), made), decorator)
        return self.store_name(node.name, made)

    def _FunctionDef(self, node: ast.FunctionDef) -> ast.expr:
        annotated = [
            (p.arg, p.annotation) for p in own_nodes([node.args]) if isinstance(p, ast.arg)
        ]
        pairs = [
            group([text(name), self._annotation(a)])
            for name, a in [*annotated, ("return", node.returns)]
            if a
        ]
        return self._decorated(
            node,
            helper("define", self.lifted_function(node.args, node.body), text(node.name), *pairs),
        )

    def _ClassDef(self, node: ast.ClassDef) -> ast.expr:
        bases = group([self(base) for base in node.bases])
        keywords = [ast.keyword(word.arg, self(word.value)) for word in node.keywords]
        saved = self.names, self.class_name, self.labels
        self.names, self.class_name, self.labels = (
            Names(self.names, node.body, is_class=True),
            node.name,
            {},
        )
        body = function([NAMESPACE, cell_name("__class__")], self.block(node.body))
        self.names, self.class_name, self.labels = saved
        made = helper("define_class", text(node.name), bases, body)
        made.keywords = keywords
        return self._decorated(node, made)

    def _Import(self, node: ast.Import | ast.ImportFrom) -> ast.expr:
        stores = []
        for alias in node.names:
            name = alias.asname or alias.name.partition(".")[0]
            single = (
                ast.Import([alias])
                if isinstance(node, ast.Import)
                else ast.ImportFrom(node.module, [alias], node.level)
            )
            imported = helper(
                "imported",
                helper("namespace", thunk(text(None))),
                text(ast.unparse(single)),
                text(name),
            )
            stores.append(self.store_name(name, imported))
        return group(stores)

    _ImportFrom = _Import
