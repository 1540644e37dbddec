"""EqNet's data sets of equivalent expressions, and its experiments."""

from solverlang.domains.equivalence.sets import SETS, DataSet

__all__ = ["SETS", "DataSet"]
