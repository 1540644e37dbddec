"""The data, the noise model and the hints of one learning problem."""

import copy
import hashlib
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from types import FunctionType
from typing import Any, NamedTuple

from solverlang.config import Settings
from solverlang.errors import InputError
from solverlang.grammar.grammar import Grammar
from solverlang.grammar.program import Program, coerced, from_numpy
from solverlang.queries.query import where_defined
from solverlang.synthesis.guesses import open_holes
from solverlang.tracer.primitives import assume

Inputs = dict[str, Any]
Noise = Callable[[Any, Any], object]
_MOST_OBSERVATIONS = 10_000_000
_MOST_LISTED = 4096  # values of the inputs that plain evaluation tries one by one
_CHECKED, _STAR_ARGS = 1000, 0x04  # observations whose class is checked; a flag of code


class Hints(NamedTuple):
    """What a domain knows about its inputs. Everything a hint proposes is checked by the rules.

    `candidates(observation)` gives the inputs worth trying, the likeliest first. Set `complete`
    only if no other inputs can ever explain the observation in fewer bits: without it, no
    answer is called optimal or impossible.

    `start` is a program to improve on. For a cascade, `changes(state, observation)` gives the
    changes that may bring a state nearer, each as the arguments of `Grammar.program`.
    Observations with the same value of the input `unit` go wrong together, as the forms of one
    word do, so they count once in favour of a step.
    """

    candidates: Callable[[Any], Iterable[Inputs]] | None = None
    complete: bool = False
    start: Program | None = None
    changes: Callable[[Any, Any], Iterable[tuple[Any, ...]]] | None = None
    unit: str | None = None


def exact(output: Any, observed: Any) -> None:
    """The noise model that allows no noise."""
    assume(output == observed)


def _check_noise(noise: Noise | None, grammar: Grammar, observations: Sequence[Any]) -> None:
    if noise is None:
        kind = grammar.types[grammar.start]
        for seen in observations[:_CHECKED]:
            if kind.python in (tuple, list, str) and not isinstance(seen, kind.python):
                raise InputError(
                    f"the grammar's programs give {kind}, so none can equal the observation "
                    f"{seen!r:.80}; convert the observations, or give a noise model"
                )
    elif not callable(noise):
        raise InputError(
            f"noise must be a function of the output and the observation, not {noise!r:.80}; have "
            "it call sl.cost(bits) for each mismatch"
        )
    elif type(noise) is FunctionType and not hasattr(noise, "__wrapped__"):
        code = noise.__code__
        required = code.co_argcount - len(noise.__defaults__ or ())
        if required > 2 or (code.co_argcount < 2 and not code.co_flags & _STAR_ARGS):
            raise InputError(
                f"{where_defined(noise)}a noise model takes two arguments: the program's output, "
                "and the observation"
            )


class Option(NamedTuple):
    """Values for the unknown inputs, and what they cost."""

    inputs: Inputs
    bits: float


class Row:
    """An observation, what is given of its inputs, and how many times the pair occurs."""

    def __init__(self, observation: Any, given: Inputs, key: str) -> None:
        self.observation, self.given, self.key = observation, given, key
        self.count: float = 0
        self.options: list[Option] | None = None  # the hinted inputs, once asked for


def _equal(a: Any, b: Any) -> bool:
    same = a == b
    return same if isinstance(same, bool) else a is b


def _hashed(data: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest())


