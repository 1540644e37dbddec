"""Types that are made of other types."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

from solverlang.errors import AnnotationError
from solverlang.terms.build import eq, integer, lt
from solverlang.terms.sorts import BOOL, INT
from solverlang.terms.term import variable
from solverlang.types import contents
from solverlang.types.base import Constraints, Prior, Type, require
from solverlang.types.merging import merge_all
from solverlang.types.symbolic import Entry, SymTuple, Table, Union, Value, python_type

LONGEST, _MOST_KEYS, _MOST_UNKNOWNS = 100_000, 1000, 1_000_000


def admitted(kind: Type, value: Value) -> bool:
    """Whether every option of a value has the classes of a type."""
    if type(value) is Union:
        return all(kind.admits(option) for _, option in value.options)
    return kind.admits(value)


def _limit(kind: Type, name: str, most: float, longest: int = LONGEST) -> int:
    if most > longest:
        raise AnnotationError(
            f"{name}: an unknown {kind} needs a length of at most {longest:,}, "
            "as in Annotated[list[int], MaxLen(8)]"
        )
    if _MOST_UNKNOWNS < kind.unknowns < math.inf:  # an unbounded part has its own error
        raise AnnotationError(
            f"{name}: {kind} holds {kind.unknowns:,.0f} unknowns, and the limit is "
            f"{_MOST_UNKNOWNS:,}; lower its lengths"
        )
    return int(most)


class RecordType(Type):
    """A tuple of fixed shape, a named tuple or a dataclass."""

    def __init__(self, python: Any, fields: dict[Any, Type]) -> None:
        self.python, self.fields = python, fields
        self.name = f"tuple{list(fields.values())}" if python is tuple else python.__name__
        frozen = issubclass(python, tuple) or python.__dataclass_params__.frozen
        self.mutable = not frozen or any(field.mutable for field in fields.values())
        sizes = [field.size for field in fields.values()]
        self.size = None if None in sizes else math.prod(size or 0 for size in sizes)
        self.unknowns = sum(field.unknowns for field in fields.values())

    def make(self, parts: Any) -> Any:
        """An instance with these fields. A dataclass's `__post_init__` is not run."""
        if issubclass(self.python, tuple):
            return tuple.__new__(self.python, parts)
        instance = object.__new__(self.python)
        for name, part in zip(self.fields, parts, strict=True):
            object.__setattr__(instance, name, part)
        return instance

    def _pairs(self, value: Any) -> list[tuple[Type, Any]]:
        if not isinstance(value, tuple | list):
            value = [getattr(value, name) for name in self.fields]
        return list(zip(self.fields.values(), value, strict=True))

    def fresh(self, name: str, constraints: Constraints) -> Value:
        made = self.make([t.fresh(f"{name}.{key}", constraints) for key, t in self.fields.items()])
        declared = getattr(self.python, "__dataclass_fields__", {})
        derived = hasattr(made, "__post_init__") or not all(
            field.init for field in declared.values()
        )
        if derived and declared.keys() == self.fields.keys():
            constraints.refine(self._initialises, made)
        return made

    def _initialises(self, instance: Any) -> bool:
        """Do what the dataclass's `__init__` would, and say whether it accepts these fields."""
        given = {
            name: getattr(instance, name)
            for name, field in instance.__dataclass_fields__.items()
            if field.init
        }
        try:
            self.python.__init__(instance, **given)
        except (ValueError, AssertionError, TypeError, ArithmeticError):
            return False
        return True

    def convert(self, value: Any) -> Any:
        require(isinstance(value, self.python | tuple | list))
        return self.make([field.convert(part) for field, part in self._pairs(value)])

    def admits(self, value: Value) -> bool:
        if self.python is not tuple:
            return isinstance(value, self.python)
        fits = isinstance(value, tuple) and len(value) == len(self.fields)
        return fits and all(itertools.starmap(admitted, self._pairs(value)))

    def values(self) -> Iterator[Any]:
        return map(self.make, itertools.product(*[t.values() for t in self.fields.values()]))

    def to_json(self, value: Any) -> Any:
        return [field.to_json(part) for field, part in self._pairs(value)]

    @property
    def flat_bits(self) -> float | None:
        parts = [field.flat_bits for field in self.fields.values()]
        return None if None in parts else sum(part or 0.0 for part in parts)

    def bits(self, value: Value) -> Any:
        return sum([field.bits(part) for field, part in self._pairs(value)])


