"""EqNet's training as published: the right class must outscore all others by a margin."""

import copy
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor, nn

from solverlang.neural.eqnet.forest import Forest
from solverlang.neural.eqnet.network import Lesson, Network
from solverlang.terms.batch import Array

WIDTH = 64
DEVIATION = 10**-2.05
_MARGIN = 0.5
_FIRST_SIZE, _SIZE_AN_EPOCH, _BATCHES_AN_EPOCH = 6.96, 2.72, 10
_PATIENCE, _MOST_VALIDATED = 50, 1000


class Classifier(Network):
    """A network that is trained to name a program's class. Only its vectors are kept."""

    batch, weight_dropout = 256, 0.0

    def regularised(self, forest: Forest, roots: Array, epoch: int) -> tuple[Tensor, Tensor]:
        """The vectors in training, and a loss of the network's own."""
        return self(forest, roots), torch.zeros(())

    def optimiser(self, parameters: list[nn.Parameter]) -> Callable[[], object]:
        """The function that takes one step from the gradients."""
        adam = torch.optim.Adam(parameters, 0.005, fused=True)
        return lambda: (nn.utils.clip_grad_norm_(parameters, 1.0), adam.step())

    def _epochs(self, lesson: Lesson) -> Iterator[tuple[int, list[Array]]]:
        sizes, epoch, left = lesson.corpus.sizes[lesson.train], 0, lesson.steps
        while left:
            admitted = lesson.train[sizes <= _FIRST_SIZE + _SIZE_AN_EPOCH * epoch]
            count = min(left, _BATCHES_AN_EPOCH, len(admitted) // self.batch or len(admitted[:1]))
            chosen = lesson.generator.permutation(admitted)
            yield epoch, [chosen[i * self.batch :][: self.batch] for i in range(count)]
            epoch, left = epoch + 1, left - count

    def fit(self, lesson: Lesson) -> None:
        corpus = lesson.corpus
        known, counts = np.unique(corpus.classes[lesson.train], return_counts=True)
        prior = torch.tensor(np.log(counts / counts.sum()), dtype=torch.float32)
        targets = nn.Parameter(DEVIATION * torch.randn(len(known), WIDTH))

        def margins(vectors: Tensor, positions: Array, noisy: bool) -> Tensor:
            """By how much each program's own class outscores the best of the others."""
            labels = torch.tensor(np.searchsorted(known, corpus.classes[positions]))[:, None]
            weights = nn.functional.dropout(targets, self.weight_dropout, noisy)
            with torch.no_grad():
                scores = torch.addmm(prior, vectors, weights.T).scatter_(1, labels, -torch.inf)
                pairs = torch.cat([labels, torch.tensor(scores.numpy().argmax(1))[:, None]], 1)
            chosen = weights.index_select(0, pairs.flatten()).view(len(pairs), 2, WIDTH)
            both = (chosen * vectors[:, None]).sum(2) + prior[pairs]
            return both[:, 0] - both[:, 1]

        checked = lesson.validation[np.isin(corpus.classes[lesson.validation], known)]
        checked = lesson.generator.permutation(checked)[:_MOST_VALIDATED]
        parameters = [*self.parameters(), targets]
        step = self.optimiser(parameters)
        most, best, waited = -1, None, 0
        for epoch, batches in self._epochs(lesson):
            for batch in batches:
                for parameter in parameters:
                    parameter.grad = None
                vectors, own = self.regularised(corpus.forest, corpus.nodes[batch], epoch)
                loss = (_MARGIN - margins(vectors, batch, True)).relu().mean()
                torch.autograd.backward(loss + own)
                step()
            lesson.report(f"epoch {epoch + 1:,}")
            if epoch % 2 == 0 and len(checked):
                with torch.no_grad():
                    vectors = self(corpus.forest, corpus.nodes[checked])
                    right = int((margins(vectors, checked, False) > 0).sum())
                if right > most:
                    most, best, waited = right, copy.deepcopy(self.state_dict()), 0
                elif (waited := waited + 1) >= _PATIENCE:
                    break
        if best is not None:
            self.load_state_dict(best)
