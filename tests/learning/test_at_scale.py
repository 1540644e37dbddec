"""The hybrid, bulk scoring and checkpoints, against planted programs and brute force."""

import itertools
import math
import os
import random
import signal
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import planted
import pytest
from annotated_types import Interval
from clusters import cluster

import solverlang as sl
from solverlang.config import current_settings
from solverlang.deadline import Deadline
from solverlang.learning.bulk import best_options
from solverlang.learning.problem import Problem
from solverlang.solvers import process
from solverlang.tracer.primitives import metering

Number = Annotated[int, sl.Nonterminal("Number")]
Both = Annotated[tuple[int, int], sl.Nonterminal("Both")]
Priced = Annotated[int, Interval(ge=-5, le=20), sl.Prior(lambda n: 1 + abs(n) / 3)]
numbers = sl.Grammar(start=Both)


@numbers.rule
def both(a: Number, b: Number) -> Both:
    return a, b


@numbers.rule
def plus(a: Number, b: Number) -> Number:
    return a + b


@numbers.rule
def quotient(a: Number, b: Number) -> Number:
    return a // b


@numbers.rule
def the_x(x: sl.Input[Priced]) -> Number:
    return x


@numbers.rule
def the_flag(flag: sl.Input[bool]) -> Number:
    return 3 if flag else 0


def by_part(output, observed):
    for got, seen, bits in zip(output, observed, (4, 6.5), strict=True):
        sl.cost(bits * (got != seen))


def whole(output, observed):
    if output != observed:
        sl.cost(5 + (observed[0] > 9))


def perverse(output, observed):
    sl.cost(3 if output[0] == observed[0] else 1)
    sl.assume(output[1] == observed[1])


def distance(output, observed):
    sl.assume(abs(output[1] - observed[1]) < 6)
    sl.cost(0.75 * abs(output[0] - observed[0]))


def random_number(generator, depth):
    if depth == 0 or generator.random() < 0.3:
        return numbers.program(generator.choice(["the_x", "the_x", "the_flag"]))
    parts = [random_number(generator, depth - 1) for _ in range(2)]
    return numbers.program(generator.choice(["plus", "plus", "quotient"]), *parts)


def total(program, noise, inputs, unknown, observed):
    with metering() as meter:
        try:
            noise(program(**inputs), observed)
        except (sl.Excluded, ZeroDivisionError):
            return math.inf
    return meter[0] + sum(numbers.inputs[name].bits(inputs[name]) for name in unknown)


@pytest.mark.parametrize("noise", [by_part, whole, perverse, distance])
@pytest.mark.parametrize("seed", range(6))
def test_bulk_scoring_equals_brute_force(noise, seed):
    generator = random.Random(seed)
    program = numbers.program("both", random_number(generator, 2), random_number(generator, 2))
    data = [(generator.randint(-3, 12), generator.randint(-3, 12)) for _ in range(40)]
    given = [{"flag": generator.random() < 0.5} for _ in data] if seed % 3 == 0 else None
    problem = Problem(numbers, data, given, noise, None, current_settings())
    options = best_options(problem, program, problem.rows, Deadline())
    every = [{"x": x, "flag": f} for x, f in itertools.product(range(-5, 21), (False, True))]
    expected = [
        min(total(program, noise, i | row.given, problem.unknown, row.observation) for i in every)
        for row in problem.rows
    ]
    found = [
        total(program, noise, o.inputs | row.given, problem.unknown, row.observation)
        if o
        else math.inf
        for row, o in zip(problem.rows, options, strict=True)
    ]
    assert found == pytest.approx(expected)


def test_an_input_too_wide_to_list_is_solved_for():
    grammar = planted.triples(10**12)
    x, seven = grammar.program("variable"), grammar.program("constant", 7)
    twice, more = grammar.program("add", x, x), grammar.program("add", x, seven)
    data = [(5, 2 * n, n + 7) for n in range(10**9, 10**9 + 3000)] + [(-1, -2, -3)]
    found = sl.explain(grammar.program("triple", x, twice, more), data, noise=planted.noise)
    assert [e.inputs["x"] for e in found[:-1]] == list(range(10**9, 10**9 + 3000))
    assert {e.noise_bits for e in found[:-1]} == {24} and found[-1].noise_bits == 72


