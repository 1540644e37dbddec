"""Programs: trees of rules, which run, print, and have a description length."""

from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from fractions import Fraction
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from solverlang.errors import GrammarError, InputError
from solverlang.files import FilePath, load_json, save_json
from solverlang.grammar.markers import Role
from solverlang.grammar.rules import Parameter, Rule
from solverlang.tracer import calls
from solverlang.types.base import Type
from solverlang.types.compounds import RecordType
from solverlang.types.decoding import snapshot
from solverlang.types.generics import (
    Bindings,
    Tree,
    renamed,
    substituted,
    tree_of,
    type_from,
    unify,
    variables,
)
from solverlang.types.symbolic import Symbolic, Value, python_type
from solverlang.types.wrapping import Wrapping

if TYPE_CHECKING:
    from solverlang.grammar.grammar import Grammar

Environment = dict[str, Value]
Runner = Callable[[Environment], Value]
FORMAT, VERSION = "solverlang program", 1
DEEPEST = 200


class UnboundVariable(LookupError):
    """A rule reads a variable that no enclosing rule has bound, so the program has no value."""


class Deferred:
    """A lazy child, as its rule is given it."""

    __slots__ = ("_environment", "_run")

    def __init__(self, run: Runner, environment: Environment) -> None:
        self._run, self._environment = run, environment

    @calls.intrinsic()
    def __call__(self, **inputs: Value) -> Value:
        return self._run({**self._environment, **inputs} if inputs else self._environment)


def _variable(name: str, environment: Environment) -> Value:
    if name not in environment:
        raise UnboundVariable(f"the program reads {name}, which has no value")
    return environment[name]


def applier(rule: Rule, slots: Sequence[Any], function: Callable[..., Value]) -> Runner:
    """The rule's meaning, given a runner for each child and a value for each hole."""

    def argument(parameter: Parameter, held: Any) -> Runner:
        if parameter.count is not None:
            parts = [argument(parameter._replace(count=None), one) for one in held]
            return lambda environment: tuple([part(environment) for part in parts])
        if parameter.role is Role.HOLE:
            return lambda _: snapshot(held) if parameter.type.mutable else held
        if parameter.is_child:
            return held if parameter.role is Role.CHILD else partial(Deferred, held)
        if parameter.type.mutable:  # each rule has a copy of its own, which it may change
            return lambda environment: snapshot(_variable(parameter.name, environment))
        return partial(_variable, parameter.name)

    match [argument(parameter, held) for parameter, held in rule.grouped(slots)]:
        case [a]:
            return lambda environment: function(a(environment))
        case [a, b]:
            return lambda environment: function(a(environment), b(environment))
        case arguments:
            return lambda environment: function(*[part(environment) for part in arguments])


def from_numpy(kind: Type, value: Any) -> Any:
    """numpy's integers and Booleans as Python's, which never overflow; and so an array of them."""
    if type(value).__module__ == "numpy" and value.dtype.kind in "iub":
        plain = value.tolist()
        return tuple(plain) if kind.python is tuple and type(plain) is list else plain
    if type(value) in (list, tuple) and value and type(value[0]).__module__ == "numpy":
        return type(value)([from_numpy(kind, part) for part in value])
    return value


def coerced(kind: Type, value: Value) -> Value:
    """A plain int as the number that an input's type asks for. Bounds describe only the search."""
    python, value = kind.python, from_numpy(kind, value)
    if type(value) is tuple and isinstance(kind, RecordType) and len(value) == len(kind.fields):
        return tuple(map(coerced, kind.fields.values(), value))
    if issubclass(python, Wrapping | Fraction | float) and python_type(value) is int:
        return calls.call(python, value) if isinstance(value, Symbolic) else python(value)
    return value


class _Text(str):
    """Part of a printed program. As a format, a tuple of children takes a separator."""

    __slots__ = ()

    def __format__(self, _: str) -> str:
        return str(self)

    __repr__ = str.__str__

    def __getattr__(self, _: str) -> str:
        return self


class _Children(tuple[Any, ...]):
    __slots__ = ()

    def __format__(self, separator: str) -> str:
        return (separator or ", ").join(self)


