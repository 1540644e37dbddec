"""Hypothesis strategies for annotations and for a grammar's programs."""

import math
from fractions import Fraction
from functools import cache, partial
from typing import Any

from hypothesis import strategies as st

from solverlang.errors import AnnotationError
from solverlang.grammar.grammar import Grammar
from solverlang.grammar.program import Program
from solverlang.grammar.rules import Rule
from solverlang.grammar.unrolling import Shape
from solverlang.terms.semantics import LAST_CHARACTER
from solverlang.types import compounds, scalars
from solverlang.types.annotations import type_of
from solverlang.types.base import Type


def _finite(bound: float) -> Any:
    return bound if abs(bound) < math.inf else None


def of_type(kind: Type) -> st.SearchStrategy[Any]:
    match kind:
        case scalars.BoolType():
            return st.booleans()
        case scalars.IntType():
            return st.integers(_finite(kind.low), _finite(kind.high)).map(kind.python)
        case scalars.RealType():
            return st.fractions(max_denominator=1000) if kind.python is Fraction else st.floats()
        case scalars.StrType():
            alphabets = (
                st.sampled_from("ab A1,-"),
                st.characters(max_codepoint=LAST_CHARACTER - 1),
            )
            return st.one_of(
                [st.text(a, min_size=kind.least, max_size=_finite(kind.most)) for a in alphabets]
            )
        case scalars.ChoiceType():
            return st.sampled_from(kind.options)
        case scalars.FunctionType():
            return st.functions(like=lambda *_: None, returns=of_type(kind.result), pure=True)
        case compounds.RecordType():
            return st.tuples(*map(of_type, kind.fields.values())).map(kind.make)
        case compounds.SequenceType():
            return st.lists(
                of_type(kind.item), min_size=kind.least, max_size=_finite(kind.most)
            ).map(kind.python)
        case compounds.TableType():
            sizes = {"min_size": kind.least, "max_size": _finite(kind.most)}
            if kind.item is None:
                return st.sets(of_type(kind.key), **sizes).map(kind.python)
            return st.dictionaries(of_type(kind.key), of_type(kind.item), **sizes)
        case compounds.UnionType():
            return st.one_of(*map(of_type, kind.options))
        case compounds.RefinedType():
            return of_type(kind.base).filter(kind.passes)
    raise AnnotationError(f"there is no strategy for {kind}")


def values(annotation: Any) -> st.SearchStrategy[Any]:
    """The values that an annotation describes."""
    return of_type(type_of(annotation))


def inputs(grammar: Grammar) -> st.SearchStrategy[dict[str, Any]]:
    """Dicts of inputs for the grammar's programs."""
    return st.fixed_dictionaries({name: of_type(kind) for name, kind in grammar.inputs.items()})


def programs(grammar: Grammar, depth: int | None = None) -> st.SearchStrategy[Program]:
    """The grammar's programs up to a depth. They shrink towards few rules.

    The default depth is three more than that of the shallowest program.
    """
    shape = Shape(grammar, grammar.inputs)

    def by_rule(rule: Rule, left: int) -> st.SearchStrategy[Program]:
        parts = [
            derived(slot.nonterminal, left - 1) if slot.is_child else of_type(slot.type)
            for slot in rule.slots
        ]
        return st.tuples(*parts).map(partial(Program, grammar, rule))

    @cache
    def derived(nonterminal: str, left: int) -> st.SearchStrategy[Program]:
        rules = sorted(shape.rules(nonterminal, left), key=lambda rule: len(rule.children))
        return st.sampled_from(rules).flatmap(lambda rule: by_rule(rule, left))

    if depth is not None and depth < shape.shallowest:
        return st.nothing()
    return derived(grammar.start, depth or shape.shallowest + 3)
