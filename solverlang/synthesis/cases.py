"""Case analysis for pointwise specifications over integers.

The specification's own comparisons suggest the outputs, and its own atoms tell the cases apart.
The result is a list of guarded outputs, learned from sample points and then proved.
"""

import math
from collections.abc import Callable

import numpy as np

from solverlang.deadline import Deadline
from solverlang.synthesis.enumeration.deduction import inverse
from solverlang.synthesis.formulas import Pointwise
from solverlang.terms import batch
from solverlang.terms import operators as ops
from solverlang.terms.batch import Array
from solverlang.terms.build import add, all_of, integer, ite, not_
from solverlang.terms.finite import is_connective
from solverlang.terms.rewriting import Model, substitute, variables
from solverlang.terms.sorts import BOOL, INT
from solverlang.terms.term import TRUE, Term, postorder

_POINTS_A_PAIR, _MOST_ROUNDS = 60, 200


def _atoms(formula: Term) -> list[Term]:
    return [
        t
        for t in postorder([formula])
        if t.sort is BOOL and t.op is not ops.CONST and not is_connective(t)
    ]


def _outputs(formula: Term, output: Term) -> tuple[list[Term], list[Term]]:
    """Each comparison solved for the output, and one step to either side of an inequality."""
    exact, beside = [], []
    for atom in _atoms(formula):
        for side, other in (atom.args, atom.args[::-1]) if atom.op in (ops.EQ, ops.LE) else ():
            if (
                output not in variables([other])
                and (solved := inverse(side, output, other)) is not None
            ):
                exact.append(solved)
                beside += [add(solved, integer(step)) for step in (1, -1)] * (atom.op is ops.LE)
    return exact, [*beside, integer(0)]


def _bits(truths: Array, count: int) -> int:
    return int.from_bytes(np.packbits(np.broadcast_to(truths, (count,))).tobytes())


def _gain(good: int, bad: int, literal: int) -> tuple[bool, float]:
    """Whether a literal drops bad points at no loss, and else its gain in information."""
    right, wrong = (good & literal).bit_count(), (bad & literal).bit_count()
    if not right or wrong == bad.bit_count():
        return False, -math.inf
    before = good.bit_count() / (good | bad).bit_count()
    return right == good.bit_count(), right * math.log2(right / (right + wrong) / before)


def _guard(good: int, bad: int, literals: dict[Term, int]) -> tuple[list[Term], int]:
    """A few literals that keep many good points and no bad one, and the points that they keep."""
    chosen, kept = list[Term](), good | bad
    while kept & bad:
        gains = {
            literal: _gain(kept & good, kept & bad, mask) for literal, mask in literals.items()
        }
        best = max(gains, key=gains.__getitem__, default=None)
        if best is None or gains[best][1] == -math.inf:
            return [], 0
        chosen.append(best)
        kept &= literals[best]
    for literal in list(chosen):
        others = good | bad
        for other in chosen:
            others &= literals[other] if other is not literal else others
        if not others & bad:
            chosen.remove(literal)
            kept = others
    return chosen, kept


class Cases:
    def __init__(self, single: Pointwise) -> None:
        self.formula = substitute(single.formula, {single.defined: TRUE})
        self.names, self.output = single.names, single.output
        self.applies = (
            self.output.sort is INT
            and len(set(single.arguments)) == len(single.arguments)
            and set(single.arguments) == set(self.names)
            and all(name.sort in (INT, BOOL) for name in self.names)
            and batch.is_batchable([self.formula])
        )

    def _sample(self) -> list[Array]:
        generator = np.random.default_rng(0)
        count = min(4000 + _POINTS_A_PAIR * len(self.names) ** 2, 50_000)
        scales = generator.choice([1, 3, 10, 30, 1000], count)
        columns = [
            np.rint(generator.uniform(-1, 1, count) * scales).astype(np.int64) for _ in self.names
        ]
        return [
            c > 0
            if name.sort is BOOL
            else np.clip(c, max(name.low, -1 << 40), min(name.high, 1 << 40))
            for name, c in zip(self.names, columns, strict=True)
        ]

    def _learn(self, outputs: list[Term], columns: list[Array], deadline: Deadline) -> Term | None:
        conditions = {term: substitute(self.formula, {self.output: term}) for term in outputs}
        count = len(columns[0]) if columns else 1
        atoms = {output: _atoms(condition) for output, condition in conditions.items()}
        roots = list(
            dict.fromkeys(
                [*conditions.values(), *[atom for found in atoms.values() for atom in found]]
            )
        )
        truth = {
            root: _bits(values, count)
            for root, values in zip(roots, batch.kernel(roots, self.names)(*columns), strict=True)
        }
        left, rules = _bits(np.ones(1, bool), count), list[tuple[Term, Term]]()
        while True:
            deadline.check()
            shares = {
                output: (truth[condition] & left).bit_count()
                for output, condition in conditions.items()
            }
            if (
                last := next(
                    (output for output, share in shares.items() if share == left.bit_count()), None
                )
            ) is not None:
                break
            options = []
            for output in sorted(
                filter(shares.__getitem__, shares), key=shares.__getitem__, reverse=True
            )[: 3 if len(shares) < 8 else 1]:
                literals = {
                    lit: mask
                    for a in atoms[output]
                    for lit, mask in ((a, truth[a]), (not_(a), ~truth[a]))
                }
                good = truth[conditions[output]]
                options.append((*_guard(good & left, ~good & left, literals), output))
            guard, kept, output = max(
                options,
                key=lambda option: option[1].bit_count() / (len(option[0]) + 1),
                default=([], 0, TRUE),
            )
            if not kept:
                return None
            rules.append((all_of(guard), output))
            left &= ~kept
        for test, output in reversed(rules):
            last = ite(test, output, last)
        return last

    def solve(self, refute: Callable[[Term], Model | None], deadline: Deadline) -> Term | None:
        """A term over the formula's variables that `refute` has no objection to."""
        outputs, spare = _outputs(self.formula, self.output)
        columns, generator = self._sample(), np.random.default_rng(1)
        for _ in range(_MOST_ROUNDS):
            if (term := self._learn(outputs, columns, deadline)) is None and spare:
                outputs, spare = outputs + spare, []
                continue
            if term is None or (model := refute(term)) is None:
                return term
            if (
                any(abs(model[name]) > 1 << 40 for name in self.names)
                or Model({**model.values, self.output: model[term]})[self.formula]
            ):
                return None
            nearby = [
                model[name]
                + generator.integers(-1, 2, 32) * (np.arange(32) > 0) * (name.sort is INT)
                for name in self.names
            ]
            nearby = [
                np.clip(c, max(n.low, -1 << 41), min(n.high, 1 << 41)) if n.sort is INT else c > 0
                for n, c in zip(self.names, nearby, strict=True)
            ]
            columns = [np.concatenate(pair) for pair in zip(columns, nearby, strict=True)]
        return None
