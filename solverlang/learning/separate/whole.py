"""Trying whole programs, the shortest first, with the inputs of each observation fitted alone."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

from solverlang.deadline import Deadline
from solverlang.errors import AnnotationError
from solverlang.grammar.program import Program
from solverlang.learning.failures import judge
from solverlang.learning.problem import Problem, Row
from solverlang.learning.results import Explanation
from solverlang.learning.scoring import UNEXPLAINED
from solverlang.learning.separate.beliefs import spread
from solverlang.learning.separate.fitting import Landscape
from solverlang.learning.separate.records import Record
from solverlang.learning.separate.unknowns import Found, Unknowns
from solverlang.synthesis.top_down import Derivations

_MOST_OPTIONS = 256
_PATIENCE = 4.0  # bits of program beyond one that fits as well as the noise allows
_PROBED_ROWS = 8


class WholeSearch:
    """Inputs with few values are tried one by one, and the others are fitted."""

    def __init__(self, problem: Problem, deadline: Deadline) -> None:
        self.problem, self.deadline = problem, deadline
        self.finite = {name: kind for name, kind in problem.unknown.items() if kind.size}
        self.unknowns = Unknowns({n: k for n, k in problem.unknown.items() if not k.size})
        if math.prod(kind.size or 1 for kind in self.finite.values()) > _MOST_OPTIONS:
            raise AnnotationError(
                f"beside real inputs, the others ({', '.join(self.finite)}) may have at most "
                f"{_MOST_OPTIONS} values between them"
            )

    def _landscapes(self, program: Program, row: Row) -> Iterator[tuple[dict[str, Any], Landscape]]:
        options = [
            list(kind.values()) if name in program.needs else [min(kind.values(), key=kind.bits)]
            for name, kind in self.finite.items()
        ]
        for values in itertools.product(*options):
            chosen = dict(zip(self.finite, values, strict=True))

            def run(reals: dict[str, Any], known: dict[str, Any] = row.given | chosen) -> None:
                judge(self.problem.noise, program.run(known | reals), row.observation)

            read = self.unknowns.read_by(lambda reals, run=run: Record().of(run, reals))  # type: ignore[misc]
            priors = {path: prior for path, prior in read.items() if path[0] in program.needs}
            yield chosen, Landscape(self.unknowns, priors, run)

    def _fitted(self, program: Program, row: Row) -> tuple[Explanation, list[float]]:
        """Also the misses, in standard deviations."""
        best: tuple[Explanation, list[float]] = UNEXPLAINED, []
        for chosen, landscape in self._landscapes(program, row):
            self.deadline.check()
            point, precision = landscape.best()
            bits = precision + point.prior_bits + self.unknowns.flat_bits(landscape.priors)
            bits += sum(self.finite[name].bits(value) for name, value in chosen.items())
            if not point.excess and bits + point.noise_bits < best[0].bits:
                inputs = chosen | self.unknowns.plain(point.values)
                best = Explanation(inputs, bits, point.noise_bits), point.record.soft
        return best

    def explain(self, program: Program, row: Row) -> Explanation:
        return self._fitted(program, row)[0]

    def _behaviour(self, program: Program) -> object:
        """Equal for programs that miss some rows by the same amounts at two arbitrary inputs."""
        misses: list[float] = []
        rows = self.problem.rows
        for row in rows[: _PROBED_ROWS if rows[0].given else 1]:
            for _, landscape in self._landscapes(program, row):
                count = len(landscape.priors)
                for position in spread(7, count + 1)[:2, :count] * 0.913 + 0.031:
                    record = landscape.at(position).record
                    if not record.soft and not record.hard:
                        return object()
                    misses += [record.bits, *record.soft, *record.hard]
        return tuple(sorted(program.needs)), hash(tuple([f"{miss:.7g}" for miss in misses]))

    def run(self, depth: float, found: Callable[[Found], None]) -> str:
        """Reports each better program, and returns why it stopped."""
        grammar, rows = self.problem.grammar, list(self.problem.rows)
        least = longest = math.inf
        seen: set[object] = set()
        programs = Derivations(grammar, inputs=grammar.inputs, fitted=False)
        for program in programs.shortest_first(depth=depth):
            self.deadline.check()
            if program.bits >= longest:
                return "the best program misses by no more than the noise, so longer ones were left"
            if program.bits >= least:
                break
            if (behaviour := self._behaviour(program)) in seen:
                continue
            seen.add(behaviour)
            bits, explanations, misses = program.bits, {}, list[float]()
            for row in rows:
                explanations[row], more = self._fitted(program, row)
                bits, misses = bits + row.count * explanations[row].bits, misses + more
                if bits >= least:
                    # The row that costs this program most is likely to stop the next one too.
                    worst = max(explanations, key=lambda row: explanations[row].bits)
                    rows.insert(0, rows.pop(rows.index(worst)))
                    break
            else:
                least, count = bits, len(misses)
                found(Found(program, [explanations[row] for row in self.problem.rows]))
                if sum(miss * miss for miss in misses) < count + 3 * math.sqrt(2 * count):
                    longest = program.bits + _PATIENCE
        return "every program that could be shorter was tried, but fits of real inputs are local"
