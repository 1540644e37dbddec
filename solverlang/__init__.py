"""Solver-aided programming for Python: verify, solve, synthesize and learn from typed functions."""

from typing import TYPE_CHECKING

from solverlang.exports import lazily

__version__ = "0.1.0"

_MODULES = {
    "config": "settings",
    "errors": (
        "AnnotationError GrammarError InputError LiftError ReplayError "
        "SettingsError SolverError SolverlangError Timeout"
    ),
    "grammar.grammar": "Grammar",
    "grammar.markers": "Bound Hole Input Lazy Nonterminal",
    "grammar.program": "Program",
    "learning.cascade": "Cascade",
    "learning.learn": "learn",
    "learning.problem": "Hints",
    "learning.results": "Explanation Fit",
    "learning.scoring": "explain",
    "learning.separate.priors": "Normal Uniform",
    "learning.separate.records": "match near within",
    "learning.separate.stepwise": "Stepwise",
    "learning.separate.unknowns": "sample_inputs",
    "parallel": "executor parallel_map",
    "queries.export": "formula to_smtlib",
    "queries.optimization": "maximize minimize",
    "queries.quantifiers": "exists forall",
    "queries.results": "Optimum Solution Status Verification",
    "queries.solving": "Problem solutions solve",
    "queries.verification": "verify",
    "solvers.pysmt_terms": "from_pysmt to_pysmt",
    "synthesis.holes": "choose expression hole",
    "synthesis.results": "Synthesis",
    "synthesis.alternatives": "distinguish programs",
    "synthesis.synthesize": "synthesize",
    "tracer.calls": "model",
    "tracer.lifting": "lift",
    "tracer.primitives": "Excluded assume cost",
    "tracer.profiling": "profile",
    "types.base": "Prior",
    "types.wrapping": "Int8 Int16 Int32 Int64 UInt8 UInt16 UInt32 UInt64 Wrapping bitvec",
}
# fmt: off
__all__ = [
    "AnnotationError", "Bound", "Cascade", "Excluded", "Explanation", "Fit", "Grammar",
    "GrammarError", "Hints", "Hole", "Input", "InputError", "Int16", "Int32", "Int64", "Int8",
    "Lazy", "LiftError", "Nonterminal", "Normal", "Optimum", "Prior", "Problem", "Program",
    "ReplayError", "SettingsError", "Solution", "SolverError", "SolverlangError", "Status",
    "Stepwise", "Synthesis", "Timeout", "UInt16", "UInt32", "UInt64", "UInt8", "Uniform",
    "Verification", "Wrapping", "assume", "bitvec", "choose", "cost", "distinguish", "executor",
    "exists", "explain", "expression", "forall", "formula", "from_pysmt", "hole", "learn",
    "lift", "match", "maximize", "minimize", "model", "near", "parallel_map", "profile",
    "programs", "sample_inputs", "settings", "solutions", "solve", "synthesize", "to_pysmt",
    "to_smtlib", "verify", "within",
]
# fmt: on

if TYPE_CHECKING:
    from solverlang.config import settings
    from solverlang.errors import (
        AnnotationError,
        GrammarError,
        InputError,
        LiftError,
        ReplayError,
        SettingsError,
        SolverError,
        SolverlangError,
        Timeout,
    )
    from solverlang.grammar.grammar import Grammar
    from solverlang.grammar.markers import Bound, Hole, Input, Lazy, Nonterminal
    from solverlang.grammar.program import Program
    from solverlang.learning.cascade import Cascade
    from solverlang.learning.learn import learn
    from solverlang.learning.problem import Hints
    from solverlang.learning.results import Explanation, Fit
    from solverlang.learning.scoring import explain
    from solverlang.learning.separate.priors import Normal, Uniform
    from solverlang.learning.separate.records import match, near, within
    from solverlang.learning.separate.stepwise import Stepwise
    from solverlang.learning.separate.unknowns import sample_inputs
    from solverlang.parallel import executor, parallel_map
    from solverlang.queries.export import formula, to_smtlib
    from solverlang.queries.optimization import maximize, minimize
    from solverlang.queries.quantifiers import exists, forall
    from solverlang.queries.results import Optimum, Solution, Status, Verification
    from solverlang.queries.solving import Problem, solutions, solve
    from solverlang.queries.verification import verify
    from solverlang.solvers.pysmt_terms import from_pysmt, to_pysmt
    from solverlang.synthesis.alternatives import distinguish, programs
    from solverlang.synthesis.holes import choose, expression, hole
    from solverlang.synthesis.results import Synthesis
    from solverlang.synthesis.synthesize import synthesize
    from solverlang.tracer.calls import model
    from solverlang.tracer.lifting import lift
    from solverlang.tracer.primitives import Excluded, assume, cost
    from solverlang.tracer.profiling import profile
    from solverlang.types.base import Prior
    from solverlang.types.wrapping import (
        Int8,
        Int16,
        Int32,
        Int64,
        UInt8,
        UInt16,
        UInt32,
        UInt64,
        Wrapping,
        bitvec,
    )
else:
    __getattr__, __dir__ = lazily(__name__, _MODULES)
