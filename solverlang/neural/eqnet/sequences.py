"""Baselines that read a program as a sequence of tokens."""

import numpy as np
import torch
from torch import Tensor, nn

from solverlang.neural.eqnet.forest import Forest, Vocabulary
from solverlang.neural.eqnet.margin import WIDTH, Classifier
from solverlang.neural.eqnet.network import Lesson, Network, blocks
from solverlang.terms.batch import Array

_TOKEN_WIDTH = 32
_STACK_WIDTH, _STACK_DEPTH, _STACK_READ = 16, 6, 2


def _padded(forest: Forest, roots: Array) -> tuple[Tensor, Tensor]:
    """A column of tokens for each root, and its length."""
    texts = [forest.tokens[root] for root in roots.tolist()]
    longest = max(lengths := list(map(len, texts)))
    rows = np.array([text + (0,) * (longest - len(text)) for text in texts])
    return torch.tensor(rows.T), torch.tensor(lengths)


class TfIdf(Network):
    """How often each token occurs, times the log of its rarity among the training programs."""

    rarity: Tensor

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary)
        self.register_buffer("rarity", torch.ones(len(vocabulary) + 2))

    def _counts(self, forest: Forest, roots: Array) -> Tensor:
        tokens, lengths = _padded(forest, roots)
        present = (torch.arange(len(tokens))[:, None] < lengths).float()
        return torch.zeros(len(self.rarity), len(roots)).scatter_add_(0, tokens, present).T

    def forward(self, forest: Forest, roots: Array) -> Tensor:
        return self._counts(forest, roots) * self.rarity

    def fit(self, lesson: Lesson) -> None:
        roots = lesson.corpus.nodes[lesson.train]
        uses = [(self._counts(lesson.corpus.forest, part) > 0).sum(0) for part in blocks(roots)]
        self.rarity[:] = 1 + ((1 + len(roots)) / (1 + torch.stack(uses).sum(0))).log()


class Gru(Classifier):
    """The last state of a gated recurrent network."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary)
        self.tokens = nn.Embedding(len(vocabulary) + 2, _TOKEN_WIDTH)
        self.cell = nn.GRU(_TOKEN_WIDTH, WIDTH)

    def forward(self, forest: Forest, roots: Array) -> Tensor:
        tokens, lengths = _padded(forest, roots)
        states: Tensor = self.cell(self.tokens(tokens))[0]
        return states[lengths - 1, torch.arange(len(roots))]


class StackRnn(Classifier):
    """A recurrent network that pushes to and pops from a soft stack (Joulin and Mikolov 2015)."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary)
        self.tokens = nn.Embedding(len(vocabulary) + 2, WIDTH)
        self.recur = nn.Linear(WIDTH + _STACK_READ * _STACK_WIDTH, WIDTH)
        self.control = nn.Linear(WIDTH, 3 + _STACK_WIDTH)

    def forward(self, forest: Forest, roots: Array) -> Tensor:
        tokens, lengths = _padded(forest, roots)
        states = [torch.zeros(len(roots), WIDTH)]
        stack = torch.zeros(len(roots), _STACK_DEPTH * _STACK_WIDTH)
        for token in self.tokens(tokens):
            seen = torch.cat([states[-1], stack[:, : _STACK_READ * _STACK_WIDTH]], 1)
            states.append((token + self.recur(seen)).tanh())
            actions, item = self.control(states[-1]).split([3, _STACK_WIDTH], 1)
            push, pop, keep = actions.softmax(1).split(1, 1)
            pushed = torch.cat([item.tanh(), stack[:, :-_STACK_WIDTH]], 1)
            popped = nn.functional.pad(stack[:, _STACK_WIDTH:], (0, _STACK_WIDTH))
            stack = push * pushed + pop * popped + keep * stack
        return torch.stack(states)[lengths, torch.arange(len(roots))]
