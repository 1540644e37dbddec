"""Training many candidates a little, and the best of them in full."""

import itertools
import math
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import torch

from solverlang.errors import GrammarError, InputError, SolverlangError
from solverlang.grammar.program import Program
from solverlang.neural.checks import check_count
from solverlang.neural.evolution import evolve
from solverlang.neural.examples import Examples
from solverlang.neural.library import Library
from solverlang.neural.listing import NEW_MODULES, Sieve
from solverlang.neural.network import Network
from solverlang.neural.results import Found, Trial
from solverlang.neural.task import Task
from solverlang.neural.training import (
    MOST_STEPS,
    Score,
    calibrate,
    descend,
    full_steps,
    perceives,
    score,
    seeded,
    trainable,
)
from solverlang.parallel import parallel_map
from solverlang.progress import progress

_CANDIDATES, _CANDIDATES_A_MODULE = 12, 4
_SHARES = (1 / 16, 1 / 5, 1)  # of the full number of steps, at each round
_FEWEST_STEPS = 40
_HOPELESS = 2.5  # times the least error, which the last round is not expected to make up
_EARLY_ITEMS = 3000  # of the validation examples, which the early rounds score on


@dataclass
class _Candidate:
    network: Network
    steps: int = 0
    score: Score = Score(math.inf, math.inf)  # noqa: RUF009 (it is immutable)

    @property
    def weights(self) -> int:
        return sum(parameter.numel() for parameter in trainable(self.network))

    @property
    def rank(self) -> tuple[Score, int, float]:
        return self.score, self.weights, self.network.program.bits


def _seed(*parts: Any) -> int:
    """Each piece of work has its own, so that results do not depend on where it runs."""
    return zlib.crc32(repr(parts).encode())


def _advance(
    task: Task, validation: Examples, job: tuple[Network, int, int, str]
) -> tuple[dict[str, torch.Tensor], Score]:
    network, steps, seed, title = job
    with seeded(seed):
        descend(network.to(task.train.indices.device), task, steps, title)
    result = score(network, task, validation)
    return network.cpu().state_dict(), result


