"""Property tests of denotations: Hypothesis strategies, and checks that all readings agree."""

try:
    import hypothesis  # noqa: F401
except ImportError as error:
    raise ImportError("solverlang.testing needs Hypothesis; run: pip install hypothesis") from error

from solverlang.testing.agreement import check_agreement
from solverlang.testing.conformance import check_backend
from solverlang.testing.strategies import inputs, programs, values

__all__ = ["check_agreement", "check_backend", "inputs", "programs", "values"]
