"""Training one model on one split, and scoring it."""

import time
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solverlang.neural.eqnet import Corpus, EqNet, Split, evaluation_vectors, score

_MOST_QUERIES = 5000


class Outcome(NamedTuple):
    """`model` is None for evaluation at random points, which learns nothing."""

    model: EqNet | None
    vectors: NDArray[Any]
    figures: dict[str, Any]


def run(
    corpus: Corpus,
    split: Split,
    name: str,
    seed: int,
    train_size: int | None = None,
    steps: int | None = None,
) -> Outcome:
    """With `train_size`, the model learns from programs up to that size, and the rest test it."""
    began = time.process_time()
    if name == "evaluation":
        model, vectors = None, evaluation_vectors(corpus, seed)
        seconds = time.process_time() - began
    else:
        model = EqNet.train(corpus, split, model=name, size=train_size, steps=steps, seed=seed)
        seconds = time.process_time() - began
        vectors = model.embed(corpus)
    figures: dict[str, Any] = {"model": name, "cpu_seconds": round(seconds, 2)}
    seen, unseen = (part[corpus.sizes[part] > (train_size or 0)] for part in split[2:])
    # Every unseen program is a query. The seen ones are far more, and a sample will do.
    seen = np.random.default_rng(seed).permutation(seen)[:_MOST_QUERIES]
    for part, queries in (("unseen", unseen), ("seen", seen)):
        found = score(vectors, corpus.classes, queries)
        figures |= {
            f"score5_{part}": found and found.published,
            f"score5_{part}_corrected": found and found.corrected,
            "score5_ceiling" if part == "unseen" else "score5_seen_ceiling": found
            and found.ceiling,
            f"{part}_queries": found.queries if found else 0,
        }
    return Outcome(model, vectors, figures)
