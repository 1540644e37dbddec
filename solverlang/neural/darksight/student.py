"""The student: a Bayes classifier on the plane, with one round distribution for each class.

Arrays have a column for each item, since numpy is fastest along long rows. Gradients are written
out, because loading torch would take longer than most fits.
"""

import math
from typing import NamedTuple

import numpy as np

from solverlang.terms.batch import Array

_NEGLIGIBLE = np.float32(-60)  # a log probability; products of smaller ones would be denormal
_MARGIN, _INSISTENCE = 0.05, 0.5


def log_softmax(scores: Array) -> Array:
    logs: Array = scores - scores.max(axis=0)
    logs -= np.log(exp(logs).sum(axis=0))
    return logs


def exp(logs: Array) -> Array:
    clipped = np.maximum(logs, _NEGLIGIBLE)
    result: Array = np.exp(clipped, out=clipped)
    return result


class Teacher(NamedTuple):
    """Predictions, with each item's top class."""

    logs: Array
    probabilities: Array
    top: Array

    @classmethod
    def of(cls, logs: Array, temperature: float = 1) -> "Teacher":
        softened = log_softmax(np.ascontiguousarray(logs) / np.float32(temperature))
        return cls(softened, exp(softened), logs.argmax(axis=0))


class Gradients(NamedTuple):
    points: Array
    centres: Array
    weights: Array
    shape: Array


class Student(NamedTuple):
    """Class c has the prior softmax(weights)[c], and a distribution about centres[c].

    That is a Student-t with exp(shape[0]) degrees of freedom, or a Gaussian if `shape` is empty.
    Its scale is 1, which loses nothing, as the map itself can grow.
    """

    centres: Array
    weights: Array
    shape: Array

    @property
    def freedom(self) -> float:
        return math.exp(self.shape[0]) if len(self.shape) else math.inf

    @property
    def prior(self) -> Array:
        return exp(log_softmax(self.weights))

    def _offsets(self, points: Array) -> tuple[Array, Array, Array]:
        across, up = points[0] - self.centres[:, :1], points[1] - self.centres[:, 1:]
        squares = across * across
        squares += up * up
        return across, up, squares

    def joint(self, points: Array) -> Array:
        """The log of each class's prior times its density, at each point."""
        squares, freedom = self._offsets(points)[2], self.freedom
        falls = (1 + freedom / 2) * np.log1p(squares / freedom) if len(self.shape) else squares / 2
        scores: Array = log_softmax(self.weights)[:, None] - math.log(2 * math.pi) - falls
        return scores

    def logs(self, points: Array) -> Array:
        return log_softmax(self.joint(points))

    def log_density(self, points: Array) -> Array:
        joint = self.joint(points)
        top = joint.max(axis=0)
        density: Array = top + np.log(exp(joint - top).sum(axis=0))
        return density

    def gradients(self, points: Array, teacher: Teacher, insist: bool) -> Gradients:
        """Of twice the sum of the items' symmetric KL.

        With `insist`, a hinge is added where the teacher's top class is not clearly the student's.
        """
        across, up, squares = self._offsets(points)
        if heavy := len(self.shape):
            squares += (freedom := self.freedom)
            falls = np.log(squares)
        logs = falls * -(1 + freedom / 2) if heavy else squares * -0.5
        logs += self.weights[:, None]
        logs -= logs.max(axis=0)
        if insist:
            items = np.arange(points.shape[1])
            own = logs[teacher.top, items]
            close = np.flatnonzero((own < 0) | ((logs > -_MARGIN).sum(axis=0, dtype="i4") > 1))
            others = logs[:, close]
            others[teacher.top[close], np.arange(len(close))] = -np.inf
        guesses = exp(logs)
        guesses *= 1 / guesses.sum(axis=0)
        # The normaliser of `logs` cancels here, so it is never subtracted.
        logs -= teacher.logs
        logs -= np.einsum("cn,cn->n", guesses, logs) - 1
        slopes = np.multiply(logs, guesses, out=logs)  # with respect to each class's score
        slopes -= teacher.probabilities
        if insist:
            slopes[teacher.top[close], close] -= _INSISTENCE
            slopes[others.argmax(axis=0), close] += _INSISTENCE
        weights, shape, factor = slopes.sum(axis=1), self.shape, 1.0
        if heavy:
            factor, direct = freedom + 2, np.vdot(slopes, falls)
            slopes /= squares
            shape = np.array([-freedom * (direct + factor * slopes.sum()) / 2], np.float32)
        across *= slopes
        up *= slopes
        return Gradients(
            -factor * np.stack([across.sum(axis=0), up.sum(axis=0)]),
            factor * np.stack([across.sum(axis=1), up.sum(axis=1)], axis=1),
            weights,
            shape,
        )


def symmetric_kl(logs: Array, other: Array) -> Array:
    """(KL(p, q) + KL(q, p)) / 2 for each column of log probabilities."""
    divergences: Array = np.einsum("cn,cn->n", exp(logs) - exp(other), logs - other) / 2
    return divergences
