"""A specification as one formula, in which each program to find is an uninterpreted function."""

import itertools
import math
import random
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from solverlang.config import Settings
from solverlang.deadline import Deadline
from solverlang.errors import Timeout
from solverlang.grammar.program import Program, symbolic_runner
from solverlang.grammar.unrolling import Shape
from solverlang.solvers.session import check
from solverlang.synthesis import guesses
from solverlang.synthesis.denotations import scalar_term
from solverlang.synthesis.enumeration.points import Points
from solverlang.synthesis.enumeration.productions import Space
from solverlang.terms import batch
from solverlang.terms.batch import Array
from solverlang.terms.build import all_of, not_
from solverlang.terms.operators import CALL, CONST, EQ, FORALL
from solverlang.terms.rewriting import Lambda, Model, conjuncts, expand_calls, substitute, variables
from solverlang.terms.sorts import ATOM, BOOL, FLOAT, INT, REAL, STRING
from solverlang.terms.term import FALSE, TRUE, Symbol, Term, const, postorder, symbol, variable
from solverlang.tracer import running
from solverlang.types import scalars
from solverlang.types.base import Type
from solverlang.types.symbolic import sort_of, wrap
from solverlang.types.wrapping import bitvec

_RANDOM_POINTS = 128


class Unknown:
    """A program to find. `value` and `defined` are the functions that stand for it in a formula."""

    def __init__(self, name: str, shape: Shape, inputs: dict[str, Type]) -> None:
        self.shape, self.grammar, self.inputs = shape, shape.grammar, inputs
        self.result = self.grammar.types[self.grammar.start].python
        self.parameters = tuple(
            [variable(key, sort_of(kind.python)) for key, kind in inputs.items()]
        )
        sorts = tuple([parameter.sort for parameter in self.parameters])
        self.value, self.defined = (
            symbol(name, sort_of(self.result), sorts),
            symbol(f"{name} is defined", BOOL, sorts),
        )

    def environment(self, terms: Sequence[Term]) -> dict[str, Any]:
        return {
            name: wrap(term, kind.python)
            for (name, kind), term in zip(self.inputs.items(), terms, strict=True)
        }

    def meaning(
        self, program: Program, settings: Settings, deadline: Deadline
    ) -> tuple[Lambda, Lambda]:
        """The program's value and where it has one, as terms."""
        runner, environment = symbolic_runner(program), self.environment(self.parameters)
        run = running.run(lambda: scalar_term(runner(environment), self.result), settings, deadline)
        if run.unexplored is not FALSE:
            raise Timeout(f"{program} could not be traced on all inputs, so it cannot be proved")
        return Lambda(
            self.parameters,
            run.value or const(0 if self.result is not str else "", self.value.sort),
        ), Lambda(self.parameters, run.finished)


def _sampled_type(name: Term) -> Type:
    if name.sort is ATOM:
        return scalars.ChoiceType("atom", name.value.domain)
    if name.sort is INT or name.sort.width:
        return (
            scalars.IntType(int, *name.value.domain)
            if name.sort is INT
            else scalars.IntType(bitvec(name.sort.width))
        )
    others: dict[Any, Type] = {
        BOOL: scalars.BoolType(),
        REAL: scalars.RealType(type(const(0, REAL).value)),
        FLOAT: scalars.RealType(float),
    }
    return scalars.StrType(*name.value.domain) if name.sort is STRING else others[name.sort]


def random_models(names: Sequence[Term], count: int, seed: int = 0) -> list[Model]:
    """Values for the variables: all of them if there are few, and otherwise random ones."""
    generator, kinds = random.Random(seed), [_sampled_type(name) for name in names]
    if math.prod(kind.size or math.inf for kind in kinds) <= count:
        rows = list(itertools.product(*[kind.values() for kind in kinds]))
        generator.shuffle(rows)
    else:
        rows = [tuple([guesses.sample(kind, generator) for kind in kinds]) for _ in range(count)]
    return [
        Model({n: int(v) if n.sort.width else v for n, v in zip(names, row, strict=True)})
        for row in rows
    ]


class Pointwise(NamedTuple):
    """A formula that calls one program on one tuple of arguments, with variables
    for the outcome.
    """

    formula: Term
    arguments: tuple[Term, ...]
    output: Term
    defined: Term

    @property
    def names(self) -> list[Term]:
        return [
            name
            for name in variables([self.formula, *self.arguments])
            if name not in (self.output, self.defined)
        ]


