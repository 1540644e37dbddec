"""The real numbers inside a program's inputs."""

import random
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from solverlang.errors import AnnotationError
from solverlang.grammar.program import Program
from solverlang.learning.results import Explanation
from solverlang.learning.separate.priors import RealPrior, Uniform
from solverlang.types.base import Type
from solverlang.types.compounds import RecordType, RefinedType, SequenceType

Path = tuple[Any, ...]  # an input's name, then fields and indices
Reader = Callable[[Path, RealPrior], Any]
Builder = Callable[[Path, Reader, "Mapping[Path, int] | None"], Any]


class Found(NamedTuple):
    """A program, and the fitted inputs of each row."""

    program: Program
    explanations: list[Explanation]


class Stream:
    """A sequence of no fixed length, whose items exist once they are read."""

    def __init__(self, item: Callable[[int], Any], most: float) -> None:
        self._item, self._most = item, most

    def __getitem__(self, index: int) -> Any:
        if not 0 <= index < self._most:
            raise IndexError(index)
        return self._item(index)

    __call__ = __getitem__  # rules are given their own copy of any input that is not callable

    def __iter__(self) -> Iterator[Any]:
        raise TypeError("an unknown sequence of no fixed length can only be indexed")


def _base(kind: Type) -> Type:
    return _base(kind.base) if isinstance(kind, RefinedType) else kind


def prior_of(kind: Type) -> RealPrior | None:
    """The prior of a float or a complex number, if it has a density or is bounded on each side."""
    if not isinstance(kind, RefinedType) or _base(kind).name not in ("float", "complex"):
        return None
    if isinstance(kind.prior, RealPrior):
        return None if kind.predicates else kind.prior
    bounds = {name[:1]: name[3:] for name in kind.predicates if name[2] == "="}
    flat = kind.prior.bits if kind.prior else None
    if bounds.keys() != {"g", "l"} or len(kind.predicates) != 2 or callable(flat):
        return None
    return Uniform(float(bounds["g"]), float(bounds["l"]), bits=flat)


def priors_in(kind: Type) -> list[RealPrior]:
    if prior := prior_of(kind):
        return [prior]
    if isinstance(base := _base(kind), SequenceType):
        return priors_in(base.item)
    fields = base.fields.values() if isinstance(base, RecordType) else ()
    return [prior for field in fields for prior in priors_in(field)]


def builder(kind: Type, name: str) -> Builder:
    """Makes a value of the type from a reader of its numbers.

    Given `lengths`, sequences of no fixed length are real ones, and otherwise streams.
    """
    base = _base(kind)
    if prior := prior_of(kind):
        if base.name == "float":
            return lambda path, read, _: read(path, prior)
        return lambda path, read, _: read((*path, "re"), prior) + 1j * read((*path, "im"), prior)
    if isinstance(base, RecordType) and kind is base:
        fields = {key: builder(field, name) for key, field in base.fields.items()}
        return lambda path, read, lengths: base.make(
            [build((*path, key), read, lengths) for key, build in fields.items()]
        )
    if isinstance(base, SequenceType) and kind is base:
        item = builder(base.item, name)

        def sequence(path: Path, read: Reader, lengths: Mapping[Path, int] | None) -> Any:
            if lengths is None and base.least < base.most:
                return Stream(lambda index: item((*path, index), read, None), base.most)
            count = max(base.least, (lengths or {}).get(path, 0))
            return base.python([item((*path, index), read, lengths) for index in range(count)])

        return sequence
    raise AnnotationError(
        f"the input {name} cannot be fitted, as it holds a {kind}; make each of its numbers a "
        "float or complex with sl.Uniform, sl.Normal or a two-sided Interval"
    )


class Unknowns:
    """The real-valued inputs. Either all of them have a flat price, or none has."""

    def __init__(self, kinds: Mapping[str, Type]) -> None:
        self.builders = {name: builder(kind, name) for name, kind in kinds.items()}
        flat = {prior.flat is not None for kind in kinds.values() for prior in priors_in(kind)}
        if len(flat) > 1:
            raise AnnotationError("give a fixed number of bits to all the real inputs, or to none")
        self.flat = True in flat
        self.named = self.read_by(lambda _: None)

    def lazily(self, read: Reader) -> dict[str, Any]:
        return {name: build((name,), read, None) for name, build in self.builders.items()}

    def read_by(self, run: Callable[[dict[str, Any]], object]) -> dict[Path, RealPrior]:
        """The numbers that always exist, and the items of streams that a run reads."""
        found: dict[Path, RealPrior] = {}
        run(self.lazily(lambda path, prior: found.setdefault(path, prior).centre))
        return found

    def flat_bits(self, read: Mapping[Path, RealPrior]) -> float:
        return sum([prior.flat or 0.0 for prior in {**self.named, **read}.values()])

    def plain(self, values: Mapping[Path, float]) -> dict[str, Any]:
        """Ordinary inputs. Numbers with no value here are at the centre of their priors."""
        lengths: dict[Path, int] = {}
        for path in values:
            for end, key in enumerate(path):
                if type(key) is int and key >= lengths.get(path[:end], 0):
                    lengths[path[:end]] = key + 1

        def read(path: Path, prior: RealPrior) -> float:
            return values.get(path, prior.centre)

        return {name: build((name,), read, lengths) for name, build in self.builders.items()}


def sample_inputs(program: Program, seed: int | None = None) -> dict[str, Any]:
    """Inputs for a program, drawn from their priors: real ones, and those with few values."""
    generator, kinds = random.Random(seed), program.grammar.inputs
    inputs = {}
    for name, kind in kinds.items():
        if kind.size is not None and kind.size <= 1 << 16:
            options = list(kind.values())
            inputs[name] = generator.choices(options, [2 ** -kind.bits(o) for o in options])[0]
    unknowns = Unknowns({name: kind for name, kind in kinds.items() if name not in inputs})
    values: dict[Path, float] = {}

    def draw(path: Path, prior: RealPrior) -> float:
        if isinstance(prior, Uniform):
            return values.setdefault(path, generator.uniform(prior.low, prior.high))
        return values.setdefault(path, generator.gauss(prior.centre, prior.scale))

    program.run(inputs | unknowns.lazily(draw))
    return inputs | unknowns.plain(values)
