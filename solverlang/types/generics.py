"""Type variables, and first-order unification."""

from collections.abc import Iterator
from typing import Any, TypeAlias

from solverlang.types.base import Type
from solverlang.types.compounds import OpaqueType, RecordType, SequenceType, TableType, UnionType
from solverlang.types.scalars import FunctionType
from solverlang.types.tensors import TensorType

Tree: TypeAlias = "str | tuple[Any, ...]"
"""A type in the form that is unified: a variable's name, or a head and then its parts.

A head is a tuple whose first item names the constructor. A tensor's sizes are parts too.
"""
Bindings: TypeAlias = "dict[str, Tree]"


class VariableType(OpaqueType):
    def __init__(self, name: str) -> None:
        super().__init__(name, "it is a type variable")
        self.name = name


class AppliedType(OpaqueType):
    """A generic class with its arguments, such as `Graph[A]`."""

    def __init__(self, origin: type, arguments: list[Type]) -> None:
        super().__init__(origin, "the supported annotations are listed in docs/language.md")
        self.origin, self.arguments = origin, arguments
        self.name = f"{origin.__name__}{arguments}"


class _Named:
    """A type with no parts. As in a grammar, two of the same name are the same."""

    def __init__(self, kind: Type) -> None:
        self.kind = kind

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Named) and self.kind.name == other.kind.name

    def __hash__(self) -> int:
        return hash(self.kind.name)


def tree_of(kind: Type) -> Tree:
    match kind:
        case VariableType():
            return kind.name
        case TensorType():
            sizes = [f"#{n}" if isinstance(n, str) else (("size", n),) for n in kind.shape]
            return (("tensor", kind.atom), *sizes)
        case AppliedType():
            return (("class", kind.origin), *map(tree_of, kind.arguments))
        case FunctionType():
            return (("function",), *map(tree_of, [*kind.parameters, kind.result]))
        case SequenceType():
            return (("sequence", kind.python, kind.least, kind.most), tree_of(kind.item))
        case RecordType() if kind.python is tuple:
            return (("tuple",), *map(tree_of, kind.fields.values()))
        case TableType():
            parts = [kind.key, *([kind.item] if kind.item else [])]
            return (("table", kind.python, kind.least, kind.most), *map(tree_of, parts))
        case UnionType():
            return (("union",), *map(tree_of, kind.options))
    return (("named", _Named(kind)),)


def type_from(tree: Tree) -> Type:
    if isinstance(tree, str):
        return VariableType(tree.partition("'")[0])
    (name, *details), *parts = tree
    if name == "tensor":
        shape = [n[1:].partition("'")[0] if isinstance(n, str) else n[0][1] for n in parts]
        return TensorType(details[0], tuple(shape))
    kinds = [type_from(part) for part in parts]
    match name:
        case "class":
            return AppliedType(details[0], kinds)
        case "function":
            return FunctionType(kinds[:-1], kinds[-1])
        case "sequence":
            return SequenceType(details[0], kinds[0], *details[1:])
        case "tuple":
            return RecordType(tuple, dict(enumerate(kinds)))
        case "table":
            return TableType(details[0], kinds[0], kinds[1] if kinds[1:] else None, *details[1:])
        case "union":
            return UnionType(kinds)
    named: Type = details[0].kind
    return named


def subtrees(tree: Tree) -> Iterator[Tree]:
    yield tree
    if not isinstance(tree, str):
        for part in tree[1:]:
            yield from subtrees(part)


def variables(tree: Tree) -> list[str]:
    return list(dict.fromkeys(part for part in subtrees(tree) if isinstance(part, str)))


def is_generic(kind: Type) -> bool:
    return bool(variables(tree_of(kind)))


def nesting(tree: Tree) -> int:
    """How deep constructors go. A tensor counts as a leaf."""
    if isinstance(tree, str) or tree[0][0] == "tensor":
        return 1
    return 1 + max(map(nesting, tree[1:]), default=0)


def substituted(tree: Tree, bindings: Bindings) -> Tree:
    if isinstance(tree, str):
        return substituted(bindings[tree], bindings) if tree in bindings else tree
    return (tree[0], *[substituted(part, bindings) for part in tree[1:]])


def renamed(tree: Tree, mark: int) -> Tree:
    """With variables that differ from those of any other mark."""
    if isinstance(tree, str):
        return f"{tree}'{mark}"
    return (tree[0], *[renamed(part, mark) for part in tree[1:]])


def unify(a: Tree, b: Tree, bindings: Bindings) -> bool:
    """Extend the bindings so that they make two types equal. On failure they are spoiled."""
    while isinstance(a, str) and a in bindings:
        a = bindings[a]
    while isinstance(b, str) and b in bindings:
        b = bindings[b]
    if a == b:
        return True
    if isinstance(a, str):
        if a in subtrees(substituted(b, bindings)):
            return False
        bindings[a] = b
        return True
    if isinstance(b, str):
        return unify(b, a, bindings)
    return (
        a[0] == b[0]
        and len(a) == len(b)
        and all(unify(x, y, bindings) for x, y in zip(a[1:], b[1:], strict=True))
    )
