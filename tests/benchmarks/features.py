"""One use of each feature from Python, at any size: python features.py NAME SIZE

Each checks its own answer. `tenfold.py` times them.
"""

import itertools
import math
import random
import sys
from pathlib import Path
from typing import Annotated

from annotated_types import Interval, Len, MaxLen

import solverlang as sl

sys.path += [str(Path(__file__).parents[1]), str(Path(__file__).parents[2] / "docs/examples")]
FEATURES = {}
chance = random.Random(0)


def feature(usual, unit):
    def register(function):
        FEATURES[function.__name__] = usual, unit, function
        return function

    return register


def exactly(count, item):
    return Annotated[list[item], Len(count, count)]


@feature(16, "bytes at most")
def verify(size):
    def checksum_is_order_free(data: Annotated[list[sl.UInt8], MaxLen(size)]):
        total = sl.UInt8(0)
        for byte in data:
            total ^= byte
        for byte in data:
            total ^= byte
        assert total == 0
        assert not data or min(data) <= data[-1]

    return sl.verify(checksum_is_order_free).status == "proved"


@feature(8, "characters at most")
def verify_text(size):
    def quoted(text: Annotated[str, MaxLen(size)]):
        assert "<" not in text.replace("<", "&lt;")

    return sl.verify(quoted).status == "proved"


@feature(100, "nodes to colour")
def solve(size):
    hidden = [chance.randrange(4) for _ in range(size)]
    pairs = [chance.sample(range(size), 2) for _ in range(4 * size)]

    def coloured(colour: exactly(size, Annotated[int, Interval(ge=0, le=3)])):
        for a, b in pairs:
            assert hidden[a] == hidden[b] or colour[a] != colour[b]

    return sl.solve(coloured).status == "sat"


@feature(300, "solutions")
def solutions(size):
    Part = Annotated[int, Interval(ge=0, le=200)]

    def change(a: Part, b: Part, c: Part):
        assert a + b + c == 200

    found = itertools.islice(sl.solutions(change), size)
    return len({tuple(values.values()) for values in found}) == size


@feature(30, "sets to cover with")
def minimize(size):
    prices = [chance.randint(1, 20) for _ in range(size)]
    needs = [chance.sample(range(size), 5) for _ in range(size)]

    def price(taken: exactly(size, bool)):
        for need in needs:
            assert any(taken[i] for i in need)
        return sum(amount for amount, take in zip(prices, taken, strict=True) if take)

    return sl.minimize(price).status == "optimal"


@feature(100, "pushes and pops")
def problem(size):
    def ordered(a: int, b: int):
        assert 0 <= a < b < size // 2 + 1

    with sl.Problem(ordered) as open_problem:
        statuses = []
        for gap in range(1, size + 1):

            def apart(a, b, gap=gap):
                assert b - a == gap

            open_problem.push(apart)
            statuses.append(open_problem.solve().status)
            open_problem.pop()
    return statuses.count("sat") == size // 2


@feature(20, "examples")
def sketch(size):
    def scramble(x: sl.UInt32) -> sl.UInt32:
        return (sl.choose(x, ~x) << 3 ^ sl.hole(sl.UInt32)) + sl.hole(sl.UInt32)

    words = [sl.UInt32(chance.getrandbits(32)) for _ in range(size)]
    examples = [({"x": x}, (~x << 3 ^ 0xBEEF) + 77_777) for x in words]
    return sl.synthesize(scramble, examples=examples).status == "found"


def sums(size):
    pairs = [(chance.randint(-99, 99), chance.randint(-99, 99)) for _ in range(size)]
    return [({"x": x, "y": y}, x * y + 3 if x <= y else x - y) for x, y in pairs]


def names(size):
    def name():
        return "".join(chance.choices("abcdefghijklmnop", k=chance.randint(3, 9)))

    pairs = [(name(), name()) for _ in range(size)]
    return [({"text": f"{a} {b}"}, f"{b.upper()}, {a[0]}.") for a, b in pairs]


@feature(300, "examples")
def synthesize_numbers(size):
    from solverlang.grammars.arithmetic import arithmetic

    return sl.synthesize(arithmetic, examples=sums(size)).program(x=500, y=600) == 300_003


@feature(300, "examples")
def synthesize_text(size):
    from solverlang.grammars.strings import strings

    return sl.synthesize(strings, examples=names(size)).program(text="xy z") == "Z, x."


@feature(10, "items a list")
def synthesize_lists(size):
    from solverlang.grammars.lists import lists

    rows = [[chance.randint(-50, 50) for _ in range(size)] for _ in range(20)]
    examples = [({"xs": xs}, sorted(x * 2 for x in xs if x > 0)) for xs in rows]
    return sl.synthesize(lists, examples=examples).program(xs=[3, -1, 1]) == [2, 6]


@feature(100, "programs")
def programs(size):
    from solverlang.grammars.arithmetic import arithmetic

    found = itertools.islice(sl.programs(arithmetic, examples=[({"x": 3}, 12)]), size)
    return len({program for program in found if program(x=3) == 12}) == size


def recurrences(size, convert=list, **options):
    import sequences

    data = [sequences.truth(chance.randrange(10), chance.randrange(10)) for _ in range(size)]
    for terms in data[::3]:
        terms[chance.randrange(len(terms))] = chance.randrange(128)
    fit = sl.learn(sequences.recurrences, convert(data), noise=sequences.noise, **options)
    return fit.program(a=2, b=7) == sequences.truth(2, 7)