class Specification:
    """A formula that must hold for all values of its variables."""

    def __init__(self, formula: Term, unknowns: Sequence[Unknown], settings: Settings) -> None:
        self.formula, self.unknowns, self.settings = formula, unknowns, settings
        self.counterexamples: list[Model] = []

    @cached_property
    def constants(self) -> list[Any]:
        return [
            term.value
            for term in postorder([self.formula])
            if term.op is CONST and term.sort is not BOOL
        ]

    def refutation(self, programs: Sequence[Program], deadline: Deadline) -> Model | None:
        """Values on which the programs are wrong, or None with a proof. Raises Timeout if
        undecided.
        """
        meanings: dict[Symbol, Lambda] = {}
        for unknown, program in zip(self.unknowns, programs, strict=True):
            meanings[unknown.value], meanings[unknown.defined] = unknown.meaning(
                program, self.settings, deadline
            )
        filled = expand_calls(
            self.formula,
            lambda function, args: meanings[function](*args) if function in meanings else None,
        )
        names = variables([filled])
        if (
            len(names) <= 8
            and all(name.sort is BOOL for name in names)
            and batch.is_batchable([filled])
        ):
            model = next((model for model in random_models(names, 256) if not model[filled]), None)
        else:
            answer = check(self.settings.solver, deadline, not_(filled))
            if not answer.decided:
                raise Timeout(answer.reason)
            model = answer.model
        self.counterexamples += [model] if model else []
        return model

    def pointwise(self, formula: Term | None = None) -> Pointwise | None:
        formula = self.formula if formula is None else formula
        terms = postorder([formula])
        made = [term for term in terms if term.op is CALL]
        if (
            len(self.unknowns) != 1
            or len({call.args for call in made}) != 1
            or any(term.op is FORALL for term in terms)
        ):
            return None
        (unknown,) = self.unknowns
        outcome = {
            unknown.value: variable("output", unknown.value.sort),
            unknown.defined: variable("defined", BOOL),
        }
        if any(call.value[0] not in outcome for call in made):
            return None
        return Pointwise(
            substitute(formula, {call: outcome[call.value[0]] for call in made}),
            made[0].args,
            *outcome.values(),
        )

    def pointwise_part(self) -> Pointwise | None:
        """The conjuncts that are pointwise, on the arguments that most of them have."""
        groups: dict[tuple[Term, ...], list[Term]] = {}
        for part in conjuncts(self.formula):
            if (single := self.pointwise(part)) is not None:
                groups.setdefault(single.arguments, []).append(part)
        largest = max(groups.values(), key=len, default=None)
        return None if largest is None else self.pointwise(all_of(largest))

    def examples(self) -> list[tuple[dict[str, Any], Any]] | None:
        """The formula as inputs and outputs, if it says no more than that."""
        found = []
        for part in conjuncts(self.formula):
            call, output = (
                part.args
                if part.op is EQ
                else (part, TRUE)
                if part.op is CALL
                else (not_(part), FALSE)
            )
            if (
                len(self.unknowns) != 1
                or call.op is not CALL
                or any(term.op is not CONST for term in (*call.args, output))
            ):
                return None
            found.append(
                (self.unknowns[0].environment(call.args), wrap(output, self.unknowns[0].result))
            )
        return found or None


class Sampler:
    """Turns values of a pointwise formula's variables into points for the enumerator."""

    def __init__(self, single: Pointwise, unknown: Unknown) -> None:
        self.single, self.unknown, self.names = single, unknown, single.names
        self._total = substitute(single.formula, {single.defined: TRUE})
        users = [term for term in postorder([self._total]) if single.output in term.args]
        self._rivals: list[Term] | None = None
        if single.output.sort is BOOL:
            self._rivals = [TRUE, FALSE]
        elif all(user.op is EQ for user in users):
            self._rivals = [
                other for user in users for other in user.args if other is not single.output
            ]
            self._otherwise = substitute(self._total, dict.fromkeys(users, FALSE))
            self._rivals = None if single.output in variables(self._rivals) else self._rivals
        self._models: list[Model] = []
        self.hopeless = False  # whether some point accepts no output at all

    def _accepted(self, model: Model) -> list[Any] | None:
        """The outputs that are right here, or None if there are too many to list."""
        if self._rivals is None or (self.single.output.sort is not BOOL and model[self._otherwise]):
            return None
        values = dict.fromkeys(model[rival] for rival in self._rivals)
        return [
            value
            for value in values
            if Model({**model.values, self.single.output: value})[self._total]
        ]

    def _matters(self, model: Model) -> bool:
        accepted = self._accepted(model)
        if self.single.output.sort is BOOL or (
            self._rivals is not None and accepted is None and len(self._rivals) == 1
        ):
            return accepted is not None and len(accepted) < 2
        return (
            self.single.defined not in variables([self.single.formula])
            or not Model({**model.values, self.single.defined: False})[self.single.formula]
        )

    def points(self, space: Space, models: Sequence[Model] = ()) -> Points | None:
        """None if outputs can be neither listed nor judged in bulk."""
        models = [
            *models,
            *[model for model in random_models(self.names, _RANDOM_POINTS) if self._matters(model)],
        ]
        accepted = [self._accepted(model) for model in models]
        unique, self.hopeless = all(len(outputs or ()) == 1 for outputs in accepted), [] in accepted
        if self.hopeless:
            return None
        if not unique and not (
            batch.is_batchable([self._total]) and space.column_of(space.start).sort
        ):
            return None
        points = Points(space, None if unique else self._judge)
        self._models = []
        return points if self.add(points, models) else None

    def add(self, points: Points, models: Sequence[Model]) -> bool:
        """False if a point turns out not to have exactly one right output after all."""
        outputs = [self._accepted(model) or [] for model in models] if points.judge is None else []
        if any(len(accepted) != 1 for accepted in outputs):
            return False
        self._models += models
        self._columns = (
            [
                np.array(
                    [m[name] for m in self._models],
                    object if name.sort is INT else batch.dtype_of(name.sort),
                )
                for name in self.names
            ]
            if points.judge
            else []
        )
        self._columns = [
            c.astype(np.int64) if c.dtype == object and np.abs(c).max(initial=0) < 1 << 62 else c
            for c in self._columns
        ]
        environments = [
            self.unknown.environment([const(m[a], a.sort) for a in self.single.arguments])
            for m in models
        ]
        points.extend(
            environments,
            [
                wrap(const(value, self.single.output.sort), self.unknown.result)
                for (value,) in outputs
            ],
        )
        return True

    @cached_property
    def _kernel(self) -> Any:
        return batch.kernel([self._total], [*self.names, self.single.output])

    def _judge(self, points: Array, values: Array) -> Array:
        return np.broadcast_to(
            self._kernel(*[column[points, None] for column in self._columns], values)[0],
            values.shape,
        )
