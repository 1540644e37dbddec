"""RANSAC, and its hybrid with CEGIS (Ellis et al., section 4.2), for more data than a solver takes.

Each round of the hybrid draws a pool of rows that favours those explained worst, with weights
that undo the favour. The solver proposes programs from a few of them, alternation refines the
best on the pool, and the result is scored on all the data. An outlier is in one small problem at
most by chance, weighs only its share there, and cannot make a program win on all the data.

A round depends only on the seed, its number and the best program, which is all a checkpoint has.
"""

import math
import random
from collections import Counter
from collections.abc import Sequence

from solverlang.learning.joint import Item, Joint
from solverlang.learning.problem import Option, Problem, Row
from solverlang.learning.results import Explanation
from solverlang.learning.search import Candidate, Search
from solverlang.learning.subsets import Subsets

_POOL = 3000  # rows
_JOBS = 4  # in a round, whatever the number of workers, so that the result does not depend on it
_PATIENCE, _RANSAC_ROUNDS = 2, 12


def _drawn(rows: Sequence[Row], size: int, generator: random.Random) -> list[Row]:
    picked = generator.choices(rows, [row.count for row in rows], k=size * 4) if rows else []
    return list(dict.fromkeys(picked))[:size]


def _strata(rows: Sequence[Row], found: Sequence[Explanation]) -> tuple[list[Row], list[Row]]:
    """The rows with no more noise than the mean of those explained, and the rest."""
    pairs = list(zip(rows, found, strict=True))
    finite = [(row.count, e.noise_bits) for row, e in pairs if e.noise_bits < math.inf]
    mean = sum(n * bits for n, bits in finite) / (sum(n for n, _ in finite) or 1) + 1e-6
    return [r for r, e in pairs if e.noise_bits <= mean], [
        r for r, e in pairs if e.noise_bits > mean
    ]


def _pool(problem: Problem, best: Candidate | None, generator: random.Random) -> Problem:
    if len(problem.rows) <= _POOL:
        return problem
    strata = [problem.rows] if best is None else _strata(problem.rows, best.explanations)
    counts: dict[Row, float] = {}
    for rows in filter(None, strata):
        weights, draws = [row.count for row in rows], _POOL // len(strata)
        if len(rows) <= draws:
            counts |= zip(rows, weights, strict=True)
            continue
        picked, each = Counter(generator.choices(rows, weights, k=draws)), sum(weights) / draws
        counts |= {row: times * each for row, times in picked.items()}
    return problem.reweighted(counts)


def _jobs(pool: Search, size: int, number: int, generator: random.Random) -> list[list[Item]]:
    """Random subsets; and once there is a program, half of them mix its best and worst rows.

    The well-explained rows keep their inputs, so they cost the solver little. Weights differ
    between jobs: light rows cannot buy a program for an outlier, and heavy ones can buy a long one.
    """
    rows, jobs = pool.problem.rows, []
    for index in range(_JOBS):
        weight = 2.0 ** ((index // 2 + 2 * number) % 3)
        if pool.best is None or index % 2 == 0:
            jobs.append([Item(row, weight) for row in _drawn(rows, size, generator)])
            continue
        explained = dict(zip(rows, pool.best.explanations, strict=True))
        good, bad = (
            _drawn(part, size, generator) for part in _strata(rows, pool.best.explanations)
        )
        fixed = [Option(explained[row].inputs or {}, explained[row].input_bits) for row in good]
        kept = [Item(row, weight, option) for row, option in zip(good, fixed, strict=True)]
        jobs += [kept + [Item(row, weight) for row in bad]] * bool(bad)
    return jobs


def _round(
    search: Search, joint: Joint, subsets: Subsets, size: int, number: int, generator: random.Random
) -> None:
    problem, best = search.problem, search.best
    pool = search
    if (sample := _pool(problem, best, generator)) is not problem:
        pool = Search(sample, search.deadline, None)
        joint.forget()
        if best is not None:
            pool.score(best.program)
    pool.refined = [best.bits] if best and number and pool is search else []
    try:
        if problem.guided:
            if not number and (best is None or problem.unknown):
                pool.alternate(joint, None)
            if best is not None:
                pool.alternate(joint, pool.best)
        else:
            jobs = _jobs(pool, size, number, generator)
            programs = dict.fromkeys(subsets.solve(jobs, pool.patience))
            new = [pool.score(p) for p in programs if best is None or p != best.program]
            if new:
                pool.alternate(joint, min(new, key=lambda candidate: candidate[:2]))
            if best is not None and (pool is not search or not number):
                pool.alternate(joint, pool.best)
    finally:
        if pool is not search and pool.best and (best is None or pool.best.program != best.program):
            search.score(pool.best.program, patiently=True)


def hybrid(
    search: Search, joint: Joint, depth: int, size: int, rounds: int | None, seed: int
) -> None:
    """Rounds until `rounds` in a row have found nothing better."""
    problem, subsets = search.problem, Subsets(search.problem, depth, search.deadline)
    number, idle = search.resumed(depth)
    while idle < (rounds or (1 if problem.guided else _PATIENCE)):
        before = search.best
        _round(search, joint, subsets, size, number, random.Random(f"{seed} {depth} {number}"))
        number, idle = number + 1, idle + 1 if search.best is before else 0
        if (
            problem.guided and len(problem.rows) <= _POOL
        ):  # nothing was random, so nothing would change
            idle = rounds or 1
        search.checkpoint(depth, number, idle)


def ransac(search: Search, depth: int, size: int, rounds: int | None, seed: int) -> None:
    """As in the paper: random subsets, each program scored on all the data, and no refit."""
    subsets, rounds = Subsets(search.problem, depth, search.deadline), rounds or _RANSAC_ROUNDS
    for first in range(search.resumed(depth)[0], rounds, _JOBS):
        numbers = range(first, min(first + _JOBS, rounds))
        generators = [random.Random(f"{seed} {depth} {number}") for number in numbers]
        jobs = [[Item(r, 1.0) for r in _drawn(search.problem.rows, size, g)] for g in generators]
        for program in subsets.solve(jobs):
            search.score(program)
        search.checkpoint(depth, numbers.stop, 0)
