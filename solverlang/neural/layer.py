"""A program over numbers, written for the solver, as a torch module."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial, reduce
from typing import Any

import torch
from torch import Tensor, nn

from solverlang.errors import GrammarError, InputError, LiftError
from solverlang.grammar.program import Program, symbolic_runner
from solverlang.grammar.rules import Parameter
from solverlang.neural.kernels import KERNELS
from solverlang.queries.query import MISTAKES, start
from solverlang.terms.build import apply, ite
from solverlang.terms.operators import BITS_TO_FLOAT, CONST, FLOAT_TO_REAL, TO_REAL
from solverlang.terms.semantics import nearest_float
from solverlang.terms.sorts import BOOL, FLOAT, REAL
from solverlang.terms.term import FALSE, TRUE, Term, const, postorder, variable
from solverlang.tracer import running
from solverlang.types.symbolic import Value, python_type, term_of, wrap

# An int input is read as a real number, so that no step assumes that it is whole.
_SORTS = {bool: BOOL, int: REAL, Fraction: REAL, float: FLOAT}


def _with_reals(program: Program, change: Callable[[Parameter, Any], Any]) -> Program:
    """The program with its real-valued holes changed, from left to right."""
    parts = [
        _with_reals(part, change)
        if slot.is_child
        else change(slot, part)
        if slot.type.python in (float, Fraction)
        else part
        for slot, part in zip(program.rule.slots, program.parts, strict=True)
    ]
    return Program(program.grammar, program.rule, tuple(parts))


class Layer(nn.Module):
    """Runs a program on each entry of its input tensors. Its real-valued holes are parameters.

    Call it as the program is called, or with one tensor whose last axis holds the inputs; the
    parts of a tuple are then joined along that axis. Conditionals and loops need no rewriting.
    """

    def __init__(self, program: Program) -> None:
        super().__init__()
        if not isinstance(program, Program):
            raise GrammarError(f"a Layer takes a program, such as found.program, not {program!r}")
        self._program, self.holes = program, nn.ParameterList()
        self._holes: list[Term] = []
        self._inputs: dict[str, Term] = {}
        for name, kind in program.grammar.declared.items():
            if name in program.needs:
                if kind.python not in _SORTS:
                    raise GrammarError(self._refusal(f"its input {name} is {kind}"))
                self._inputs[name] = variable(name, _SORTS[kind.python])
        inputs = {name: wrap(term) for name, term in self._inputs.items()}
        runner = symbolic_runner(_with_reals(program, self._add_hole))
        run = running.run(partial(runner, inputs), *start(None, None, None))
        mistakes = [ending for ending in run.endings.raised if issubclass(ending.cause, MISTAKES)]
        for ending in [*run.endings.unlifted, *run.endings.unrolled, *mistakes]:
            raise LiftError(
                f"{ending.line}: {self._refusal('this line has no reading on real numbers')}\n"
                f"    {ending.line.text}"
            )
        if run.finished is FALSE:
            raise GrammarError(self._refusal("it has no value on any input"))
        self._is_tuple = isinstance(run.value, tuple)
        self._results = list(map(self._term, run.value if self._is_tuple else [run.value]))
        self._defined = run.finished
        for term in postorder([*self._results, self._defined]):
            on_bits = any(arg.sort.width for arg in term.args) and term.op is not BITS_TO_FLOAT
            if on_bits or (term.args and term.op not in KERNELS):
                raise GrammarError(self._refusal(f"it needs the operator {term.op}"))

    def _refusal(self, reason: str) -> str:
        return (
            f"{self._program} cannot be a Layer, as {reason}; a Layer does arithmetic and "
            "comparisons on bool, int, Fraction and float"
        )

    def _add_hole(self, slot: Parameter, value: Any) -> Value:
        self.holes.append(nn.Parameter(torch.tensor(float(value), dtype=torch.float64)))
        self._holes.append(variable(slot.name, _SORTS[slot.type.python]))
        return wrap(self._holes[-1])

    def _term(self, value: Value) -> Term:
        """A result may be an int on one path and a real on another, so each is made a real."""
        options = getattr(value, "options", [(TRUE, value)])
        if any(python_type(option) not in _SORTS for _, option in options):
            raise GrammarError(self._refusal(f"it gives {self._program.type}"))
        if len(options) == 1:
            return term_of(value)
        merged = _as_real(term_of(options[-1][1]))
        for guard, option in options[:-1]:
            merged = ite(guard, _as_real(term_of(option)), merged)
        return merged

    @property
    def program(self) -> Program:
        """The program, with its holes as they have been fitted."""
        holes = iter(self.holes)

        def fitted(slot: Parameter, old: Any) -> Any:
            value = next(holes).item()
            what = f"the fitted {slot.name}"
            return old if value == float(old) else slot.type.checked(f"{value:.9g}", what)

        return _with_reals(self._program, fitted)

    def fit(self, inputs: Any, targets: Any) -> Program:
        """Move the holes to a local minimum of the squared error, and give the program.

        `inputs` is one tensor, or a dict of them by name.
        """
        if not self.holes:
            raise GrammarError(f"{self._program} has no hole of type float or Fraction to fit")
        named = isinstance(inputs, dict)
        given = [torch.as_tensor(x).double() for x in (inputs.values() if named else [inputs])]
        wanted = torch.as_tensor(targets).double()
        optimiser = torch.optim.LBFGS(
            self.holes, max_iter=500, tolerance_change=1e-14, line_search_fn="strong_wolfe"
        )

        def loss() -> Tensor:
            got = self(**dict(zip(inputs, given, strict=True))) if named else self(*given)
            got = torch.stack(got, -1) if isinstance(got, tuple) else got
            if got.squeeze().shape != wanted.squeeze().shape:
                raise InputError(
                    f"the targets have shape {tuple(wanted.shape)}, but {self._program} gives "
                    f"{tuple(got.shape)}"
                )
            error: Tensor = (got.squeeze() - wanted.squeeze()).square().mean()
            if not error.isfinite():
                raise InputError(f"the error of {self._program} is {error.item()}; check the data")
            optimiser.zero_grad()
            if error.requires_grad:
                torch.autograd.backward(error)
            return error

        optimiser.step(loss)  # type: ignore[no-untyped-call]
        return self.program

    def _evaluated(self, inputs: dict[str, Tensor]) -> list[Tensor]:
        tensors = list(inputs.values())
        reals = [tensor.dtype for tensor in tensors if tensor.is_floating_point()]
        dtype = reduce(torch.promote_types, reals) if reals else torch.float64
        device = tensors[0].device if tensors else None
        values = {t: hole.to(dtype) for t, hole in zip(self._holes, self.holes, strict=True)}
        for name, term in self._inputs.items():
            values[term] = inputs[name] > 0.5 if term.sort is BOOL else inputs[name].to(dtype)
        for term in postorder([*self._results, self._defined], values):
            if term.op is CONST:
                number = torch.tensor(nearest_float(term.value), dtype=dtype, device=device)
                values[term] = number.bool() if term.sort is BOOL else number
            else:
                values[term] = KERNELS[term.op](*[values[arg] for arg in term.args])
        rest: list[Tensor]
        defined, *rest = torch.broadcast_tensors(  # type: ignore[no-untyped-call]
            values[self._defined], *[values[term].to(dtype) for term in self._results], *tensors
        )
        if self._defined is not TRUE and not bool(defined.all()):
            given = zip(inputs, rest[len(self._results) :], strict=True)
            where = ", ".join(f"{name}={tensor[~defined][0].item():g}" for name, tensor in given)
            raise InputError(f"{self.program} has no value at {where}; clamp the inputs")
        return rest[: len(self._results)]

    def forward(self, *args: Any, **inputs: Any) -> Any:
        names, whole = list(self._inputs) or ["_"], len(args) == 1 and not inputs
        columns = [torch.as_tensor(arg) for arg in args]
        if whole and len(names) > 1 and columns[0].shape[-1:] == (len(names),):
            columns = list(torch.split(columns[0], 1, -1))
        given = dict(zip(names, columns, strict=False))
        twice = given.keys() & inputs.keys()
        given |= {name: torch.as_tensor(value) for name, value in inputs.items()}
        known = {*names, *self._program.grammar.declared}
        if twice or len(columns) > len(names) or not self._inputs.keys() <= given.keys() <= known:
            raise InputError(
                f"{self._program} takes a tensor for each of ({', '.join(self._inputs)}), or one "
                "whose last axis holds them"
            )
        results = self._evaluated(given)
        if not self._is_tuple:
            return results[0]
        if not whole:
            return tuple(results)
        return (torch.cat if results[0].dim() > 1 else torch.stack)(results, -1)

    def extra_repr(self) -> str:
        return str(self.program)


def _as_real(term: Term) -> Term:
    if term.sort is BOOL:
        return ite(term, const(1, REAL), const(0, REAL))
    return (
        term if term.sort is REAL else apply(FLOAT_TO_REAL if term.sort is FLOAT else TO_REAL, term)
    )
