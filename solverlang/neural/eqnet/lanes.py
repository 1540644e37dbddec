"""The default network: one small learned algebra, run in many lanes.

A program's meaning is a function of its inputs, and a rule acts on it one input at a time. So each
lane holds a short vector for a node, all lanes share a rule's weights, and only the leaves differ
between lanes. The network is told neither inputs nor outputs, only which programs are equivalent.
With so few weights, the way to fit that is to learn rules that obey the true laws, and those hold
for classes and depths that it never saw.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn

from solverlang.errors import InputError
from solverlang.neural.eqnet.forest import Forest, Vocabulary
from solverlang.neural.eqnet.network import Lesson, Network, Plan
from solverlang.terms.batch import Array

_LANES, _TRAINED_AT_ONCE = 32, 16
_STATE, _PRODUCTS, _HINGES, _SHOWN = 8, 16, 16, 4
_LIMIT = 30.0  # on a state, so that products of products stay finite
_CLASSES, _MEMBERS = 64, 3  # in a batch
_RATE, _WARM_UP = 0.01, 20
_DECAY = 0.2  # without it, rules fit small programs in ways that fail on deeper ones
_FIRST_PROGRAMS = 300
_COARSE, _FINE = 1e-1, 1e-3


class _Batches:
    """A few programs from each of some classes. Small programs come first."""

    def __init__(self, lesson: Lesson) -> None:
        self._lesson, self._sizes = lesson, lesson.corpus.sizes[lesson.train]
        classes = lesson.corpus.classes[lesson.train]
        first = np.unique(classes, return_index=True)[1]
        if len(first) < 2 or len(first) == len(classes):
            raise InputError(
                "there is nothing to learn: the training programs must include two that are "
                "equivalent and two that are not; raise the size"
            )
        repeats = np.delete(self._sizes, first)
        self._least = int(repeats[min(len(repeats) - 1, _FIRST_PROGRAMS)])
        self._size = 0

    def _admit(self, size: int) -> None:
        pool = self._lesson.train[self._sizes <= size]
        classes = self._lesson.corpus.classes
        self._size, self._pool = size, pool[np.argsort(classes[pool], kind="stable")]
        _, self._starts, self._counts = np.unique(
            classes[self._pool], return_index=True, return_counts=True
        )
        weights = np.sqrt(self._counts - 0.9)  # a class of one can only be pushed away
        self._shares = weights / weights.sum()

    def draw(self, done: float) -> Array:
        largest, generator = int(self._sizes[-1]), self._lesson.generator
        size = min(largest, self._least + int(2 * done * (largest - self._least + 1)))
        if size != self._size:
            self._admit(size)
        count = len(self._counts)
        chosen = generator.choice(count, min(_CLASSES, count), replace=False, p=self._shares)
        offsets = generator.integers(self._counts[chosen, None], size=(len(chosen), _MEMBERS))
        return np.unique(self._pool[self._starts[chosen, None] + offsets])


def _contrast(vectors: Tensor, classes: Tensor, resolution: float) -> Tensor:
    """Cross-entropy of picking an equivalent program, with odds that fall as distance to the 4th.

    Unlike a margin, this goes on rewarding equivalent programs for coming closer still.
    """
    vectors = vectors - vectors.mean(0)
    norms = vectors.square().sum(1)
    squares = (norms[:, None] + norms - 2 * vectors @ vectors.T) / (norms.mean() + 1e-9)
    itself = torch.eye(len(classes), dtype=torch.bool)
    odds = (-2 * (squares.clamp(min=0) + resolution).log()).masked_fill(itself, -1e4)
    same = (classes[:, None] == classes) & ~itself
    counts = same.sum(1)
    losses = -(odds.log_softmax(1) * same).sum(1) / counts.clamp(min=1)
    return losses.sum() / (counts > 0).sum().clamp(min=1)


class Lanes(Network):
    """A rule is a linear map of its children, plus products and hinges of linear maps of them."""

    steps = 1500
    centre: Tensor
    spread: Tensor

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary)
        is_rule = torch.tensor(vocabulary.arities) > 0
        rules, leaves = int(is_rule.sum()), int((~is_rule).sum())
        self._slots = torch.where(is_rule, is_rule.cumsum(0), (~is_rule).cumsum(0)) - 1
        width, hidden = vocabulary.widest * _STATE + 1, _PRODUCTS + _HINGES
        inner = torch.randn(rules, _STATE + _PRODUCTS + hidden, width) / math.sqrt(width)
        inner[:, :_STATE] /= 2
        self.leaves = nn.Parameter(torch.randn(leaves, _STATE, _LANES) / 2)
        self.inner = nn.Parameter(inner)
        self.outer = nn.Parameter(0.3 * torch.randn(rules, _STATE, hidden) / math.sqrt(hidden))
        self.shown = nn.Parameter(torch.randn(_SHOWN, _STATE) / math.sqrt(_STATE))
        self.offset = nn.Parameter(torch.zeros(_SHOWN, 1))
        self.register_buffer("centre", torch.zeros(_SHOWN * _LANES))
        self.register_buffer("spread", torch.ones(1))

    def _points(self, plan: Plan, lanes: Tensor | slice) -> Tensor:
        leaves = self.leaves[..., lanes].index_select(0, self._slots[plan.levels[0].symbols])
        table = torch.cat([torch.zeros_like(leaves[:1]), leaves])
        for symbols, children in plan.levels[1:]:
            slots, ones = self._slots[symbols], torch.ones(len(symbols), 1, table.shape[2])
            joined = torch.cat([*[table.index_select(0, column) for column in children.T], ones], 1)
            maps = self.inner.index_select(0, slots).bmm(joined)
            linear, left, right, hinges = torch.split(
                maps, [_STATE, _PRODUCTS, _PRODUCTS, _HINGES], 1
            )
            hidden = torch.cat([left * right, hinges.relu()], 1)
            states = linear.baddbmm(self.outer.index_select(0, slots), hidden)
            table = torch.cat([table, states.clamp(-_LIMIT, _LIMIT)])
        shown = self.shown @ table.index_select(0, plan.roots) + self.offset
        return (shown * (1 + shown.square()).rsqrt()).flatten(1)

    def forward(self, forest: Forest, roots: Array) -> Tensor:
        points = self._points(Plan.of(forest, roots), slice(None)) - self.centre
        # One constant coordinate keeps points apart that differ only in length.
        return torch.cat([points, self.spread.expand(len(points), 1)], 1)

    def fit(self, lesson: Lesson) -> None:
        corpus, batches = lesson.corpus, _Batches(lesson)
        groups = [
            {"params": [self.leaves, self.shown, self.offset], "weight_decay": 0.0},
            {"params": [self.inner, self.outer], "weight_decay": _DECAY},
        ]
        optimiser = torch.optim.AdamW(groups, _RATE, betas=(0.9, 0.99), fused=True)
        for step in range(lesson.steps):
            batch = batches.draw(done := step / lesson.steps)
            lanes = torch.randperm(_LANES)[:_TRAINED_AT_ONCE]
            points = self._points(Plan.of(corpus.forest, corpus.nodes[batch]), lanes)
            resolution = _COARSE * (_FINE / _COARSE) ** done
            optimiser.zero_grad()
            loss = _contrast(points, torch.tensor(corpus.classes[batch]), resolution)
            torch.autograd.backward(loss)
            nn.utils.clip_grad_norm_(self.parameters(), 1.0)
            for group in optimiser.param_groups:
                group["lr"] = _RATE * min(1, (step + 1) / _WARM_UP, 2 * (1 - done))
            optimiser.step()
            lesson.report(f"step {step + 1:,} of {lesson.steps:,}")
        sample = corpus.nodes[lesson.generator.permutation(lesson.train)[:2000]]
        with torch.no_grad():
            points = self._points(Plan.of(corpus.forest, sample), slice(None))
            self.centre[:] = points.mean(0)
            self.spread[:] = (points - self.centre).square().sum(1).mean().sqrt() + 1e-6
