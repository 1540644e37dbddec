"""EqNet's training as published: the right class must outscore all others by a margin."""

import copy
import math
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

    batch = 256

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
            count = min(left, _BATCHES_AN_EPOCH, math.ceil(len(admitted) / self.batch))
            chosen = lesson.generator.permutation(admitted)
            yield epoch, [chosen[i * self.batch :][: self.batch] for i in range(count)]
            epoch, left = epoch + 1, left - count

    def fit(self, lesson: Lesson) -> None:
        corpus = lesson.corpus
        known, counts = np.unique(corpus.classes[lesson.train], return_counts=True)
        prior = torch.tensor(np.log(counts / counts.sum()), dtype=torch.float32)
        targets = nn.Parameter(DEVIATION * torch.randn(WIDTH, len(known)))

        def margin(vectors: Tensor, positions: Array) -> Tensor:
            labels = torch.tensor(np.searchsorted(known, corpus.classes[positions]))[:, None]
            scores = torch.addmm(prior, vectors, targets)
            with torch.no_grad():
                rivals = scores.scatter(1, labels, -torch.inf).argmax(1, keepdim=True)
            right, wrong = scores.gather(1, torch.cat([labels, rivals], 1)).T
            return (_MARGIN + wrong - right).relu().mean()

        checked = lesson.validation[np.isin(corpus.classes[lesson.validation], known)]
        checked = lesson.generator.permutation(checked)[:_MOST_VALIDATED]
        parameters = [*self.parameters(), targets]
        step = self.optimiser(parameters)
        least, best, waited = math.inf, None, 0
        for epoch, batches in self._epochs(lesson):
            for batch in batches:
                for parameter in parameters:
                    parameter.grad = None
                vectors, own = self.regularised(corpus.forest, corpus.nodes[batch], epoch)
                (margin(vectors, batch) + own).backward()
                step()
            lesson.report(f"epoch {epoch + 1:,}")
            if epoch % 2 == 0 and len(checked):
                with torch.no_grad():
                    loss = float(margin(self(corpus.forest, corpus.nodes[checked]), checked))
                if loss < least:
                    least, best, waited = loss, copy.deepcopy(self.state_dict()), 0
                elif (waited := waited + 1) == _PATIENCE:
                    break
        if best is not None:
            self.load_state_dict(best)
