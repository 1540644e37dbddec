"""How many of a program's nearest neighbours are equivalent to it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from solverlang.terms.batch import Array

_BLOCK_VALUES = 1 << 22
_GROUP = 64


class Score(NamedTuple):
    """In percent. The published score divides by min(k, class size), and the query is in its class
    but is not its own neighbour, so a perfect model gets only `ceiling`. The corrected one divides
    by min(k, class size - 1).
    """

    published: float
    corrected: float
    ceiling: float
    queries: int


def _largest(blocks: Iterator[torch.Tensor], k: int) -> Array:
    """The columns of each row's k largest entries, which lie in its k best groups of columns."""
    found = []
    for block in blocks:
        groups = block.view(len(block), _GROUP, -1)
        width = groups.shape[2]
        best = groups.amax(1).topk(min(k, width)).indices
        columns = (best[:, None] + width * torch.arange(_GROUP)[:, None]).flatten(1)
        found.append(columns.gather(1, block.gather(1, columns).topk(k).indices))
    return torch.cat(found).numpy()


def neighbours(vectors: Array, queries: Array, k: int) -> Array:
    """For each query, the k other rows with the largest cosine. Ties are broken at random."""
    # Rows are shuffled, since the order of a corpus says something about its classes.
    order = np.random.default_rng(0).permutation(len(vectors))
    rows = torch.nn.functional.normalize(torch.from_numpy(vectors[order]).float())
    columns = torch.nn.functional.pad(rows, (0, 0, 0, -len(rows) % _GROUP)).T.contiguous()

    def blocks() -> Iterator[torch.Tensor]:
        step = max(32, _BLOCK_VALUES // len(rows))
        space = torch.empty(step, columns.shape[1])
        for own in torch.split(torch.from_numpy(np.argsort(order)[queries]), step):
            block = torch.mm(rows[own], columns, out=space[: len(own)])
            block[:, len(rows) :] = block[torch.arange(len(own)), own] = -torch.inf
            yield block

    return order[_largest(blocks(), min(k, len(rows) - 1))]


def score(vectors: Array, classes: Array, queries: Array, k: int = 5) -> Score | None:
    """Neighbours are sought among all the rows. None if no query has an equivalent among them."""
    sizes = np.bincount(classes)[classes[queries]]
    queries, sizes = queries[sizes > 1], sizes[sizes > 1]
    if not len(queries):
        return None
    right = (classes[neighbours(vectors, queries, k)] == classes[queries, None]).sum(axis=1)
    asked, possible = np.minimum(k, sizes), np.minimum(k, sizes - 1)
    shares = (right / asked, right / possible, possible / asked)
    published, corrected, ceiling = (100 * float(share.mean()) for share in shares)
    return Score(published, corrected, ceiling, len(queries))
