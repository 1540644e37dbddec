"""A program as the source of a Python module."""

import ast
import builtins
import copy
import dataclasses
import inspect
import keyword
import math
import sys
import textwrap
from collections import Counter
from enum import Enum
from fractions import Fraction
from types import FunctionType, ModuleType
from typing import Any

from solverlang.errors import GrammarError, LiftError
from solverlang.grammar.markers import Role
from solverlang.grammar.program import Program
from solverlang.grammar.rules import Parameter
from solverlang.tracer import source
from solverlang.tracer.scopes import COMPREHENSIONS, parameter_names
from solverlang.types.wrapping import Wrapping


def _name(identifier: str) -> ast.expr:
    return ast.Name(identifier, ast.Load())


def _expression(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


class _Substitution(ast.NodeTransformer):
    def __init__(self, values: dict[str, ast.expr]) -> None:
        self.values = values

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return copy.deepcopy(self.values.get(node.id, node))

    def visit_Call(self, node: ast.Call) -> Any:
        self.generic_visit(node)
        return (
            node.func.body
            if isinstance(node.func, ast.Lambda) and not node.args and not node.keywords
            else node
        )


class Module:
    """Collects the imports, constants and functions that expressions refer to."""

    def __init__(self, reserved: list[str], visible: dict[str, Any] | None = None) -> None:
        """`visible` has the names that the text can use without defining them."""
        self.imports: list[str] = []
        self.definitions: list[str] = []
        self._taken = {*reserved, *vars(builtins), *keyword.kwlist}
        self._names = {id(value): (name, value) for name, value in (visible or {}).items()}
        self._taken |= set(visible or ())

    def _claim(self, wanted: str, value: Any) -> str:
        name = wanted if wanted.isidentifier() else "function"
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        self._names[id(value)] = name, value
        return name

    def reference(self, value: Any, wanted: str) -> str:
        """A name in the module that has this value."""
        if id(value) in self._names and not self._names[id(value)][0].startswith("@"):
            return self._names[id(value)][0]
        own = getattr(value, "__name__", "")
        if getattr(builtins, own, None) is value and own:
            return str(own)
        if isinstance(value, type) and issubclass(value, Wrapping):
            library = self.reference(sys.modules["solverlang"], "sl")
            return (
                f"{library}.{own}"
                if value.width in (8, 16, 32, 64)
                else f"{library}.bitvec({value.width}, signed={value.signed})"
            )
        name = self._claim(wanted, value)
        home = sys.modules.get(getattr(value, "__module__", ""))
        if isinstance(value, ModuleType):
            self.imports.append(f"import {own}" + f" as {name}" * (own != name))
        elif (
            home
            and home.__name__ != "__main__"
            and getattr(home, own, None) is value
            and (not isinstance(value, FunctionType) or _is_library(home))
        ):
            self.imports.append(
                f"from {home.__name__} import {own}" + f" as {name}" * (own != name)
            )
        elif isinstance(value, FunctionType):
            self.definitions.append(ast.unparse(self.function(value, name)))
        elif isinstance(value, type):
            self.definitions.append(self._class(value, name))
        else:
            self.definitions.append(f"{name} = {self.literal(value)}")
        return name

    def _class(self, kind: type, name: str) -> str:
        try:
            node: Any = ast.parse(textwrap.dedent(inspect.getsource(kind))).body[0]
        except (OSError, TypeError):
            raise GrammarError(
                f"there is no source for the class {kind.__name__}; define it in a module"
            ) from None
        for field in ast.walk(node):
            if isinstance(field, ast.AnnAssign):
                field.annotation = _name("object")
        node.name = name
        return ast.unparse(self._closed(node, vars(sys.modules[kind.__module__])))

    def _closed(self, node: Any, outer: dict[str, Any]) -> Any:
        """The definition without annotations, with its free names defined in this module."""
        bound = set()
        for part in ast.walk(node):
            if isinstance(part, ast.arg):
                part.annotation = None
                bound.add(part.arg)
            elif isinstance(part, ast.FunctionDef):
                part.returns = None
            elif isinstance(part, ast.Name) and not isinstance(part.ctx, ast.Load):
                bound.add(part.id)
        self._taken |= bound
        for part in ast.walk(node):
            if isinstance(part, ast.Name) and part.id in outer and part.id not in bound:
                part.id = self.reference(outer[part.id], part.id)
        return node

    def function(self, function: FunctionType, name: str) -> ast.FunctionDef:
        function = inspect.unwrap(function)
        if not hasattr(function, "__code__"):
            raise GrammarError(f"a {type(function).__name__} has no source; use save() and load()")
        try:
            found = source.find(function).node
        except LiftError as error:
            raise GrammarError(str(error)) from None
        node: Any = ast.parse(f"def {name}(): pass").body[0]
        node.args = copy.deepcopy(found.args)
        node.body = copy.deepcopy(
            [ast.Return(found.body)] if isinstance(found, ast.Lambda) else found.body
        )
        node.args.defaults = []
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        self._closed(
            node, {**function.__globals__, **{key: cell.cell_contents for key, cell in cells}}
        )
        node.args.defaults = [
            _expression(self.literal(value)) for value in function.__defaults__ or ()
        ]
        return ast.fix_missing_locations(node)  # type: ignore[no-any-return]

    def literal(self, value: Any) -> str:
        kind = type(value)
        if kind is float and not math.isfinite(value):
            return f"float('{value}')"
        if value is None or kind in (bool, int, float, str, bytes, range):
            return repr(value)
        if kind in (list, tuple, set, frozenset):
            items = ", ".join(
                map(self.literal, value)
                if kind in (list, tuple)
                else sorted(map(self.literal, value))
            )
            return (
                f"[{items}]"
                if kind is list
                else f"({items}{',' * (len(value) == 1)})"
                if kind is tuple
                else f"{kind.__name__}([{items}])"
            )
        if kind is dict:
            return (
                "{"
                + ", ".join(f"{self.literal(k)}: {self.literal(v)}" for k, v in value.items())
                + "}"
            )
        if isinstance(value, type | FunctionType | ModuleType):
            return self.reference(value, value.__name__)
        if isinstance(value, Enum):
            return f"{self.reference(kind, kind.__name__)}[{value.name!r}]"
        if isinstance(value, Wrapping | Fraction | tuple):
            parts: Any = (
                [int(value)]
                if isinstance(value, int)
                else value.as_integer_ratio()
                if isinstance(value, Fraction)
                else value
            )
        elif dataclasses.is_dataclass(value):
            parts = [
                getattr(value, field.name) for field in dataclasses.fields(value) if field.init
            ]
        else:
            raise GrammarError(
                f"a {kind.__name__} cannot be written as Python source; use save() and load()"
            )
        return f"{self.reference(kind, kind.__name__)}({', '.join(map(self.literal, parts))})"

    def text(self, last: str) -> str:
        return (
            "\n\n\n".join(
                [*["\n".join(self.imports)] * bool(self.imports), *self.definitions, last]
            )
            + "\n"
        )


def _is_library(module: ModuleType) -> bool:
    top = module.__name__.partition(".")[0]
    return top in (*sys.stdlib_module_names, "solverlang") or "-packages" in (module.__file__ or "")


class Translator:
    """Writes a rule in line if it is one expression, and as a call of its function otherwise."""

    def __init__(self, module: Module, variables: list[str]) -> None:
        self.module, self.variables = module, variables
        self.copies = False  # whether some rule has statements, and so may change an input
        self._functions: dict[str, ast.FunctionDef] = {}

    def _argument(self, parameter: Parameter, held: Any, scope: dict[str, ast.expr]) -> ast.expr:
        if parameter.count is not None:
            return ast.Tuple(
                [self._argument(parameter._replace(count=None), one, scope) for one in held],
                ast.Load(),
            )
        if parameter.role is Role.HOLE:
            return _expression(self.module.literal(held))
        if parameter.role is Role.CHILD:
            return self.expression(held, scope)
        if parameter.role is not Role.LAZY:
            variable = scope.get(parameter.name, _name(parameter.name))
            if not (parameter.type.mutable and self.copies):
                return variable
            return ast.Call(_name(self.module.reference(copy.deepcopy, "deepcopy")), [variable], [])
        defaults = [scope.get(name, ast.Constant(None)) for name in self.variables]
        names = [ast.arg(name) for name in self.variables]
        body = self.expression(held, {name: _name(name) for name in self.variables})
        return ast.Lambda(ast.arguments([], names, None, [], [], ast.arg("_"), defaults), body)

    def expression(self, program: Program, scope: dict[str, ast.expr]) -> ast.expr:
        rule = program.rule
        if rule.name not in self._functions:
            self._functions[rule.name] = self.module.function(rule.function, "rule")  # type: ignore[arg-type]
        definition = self._functions[rule.name]
        *before, last = [
            s
            for s in definition.body
            if not isinstance(getattr(s, "value", None), ast.Constant) or isinstance(s, ast.Return)
        ] or [ast.Pass()]
        nodes = list(ast.walk(last))
        uses = Counter(node.id for node in nodes if isinstance(node, ast.Name))
        simple = not before and isinstance(last, ast.Return) and not definition.args.defaults
        simple &= not any(
            isinstance(node, (*COMPREHENSIONS, ast.Lambda, ast.NamedExpr)) for node in nodes
        )
        plainly_called = Counter(
            n.func.id
            for n in nodes
            if isinstance(n, ast.Call) and isinstance(n.func, ast.Name) and not n.keywords
        )
        arguments = {}
        for name, (parameter, held) in zip(
            parameter_names(definition.args), rule.grouped(program.parts), strict=False
        ):
            argument = arguments[name] = self._argument(parameter, held, scope)
            simple &= isinstance(argument, ast.Name | ast.Constant) or uses[name] == 1
            simple &= parameter.role is not Role.LAZY or plainly_called[name] == 1
        self.copies |= bool(before)
        if not simple:
            return ast.Call(
                _name(self.module.reference(rule.function, rule.name)), list(arguments.values()), []
            )
        result: ast.expr = _Substitution(arguments).visit(
            copy.deepcopy(getattr(last, "value", None) or ast.Constant(None))
        )
        return result


def variable_names(program: Program) -> list[str]:
    read = (
        p.name
        for part in program.walk()
        for p in part.rule.parameters
        if p.role in (Role.INPUT, Role.BOUND)
    )
    return list(dict.fromkeys(read))


def to_python(program: Program, name: str) -> str:
    inputs, used = program.grammar.inputs, variable_names(program)
    if not name.isidentifier() or keyword.iskeyword(name):
        raise GrammarError(f"{name!r} cannot name a Python function")
    module = Module([name, *inputs, *used])
    translator, scope = Translator(module, used), {key: _name(key) for key in inputs}
    body = translator.expression(program, scope)
    body = translator.expression(program, scope) if translator.copies else body
    last_needed = max([index for index, key in enumerate(inputs) if key in used], default=-1)
    signature = [key if index <= last_needed else f"{key}=None" for index, key in enumerate(inputs)]
    if any(key not in used for key in list(inputs)[: last_needed + 1]):
        signature = [f"{key}=None" for key in inputs]
    lines = [f"def {name}({', '.join(signature)}):"]
    for key, kind in inputs.items():
        python = kind.python
        if key in used and issubclass(python, Wrapping | Fraction):
            lines.append(f"    {key} = {module.reference(python, python.__name__)}({key})")
    return module.text(
        "\n".join([*lines, f"    return {ast.unparse(ast.fix_missing_locations(body))}"])
    )
