"""Corpora beside brute force, scores beside their definition, and what a model is used for."""

import itertools
import random
from collections import Counter
from pathlib import Path
from typing import Annotated

import numpy as np
import pytest
from annotated_types import Interval, Len

import solverlang as sl
from solverlang.grammars.arithmetic import Number, arithmetic
from solverlang.grammars.boolean import boolean, formulas

torch = pytest.importorskip("torch")

from solverlang.neural.eqnet import Corpus, EqNet, evaluation_vectors, plot, score  # noqa: E402

SAVED = Path(__file__).parents[1] / "saved" / "eqnet-1.safetensors"
Small = Annotated[int, Interval(ge=-3, le=3)]
Value = Annotated[int, sl.Nonterminal("Value")]
Check = Annotated[bool, sl.Nonterminal("Check")]
Text = Annotated[str, sl.Nonterminal("Text")]
mixed = sl.Grammar(start=Value)


@mixed.rule("x")
def variable(x: sl.Input[Small]) -> Value:
    return x


@mixed.rule("{value}")
def digit(value: sl.Hole[Annotated[int, Interval(ge=0, le=1)]]) -> Value:
    return value


@mixed.rule("({parts: // })")
def quotient(parts: Annotated[tuple[Value, ...], Len(2, 2)]) -> Value:
    return parts[0] // parts[1]


@mixed.rule("({a} if {check} else {b})")
def choice(check: Check, a: sl.Lazy[Value], b: sl.Lazy[Value]) -> Value:
    return a() if check else b()


@mixed.rule("{a} > 0")
def positive(a: Value) -> Check:
    return a > 0


@mixed.rule("len({a})")
def length(a: Text) -> Value:
    return len(a)


@mixed.rule("str({a})")
def spelled(a: Value) -> Text:
    return str(a)


binding = mixed.only("variable", "digit", "quotient")


@binding.rule("(let x = {value} + 1 in {body})")
def let(value: Value, body: sl.Lazy[Value]) -> Value:
    return body(x=value + 1)


def trees(grammar, nonterminal, size):
    for rule in grammar.alternatives[nonterminal]:
        for sizes in itertools.product(range(1, size), repeat=len(rule.children)):
            if sum(sizes) == size - 1:
                shares = iter(sizes)
                options = [
                    list(trees(grammar, s.nonterminal, next(shares)))
                    if s.is_child
                    else s.type.values()
                    for s in rule.slots
                ]
                yield from (grammar.program(rule.name, *p) for p in itertools.product(*options))


def behaviour(program, points):
    def output(point):
        try:
            return program.run(point)
        except ZeroDivisionError:
            return "fails"

    return tuple(map(output, points))


def grid(names, values):
    return [
        dict(zip(names, row, strict=True)) for row in itertools.product(values, repeat=len(names))
    ]


def partition(programs, keys):
    groups = {}
    for program, key in zip(programs, keys, strict=True):
        groups.setdefault(key, []).append(str(program))
    return sorted(map(sorted, groups.values()))


@pytest.mark.parametrize(
    ("grammar", "size", "points", "evidence"),
    [
        (boolean, 5, grid("abc", [False, True]), "exhaustive"),
        (mixed, 7, grid("x", range(-3, 4)), "exhaustive"),
        (binding, 5, grid("x", range(-3, 4)), "exhaustive"),
        (
            arithmetic.only("x", "y", "add", "subtract", "multiply"),
            7,
            grid("xy", range(5)),
            "proved",
        ),
    ],
    ids=["boolean", "mixed", "binding", "polynomials"],
)
def test_a_corpus_is_every_tree_grouped_by_behaviour(grammar, size, points, evidence):
    corpus = Corpus(grammar, size)
    listed = [tree for n in range(1, size + 1) for tree in trees(grammar, grammar.start, n)]
    assert partition(corpus, corpus.classes) == partition(
        listed, [behaviour(tree, points) for tree in listed]
    )
    assert corpus.evidence == evidence
    assert list(corpus.sizes) == sorted(tree.size for tree in listed)
    found = score(evaluation_vectors(corpus), corpus.classes, np.arange(len(corpus)))
    assert (found.corrected, found.published) == (100, pytest.approx(found.ceiling))


@pytest.mark.parametrize("needle", [987_654_321, 10**30])
def test_the_solver_splits_programs_that_random_inputs_do_not(needle):
    grammar = arithmetic.only("x", "add")

    @grammar.rule
    def nearly(a: Number) -> Number:
        return 0 if a == needle else a

    corpus = Corpus(grammar, 3)
    classes = dict(zip(map(str, corpus), corpus.classes, strict=True))
    assert classes["x"] != classes["nearly(x)"] == classes["nearly(nearly(x))"]
    assert corpus.evidence == "proved"


