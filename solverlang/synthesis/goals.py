"""What a program must do: give some outputs, or meet a specification on all inputs."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from solverlang.errors import AnnotationError, InputError
from solverlang.queries.query import (
    disagreement,
    fresh_values,
    invoke,
    name_of,
    parameters,
    plain_call,
    replay,
    unknowns,
    where_defined,
)
from solverlang.tracer import calls, control, operators
from solverlang.tracer.primitives import Excluded
from solverlang.tracer.state import current
from solverlang.types.annotations import type_of
from solverlang.types.decoding import snapshot
from solverlang.types.symbolic import Value, python_type

Inputs = dict[str, Any]
_MOST_EXAMPLES = 1_000_000


class Example(NamedTuple):
    inputs: Inputs
    output: Any


def read_examples(examples: Iterable[Any]) -> list[Example]:
    found = []
    for number, example in enumerate(examples, 1):
        if not (
            isinstance(example, tuple | list) and len(example) == 2 and isinstance(example[0], dict)
        ):
            raise InputError(
                f'example {number} must be a pair such as ({{"x": 1}}, 2), not {example!r}'
            )
        if number > _MOST_EXAMPLES:
            raise InputError(f"the limit is {_MOST_EXAMPLES:,} examples; take a sample")
        found.append(Example(*example))
        if found[-1].inputs.keys() != found[0].inputs.keys():
            raise InputError(f"example {number} gives other inputs than the first: {example[0]!r}")
    return found


def _call(program: Any, /, **inputs: Any) -> None:
    program(**inputs)


def _takes_a_program(spec: Callable[..., Any]) -> bool:
    return any(
        annotation is ... or not issubclass(type_of(annotation).python, int | float | str)
        for _, annotation, _ in parameters(spec)[:1]
    )


class Goal:
    """Examples, a specification `spec(program, ...)`, or both."""

    def __init__(self, examples: list[Example], spec: Callable[..., Any] | None) -> None:
        self.examples, self.spec = examples, spec
        if spec is not None and not _takes_a_program(spec):
            raise AnnotationError(
                f"the specification {name_of(spec)} must take the program as its first parameter"
            )
        self.types = {} if spec is None else unknowns(spec, skip=1)

    @classmethod
    def of_own_assertions(cls, sketch: Callable[..., Any]) -> "Goal":
        """The sketch must return on all values of its annotated parameters."""
        goal = cls([], None)
        goal.spec, goal.types = _call, unknowns(sketch)
        return goal

    def contradiction(self) -> str | None:
        """Why no function at all can fit the examples, if that is so."""
        first: dict[str, int] = {}
        for index, example in enumerate(self.examples):
            earlier = first.setdefault(repr(sorted(example.inputs.items())), index)
            if (
                self.examples[earlier].inputs == example.inputs
                and self.examples[earlier].output != example.output
            ):
                return (
                    f"examples {earlier + 1} and {index + 1} have the same inputs but different "
                    "outputs"
                )
        return None

    def trace(self, program: Value, inputs: dict[str, Value]) -> None:
        """Assert the goal of a symbolic program, filling `inputs` with the specification's
        unknowns.
        """
        for example in self.examples:
            output = calls.call(program, **snapshot(example.inputs))
            control.assert_(operators.compare("Eq", output, example.output))
        if self.spec is not None:
            inputs.update(snapshot(fresh_values(self.spec, self.types)))
            result = invoke(calls.call, self.spec, snapshot(inputs), program)
            if python_type(result) is bool and not current().endings.asserts:
                raise InputError(
                    f"{where_defined(self.spec)}{name_of(self.spec)} returns a truth value, which "
                    "would be ignored; assert it instead"
                )

    def confirm(self, program: Any, points: Iterable[Inputs] = ()) -> None:
        """Replay the program in plain Python, on the examples and on inputs of the
        specification.
        """
        for example in self.examples:
            outcome = replay(lambda: program(**snapshot(example.inputs)))  # noqa: B023
            if outcome.error is not None or outcome.value != example.output:
                disagreement(program, example.inputs, f"returns {example.output!r}", outcome)
        for point in points if self.spec else ():
            outcome = replay(lambda: invoke(plain_call, self.spec, point, program))  # noqa: B023
            if outcome.error is not None and not isinstance(outcome.error, Excluded):
                disagreement(self.spec, point, f"holds of {program}", outcome)
