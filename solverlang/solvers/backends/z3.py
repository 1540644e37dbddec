"""Z3, through its own library."""

from functools import cache
from typing import Any

from solverlang.solvers.smtlib import SmtLibBackend
from solverlang.solvers.theories import Theory
from solverlang.terms.term import Term


@cache
def _library() -> tuple[Any, Any]:
    import z3

    z3.set_param("model.user_functions", False)  # or a model repeats every shared term
    return z3, z3.Context()


class Z3(SmtLibBackend):
    package, install = "z3", "z3-solver"
    supports = frozenset(Theory)

    def __init__(self, name: str, theories: frozenset[Theory]) -> None:
        super().__init__(name, theories)
        if Theory.HORN in theories:  # inlining would leave quantifiers in the invariant
            options = [
                "spacer.global true",
                "xform.inline_linear false",
                "xform.inline_eager false",
                "xform.slice false",
            ]
            self.pending = [
                *[f"(set-option :fp.{option})" for option in options],
                "(set-logic HORN)",
            ]
        else:
            self.pending.insert(0, "(set-option :produce-unsat-assumptions true)")

    def run(self, commands: str) -> str:
        z3, context = _library()
        return str(z3.Z3_eval_smtlib2_string(context.ref(), commands))

    def minimize(self, objective: Term, seconds: float) -> bool | None:
        if self.theories - {Theory.INTEGERS, Theory.REALS}:
            return None
        self.pending += [
            *self.writer.define([objective]),
            f"(minimize {self.writer.names[objective]})",
        ]
        return False if self.ask("(check-sat)") == "sat" else None

    def close(self) -> None:
        self.run("(reset)")
