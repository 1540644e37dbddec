"""Cascades on a problem that has nothing to do with words."""

import math
import random
from pathlib import Path
from typing import Annotated, Literal

import pytest
from annotated_types import Interval

import solverlang as sl
from solverlang import testing

Price = Annotated[int, sl.Nonterminal("Price")]
Day = Annotated[Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"], sl.Nonterminal("Day")]
Fact = Annotated[bool, sl.Nonterminal("Fact")]
DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
fares = sl.Cascade(Price)
fares.add_tests(Day, {"weekend": ["sat", "sun"], "early": DAYS[:3]})
fares.add_tests(Fact)
fares.add_input("day", Day)
fares.add_input("child", Fact)


@fares.rule("add {amount}")
def add(state: sl.Input[int], amount: sl.Hole[Annotated[int, Interval(ge=-8, le=8)]]) -> Price:
    return state + amount


@fares.rule
def halve(state: sl.Input[int]) -> Price:
    return state // 2


@fares.rule
def dear(state: sl.Input[int]) -> Fact:
    return state > 80


def fare(state, day, child):
    if child:
        return state // 2
    return state + 5 * (day in ("sat", "sun")) - 3 * (day in ("tue", "fri"))


def noise(output, observed):
    if output != observed:
        sl.cost(10)


def sold(count, seed=0, outliers=0.2):
    generator = random.Random(seed)
    inputs = [
        {
            "state": generator.randrange(100),
            "day": generator.choice(DAYS),
            "child": generator.random() < 0.3,
        }
        for _ in range(count)
    ]
    seen = [generator.randrange(99) if generator.random() < outliers else fare(**i) for i in inputs]
    return inputs, seen


@pytest.mark.parametrize("count", [300, 10_000])
def test_planted_steps_are_found_and_outliers_buy_none(count):
    inputs, seen = sold(count)
    fit = sl.learn(fares, seen, inputs=inputs, noise=noise)
    assert fit.status == "feasible" and len(fares.steps(fit.program)) == 3
    assert all(fit.program(**given) == fare(**given) for given in sold(500, seed=1)[0])
    wrong = sum(fare(**given) != price for given, price in zip(inputs, seen, strict=True))
    assert fit.bits == pytest.approx(fit.program.bits + 10 * wrong)


@pytest.mark.parametrize("seed", range(20))
def test_the_fast_runner_agrees_with_the_rules(seed):
    generator = random.Random(seed)
    tests = [
        fares.program("Day in class", fares.program("day"), "weekend"),
        fares.program("Day not in class", fares.program("day"), "early"),
        fares.program("Day not in list", fares.program("day"), ("tue", "sun")),
        fares.program("Fact in list", fares.program("dear"), (True,)),
        fares.program("Fact not in list", fares.program("child"), (True,)),
    ]
    changes = [fares.program("halve"), fares.program("add", 8), fares.program("add", -3)]
    steps = [
        (tuple(generator.sample(tests, generator.randrange(3))), generator.choice(changes))
        for _ in range(generator.randrange(12))
    ]
    program, run = fares.assemble(steps), fares.runner(steps)
    assert fares.steps(program) == steps
    assert all(run(given) == program(**given) for given in sold(100, seed)[0])


def test_every_reading_agrees():
    testing.check_agreement(fares, examples=15, depth=4)


def test_a_solver_proves_a_small_cascade_and_the_greedy_search_matches_it():
    inputs = [{"state": 10 + n, "day": "mon", "child": n % 2 == 0} for n in range(6)]
    seen = [fare(**given) for given in inputs]
    proved = sl.learn(fares, seen, inputs=inputs, noise=noise, depth=3, method="joint")
    greedy = sl.learn(fares, seen, inputs=inputs, noise=noise)
    assert proved.status == "optimal" and greedy.bits == pytest.approx(proved.bits)


def test_a_checkpoint_of_version_1_resumes(tmp_path):
    saved = Path(__file__).parents[1] / "saved" / "checkpoint-1.json"
    (kept := tmp_path / "kept").write_bytes(saved.read_bytes())
    inputs, seen = sold(300)
    fit = sl.learn(fares, seen, inputs=inputs, noise=noise, checkpoint=kept)
    assert len(fit.history) == 1 and len(fares.steps(fit.program)) == 3


def test_what_cannot_be_learned_says_why():
    inputs, seen = sold(200)
    assert "price a wrong output" in sl.learn(fares, seen, inputs=inputs).reason
    assert sl.learn(fares, seen, inputs=inputs).bits == math.inf
    with pytest.raises(sl.InputError, match="add child to inputs="):
        sl.learn(fares, [3], inputs=[{"state": 1, "day": "mon"}], noise=noise)
    with pytest.raises(sl.GrammarError, match="keys of Price must have from 2"):
        fares.copy().add_tests(Price)
