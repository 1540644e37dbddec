"""Runs Python functions on symbolic values, merging states where paths join."""

# These modules recurse into one another, as Python's operators, attributes and calls do.
# Importing `calls` first is the one order in which each finds what it needs at import time.
from solverlang.tracer.calls import model
from solverlang.tracer.lifting import lift
from solverlang.tracer.primitives import assume, cost
from solverlang.tracer.profiling import profile

__all__ = ["assume", "cost", "lift", "model", "profile"]