def test_classes_are_not_called_proved_after_a_time_out():
    corpus = Corpus(arithmetic.only("x", "y", "add", "multiply"), 5, timeout=1e-9)
    assert corpus.evidence == "tested" and corpus.unproved > 0


def test_a_sample_is_uniform_within_each_class():
    grammar = formulas("a").only("a", "negation", "conjunction")
    whole = Corpus(grammar, 5)
    expected = np.minimum(whole.class_sizes, 2)
    drawn = Counter()
    for seed in range(150):
        sample = Corpus(grammar, 5, per_class=2, seed=seed)
        assert sorted(sample.class_sizes) == sorted(expected) and len(set(sample)) == len(sample)
        drawn.update(sample)
    for program, label in zip(whole, whole.classes, strict=True):
        mean = 150 * expected[label] / whole.class_sizes[label]
        assert abs(drawn[program] - mean) < 4 * mean**0.5


def test_a_split_follows_the_published_rules():
    corpus = Corpus(boolean, 5)
    split, sizes = corpus.split(3), corpus.class_sizes
    assert sorted(np.concatenate(split)) == list(range(len(corpus)))
    unseen = set(corpus.classes[split.unseen])
    assert len(unseen) == 16 and all(1 < sizes[c] <= 3 * sizes.mean() for c in unseen)
    for label, size in enumerate(sizes):
        counts = [int((corpus.classes[part] == label).sum()) for part in split[1:]]
        assert counts == ([0, 0, size] if label in unseen else [15 * size // 100, size // 4, 0])
    assert set(corpus.classes[corpus.split(4).unseen]) != unseen


@pytest.mark.parametrize("rows", [4, 63, 700])
def test_scores_follow_their_definition(rows):
    generator = np.random.default_rng(rows)
    classes = generator.integers(rows // 3, size=rows)
    vectors = generator.normal(size=(rows, 6))[classes] + generator.normal(size=(rows, 6)) / 2
    units, expected = vectors / np.linalg.norm(vectors, axis=1, keepdims=True), []
    for query in range(0, rows, 2):
        if (n := (classes == classes[query]).sum()) > 1:
            nearest = np.argsort(-units @ units[query])[1:6]
            right = (classes[nearest] == classes[query]).sum()
            expected.append((right / min(5, n), right / min(5, n - 1), min(5, n - 1) / min(5, n)))
    found = score(vectors, classes, np.arange(0, rows, 2))
    assert found == pytest.approx((*100 * np.mean(expected, axis=0), len(expected)))


def test_equal_vectors_gain_nothing_from_the_order_of_the_corpus():
    classes = np.repeat(np.arange(50), 10)
    assert score(np.ones((500, 3)), classes, np.arange(500)).published < 6


@pytest.fixture(scope="module")
def trained():
    corpus = Corpus(boolean, 5)
    return corpus, EqNet.train(corpus, corpus.split(7), steps=700, seed=7)


def test_the_default_model_groups_unseen_classes_and_deeper_programs(trained):
    corpus, model = trained
    assert score(model.embed(corpus), corpus.classes, corpus.split(7).unseen).corrected > 95
    deeper = Corpus(boolean, 7, per_class=10)
    queries = np.flatnonzero(deeper.sizes > 5)
    assert score(model.embed(deeper), deeper.classes, queries).corrected > 85


def test_training_never_reads_the_classes_of_held_out_programs():
    corpus = Corpus(boolean, 4)
    split, state = corpus.split(0), torch.get_rng_state()
    first = EqNet.train(corpus, split, steps=5).embed(corpus)
    corpus.classes[np.concatenate([split.seen, split.unseen])] = 0
    assert np.array_equal(first, EqNet.train(corpus, split, steps=5).embed(corpus))
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("name", ["lanes", "published", "tree1", "tree2", "gru", "stack", "tfidf"])
def test_each_model_learns_and_is_saved(name, tmp_path):
    corpus = Corpus(formulas("ab").only("a", "b", "negation", "conjunction"), 6)
    model, everything = EqNet.train(corpus, model=name, steps=150), np.arange(len(corpus))
    chance = 100 * ((corpus.class_sizes / len(corpus)) ** 2).sum()
    found = score(vectors := model.embed(corpus), corpus.classes, everything)
    assert found.corrected > (1.5 * chance if name == "tfidf" else 75)
    model.save(tmp_path / "model")
    loaded = EqNet.load(tmp_path / "model", corpus.grammar)
    assert np.allclose(loaded.embed(list(corpus)[::-1]), vectors[::-1], atol=1e-4)
    assert np.allclose(loaded.embed(corpus[9]), vectors[9], atol=1e-4)


def test_a_grammar_with_holes_several_types_and_three_children():
    corpus = Corpus(mixed, 6)
    split = corpus.split(0)
    model = EqNet.train(corpus, split, steps=300)
    assert score(model.embed(corpus), corpus.classes, split.seen).corrected > 85


def test_nearest_gives_other_equivalent_programs(trained):
    _, model = trained
    make, points = boolean.program, grid("abc", [False, True])
    query = make("negation", make("conjunction", make("a"), make("b")))
    found = model.nearest(query, 3)
    assert len({one.program for one in found} - {query}) == 3
    assert {behaviour(one.program, points) for one in found} == {behaviour(query, points)}
    among = [make("a"), equal := make("implication", make("a"), make("negation", make("b")))]
    assert model.nearest(query, 1, among=among)[0].program == equal


def grown(grammar, depth, generator):
    rule = generator.choice([rule for rule in grammar if bool(rule.children) == (depth > 1)])
    parts = [
        grown(grammar, depth - 1, generator) if s.is_child else generator.choice([*s.type.values()])
        for s in rule.slots
    ]
    return grammar.program(rule.name, *parts)


def test_shortened_programs_are_equivalent_and_shorter(trained):
    points, generator = grid("abc", [False, True]), random.Random(0)
    programs = [grown(boolean, 6, generator) for _ in range(4)]
    shorter = list(map(trained[1].shorten, programs))
    for old, new in zip(programs, shorter, strict=True):
        assert behaviour(old, points) == behaviour(new, points)
    assert sum(p.size for p in shorter) < sum(p.size for p in programs) / 3
    contradiction = boolean.program("exclusive_or", *[boolean.program("c")] * 2)
    assert trained[1].shorten(boolean.program("conjunction", *[contradiction] * 2)).needs == {"c"}


def test_a_bad_model_and_rebound_inputs_cannot_make_shortening_wrong():
    grammar = binding.copy()

    @grammar.rule
    def capped(a: Value) -> Value:
        return min(a, 3)  # of x, this is x, except where `let` has made x larger

    model, make = EqNet.train(Corpus(grammar, 4), steps=1), grammar.program
    x, generator = make("variable"), random.Random(0)
    assert model.shorten(make("capped", x)) == x
    programs = [
        make("let", x, make("capped", x)),
        *[grown(grammar, 3, generator) for _ in range(5)],
    ]
    for program in programs:
        points = grid("x", range(-3, 4))
        assert behaviour(model.shorten(program), points) == behaviour(program, points)


def test_saved_version_1():
    model, make = EqNet.load(SAVED, boolean), boolean.program
    assert str(model.shorten(make("conjunction", make("b"), make("b")))) == "b"
    assert str(model.nearest(make("conjunction", make("a"), make("b")), 1)[0].program) != "a"
    twice = make("negation", make("negation", make("a")))
    assert model.embed(twice) @ model.embed(make("a")) > 0.99


def test_errors_name_their_cause(tmp_path):
    sums = arithmetic.only("x", "constant", "add", "conditional", "at_most")
    model = EqNet.train(Corpus(sums, 3, constants=[17]), steps=1)
    one = sums.program("constant", 17)
    assert model.embed(one).ndim == 1
    (tmp_path / "cut").write_bytes(SAVED.read_bytes()[:-50])
    (tmp_path / "new").write_bytes(SAVED.read_bytes().replace(b'"version":"1"', b'"version":"2"'))
    test = sums.program("at_most", one, one)
    for message, call in {
        "not met 18 in the rule constant": lambda: model.embed(sums.program("constant", 18)),
        "not met the rule y": lambda: model.embed(arithmetic.program("y")),
        "not met the rule at_most": lambda: model.embed(
            sums.program("conditional", test, one, one)
        ),
        "expected a program": lambda: model.embed("x + 1"),
        "the limit is 2,000,000": lambda: Corpus(boolean, 14),
        "size must be a whole number": lambda: Corpus(boolean, 0),
        "nothing to learn": lambda: EqNet.train(Corpus(boolean, 2)),
        "the models are": lambda: EqNet.train(Corpus(boolean, 3), model="lstm"),
        "does not fit the grammar": lambda: EqNet.load(SAVED, sums),
        "not a solverlang eqnet file": lambda: EqNet.load(tmp_path / "cut", boolean),
        "upgrade solverlang": lambda: EqNet.load(tmp_path / "new", boolean),
        "cannot be read": lambda: EqNet.load(tmp_path / "absent", boolean),
    }.items():
        with pytest.raises(sl.InputError, match=message):
            call()


def test_a_picture_is_drawn(trained, tmp_path):
    from PIL import Image

    corpus, model = trained
    plot(corpus, model.embed(corpus), tmp_path / "pca.png", corpus.split(7).unseen)
    assert len(Image.open(tmp_path / "pca.png").getcolors(1 << 20)) > 100
