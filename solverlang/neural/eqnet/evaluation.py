"""Vectors that are not learned: a program's outputs at random points."""

from collections.abc import Iterator

import numpy as np

from solverlang.config import current_settings
from solverlang.grammar.unrolling import Shape
from solverlang.neural.eqnet.corpus import Corpus
from solverlang.neural.eqnet.meanings import Inputs, outputs, random_inputs
from solverlang.synthesis.denotations import Rebinds
from solverlang.synthesis.enumeration.productions import Production, Space
from solverlang.terms.batch import Array

_POINTS, _WIDTH, _BLOCK = 128, 64, 20_000
_ODD = np.uint64(0x9E3779B97F4A7C15)


def _batched(corpus: Corpus, space: Space, points: list[Inputs]) -> Iterator[Array]:
    """Like `outputs`, a block of programs at a time."""
    forest = corpus.forest
    productions = [Production(space, *symbol, 0.0, False) for symbol in forest.vocabulary.symbols]
    inputs = {
        name: space.column(kind).encode([point[name] for point in points])
        for name, kind in corpus.grammar.inputs.items()
    }
    for low in range(0, len(corpus), _BLOCK):
        nodes = forest.closure(roots := corpus.nodes[low : low + _BLOCK])
        values = np.zeros((len(nodes), len(points)), np.int64)
        defined = np.ones(values.shape, bool)
        keys = forest.heights[nodes] * len(productions) + forest.symbols[nodes]
        for key in np.unique(keys):
            rows, production = np.flatnonzero(keys == key), productions[key % len(productions)]
            below = np.searchsorted(nodes, forest.children[nodes[rows]]).T
            kinds = [space.column_of((name, None)).dtype for name in production.rule.children]
            arrays = [
                inputs[s][None] if isinstance(s, str) else values[below[s]].astype(kinds[s])
                for s in production.sources
            ]
            masks = [None if isinstance(s, str) else defined[below[s]] for s in production.sources]
            values[rows], good = production.apply(arrays, masks, (len(rows), len(points)))
            defined[rows] = True if good is None else good
        yield np.where(defined, values, np.iinfo(np.int64).min)[np.searchsorted(nodes, roots)]


def _sketch(codes: Array) -> Array:
    """Each output is scrambled to an angle, so cosines count the points where programs agree."""
    generator = np.random.default_rng(0)
    mixed = (codes.astype(np.uint64) + generator.integers(1 << 63, size=_POINTS, dtype="u8")) * _ODD
    mixed = (mixed ^ mixed >> np.uint64(29)) * _ODD
    angles = (mixed >> np.uint64(40)).astype(np.float32) * np.float32(2 * np.pi / (1 << 24))
    mixing = generator.standard_normal((2, _POINTS, _WIDTH), np.float32)
    vectors: Array = np.cos(angles) @ mixing[0] + np.sin(angles) @ mixing[1]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors


def evaluation_vectors(corpus: Corpus, seed: int = 0) -> Array:
    """A vector for each program from running it, which is the ceiling for any learned model."""
    grammar = corpus.grammar
    points = random_inputs(grammar.inputs, _POINTS, seed + 1)  # seed 0 made the classes
    shape = Shape(grammar, grammar.inputs)
    try:
        for large in (False, True):
            space = Space(shape, current_settings(), None, lambda _: [], large)
            vectors = np.concatenate(list(map(_sketch, _batched(corpus, space, points))))
            if not space.lossy:
                break
    except Rebinds:
        return _sketch(outputs(corpus, points))
    return vectors
