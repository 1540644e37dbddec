"""Solvers behind one protocol. `Backend` is what a third party implements."""

from solverlang.solvers.backend import Backend, Undecided
from solverlang.solvers.registry import SolverInfo, solvers
from solverlang.solvers.smtlib import SmtLibBackend
from solverlang.solvers.theories import Theory

__all__ = ["Backend", "SmtLibBackend", "SolverInfo", "Theory", "Undecided", "solvers"]