class _Race:
    """Successive halving. A new encoder starts behind a frozen one and may end ahead, so the
    candidates that have one race apart from the others until the end.
    """

    def __init__(self, task: Task, steps: int, seed: int, mapper: Callable[..., Any]) -> None:
        self.task, self.most, self.seed, self.mapper = task, steps, seed, mapper
        self.candidates: list[_Candidate] = []
        count = max(50, round(_EARLY_ITEMS / task.validation.items))
        order = torch.randperm(len(task.validation), generator=torch.Generator().manual_seed(0))
        self.early = task.validation[order[:count]] if count < len(order) else task.validation
        self.on_cpu = task.to("cpu")

    def _steps(self, number: int, network: Network) -> int:
        full = full_steps(network, self.task, self.most) if trainable(network) else 0
        return max(min(_FEWEST_STEPS, full), round(full * _SHARES[number]))

    def _round(self, number: int, running: list[_Candidate]) -> None:
        jobs = [
            (
                one.network,
                self._steps(number, one.network),
                _seed(self.seed, self.task.name, one.network.program.to_json(), number),
                f"{self.task.name}, round {number + 1}, candidate {index} of {len(running)}, ",
            )
            for index, one in enumerate(running, 1)
        ]
        validation = self.task.validation if number == len(_SHARES) - 1 else self.early
        results = self.mapper(partial(_advance, self.task, validation), jobs)
        with progress("searching") as update:
            for one, job, (state, result) in zip(running, jobs, results, strict=True):
                one.score = result
                one.network.load_state_dict(state)
                one.steps += job[1]
                update(f"{job[3]}error {one.score.error:.3g}")

    def enter(self, programs: list[Program]) -> list[float]:
        new = []
        for program in programs:
            with seeded(_seed(self.seed, self.task.name, program.to_json())):
                new.append(_Candidate(Network(program)))
            calibrate(new[-1].network, self.on_cpu)
        self._round(0, new)
        self.candidates += new
        return [one.score.error for one in new]

    def finish(self) -> _Candidate:
        fixed = [one for one in self.candidates if not trainable(one.network)]
        learning = [one for one in self.candidates if trainable(one.network)]
        slow = [one for one in learning if perceives(one.network)]
        quick = [one for one in learning if not perceives(one.network)]

        def best(group: list[_Candidate], count: int) -> list[_Candidate]:
            return sorted(group, key=lambda one: one.rank)[:count]

        slow, quick = best(slow, 2), best(quick, max(4, len(quick) // 4))
        if len(self.candidates) > 1:
            self._round(1, slow + quick)
        leads = any(one is best(fixed + slow + quick, 1)[0] for one in quick)
        finalists = best(fixed, 3) + best(slow, 1) + best(quick, 1 + leads)
        least = min(one.score.error for one in finalists)
        finalists = [one for one in finalists if one.score.error <= _HOPELESS * least]
        self._round(2, finalists)
        # Among finalists that validation cannot tell apart, the one that reuses most is kept.
        tolerated = best(finalists, 1)[0].score.tolerated
        close = [one for one in finalists if one.score.error <= tolerated]
        return min(close, key=lambda one: (one.weights, one.rank))


def _device(wanted: Any) -> torch.device:
    try:
        device = torch.device(wanted or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise InputError(
            f'the device {wanted!r} cannot be used ({str(error).splitlines()[0]}); try "cpu"'
        ) from None
    return device


def search(
    task: Task,
    library: Library | None = None,
    *,
    strategy: Literal["top-down", "evolutionary"] = "top-down",
    candidates: int | None = None,
    new_modules: int = NEW_MODULES,
    steps: int = MOST_STEPS,
    seed: int = 0,
    device: Any = None,
    parallel: bool = False,
) -> Found:
    """The best of some programs for a task, by validation error. The library is left as it is.

    `steps` is how long a finalist trains. With `parallel`, candidates train on `sl.executor()`.
    """
    began = time.monotonic()
    library = Library() if library is None else library
    budget = _CANDIDATES + _CANDIDATES_A_MODULE * len(library) if candidates is None else candidates
    if strategy not in ("top-down", "evolutionary"):
        raise InputError(f'strategy must be "top-down" or "evolutionary", not {strategy!r}')
    check_count("candidates", budget)
    check_count("steps", steps)
    sieve, task = Sieve(task, library, new_modules), task.to(_device(device))
    race = _Race(task, steps, seed, parallel_map if parallel else map)
    with progress("searching"):
        if strategy == "evolutionary":
            evolve(sieve, budget, _seed(seed, task.name), race.enter)
        if not race.candidates:
            race.enter(list(itertools.islice(sieve.shortest_first(), budget)))
        if not race.candidates:
            raise GrammarError(
                f"no program for {task.name} ({task.takes} -> {task.gives}) has at most "
                f"{new_modules} new modules; raise new_modules, or add to the library"
            )
        winner = race.finish()
    if winner.score.error == math.inf:
        raise SolverlangError(
            f"every finalist for {task.name} gave NaN or infinity; scale the inputs and targets"
        )
    network = winner.network.to(task.train.indices.device)
    test_error = None if task.test is None else score(network, task, task.test).error
    ranked = sorted(race.candidates, key=lambda one: (one is not winner, one.rank))
    return Found(
        task.name,
        network.cpu().eval(),
        task.metric,
        winner.score.error,
        test_error,
        time.monotonic() - began,
        tuple(dict.fromkeys(unit.name for unit in network.units if unit.frozen)),
        tuple([unit.name for unit in network.units if not unit.frozen]),
        tuple([Trial(str(one.network.program), one.steps, one.score.error) for one in ranked]),
    )