class SequenceType(Type):
    """A list, a deque or a tuple of any length between two bounds."""

    def __init__(self, python: Any, item: Type, least: int = 0, most: float = math.inf) -> None:
        self.python, self.item, self.least, self.most = python, item, least, most
        self.name, self.mutable = f"{python.__name__}[{item}]", python is not tuple or item.mutable
        self.unknowns = most * item.unknowns
        if most < math.inf:
            self.name += f" of {least} to {most} items" if least < most else f" of {most} items"
        if item.size is not None and most <= 1024:
            self.size = sum(item.size**length for length in range(least, int(most) + 1))

    def fresh(self, name: str, constraints: Constraints) -> Value:
        most = _limit(self, name, self.most)
        slots = tuple([self.item.fresh(f"{name}[{i}]", constraints) for i in range(most)])
        items = contents.sequence(slots, variable(f"len({name})", INT, self.least, most))
        return items if self.python is tuple else contents.write(self.python(), items)

    def convert(self, value: Any) -> Any:
        require(isinstance(value, self.python | tuple | list))
        require(self.least <= len(value) <= self.most)
        return self.python([self.item.convert(part) for part in value])

    def admits(self, value: Value) -> bool:
        if not issubclass(python_type(value), self.python):
            return False
        items = value if isinstance(value, tuple | SymTuple) else contents.read(value)
        return all(admitted(self.item, slot) for slot in contents.slots_and_length(items)[0])

    def values(self) -> Iterator[Any]:
        items = list(self.item.values())
        for length in range(self.least, int(self.most) + 1):
            yield from map(self.python, itertools.product(items, repeat=length))

    def to_json(self, value: Any) -> Any:
        return [self.item.to_json(part) for part in value]

    @property
    def flat_bits(self) -> float | None:
        each = self.item.flat_bits
        if each is not None and self.least == self.most:
            return each * self.least
        return super().flat_bits if self.item.size and each == math.log2(self.item.size) else None

    def bits(self, value: Value) -> Any:
        if self.flat_bits is not None:
            return self.flat_bits
        items = sum([self.item.bits(part) for part in value])
        if self.most == math.inf:
            return items + len(value) + 1
        return items + math.log2(self.most - self.least + 1)


def _distinct(keys: tuple[Any, ...]) -> bool:
    return all([keys[i] != keys[j] for i in range(len(keys)) for j in range(i)])


class TableType(Type):
    """A dict, or a set if `item` is None, with a number of keys between two bounds."""

    def __init__(
        self, python: Any, key: Type, item: Type | None, least: int = 0, most: float = math.inf
    ) -> None:
        self.python, self.key, self.item = python, key, item
        self.least, self.most = least, min(most, key.size or math.inf)
        self.name = f"{python.__name__}{[key] if item is None else [key, item]}"
        self.mutable = python is not frozenset
        self.unknowns = self.most * (key.unknowns + (item.unknowns if item else 0))
        each = 1 if item is None else item.size
        if key.size is not None and each is not None and self.most <= 1024:
            lengths = range(least, int(self.most) + 1)
            self.size = sum(math.comb(key.size, n) * each**n for n in lengths)

    def fresh(self, name: str, constraints: Constraints) -> Value:
        any_subset = self.item is None and self.least == 0 and self.most == self.key.size
        # Otherwise each pair of keys must be told apart.
        most = _limit(self, name, self.most, LONGEST if any_subset else _MOST_KEYS)
        if any_subset:
            entries = [Entry(variable(f"{k} in {name}", BOOL), k, None) for k in self.key.values()]
        else:
            length = variable(f"len({name})", INT, self.least, most)
            entries = [
                Entry(
                    lt(integer(i), length),
                    self.key.fresh(f"{name}.key[{i}]", constraints),
                    self.item and self.item.fresh(f"{name}.value[{i}]", constraints),
                )
                for i in range(most)
            ]
            constraints.refine(_distinct, tuple([entry.key for entry in entries]))
        made = contents.write({} if self.item else set(), Table(tuple(entries)))
        return self.python(made)

    def convert(self, value: Any) -> Any:
        require(not isinstance(value, str) and self.least <= len(value) <= self.most)
        if self.item is None:
            return self.python(map(self.key.convert, value))
        pairs = value.items() if isinstance(value, dict) else value
        return {self.key.convert(key): self.item.convert(item) for key, item in pairs}

    def admits(self, value: Value) -> bool:
        return isinstance(value, self.python)

    def values(self) -> Iterator[Any]:
        for length in range(self.least, int(self.most) + 1):
            for keys in itertools.combinations(self.key.values(), length):
                if self.item is None:
                    yield self.python(keys)
                    continue
                for items in itertools.product(self.item.values(), repeat=length):
                    yield dict(zip(keys, items, strict=True))

    def to_json(self, value: Any) -> Any:
        if self.item is None:
            return sorted(map(self.key.to_json, value), key=repr)
        return [[self.key.to_json(key), self.item.to_json(item)] for key, item in value.items()]


