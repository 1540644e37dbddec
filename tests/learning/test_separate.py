"""Real-valued inputs, against closed forms and brute force."""

import cmath
import itertools
import math
import random
from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
import pytest
from annotated_types import Interval
from scipy.stats import multivariate_normal

import solverlang as sl

TIMES = (0.0, 1.0, 2.0, 3.0, 4.0, 5.0)
SIGMA = 0.25
Values = Annotated[tuple[float, ...], sl.Nonterminal("Values")]
Bell = Annotated[float, sl.Normal(1, 3)]
Bounded = Annotated[float, Interval(ge=-8, le=8)]


def lines(Number):
    grammar = sl.Grammar(start=Values)

    @grammar.rule("a")
    def flat(a: sl.Input[Number]) -> Values:
        return (a,) * len(TIMES)

    @grammar.rule("a + b t")
    def sloped(a: sl.Input[Number], b: sl.Input[Number]) -> Values:
        return tuple(a + b * t for t in TIMES)

    @grammar.rule("a + {b} t")
    def parallel(a: sl.Input[Number], b: sl.Hole[Literal[1, 2]]) -> Values:
        return tuple(a + b * t for t in TIMES)

    return grammar


def gaussian(output, observed):
    for got, seen in zip(output, observed, strict=True):
        sl.near(got, seen, SIGMA)


def noisy(slopes, seed=0):
    generator = np.random.default_rng(seed)
    return [
        tuple(
            (
                generator.uniform(-3, 3) + slope * np.array(TIMES) + generator.normal(0, SIGMA, 6)
            ).tolist()
        )
        for slope in slopes
    ]


def exact_bits(observed, mean, covariance):
    covariance = covariance + SIGMA**2 * np.eye(len(observed))
    density = multivariate_normal.logpdf(observed, mean, covariance)
    return -density / math.log(2) - len(observed) * math.log2(SIGMA)


@pytest.mark.parametrize(
    ("slopes", "wanted"), [([0, 0, 0], "a"), ([2, 2, 2], "a + 2 t"), ([1, -2, 0.5], "a + b t")]
)
@pytest.mark.parametrize("Number", [Bell, Bounded])
def test_an_input_is_used_only_where_it_pays(slopes, wanted, Number):
    fit = sl.learn(lines(Number), noisy(slopes), noise=gaussian)
    assert (fit.status, str(fit.program)) == ("feasible", wanted)


def test_bits_are_the_marginal_likelihood():
    data, design = noisy([1, -2, 0.5]), np.column_stack([np.ones(6), TIMES])
    found = sl.explain(lines(Bell).program("sloped"), data, noise=gaussian)
    for observed, explanation in zip(data, found, strict=True):
        wanted = exact_bits(observed, design.sum(axis=1), 9 * design @ design.T)
        assert explanation.bits == pytest.approx(wanted, abs=0.01)


def test_costs_with_branches_are_minimised_too():
    def robust(output, observed):
        for got, seen in zip(output, observed, strict=True):
            sl.cost(min(2 + 4 * abs(got - seen), 12))

    data = [(1.0, 3.0, 5.0, 40.0, 9.0, 11.0), (-2.0, 0.0, 2.0, 4.0, 6.0, 8.0)]
    fit = sl.learn(lines(Bounded), data, noise=robust)
    assert str(fit.program) == "a + 2 t"
    assert [inputs["a"] for inputs in fit.inputs] == pytest.approx([1, -2], abs=0.02)


def test_a_tolerance_is_met_where_least_squares_would_miss_it():
    def tolerant(output, observed):
        for got, seen in zip(output, observed, strict=True):
            sl.within(got, seen, 1)

    program = lines(Bounded).program("flat")
    met, missed = sl.explain(program, [(0, 0, 0, 0, 0, 1.9), (0, 0, 0, 0, 0, 2.1)], noise=tolerant)
    assert 0.9 <= met.inputs["a"] <= 1
    assert missed.inputs is None


def test_inputs_stay_in_their_range():
    [found] = sl.explain(lines(Bounded).program("flat"), [(9.0,) * 6], noise=gaussian)
    assert found.inputs["a"] == pytest.approx(8) and found.inputs["a"] <= 8


def test_given_and_discrete_inputs_mix_with_real_ones():
    Value = Annotated[tuple[float, float], sl.Nonterminal("Value")]
    grammar = sl.Grammar(start=Value)

    @grammar.rule
    def signed(x: sl.Input[float], up: sl.Input[bool], a: sl.Input[Bounded]) -> Value:
        return a, a + (x if up else -x)

    fit = sl.learn(grammar, [(1, 4), (2, -3)], inputs=[{"x": 3}, {"x": 5}], noise=gaussian)
    assert [(i["x"], i["up"], round(i["a"], 3)) for i in fit.inputs] == [
        (3, True, 1),
        (5, False, 2),
    ]


Points = Annotated[tuple[float, ...], sl.Nonterminal("Points")]
marks = sl.Grammar(start=Points)


@marks.rule("free")
def first(places: sl.Input[Sequence[Bell]]) -> Points:
    return (places[0],)


@marks.rule("{before}, free")
def free(before: Points, places: sl.Input[Sequence[Bell]]) -> Points:
    return (*before, places[len(before)])


@marks.rule("{before}, +{gap}")
def after(before: Points, gap: sl.Hole[Literal[1, 2, 5]]) -> Points:
    return (*before, before[-1] + gap)


Whole = Annotated[tuple[float, ...], sl.Nonterminal("Whole")]
marks = marks.copy(start=Whole)


