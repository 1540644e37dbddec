"""Neural programs over tensors of your own: logs of readings from four sensors.

One network learns which readings are faulty. Later tasks, on whole logs, reuse it.
"""

from typing import Annotated

import torch

from solverlang import neural
from solverlang.grammars.combinators import combinators
from solverlang.neural import Bool

torch.set_num_threads(1)
torch.manual_seed(0)

Chance = Annotated[torch.Tensor, Bool(1)]
grammar = combinators.only("compose", "map_list", "sum_probabilities")


@grammar.rule
def any_of() -> neural.Function[neural.List[Chance], Chance]:
    return lambda chances: chances.reduce("amax")


def faulty(readings: torch.Tensor) -> torch.Tensor:
    return readings[:, 0] - readings[:, 1] + readings[:, 2] / 2 > 1.2


def logs(lengths: list[int]) -> list[torch.Tensor]:
    return [torch.randn(length, 4) for length in lengths]


readings = torch.randn(1200, 4)
short, long = logs([2, 3, 4, 5] * 50), logs([8] * 100)

spot = neural.Task("spot", (readings, faulty(readings)))
count = neural.Task(
    "count",
    (short, [float(faulty(log).sum()) for log in short]),
    test=(long, [float(faulty(log).sum()) for log in long]),
)
alarm = neural.Task(
    "alarm",
    (short, [bool(faulty(log).any()) for log in short]),
    test=(long, [bool(faulty(log).any()) for log in long]),
)

library = neural.learn_sequence([spot], neural.Library(grammar))
print(library.found["spot"])
assert library.found["spot"].validation_error < 0.05

# With no new modules, nothing is trained: the search only arranges what the library has.
counter = neural.search(count, library, new_modules=0)
print(counter)
assert str(counter.program) == "compose(sum, map_list(mlp_1))"
assert counter.test_error is not None and counter.test_error < 0.5

watcher = neural.search(alarm, library, new_modules=0)
print(watcher)
assert str(watcher.program) == "compose(any_of, map_list(mlp_1))"
assert watcher.test_error is not None and watcher.test_error < 0.08

# The result is a torch module, and takes logs of any length.
calm = torch.tensor([[-1.0, 1.0, 0.0, 0.0]]).repeat(50, 1)
spike = torch.cat([calm, torch.tensor([[2.0, -1.0, 0.0, 0.0]])])
assert (watcher.network([calm, spike]) > 0.5).flatten().tolist() == [False, True]
