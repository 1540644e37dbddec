"""Choosing candidates by selection, crossover and mutation."""

import random
from collections.abc import Callable, Hashable, Iterator

from solverlang.grammar.program import Program
from solverlang.neural.listing import Sieve

_POPULATION = 12
_GENERATIONS = 100
_DEPTH = 4
_DRAWS = 8
_ATTEMPTS = 200
_LARGEST = 12  # rules
_Path = tuple[int, ...]


def _places(program: Program, path: _Path = ()) -> Iterator[tuple[_Path, Program]]:
    yield path, program
    for index, (slot, part) in enumerate(zip(program.rule.slots, program.parts, strict=True)):
        if slot.is_child:
            yield from _places(part, (*path, index))


def _replaced(program: Program, path: _Path, new: Program) -> Program:
    if not path:
        return new
    parts = list(program.parts)
    parts[path[0]] = _replaced(parts[path[0]], path[1:], new)
    return Program(program.grammar, program.rule, tuple(parts))


def _crossed(mother: Program, father: Program, generator: random.Random) -> Program:
    """A nonterminal stands for one type, so the child is well typed."""
    swaps = [
        (path, gift)
        for path, part in _places(mother)
        for gift in father.walk()
        if gift.rule.nonterminal == part.rule.nonterminal
    ]
    return _replaced(mother, *generator.choice(swaps))


def evolve(
    sieve: Sieve, budget: int, seed: int, errors: Callable[[list[Program]], list[float]]
) -> None:
    """Give `errors` a generation at a time, and at most `budget` distinct programs in all."""
    generator, derivations = random.Random(seed), sieve.derivations
    seen: set[Hashable] = set()
    tried: set[Program] = set()
    ranked: list[tuple[float, Program]] = []

    def grown(depth: int, nonterminal: str = "") -> Program:
        """The shortest of a few draws, since most of the prior's mass is on bloated programs."""
        draws = generator.randint(1, _DRAWS)
        drawn = [derivations.random(generator, depth, nonterminal) for _ in range(draws)]
        return min(drawn, key=lambda program: (not sieve.admits(program), program.bits))

    def offspring() -> Program:
        if not ranked:
            return grown(_DEPTH)
        # Errors have no scale of their own, so a parent's chance follows its rank.
        chances = [1 / (rank + 1) ** 2 for rank in range(len(ranked))]
        (_, mother), (_, father) = generator.choices(ranked, chances, k=2)
        child = _crossed(mother, father, generator)
        if generator.random() < 0.3:
            return child
        path, part = generator.choice(list(_places(child)))
        return _replaced(child, path, grown(_DEPTH - len(path), part.rule.nonterminal))

    for _ in range(_GENERATIONS):
        room = min(_POPULATION // (2 if ranked else 1), budget - len(seen))
        generation: list[Program] = []
        for _ in range(_ATTEMPTS * room):
            child = offspring()
            if child in tried or child.size > _LARGEST or not sieve.admits(child):
                continue
            tried.add(child)
            if (form := sieve.normal_form(child)) is not None and form not in seen:
                seen.add(form)
                generation.append(child)
                if len(generation) == room:
                    break
        if not generation:
            return
        ranked += zip(errors(generation), generation, strict=True)
        ranked = sorted(ranked, key=lambda pair: pair[0])[:_POPULATION]
