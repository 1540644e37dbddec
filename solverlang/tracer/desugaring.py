"""`match`, `with` and `yield from` in terms of simpler statements."""

import ast
import itertools
from typing import Any

RUNTIME = "#solverlang"  # no Python source can spell a name with # in it
_temporaries = itertools.count()


def helper(name: str, *args: ast.expr) -> ast.Call:
    """A call of one of `tracer.runtime`'s functions."""
    return ast.Call(ast.Attribute(ast.Name(RUNTIME, ast.Load()), name, ast.Load()), list(args), [])


def load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _assign(name: str, value: ast.expr) -> ast.Assign:
    return ast.Assign([ast.Name(name, ast.Store())], value)


def _temporary() -> str:
    return f"#temporary{next(_temporaries)}"


def _bind(name: str | None, value: ast.expr) -> ast.expr:
    if name is None:
        return ast.Constant(True)
    return helper("always", ast.NamedExpr(ast.Name(name, ast.Store()), value))


def _both(*tests: ast.expr) -> ast.expr:
    return ast.BoolOp(ast.And(), list(tests)) if len(tests) > 1 else tests[0]


def _part(pattern: ast.pattern, value: ast.expr) -> ast.expr:
    name = _temporary()
    return _both(_bind(name, value), _test(pattern, load(name)))


def _test(pattern: ast.pattern, subject: ast.expr) -> ast.expr:
    """An expression that is true, and has bound the pattern's names, if the subject matches."""

    def item(index: ast.expr) -> ast.expr:
        return ast.Subscript(subject, index, ast.Load())

    match pattern:
        case ast.MatchValue(value):
            return ast.Compare(subject, [ast.Eq()], [value])
        case ast.MatchSingleton(constant):
            return ast.Compare(subject, [ast.Is()], [ast.Constant(constant)])
        case ast.MatchOr(options):
            return ast.BoolOp(ast.Or(), [_test(option, subject) for option in options])
        case ast.MatchAs(inner, name):
            return _both(*([_test(inner, subject)] if inner else []), _bind(name, subject))
        case ast.MatchSequence(parts):
            count = len(parts)
            star = next((i for i, p in enumerate(parts) if isinstance(p, ast.MatchStar)), count)
            tests: list[ast.expr] = [
                helper("matches_sequence", subject, ast.Constant(count), ast.Constant(star < count))
            ]
            for index, part in enumerate(parts):
                if isinstance(part, ast.MatchStar):
                    rest = helper(
                        "middle", subject, ast.Constant(star), ast.Constant(count - star - 1)
                    )
                    tests.append(_bind(part.name, rest))
                else:
                    tests.append(_part(part, item(ast.Constant(index - count * (index > star)))))
            return _both(*tests)
        case ast.MatchMapping(keys, values, others):
            return _both(
                helper("matches_mapping", subject),
                *[ast.Compare(key, [ast.In()], [subject]) for key in keys],
                *[_part(value, item(key)) for key, value in zip(keys, values, strict=True)],
                _bind(others, helper("without_keys", subject, *keys)),
            )
    assert isinstance(pattern, ast.MatchClass)
    tests = [helper("is_instance", subject, pattern.cls)]
    fields: list[Any] = [*range(len(pattern.patterns)), *pattern.kwd_attrs]
    for field, part in zip(fields, pattern.patterns + pattern.kwd_patterns, strict=True):
        name = _temporary()
        tests.append(
            _bind(name, helper("matched_field", subject, pattern.cls, ast.Constant(field)))
        )
        tests += [helper("is_present", load(name)), _test(part, load(name))]
    return _both(*tests)


def _located(statements: list[ast.stmt], origin: ast.AST) -> list[ast.stmt]:
    return [ast.fix_missing_locations(ast.copy_location(part, origin)) for part in statements]


class Desugarer(ast.NodeTransformer):
    def visit_Match(self, node: ast.Match) -> list[ast.stmt]:
        self.generic_visit(node)
        subject, rest = _temporary(), list[ast.stmt]()
        for case in reversed(node.cases):
            test = _both(_test(case.pattern, load(subject)), *([case.guard] if case.guard else []))
            rest = _located([ast.If(test, case.body, rest)], case.pattern)
        return _located([_assign(subject, node.subject)], node) + rest

    def visit_With(self, node: ast.With) -> list[ast.stmt]:
        self.generic_visit(node)
        body = node.body
        for item in reversed(node.items):
            manager, clean, error = _temporary(), _temporary(), _temporary()
            entered: ast.expr = helper("enter", load(manager))
            targets = [item.optional_vars or ast.Name(_temporary(), ast.Store())]
            swallowed = helper("leave", load(manager), load(error))
            on_error: list[ast.stmt] = [
                _assign(clean, ast.Constant(False)),
                ast.If(swallowed, [ast.Pass()], [ast.Raise(None, None)]),
            ]
            on_exit = ast.If(
                load(clean), [ast.Expr(helper("leave", load(manager), ast.Constant(None)))], []
            )
            body = _located(
                [
                    _assign(manager, item.context_expr),
                    ast.Assign(targets, entered),
                    _assign(clean, ast.Constant(True)),
                    ast.Try(body, [ast.ExceptHandler(None, error, on_error)], [], [on_exit]),
                ],
                node,
            )
        return body

    def visit_Expr(self, node: ast.Expr) -> Any:
        self.generic_visit(node)
        if not isinstance(node.value, ast.YieldFrom):
            return node
        item = _temporary()
        body: list[ast.stmt] = [ast.Expr(ast.Yield(load(item)))]
        return _located([ast.For(ast.Name(item, ast.Store()), node.value.value, body, [])], node)
