"""Fitting a student and its points to a teacher, and placing further points."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from solverlang.neural.darksight.student import Student, Teacher, exp, symmetric_kl
from solverlang.terms.batch import Array

_BLOCK_VALUES = 1 << 16  # keeps a step's arrays in the cache
_FITTED_ITEMS, _FITTED_VALUES, _FITTED_A_CLASS = 20_000, 1_000_000, 10
_STEPS, _RATE, _SLOW_RATE = 1200, 0.3, 0.01
_COOLED, _INSISTING = 0.35, 0.8  # shares of the steps, as are the jumps
_JUMPS = (0.2, 0.4, 0.5, 0.6, 0.7)
_TRIALS, _TRIAL_ITEMS, _TRIAL_STEPS, _MOST_CLASSES_TRIED = 8, 1000, 300, 30
_FREEDOM = (math.log(0.5), math.log(100))
_SITES = 2000
_PLACING_STEPS, _PLACING_RATE = 80, 0.2


def blocks(classes: int, items: int) -> Iterator[slice]:
    step = max(64, _BLOCK_VALUES // classes)
    return (slice(low, low + step) for low in range(0, items, step))


class _Adam:
    """Changes an array in place."""

    def __init__(self, values: Array) -> None:
        self._values, self._steps = values, 0
        self._mean, self._square = np.zeros_like(values), np.zeros_like(values)

    def step(self, gradient: Array, rate: float) -> None:
        self._steps += 1
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.01 * (gradient * gradient + 1e-16 - self._square)
        rate *= math.sqrt(1 - 0.99**self._steps) / (1 - 0.9**self._steps)
        self._values -= rate * self._mean / np.sqrt(self._square)


class Sites(NamedTuple):
    """Places on the map. One matrix product gives the KL of every prediction at each of them."""

    points: Array
    factors: Array

    @classmethod
    def of(cls, student: Student, points: Array) -> "Sites":
        guesses = exp(logs := student.logs(points))
        return cls(points, np.vstack([logs, guesses, -(guesses * logs).sum(axis=0)]))

    def best(self, teacher: Teacher) -> Array:
        rows = np.vstack([teacher.probabilities, teacher.logs, np.ones_like(teacher.logs[0])]).T
        parts = np.array_split(rows, 1 + len(rows) // 256)
        return self.points.take(np.concatenate([(p @ self.factors).argmax(1) for p in parts]), 1)


def _scattered(student: Student, points: Array, generator: np.random.Generator) -> Array:
    """Places to try: near points, and between centres, where few points may be so far."""
    near = points[:, generator.integers(points.shape[1], size=_SITES // 2)]
    a, b = student.centres[generator.integers(len(student.centres), size=(2, _SITES // 2))]
    between = (a + generator.random((len(a), 1)) * (b - a)).T
    sites = np.concatenate([near, between], axis=1)
    noise = generator.standard_normal(sites.shape) * generator.choice([0.02, 0.1, 0.3], _SITES)
    return np.asarray(sites + noise * student.centres.std(), np.float32)


def _alike(logs: Array) -> Array:
    """A point for each class, with those that the teacher scores alike side by side."""
    scores = logs - logs.mean(axis=0)
    scores -= scores.mean(axis=1, keepdims=True)
    scores /= np.linalg.norm(scores, axis=1, keepdims=True) + 1e-9
    points: Array = np.linalg.eigh(scores @ scores.T)[1][:, -2:] * math.sqrt(len(logs))
    return points


class _Descent(NamedTuple):
    """Full-batch Adam while the teacher cools. Now and then, points jump to better places."""

    heavy: bool
    generator: np.random.Generator
    report: Callable[[str], None]

    def run(self, logs: Array, centres: Array, steps: int, hottest: float) -> tuple[Student, Array]:
        shape = np.full(int(self.heavy), math.log(2), np.float32)
        student = Student(centres.astype(np.float32), np.zeros(len(logs), np.float32), shape)
        points = student.centres.T @ Teacher.of(logs, 3).probabilities
        optimisers = [_Adam(values) for values in (points, *student)]
        spans, jumps = list(blocks(*logs.shape)), {int(share * steps) for share in _JUMPS}
        temperature = math.inf
        for step in range(steps):
            done = step / steps
            if step % 10 == 0 and temperature > 1:
                temperature = max(1, hottest ** (1 - done / _COOLED))
                teachers = [(span, Teacher.of(logs[:, span], temperature)) for span in spans]
            if step in jumps:
                self._jump(student, points, teachers)
            parts = [student.gradients(points[:, s], t, done > _INSISTING) for s, t in teachers]
            own, *shared = zip(*parts, strict=True)
            gradients = [np.concatenate(own, axis=1), *[np.sum(one, axis=0) for one in shared]]
            rates = (_RATE, _RATE, _SLOW_RATE, _SLOW_RATE)
            for optimiser, gradient, rate in zip(optimisers, gradients, rates, strict=True):
                optimiser.step(gradient, rate * min(1, 3 * (1 - done)))
            np.clip(shape, *_FREEDOM, out=shape)
            self.report(f"step {step + 1:,} of {steps:,}")
        return student, points

    def _jump(self, student: Student, points: Array, teachers: list[tuple[slice, Teacher]]) -> None:
        sites = Sites.of(student, _scattered(student, points, self.generator))
        for span, teacher in teachers:
            here, there = points[:, span], sites.best(teacher)
            old, new = (symmetric_kl(student.logs(at), teacher.logs) for at in (here, there))
            np.copyto(here, there, where=new < old)

    def fit(self, logs: Array) -> tuple[Student, Array]:
        """The order of the classes on the plane decides the fit, so several get a short trial."""
        classes, items = logs.shape
        layouts = math.sqrt(classes) * self.generator.standard_normal((_TRIALS, classes, 2))
        layouts[0] = math.sqrt(classes) * _alike(logs) + layouts[0] / 20
        if classes > _MOST_CLASSES_TRIED:  # a random order of so many is never the best
            return self.run(logs, layouts[0], _STEPS, hottest=10)
        few = logs[:, self.generator.permutation(items)[:_TRIAL_ITEMS]]
        trials = [self.run(few, layout, _TRIAL_STEPS, hottest=10) for layout in layouts]
        best, _ = min(trials, key=lambda trial: symmetric_kl(trial[0].logs(trial[1]), few).mean())
        return self.run(logs, best.centres, _STEPS, hottest=2)


def place(student: Student, sites: Sites, logs: Array, report: Callable[[str], None]) -> Array:
    """Points for predictions, with the student fixed. None depends on the others."""
    points = np.empty((2, logs.shape[1]), np.float32)
    for span in blocks(*logs.shape):
        teacher = Teacher.of(logs[:, span])
        optimiser = _Adam(moving := sites.best(teacher))
        for step in range(_PLACING_STEPS):
            gradient = student.gradients(moving, teacher, insist=True).points
            optimiser.step(gradient, _PLACING_RATE * (1 - step / _PLACING_STEPS) ** 2)
        points[:, span] = moving
        report(f"placing row {span.start:,} of {logs.shape[1]:,}")
    return points


def fit(
    logs: Array, heavy: bool, seed: int | None, report: Callable[[str], None]
) -> tuple[Student, Sites, Array]:
    """The student, the sites from which new points start, and these predictions' points.

    Of many predictions, the student is fitted to a sample, and the rest are then placed.
    """
    classes, items = logs.shape
    generator = np.random.default_rng(seed)
    room = min(_FITTED_ITEMS, max(_FITTED_VALUES // classes, _FITTED_A_CLASS * classes))
    order = generator.permutation(items)
    sampled = np.zeros(items, bool)
    sampled[order[:room]] = True
    tops = np.concatenate([logs[:, span].argmax(axis=0) for span in blocks(classes, items)])
    sampled[order[np.unique(tops[order], return_index=True)[1]]] = True  # even the rarest class
    student, fitted = _Descent(heavy, generator, report).fit(logs.compress(sampled, axis=1))
    known = fitted[:, generator.permutation(fitted.shape[1])[:_SITES]]
    sites = Sites.of(student, np.hstack([known, _scattered(student, fitted, generator)]))
    points = np.empty((2, items), np.float32)
    points[:, sampled] = fitted
    points[:, ~sampled] = place(student, sites, logs.compress(~sampled, axis=1), report)
    return student, sites, points
