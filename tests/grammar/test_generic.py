"""Rules with type variables."""

import itertools
import random
from collections.abc import Callable
from typing import Annotated, TypeVar

import pytest

import solverlang as sl
from solverlang.synthesis.top_down import Derivations, count_programs

A, B = TypeVar("A"), TypeVar("B")
Term = Annotated[A, sl.Nonterminal("Term")]
terms = sl.Grammar(start=Term)


@terms.rule("xs")
def xs(xs: sl.Input[list[int]]) -> Term[list[int]]:
    return xs


@terms.rule
def digits() -> Term[list[int]]:
    return [3, 0]


@terms.rule
def first(items: Term[list[A]]) -> Term[A]:
    return items[0]


@terms.rule(weight=2)
def backwards(items: Term[list[A]]) -> Term[list[A]]:
    return items[::-1]


@terms.rule
def positive() -> Term[Callable[[int], bool]]:
    return lambda number: number > 0


@terms.rule
def each(f: Term[Callable[[A], B]], items: Term[list[A]]) -> Term[list[B]]:
    return [f(item) for item in items]


@terms.rule
def add(a: Term[int], b: Term[int]) -> Term[int]:
    return a + b


def trees(grammar, size):
    """Every tree of rules of this size, whatever its types."""
    for rule in grammar:
        for sizes in itertools.product(range(1, size), repeat=len(rule.slots)):
            if 1 + sum(sizes) == size:
                for parts in itertools.product(*[list(trees(grammar, n)) for n in sizes]):
                    yield [rule.name, *parts]


def type_by_hand(tree):
    name, *parts = tree
    match name, [type_by_hand(part) for part in parts]:
        case "digits", []:
            return ["int"]
        case "positive", []:
            return "test"
        case "first", [[item]]:
            return item
        case "backwards", [[item]]:
            return [item]
        case "each", ["test", ["int"]]:
            return ["bool"]
        case "add", ["int", "int"]:
            return "int"


@pytest.mark.parametrize(("kind", "name"), [(int, "int"), (bool, "bool"), (list[bool], ["bool"])])
def test_the_programs_listed_are_the_well_typed_trees(kind, name):
    grammar = terms.without("xs").copy(start=Term[kind])
    every = [tree for size in range(1, 7) for tree in trees(grammar, size)]
    wanted = [tree for tree in every if type_by_hand(tree) == name]
    listed = list(itertools.islice(Derivations(grammar).shortest_first(), 300))
    assert all(a.bits <= b.bits + 1e-9 for a, b in itertools.pairwise(listed))
    assert sorted(repr(p.to_json()) for p in listed if p.size <= 6) == sorted(map(repr, wanted))
    assert count_programs(grammar, 6) == len(wanted) > 0
    assert count_programs(grammar, 6, typed=False) == len(every)


def test_making_a_program_infers_its_type():
    grammar = terms.without("xs")
    for tree in [tree for size in range(1, 6) for tree in trees(grammar, size)]:
        if (kind := type_by_hand(tree)) is None:
            with pytest.raises(sl.InputError, match="must be"):
                sl.Program.from_json(tree, grammar)
        elif kind != "test":
            expected = kind if isinstance(kind, str) else f"list[{kind[0]}]"
            assert str(sl.Program.from_json(tree, grammar).type) == expected


def test_the_existing_engines_read_a_generic_grammar(tmp_path):
    grammar = terms.only("xs", "first", "backwards", "add").copy(start=Term[int])
    examples = [({"xs": [1, 2, 5]}, 6), ({"xs": [3, 9]}, 12)]
    program = sl.synthesize(grammar, examples=examples).program
    assert program(xs=[10, 0, 7]) == 17
    assert next(sl.programs(grammar, examples=examples)).bits == pytest.approx(program.bits)
    program.save(tmp_path / "program.json")
    assert grammar.load(tmp_path / "program.json").bits == program.bits


def test_random_programs_are_well_typed():
    derivations = Derivations(terms.without("xs").copy(start=Term[bool]))
    drawn = [derivations.random(random.Random(seed), 5) for seed in range(40)]
    assert {type_by_hand(program.to_json()) for program in drawn} == {"bool"}
    assert len(set(drawn)) > 3
    assert max(program.depth for program in drawn) <= 5


def test_the_start_needs_a_type_that_some_program_has():
    with pytest.raises(sl.GrammarError, match=r"grammar.copy\(start=Term\[...\]\)"):
        next(sl.programs(terms))
    with pytest.raises(sl.GrammarError, match="no program of Term has the type str"):
        next(sl.programs(terms.copy(start=Term[str])))


def test_types_that_could_grow_for_ever_are_bounded():
    grammar = terms.only("digits", "first").copy(start=Term[int])

    @grammar.rule
    def alone(item: Term[A]) -> Term[list[A]]:
        return [item]

    assert len(grammar.alternatives) == 2
