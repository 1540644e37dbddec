"""A formula from the solver, a network that reads digits, and one program made of both.

The fee for a basket depends on how many zeros are written on its labels.
"""

from typing import Annotated

import torch

import solverlang as sl
from solverlang import neural
from solverlang.domains.lifelong.sequences import sequence
from solverlang.grammars.arithmetic import Number, arithmetic
from solverlang.neural import Real

torch.set_num_threads(1)

# The solver finds the formula from a table of whole numbers.
table = [({"x": count}, count * count + 2) for count in range(5)]
formula = sl.synthesize(arithmetic, examples=table).program
assert formula is not None
print("formula:", formula)

# A network learns to recognise zeros, and both go into the library.
recognise, counting, *_ = sequence("CS2")
library = neural.learn_sequence([recognise], steps=500)
library.add("fee", neural.Layer(formula), takes=Real(1), gives=Real(1))


def fees(examples: neural.Examples) -> tuple[object, torch.Tensor]:
    return examples[:300].inputs, examples[:300].targets ** 2 + 2


# The search composes them, with no new module and so no training.
assert counting.test is not None
task = neural.Task("fee", fees(counting.train), fees(counting.validation), fees(counting.test))
found = neural.search(task, library, new_modules=0)
print(found)
assert set(found.reused) == {"fee", "mlp_1", "cnn_1"}

# A real-valued hole is fitted by gradient, here to the fees with 20% tax.
Price = Annotated[float, sl.Nonterminal("Price")]
prices = arithmetic.copy(start=Price)


@prices.rule("{rate:.2f} * {amount}")
def taxed(rate: sl.Hole[float], amount: Number) -> Price:
    return rate * amount


counts = torch.arange(8.0)
fitted = neural.Layer(prices.program("taxed", 1.0, formula)).fit(counts, 1.2 * (counts**2 + 2))
print("with tax:", fitted)
assert abs(fitted(x=10) - 122.4) < 1e-3
