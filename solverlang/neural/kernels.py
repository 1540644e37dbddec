"""The numeric operators of terms, on tensors."""

from collections.abc import Callable
from functools import reduce

import torch
from torch import Tensor

from solverlang.terms import operators as ops
from solverlang.terms.operators import Operator


# Both arms of a conditional are computed, and a NaN in the arm not taken would spoil the
# gradient. So these never divide by zero; where Python would, the program has no value anyway.
def _safe(divisor: Tensor) -> Tensor:
    return divisor.where(divisor != 0, 1)


def _modulo(a: Tensor, b: Tensor) -> Tensor:
    return a.remainder(_safe(b).abs())


def _root(a: Tensor) -> Tensor:
    return a.where(a > 0, 1).sqrt().where(a > 0, 0)


def _same(a: Tensor) -> Tensor:
    return a


KERNELS: dict[Operator, Callable[..., Tensor]] = {
    ops.NOT: torch.logical_not,
    ops.AND: lambda *tests: reduce(torch.logical_and, tests),
    ops.OR: lambda *tests: reduce(torch.logical_or, tests),
    ops.ITE: torch.where,
    ops.DIV: lambda a, b: ((a - _modulo(a, b)) / _safe(b)).round(),
    ops.MOD: _modulo,
    ops.FNEG: torch.neg,
    ops.FABS: torch.abs,
    ops.FSQRT: _root,
    ops.FLT: torch.lt,
    ops.IS_NAN: torch.isnan,
    ops.IS_INFINITE: torch.isinf,
    **dict.fromkeys([ops.EQ, ops.FEQ], torch.eq),
    **dict.fromkeys([ops.LE, ops.FLE], torch.le),
    **dict.fromkeys([ops.ADD, ops.FADD], torch.add),
    **dict.fromkeys([ops.SUB, ops.FSUB], torch.sub),
    **dict.fromkeys([ops.MUL, ops.FMUL], torch.mul),
    **dict.fromkeys([ops.RATIO, ops.FDIV], lambda a, b: a / _safe(b)),
    **dict.fromkeys([ops.FLOOR, ops.FFLOOR], torch.floor),
    **dict.fromkeys([ops.TO_REAL, ops.REAL_TO_FLOAT, ops.FLOAT_TO_REAL], _same),
    # The tracer converts between int and float by way of bits that are wide enough for both.
    **dict.fromkeys([ops.TO_BITS, ops.BITS_TO_FLOAT], _same),
}
