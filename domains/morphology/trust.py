"""How far to trust the rules, and how far like lexemes. Each table decides, leaving one out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from solverlang.domains.morphology.likeness import Floats

_SHARPNESS = (0.25, 0.4, 0.55, 0.7, 0.85, 1.0, 1.2, 1.4)
_RULES = (-4.0, -2.0, 0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0)
# The rules have seen the form that is left out, which flatters them, so the margin stays small.
_MARGINS = (0.0, 0.5, 1.0)


class Trust(NamedTuple):
    """Each is in natural logarithms of the weights of votes."""

    sharpness: float = 1.0  # the factor on likeness
    rules: float = -2.0  # the rules' own vote
    margin: float = 0.0  # by which another form must beat the rules' to come first


class Trial(NamedTuple):
    """A known form, and the other lexemes' votes: a row of those for it, and a row of all."""

    likeness: Floats
    votes: Floats
    regular: bool
    weight: float


def fitted(trials: Sequence[Trial]) -> Trust:
    """The likeliest weights on a grid, under a normal prior around the defaults."""
    if not trials:
        return Trust()
    regular, weights = np.array([(trial.regular, trial.weight) for trial in trials]).T
    scores, usual = {}, Trust()
    for sharpness in _SHARPNESS:
        right, every = np.array([t.votes @ np.exp(sharpness * t.likeness) for t in trials]).T
        for rules in _RULES:
            chance = (right + np.exp(rules) * regular) / (every + np.exp(rules))
            odd = ((sharpness - usual.sharpness) / 0.3) ** 2 + ((rules - usual.rules) / 2) ** 2
            scores[Trust(sharpness, rules)] = weights @ np.log(chance + 1e-3) - odd / 2
    return max(scores, key=scores.__getitem__)


def best_margin(upsets: Sequence[tuple[float, int]]) -> float:
    """Given by how much each form beat the rules', and its gain of 1, 0 or -1 right answers."""
    return max(_MARGINS, key=lambda margin: sum(gain for lead, gain in upsets if lead > margin))
