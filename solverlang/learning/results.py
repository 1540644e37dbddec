"""What learning returns."""

from typing import Any, NamedTuple

from solverlang.grammar.program import Program
from solverlang.queries.results import Result


class Explanation(NamedTuple):
    """The cheapest account of one observation: the inputs, their bits, and the noise's bits.

    If the program cannot produce the observation, `inputs` is None and the bits are infinite.
    `matching` has the observed part that each piece of the output stands for, in `sl.Stepwise`.
    """

    inputs: dict[str, Any] | None
    input_bits: float
    noise_bits: float
    matching: tuple[int, ...] = ()

    @property
    def bits(self) -> float:
        return self.input_bits + self.noise_bits


class Milestone(NamedTuple):
    """A program that was the best so far, with its total bits and the seconds it took to find."""

    seconds: float
    bits: float
    program: Program


class Fit(Result):
    """Of `learn`. `bits` is the total for the program, the inputs and the noise.

    "optimal" and "impossible" are about the programs up to `depth`, or all if that is None.
    """

    program: Program | None = None
    bits = float("inf")
    depth: int | None = None
    explanations: tuple[Explanation, ...] = ()
    history: tuple[Milestone, ...] = ()

    @property
    def inputs(self) -> list[dict[str, Any] | None]:
        """The inputs of each observation, in their order."""
        return [explanation.inputs for explanation in self.explanations]

    def _details(self) -> list[str]:
        if self.program is None:
            return []
        noise = sum(explanation.noise_bits for explanation in self.explanations)
        shares = (
            f"{self.program.bits:.2f} program, {self.bits - self.program.bits - noise:.2f} inputs, "
            f"{noise:.2f} noise"
        )
        return [f"  {self.program}", f"  {self.bits:.2f} bits: {shares}"]