@marks.rule("{points}")
def whole(points: Points) -> Whole:
    return points


def newest(points, observed):
    sl.near(points[-1], np.array(observed)[sl.match(len(points) - 1, len(observed))], SIGMA)


def stepwise(**options):
    complete = lambda points, observed: sl.assume(len(points) == len(observed))  # noqa: E731
    return sl.Stepwise({Points: newest, Whole: complete}, **options)


def brute_force(gaps, observed, pooled):
    groups = np.cumsum([True, *[gap is None for gap in gaps]])
    offsets = [0]
    for gap in gaps:
        offsets.append(0 if gap is None else offsets[-1] + gap)
    covariance = 9.0 * (groups[:, None] == groups)
    orders = itertools.permutations(observed)
    bits = np.array([exact_bits(order, 1 + np.array(offsets), covariance) for order in orders])
    return -np.logaddexp2.reduce(-bits) if pooled else bits.min()


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_the_beam_equals_brute_force(seed, pooled):
    generator = random.Random(seed)
    planted, data = generator.choices([None, 1, 2, 5], k=2), []
    for _ in range(3):
        points = [generator.gauss(1, 3)]
        for gap in planted:
            points.append(generator.gauss(1, 3) if gap is None else points[-1] + gap)
        data.append(tuple(generator.gauss(p, SIGMA) for p in generator.sample(points, 3)))
    least = min(
        sum(math.log2(3 if gap is None else 9) for gap in (None, *gaps))
        + sum(brute_force(gaps, observed, pooled) for observed in data)
        for gaps in itertools.product([None, 1, 2, 5], repeat=2)
    )
    fit = sl.learn(marks, data, noise=stepwise(pooled=pooled, width=16))
    assert fit.status == "feasible" and fit.bits == pytest.approx(least, abs=0.01)
    again = sl.explain(fit.program, data, noise=stepwise(pooled=pooled))
    assert [e.bits for e in again] == pytest.approx([e.bits for e in fit.explanations])
    for observed, (inputs, _, noise_bits, matching) in zip(data, fit.explanations, strict=True):
        misses = np.array(fit.program(**inputs)) - np.array(observed)[list(matching)]
        wanted = np.sum((misses / SIGMA) ** 2) / math.log(4) + 1.5 * math.log2(math.tau)
        assert noise_bits == pytest.approx(wanted)


def test_angles_are_found_all_the_way_round():
    Spot = Annotated[complex, sl.Nonterminal("Spot")]
    grammar = sl.Grammar(start=Spot)

    @grammar.rule
    def ring(turn: sl.Input[Annotated[float, sl.Uniform(0, math.tau, wraps=True)]]) -> Spot:
        return 20 * np.exp(1j * turn)

    def noise(spot, seen):
        sl.near(spot, seen, 0.5)

    turns = [0.01, 1, 2, 3.14, 4, 5, 6.27]
    for model in (noise, sl.Stepwise({Spot: noise})):
        fit = sl.learn(grammar, [cmath.rect(20, turn) for turn in turns], noise=model)
        assert [inputs["turn"] for inputs in fit.inputs] == pytest.approx(turns, abs=0.01)
        ring_bits = math.log2(math.tau * 20 / 0.5) + math.log2(math.tau) / 2
        assert fit.bits == pytest.approx(len(turns) * ring_bits, abs=0.1)


def test_nothing_is_called_impossible():
    fit = sl.learn(marks, [(0.0,), (0.0, 1.0)], noise=stepwise())
    assert (fit.status, fit.program) == ("unknown", None)


def test_sampled_inputs_follow_the_prior():
    program = marks.program("whole", marks.program("free", marks.program("first")))
    draws = np.array([program(**sl.sample_inputs(program, seed)) for seed in range(400)])
    assert draws.mean(axis=0) == pytest.approx([1, 1], abs=0.5)
    assert draws.std(axis=0) == pytest.approx([3, 3], abs=0.4)


def test_mistakes_are_named():
    def branching(points, observed):
        if points[-1] > 0:
            sl.cost(1)

    with pytest.raises(sl.SolverlangError, match=r"test_separate.py:\d+: .*numpy.where"):
        sl.learn(marks, [(0.0,)], noise=sl.Stepwise({Points: branching, Whole: None}))
    with pytest.raises(sl.GrammarError, match="must list the start"):
        sl.learn(marks, [(0.0,)], noise=sl.Stepwise({Points: newest}))
    with pytest.raises(sl.SolverlangError, match="Stepwise"):
        sl.learn(lines(Bell), noisy([0]), noise=newest)
    with pytest.raises(sl.AnnotationError, match="the input a cannot be fitted"):
        sl.learn(lines(float), noisy([0]), noise=gaussian, method="separate")
    with pytest.raises(sl.SolverlangError, match="separate"):
        sl.learn(lines(Bell), noisy([0]), noise=gaussian, method="joint")
    with pytest.raises(sl.AnnotationError, match="not empty"):
        sl.Uniform(1, 1)


def test_near_and_within_are_lifted_for_discrete_inputs():
    def tolerant(output, observed):
        for got, seen in zip(output, observed, strict=True):
            sl.within(got, seen, 0.5)

    grammar, data = lines(Annotated[int, Interval(ge=0, le=3)]), [(2.1, 3, 4, 5, 6, 6.9)]
    for noise in (gaussian, tolerant):
        joint, listed = (sl.learn(grammar, data, noise=noise, method=m) for m in ("joint", "auto"))
        assert joint.status == listed.status == "optimal" and joint.inputs[0]["a"] == 2
        assert joint.bits == pytest.approx(listed.bits)