class Problem:
    """Equal observations are one row.

    Rows are in a seeded order that the data's order does not affect, frequent ones sooner.
    """

    def __init__(
        self,
        grammar: Grammar,
        observations: Iterable[Any],
        given: Sequence[Inputs] | None,
        noise: Noise | None,
        hints: Hints | None,
        settings: Settings,
        seed: int = 0,
    ) -> None:
        grammar.check()
        self.grammar, self.noise, self.settings = grammar, noise or exact, settings
        self.hints = hints if hints and hints.candidates else None
        self.changes, self.unit = (hints.changes, hints.unit) if hints else (None, None)
        self.start: Program | None = None
        if hints and hints.start:
            self.start = Program.from_json(hints.start.to_json(), grammar)
            if self.start.rule.nonterminal != grammar.start:
                raise InputError(f"the hinted start {self.start} is no program of {grammar.start}")
        kind = grammar.types[grammar.start]
        observations = list(itertools.islice(observations, _MOST_OBSERVATIONS + 1))
        if len(observations) > _MOST_OBSERVATIONS:
            raise InputError(f"the limit is {_MOST_OBSERVATIONS:,} observations; take a sample")
        observations = [from_numpy(kind, observation) for observation in observations]
        _check_noise(noise, grammar, observations)
        if given is not None and len(given := list(given)) != len(observations):
            raise InputError(
                f"there are {len(observations)} observations but {len(given)} dicts of inputs"
            )
        alike: dict[str, list[Row]] = {}
        self.row_of: list[Row] = []
        for observation, known in zip(observations, given or itertools.repeat({}), strict=False):
            known = self._checked(known)
            rows = alike.setdefault(key := repr((observation, known)), [])
            row = next(
                (r for r in rows if _equal(r.observation, observation) and _equal(r.given, known)),
                None,
            )
            if row is None:
                rows.append(row := Row(observation, known, key))
            row.count += 1
            self.row_of.append(row)
        salt = str(seed).encode()
        self.rows = sorted(
            dict.fromkeys(self.row_of),
            key=lambda row: _hashed(salt + row.key.encode(errors="replace")) / row.count,
        )
        supplied = set(self.rows[0].given) if self.rows else set()
        if any(set(row.given) != supplied for row in self.rows):
            raise InputError("every observation must be given the same inputs")
        self.unknown = {name: kind for name, kind in grammar.inputs.items() if name not in supplied}
        self.input_names = [*supplied, *self.unknown]

    def reweighted(self, counts: dict[Row, float]) -> "Problem":
        """The same problem on some of the rows, each counted so many times."""
        other = copy.copy(self)
        other.rows = [copy.copy(row) for row in self.rows if row in counts]
        for row, count in zip(
            other.rows, [counts[r] for r in self.rows if r in counts], strict=True
        ):
            row.count = count
        return other

    def _checked(self, inputs: Inputs) -> Inputs:
        declared = self.grammar.declared
        if not isinstance(inputs, dict) or not inputs.keys() <= declared.keys():
            raise InputError(
                f"inputs must be dicts with keys among ({', '.join(declared)}), not {inputs!r}"
            )
        return {name: coerced(declared[name], value) for name, value in inputs.items()}

    def option(self, inputs: Inputs) -> Option:
        return Option(
            inputs, math.fsum([kind.bits(inputs[name]) for name, kind in self.unknown.items()])
        )

    @cached_property
    def all_options(self) -> list[Option] | None:
        """Every value of the unknown inputs, the cheapest first, if there are few."""
        if math.prod(kind.size or math.inf for kind in self.unknown.values()) > _MOST_LISTED:
            return None
        rows = itertools.product(*[kind.values() for kind in self.unknown.values()])
        return sorted(
            (self.option(dict(zip(self.unknown, row, strict=True))) for row in rows),
            key=lambda o: o.bits,
        )

    def hinted(self, row: Row) -> list[Option] | None:
        if self.hints is None or self.hints.candidates is None or not self.unknown:
            return None
        if row.options is None:
            row.options = []
            for proposed in self.hints.candidates(row.observation):
                if not isinstance(proposed, dict) or not proposed.keys() >= self.unknown.keys():
                    raise InputError(
                        f"a candidate must be a dict of ({', '.join(self.unknown)}), not "
                        f"{proposed!r}"
                    )
                row.options.append(
                    self.option(
                        {
                            n: kind.checked(proposed[n], f"the candidate {n}")
                            for n, kind in self.unknown.items()
                        }
                    )
                )
        return row.options

    @cached_property
    def has_open_holes(self) -> bool:
        """Whether a solver must reason about numbers or text to fill some hole."""
        return bool(open_holes(self.grammar) - {tuple})

    @property
    def guided(self) -> bool:
        """Whether there are inputs to start from, before there is a program."""
        return self.hints is not None or not self.unknown

    @property
    def exhaustive(self) -> bool:
        return self.hints is None or self.hints.complete or not self.unknown

    @property
    def least_input_bits(self) -> float:
        """A lower bound on what the inputs of all the observations cost."""
        if self.hints is not None and self.unknown:
            return sum(
                row.count * min((o.bits for o in self.hinted(row) or ()), default=0)
                for row in self.rows
            )
        return len(self.row_of) * sum(kind.flat_bits or 0 for kind in self.unknown.values())