@feature(300, "sequences")
def learn(size):
    return recurrences(size, depth=3)


@feature(300, "sequences")
def learn_at_any_depth(size):
    """Until it has the program; it would then look for a better one until the time-out."""
    import sequences

    def stop_if_right(milestone):
        if milestone.program(a=2, b=7) == sequences.truth(2, 7):
            sys.exit(print("right"))

    return recurrences(size, on_better=stop_if_right)


@feature(300, "sequences")
def learn_from_an_array(size):
    import numpy as np

    return recurrences(size, np.array, depth=3)


def noisy_pairs(size):
    xs = [chance.randint(-500, 500) for _ in range(size)]
    return xs, [x * x + 4321 if chance.random() < 0.8 else chance.randrange(9999) for x in xs]


@feature(300, "pairs")
def learn_from_pairs(size):
    from solverlang.grammars.arithmetic import arithmetic

    xs, ys = noisy_pairs(size)
    fit = sl.learn(
        arithmetic.without("y", "z"),
        ys,
        inputs=[{"x": x} for x in xs],
        noise=lambda got, seen: sl.cost(16 * (got != seen)),
        depth=3,
    )
    return fit.program(x=1000) == 1_004_321


@feature(1000, "sequences")
def explain(size):
    import sequences

    make = sequences.recurrences.program
    program = make("recur", make("add", make("last"), make("before")), 3)
    hidden = [{"a": chance.randrange(10), "b": chance.randrange(10)} for _ in range(size)]
    data = [[*sequences.truth(**inputs)[:-1], chance.randrange(9999)] for inputs in hidden]
    return [one.inputs for one in sl.explain(program, data, noise=sequences.noise)] == hidden


@feature(20, "curves")
def learn_real_inputs(size):
    Curve = Annotated[list[float], sl.Nonterminal("Curve")]
    Part = Annotated[float, sl.Uniform(0, 4)]
    shapes, times = sl.Grammar(start=Curve), [t / 4 for t in range(12)]
    for name, shape in {"decay": lambda v: math.exp(-v), "wave": math.sin, "line": abs}.items():

        def rule(height: sl.Input[Part], rate: sl.Input[Part], shape=shape) -> Curve:
            return [height * shape(rate * t) for t in times]

        shapes.rule(name, name=name)(rule)

    def noise(output, observed):
        for got, seen in zip(output, observed, strict=True):
            sl.near(got, seen, sigma=0.1)

    hidden = [(chance.uniform(1, 3), chance.uniform(1, 3)) for _ in range(size)]
    data = [[h * math.sin(r * t) + chance.gauss(0, 0.1) for t in times] for h, r in hidden]
    return str(sl.learn(shapes, data, noise=noise).program) == "wave"


@feature(20, "cases")
def check_agreement(size):
    from solverlang import testing
    from solverlang.grammars.lists import lists

    testing.check_agreement(lists, examples=size)
    return True


@feature(3000, "additions")
def to_smtlib(size):
    def grows(x: int, y: int):
        for step in range(size):
            x, y = y, x + y + step
        assert x != 17

    return sl.to_smtlib(grows).count("+") >= size


@feature(300, "jobs")
def parallel_map(size):
    def has_root(square):
        def root(n: sl.UInt16):
            assert n * n == square

        return sl.solve(root).status == "sat"

    squares = {n * n % 65536 for n in range(65536)}
    return list(sl.parallel_map(has_root, range(size))) == [n in squares for n in range(size)]


@feature(1000, "lists")
def neural_search(size):
    import torch

    from solverlang import neural

    torch.manual_seed(0)
    points, logs = torch.randn(size, 4), [torch.randn(2 + i % 4, 4) for i in range(size)]
    tasks = [
        neural.Task("spot", (points, points[:, 0] > points[:, 1])),
        neural.Task("count", (logs, [float((log[:, 0] > log[:, 1]).sum()) for log in logs])),
    ]
    return neural.learn_sequence(tasks).found["count"].validation_error < 0.3


@feature(1000, "programs")
def eqnet_embed(size):
    from solverlang.grammars.boolean import boolean
    from solverlang.neural.eqnet import Corpus, EqNet

    def formula(depth):
        if not depth:
            return boolean.program(chance.choice("abc"))
        rule = chance.choice(["conjunction", "disjunction"])
        return boolean.program(rule, formula(depth - 1), formula(chance.randrange(depth)))

    model = EqNet.train(Corpus(boolean, size=5), steps=200)
    return len(model.embed([formula(5) for _ in range(size)])) == size


def logits(size):
    import numpy as np

    generator = np.random.default_rng(0)
    centres = generator.normal(size=(10, 4)) * 2
    points = centres[generator.integers(10, size=size)] + generator.normal(size=(size, 4))
    return -((points[:, None] - centres) ** 2).sum(axis=2) / 2


@feature(10_000, "predictions")
def darksight(size):
    from solverlang.neural.darksight import DarkSight

    return DarkSight().fit(logits(size)).agreement_ > 0.95


if __name__ == "__main__":
    print("right" if FEATURES[sys.argv[1]][2](int(sys.argv[2])) else "wrong")
