"""Test errors on shares of each task's training data, beside the baselines'."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from solverlang import neural
from solverlang.domains.lifelong import baselines
from solverlang.neural import Library, Network, Task

SEARCH, STANDALONE, TRANSFER, CNN_TO_LSTM = (
    "HOUDINI",
    "standalone",
    "low-level transfer",
    "CNN to LSTM",
)


class Point(NamedTuple):
    """`reused` has, for each module taken from the library, the task that it came from."""

    task: str
    method: str
    share: float
    examples: int
    metric: str
    test_error: float
    program: str
    reused: dict[str, str | None]


def learning_curves(
    tasks: Iterable[Task],
    library: Library | None = None,
    *,
    shares: Sequence[float] = (0.02, 0.1, 0.2, 0.5, 1),
    **options: Any,
) -> Iterator[Point]:
    """Takes the options of `neural.search`. Later tasks build on what all the data gave."""
    library = Library() if library is None else library
    training = {name: options[name] for name in ("steps", "seed") if name in options}
    seed, tasks = options.get("seed", 0), list(tasks)
    earlier: Network | None = None
    for task in tasks:
        origins = {name: old for old, kept in library.found.items() for name in kept.learned}
        on_grids = isinstance(task.train.indices, neural.Graph)
        for share in sorted({*shares, *[1] * (task is not tasks[-1])}):
            part, shown = task.fraction(share), share in shares
            found = neural.search(part, library, **options)
            results = {SEARCH: (found.network, found.test_error)}
            networks = {}
            if shown or earlier is None:
                networks[CNN_TO_LSTM if on_grids else STANDALONE] = baselines.standalone(part, seed)
            if earlier is not None:
                networks[TRANSFER] = baselines.transferred(part, earlier, seed)
            for method, network in networks.items():
                neural.train(network.to(options.get("device")), part, **training)
                results[method] = network, neural.evaluate(network, part)
            for method, (network, error) in results.items() if shown else ():
                assert error is not None
                reused = {name: origins.get(name) for name in found.reused if method == SEARCH}
                size, text = len(part.train), str(network.program)
                yield Point(task.name, method, share, size, task.metric, error, text, reused)
            if share == 1:
                library.keep(found)
                earlier = list(networks.values())[-1]