SCRIPT = """
import os
import planted
import solverlang as sl
from solverlang.learning import journal

def save(self, program, counters, save=journal.Journal.save):
    save(self, program, counters)
    if counters:
        os.kill(os.getpid(), 9)

journal.Journal.save = save
data = planted.observations(20_000, 9)
options = {"depth": 4, "method": "hybrid", "rounds": 1, "checkpoint": "kept"}
sl.learn(planted.triples(9), data, noise=planted.noise, **options)
"""


def learned(**options):
    data = planted.observations(20_000, 9)
    return sl.learn(
        planted.triples(9),
        data,
        noise=planted.noise,
        depth=4,
        method="hybrid",
        rounds=1,
        timeout=600,
        **options,
    )


@pytest.fixture(scope="module")
def undisturbed():
    heard = []
    with sl.settings(workers=1):
        fit = learned(on_better=heard.append)
    assert tuple(heard) == fit.history
    return fit


def test_the_hybrid_recovers_a_program_under_outliers(undisturbed):
    assert undisturbed.status == "feasible" and planted.recovered(undisturbed.program)
    wrong = [
        min(sum(a != b for a, b in zip(planted.truth(x), seen, strict=True)) for x in range(10))
        for seen in planted.observations(20_000, 9)
    ]
    expected = undisturbed.program.bits + 20_000 * math.log2(10) + 24 * sum(wrong)
    assert undisturbed.bits == pytest.approx(expected)
    assert undisturbed.history[-1].bits == undisturbed.bits


def test_a_killed_search_resumes(undisturbed, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    paths = os.pathsep.join([str(Path(planted.__file__).parent), os.environ.get("PYTHONPATH", "")])
    environment = {
        **os.environ,
        "PYTHONPATH": paths,
        "SOLVERLANG_TIMEOUT": "600",
        "SOLVERLANG_WORKERS": "1",
    }
    killed = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, env=environment)
    assert killed.returncode == -signal.SIGKILL
    with sl.settings(workers=1):
        resumed = learned(checkpoint=tmp_path / "kept")
    assert (resumed.program, resumed.bits) == (undisturbed.program, undisturbed.bits)
    with pytest.raises(sl.InputError, match="kept: this checkpoint is of another"):
        learned(checkpoint=tmp_path / "kept", seed=1)


def commutes(a: sl.UInt32, b: sl.UInt32):
    assert a * b == b * a


def factors(a: sl.UInt64, b: sl.UInt64):
    Wide = sl.bitvec(128)
    assert a > 1 and b > 1 and Wide(a) * Wide(b) == 2**127 - 1


def test_a_cluster_that_loses_a_worker_gives_the_same_result(undisturbed, tmp_path, monkeypatch):
    with cluster(tmp_path) as (address, workers), sl.settings(executor=address):
        fit = learned(on_better=lambda _: workers[0].kill())
        assert (fit.program, fit.bits) == (undisturbed.program, undisturbed.bits)
        assert workers[0].wait() == -signal.SIGKILL

        # A portfolio's rivals run on the cluster, and give their worker back when time is up.
        assert sl.solve(factors, solver="portfolio", timeout=1.5).status == "unknown"
        monkeypatch.setattr("solverlang.solvers.session._HEAD_START", 0)
        monkeypatch.setattr("solverlang.solvers.process.send", never_locally(process.send))
        assert sl.verify(commutes, solver="portfolio").status == "proved"
        assert sl.solve(commutes, solver="portfolio").status == "sat"


def never_locally(send):
    """Requests to local solvers are lost, so that any answer comes from the cluster."""
    return lambda file, message, deadline=None: None if deadline else send(file, message)
