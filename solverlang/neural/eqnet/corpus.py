"""A grammar's programs up to a size, in classes of equivalent ones."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from solverlang.errors import InputError
from solverlang.grammar.grammar import Grammar
from solverlang.grammar.program import Program
from solverlang.neural.checks import check_count
from solverlang.neural.eqnet.meanings import Lister, random_inputs
from solverlang.neural.eqnet.proofs import Prover
from solverlang.progress import progress
from solverlang.queries.query import start
from solverlang.terms.batch import Array

LARGEST_SIZE = 30
_MOST_POINTS = 4096
_PROBES = 128


class Split(NamedTuple):
    """Positions in a corpus. No class of `unseen` has a member in the other three."""

    train: Array
    validation: Array
    seen: Array
    unseen: Array


class Corpus:
    """Every program with at most `size` rules, or at most `per_class` of each class.

    Left out, `size` is the largest that gives up to 30,000 programs. A hole with too many values to
    list gets a few usual ones, and `constants`. Programs of different classes differ on some
    input. `evidence` says why those of one class are equivalent:

    - "exhaustive": they agree on every input;
    - "proved": they agree on a sample of inputs, and the solver proved the rest;
    - "tested": they agree on the sample, and the solver left `unproved` equations open.
    """

    def __init__(
        self,
        grammar: Grammar,
        size: int | None = None,
        *,
        per_class: int | None = None,
        constants: Iterable[Any] = (),
        seed: int = 0,
        solver: str | None = None,
        timeout: float | None = None,
    ) -> None:
        if not isinstance(grammar, Grammar):
            raise InputError(f"expected an sl.Grammar, not {grammar!r:.60}")
        check_count("size", 1 if size is None else size, 1, LARGEST_SIZE)
        check_count("per_class", 1 if per_class is None else per_class)
        check_count("seed", seed, 0)
        settings, _ = start(solver, timeout, None)
        lister, types = (
            Lister(grammar, size, per_class, list(constants), seed, settings),
            grammar.inputs,
        )
        exhaustive = math.prod([kind.size or math.inf for kind in types.values()]) <= _MOST_POINTS
        if exhaustive:
            rows = itertools.product(*[kind.values() for kind in types.values()])
            points = [dict(zip(types, row, strict=True)) for row in rows]
        else:
            points = random_inputs(types, _PROBES, 0)
        prover = Prover(types, settings)
        with progress("listing programs") as report:
            while True:
                listing = lister.listing(points, to_prove=not exhaustive)
                report(f"proving {len(listing.equations):,} equations")
                found = [p for p in prover.counterexamples(listing.equations) if p not in points]
                if not found:
                    break
                points += found
        self.grammar, self.size = grammar, lister.size
        self.forest, self.nodes = listing.forest, listing.nodes
        self.classes = listing.classes  # of each program, numbered from 0
        self.class_sizes: Array = np.bincount(self.classes)
        self.unproved = sum([pair not in prover.proved for pair in listing.equations])
        self.evidence: Literal["exhaustive", "proved", "tested"] = (
            "exhaustive" if exhaustive else "tested" if self.unproved else "proved"
        )

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, position: int) -> Program:
        """Programs are in order of size."""
        return self.forest.program(int(self.nodes[position]))

    def __iter__(self) -> Iterator[Program]:
        return map(self.forest.program, self.nodes.tolist())

    def __repr__(self) -> str:
        return f"<Corpus of {len(self):,} programs in {len(self.class_sizes):,} classes>"

    @property
    def sizes(self) -> Array:
        """The number of rules in each program."""
        return self.forest.sizes[self.nodes]

    @property
    def entropy(self) -> float:
        """Of the class of a random program, in bits."""
        shares = self.class_sizes / len(self)
        return float(-(shares * np.log2(shares)).sum())

    def split(self, seed: int = 0) -> Split:
        """EqNet's split: a sixth of the classes are unseen, and the others are divided 60:15:25.

        Classes of one program, or of over three times the mean size, are never unseen.
        """
        check_count("seed", seed, 0)
        generator, sizes = np.random.default_rng(seed), self.class_sizes
        shuffled = generator.permutation(len(sizes))
        eligible = shuffled[(sizes[shuffled] > 1) & (sizes[shuffled] <= 3 * sizes.mean())]
        unseen = np.isin(self.classes, eligible[: math.ceil(len(sizes) / 6)])
        order = np.lexsort((generator.random(len(self)), self.classes))
        ranks = np.empty(len(self), np.int64)
        ranks[order] = np.arange(len(self)) - (np.cumsum(sizes) - sizes)[self.classes[order]]
        validated = sizes[self.classes] * 15 // 100
        held_out = validated + sizes[self.classes] // 4
        parts = [ranks >= held_out, ranks < validated, (validated <= ranks) & (ranks < held_out)]
        return Split(*map(np.flatnonzero, [*[part & ~unseen for part in parts], unseen]))