class Program:
    """A rule applied to `parts`: its children, and the values of its holes, in order."""

    def __init__(self, grammar: "Grammar", rule: Rule, parts: tuple[Any, ...]) -> None:
        self.grammar, self.rule, self.parts = grammar, rule, parts

    @classmethod
    def checked(cls, grammar: "Grammar", rule: Rule, parts: Sequence[Any]) -> "Program":
        if len(parts) != len(rule.slots):
            raise GrammarError(
                f"the rule {rule.name} takes {len(rule.slots)} parts "
                f"({', '.join(slot.name for slot in rule.slots)}), not {len(parts)}"
            )
        checked = []
        for slot, part in zip(rule.slots, parts, strict=True):
            if slot.is_child and not (
                isinstance(part, Program) and part.rule.family == slot.nonterminal
            ):
                raise GrammarError(
                    f"{slot.name} of the rule {rule.name} must be a program of {slot.nonterminal}, "
                    f"not {part!r}"
                )
            checked.append(
                part
                if slot.is_child
                else slot.type.checked(part, f"{slot.name} of the rule {rule.name}")
            )
        program = cls(grammar, rule, tuple(checked))
        if program.depth > DEEPEST:
            raise GrammarError(
                f"a program may be at most {DEEPEST} rules deep; balance it, or give a rule a "
                "tuple of children"
            )
        if grammar.generic:
            program._inferred  # noqa: B018 (it raises if the parts do not fit)
        return program

    @cached_property
    def _inferred(self) -> Tree:
        bindings: Bindings = {}
        for index, (slot, part) in enumerate(zip(self.rule.slots, self.parts, strict=True)):
            if slot.is_child:
                wanted = substituted(tree_of(slot.type), bindings)
                if not unify(wanted, renamed(part._inferred, index), bindings):
                    raise GrammarError(
                        f"{slot.name} of the rule {self.rule.name} must be {type_from(wanted)} "
                        f"here, but {part} is {part.type}"
                    )
        return substituted(tree_of(self.rule.result), bindings)

    @property
    def type(self) -> Type:
        """The type of its value: the most general one, if its rules have type variables."""
        return (
            type_from(self._inferred) if variables(tree_of(self.rule.result)) else self.rule.result
        )

    @property
    def children(self) -> list["Program"]:
        return [
            part for slot, part in zip(self.rule.slots, self.parts, strict=True) if slot.is_child
        ]

    def walk(self) -> Iterator["Program"]:
        """This program and all the programs inside it, parents first."""
        stack = [self]
        while stack:
            yield (program := stack.pop())
            stack += reversed(program.children)

    @cached_property
    def bits(self) -> float:
        """The description length: what the rules and the values of the holes cost."""
        pairs = zip(self.rule.slots, self.parts, strict=True)
        costs = [
            part.bits if slot.is_child else float(slot.type.bits(part)) for slot, part in pairs
        ]
        return float(self.grammar.rule_bits[self.rule.name] + sum(costs))

    @cached_property
    def depth(self) -> int:
        """The most rules on a path from the root to a leaf."""
        return 1 + max([child.depth for child in self.children], default=0)

    @cached_property
    def size(self) -> int:
        """The number of rules."""
        return 1 + sum([child.size for child in self.children])

    def runner(self, reading: Callable[[Any], Any]) -> Runner:
        pairs = zip(self.rule.slots, self.parts, strict=True)
        slots = [part.runner(reading) if slot.is_child else part for slot, part in pairs]
        return applier(self.rule, slots, reading(self.rule.function))

    @cached_property
    def run(self) -> Runner:
        """The program as a function of a dict of inputs, which are not checked."""
        return self.runner(lambda function: function)

    def __call__(self, *args: Any, **inputs: Any) -> Any:
        """Run the program.

        Positional inputs are in the order in which the rules first name them.
        """
        return self.run(bind_inputs(self.grammar, args, inputs, self.needs))

    @cached_property
    def needs(self) -> set[str]:
        """The inputs that it reads."""
        return {name for part in self.walk() for name in part.rule.inputs}

    @staticmethod
    def layout(rule: Rule, slots: Sequence[Any], placeholders: bool = False) -> str:
        fields: dict[str, Any] = {}
        for parameter, held in rule.grouped(slots):
            if parameter.role in (Role.INPUT, Role.BOUND):
                fields[parameter.name] = _Text(parameter.name)
            elif parameter.count is not None:
                fields[parameter.name] = _Children(map(_Text, held))
            elif parameter.is_child or placeholders:
                fields[parameter.name] = _Text(held)
            else:
                fields[parameter.name] = (
                    _Text(held.name)
                    if isinstance(held, Enum)
                    and "{" + parameter.name + "." not in (rule.template or "")
                    else held
                )
        if rule.template is not None:
            try:
                return rule.template.format(**fields)
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                raise rule.error(f"cannot be printed by its template: {error}") from None
        shown = [
            format(fields[p.name]) if p.is_child else repr(fields[p.name])
            for p in dict.fromkeys(rule.slots)
        ]
        return f"{rule.name}({', '.join(shown)})" if shown else rule.name

    def __str__(self) -> str:
        pairs = zip(self.rule.slots, self.parts, strict=True)
        return self.layout(
            self.rule, [str(part) if slot.is_child else part for slot, part in pairs]
        )

    def __repr__(self) -> str:
        return f"<Program {self}>"

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        """How IPython and Jupyter show it."""
        printer.text(f"{self}  ({self.bits:.2f} bits)")

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Program)
            and self.rule.name == other.rule.name
            and self.parts == other.parts
        )

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self.rule.name, *self.children))

    def __reduce__(self) -> Any:
        return Program, (self.grammar, self.rule, self.parts)

    def to_python(self, name: str = "program") -> str:
        """The source of a module that defines the program as a function, without the grammar."""
        from solverlang.grammar.python import to_python

        return to_python(self, name)

    def to_json(self) -> list[Any]:
        """A list of the rule's name and its parts."""
        pairs = zip(self.rule.slots, self.parts, strict=True)
        return [
            self.rule.name,
            *[part.to_json() if slot.is_child else slot.type.to_json(part) for slot, part in pairs],
        ]

    @classmethod
    def from_json(cls, tree: Any, grammar: "Grammar", _depth: int = 1) -> "Program":
        """The inverse of `to_json`. Rules are found by name, and no code is read."""
        if (
            not isinstance(tree, list)
            or not tree
            or not isinstance(tree[0], str)
            or _depth > DEEPEST
        ):
            raise InputError(f"expected a rule's name and its parts, nested at most {DEEPEST} deep")
        try:
            rule = grammar[tree[0]]
            parts = [
                cls.from_json(part, grammar, _depth + 1) if slot.is_child else part
                for slot, part in zip(rule.slots, tree[1:], strict=False)
            ]
            return cls.checked(grammar, rule, parts + tree[1 + len(parts) :])
        except GrammarError as error:
            raise InputError(f"the program does not fit the grammar: {error}") from None

    def save(self, path: FilePath) -> None:
        """Write the program as JSON."""
        save_json(path, FORMAT, VERSION, {"text": str(self), "program": self.to_json()})

    @classmethod
    def load(cls, path: FilePath, grammar: "Grammar") -> "Program":
        """Read a saved program. The grammar supplies the rules' code."""
        program: Program = load_json(
            path, FORMAT, VERSION, lambda saved: cls.from_json(saved["program"], grammar)
        )
        return program


def bind_inputs(
    grammar: "Grammar", args: Sequence[Value], inputs: Environment, needed: Any = ()
) -> Environment:
    declared = grammar.declared
    given = dict(zip(grammar.inputs, args, strict=False)) if args else {}
    if len(given) < len(args) or any(name in given or name not in declared for name in inputs):
        wrong = ", ".join(
            [
                *["a value without a name"] * (len(args) - len(given)),
                *[n for n in inputs if n in given or n not in declared],
            ]
        )
        raise TypeError(
            f"the program's inputs are ({', '.join(declared)}), so it cannot be given {wrong}"
        )
    given |= inputs
    if missing := [name for name in declared if name in needed and name not in given]:
        raise TypeError(f"the program needs the input {', '.join(missing)}")
    return {name: coerced(declared[name], value) for name, value in given.items()}


def symbolic_runner(program: Program) -> Runner:
    return program.runner(lambda function: partial(calls.call, function))


@calls.intrinsic(Program.__call__)
def _call_symbolically(program: Program, *args: Value, **inputs: Value) -> Value:
    return symbolic_runner(program)(bind_inputs(program.grammar, args, inputs, program.needs))
