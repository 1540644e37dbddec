"""Learning with real-valued inputs: programs are listed, and each observation is fitted alone."""

from solverlang.learning.problem import Problem, exact
from solverlang.learning.separate.stepwise import Stepwise
from solverlang.learning.separate.unknowns import priors_in


def suits(problem: Problem) -> bool:
    """Whether "auto" means this method. A solver is better at matching real numbers exactly."""
    if isinstance(problem.noise, Stepwise):
        return True
    real = any(map(priors_in, problem.unknown.values()))
    return real and problem.noise is not exact and problem.hints is None