class UnionType(Type):
    def __init__(self, options: list[Type]) -> None:
        self.options, self.name = options, " | ".join(map(str, options))
        self.mutable = any(option.mutable for option in options)
        sizes = [option.size for option in options]
        self.size = None if None in sizes else sum(size or 0 for size in sizes)
        self.unknowns = sum(option.unknowns for option in options)

    def fresh(self, name: str, constraints: Constraints) -> Value:
        index = variable(f"type({name})", INT, 0, len(self.options) - 1)
        options = [option.fresh(name, constraints) for option in self.options]
        return merge_all([(eq(index, integer(i)), value) for i, value in enumerate(options)])

    def _option(self, value: Any) -> int:
        """The first option that takes the value, trying those of its own class first."""
        for index in sorted(
            range(len(self.options)), key=lambda i: not self.options[i].admits(value)
        ):
            try:
                self.options[index].convert(value)
            except (ValueError, TypeError):
                continue
            return index
        raise ValueError

    def convert(self, value: Any) -> Any:
        if isinstance(value, dict) and value.keys() == {"option", "value"}:
            require(value["option"] in range(len(self.options)))
            return self.options[value["option"]].convert(value["value"])
        return self.options[self._option(value)].convert(value)

    def admits(self, value: Value) -> bool:
        return any(option.admits(value) for option in self.options)

    def values(self) -> Iterator[Any]:
        return itertools.chain.from_iterable(option.values() for option in self.options)

    def to_json(self, value: Any) -> Any:
        index = self._option(value)
        return {"option": index, "value": self.options[index].to_json(value)}


class RefinedType(Type):
    """Another type with predicates that its values must pass, a prior of its own, or both."""

    def __init__(
        self, base: Type, predicates: dict[str, Callable[[Any], Any]], prior: Prior | None
    ) -> None:
        self.base, self.predicates, self.prior = base, predicates, prior
        self.name = " with ".join([base.name, *predicates])
        self.size, self.python, self.mutable = base.size, base.python, base.mutable
        self.unknowns = base.unknowns
        if predicates and base.size is not None and base.size <= 1 << 16:
            self.size = sum(1 for _ in self.values())
            if not self.size:
                raise AnnotationError(f"there is no {self.name}")

    def passes(self, value: Any) -> bool:
        return all([predicate(value) for predicate in self.predicates.values()])

    def fresh(self, name: str, constraints: Constraints) -> Value:
        value = self.base.fresh(name, constraints)
        if self.predicates:
            constraints.refine(self.passes, value)
        return value

    def convert(self, value: Any) -> Any:
        value = self.base.convert(value)
        require(self.passes(value))
        return value

    def admits(self, value: Value) -> bool:
        return self.base.admits(value)

    def values(self) -> Iterator[Any]:
        return filter(self.passes, self.base.values())

    def to_json(self, value: Any) -> Any:
        return self.base.to_json(value)

    @property
    def flat_bits(self) -> float | None:
        if self.prior is not None:
            return None if callable(self.prior.bits) else self.prior.bits
        return self.base.flat_bits if self.size == self.base.size else super().flat_bits

    def bits(self, value: Value) -> Any:
        if self.prior is not None and callable(self.prior.bits):
            return self.prior.bits(value)
        return self.base.bits(value) if self.flat_bits is None else self.flat_bits


class OpaqueType(Type):
    """A class that a nonterminal or a given input may have, but that cannot be an unknown."""

    def __init__(self, annotation: Any, reason: str) -> None:
        self.name = getattr(annotation, "__name__", repr(annotation))
        self.reason, self.mutable = reason, True

    def fresh(self, name: str, constraints: Constraints) -> Value:
        raise AnnotationError(f"{name} cannot be an unknown of type {self}: {self.reason}")

    def convert(self, value: Any) -> Any:
        return value

    def admits(self, value: Value) -> bool:
        return True
