"""The programs that are worth training for a task, each once."""

import itertools
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import torch

from solverlang.errors import GrammarError, InputError
from solverlang.grammar.program import Program, applier
from solverlang.grammar.rules import Rule
from solverlang.neural.batches import leaves, map_leaves, structure
from solverlang.neural.kinds import described, fits
from solverlang.neural.library import Library
from solverlang.neural.network import constant
from solverlang.neural.task import Task
from solverlang.neural.training import seeded
from solverlang.neural.units import Maker, Unit, is_new
from solverlang.synthesis.top_down import Derivations
from solverlang.types.scalars import FunctionType

NEW_MODULES = 3
_PATIENCE = 3000  # programs in a row that add nothing, after which no more are expected
_MOST_CALLS = 64
_TORCH_ERRORS = (RuntimeError, TypeError, ValueError, IndexError, AttributeError)


class _TooSlow(Exception):
    pass


class Sieve:
    """Tries programs on a few training inputs, which checks their shapes and normalises them.

    Two programs are the same if they call the same leaves, on the same shapes, in the same order,
    and give the same numbers. So regrouped compositions and fused maps are one program, and a
    user's combinators need declare no laws.
    """

    def __init__(self, task: Task, library: Library, new_modules: int) -> None:
        if type(new_modules) is not int or new_modules < 0:
            raise InputError(f"new_modules must be a whole number from 0 up, not {new_modules!r}")
        self.library, self.new_modules = library, new_modules
        grammar = library.grammar(task)
        try:
            grammar.alternatives  # noqa: B018 (it raises if no program has the type)
        except GrammarError as error:
            raise GrammarError(
                f"the task {task.name} is {task.takes} -> {task.gives}, and {error}, a module to "
                "the library, or a template"
            ) from None
        self.derivations = Derivations(grammar, is_new)
        self._inputs = task.train[: min(3, len(task.train))].to("cpu").inputs
        lengths = structure(self._inputs)[:1]
        self._longest = int(lengths[0].max()) if lengths else 0
        self._units: dict[tuple[str, int], Unit] = {}
        self._calls: list[Hashable] = []
        self._room = 0

    def admits(self, program: Program) -> bool:
        """A module that learned one encoder's features is no use on another's."""
        rules = [part.rule for part in program.walk()]
        names, entries = {rule.name for rule in rules}, self.library.entries
        return sum(map(is_new, rules)) <= self.new_modules and all(
            names.issuperset(entries[name].encoders) for name in names & entries.keys()
        )

    def _watched(self, rule: Rule, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any) -> Any:
            if not rule.children:
                self._calls.append((rule.name, leaves(args[-1]).shape))
                self._room -= len(args) == 1  # a fold's steps are as many as the data ask
                if self._room < 0:
                    raise _TooSlow
            try:
                result = function(*args)
            except _TORCH_ERRORS as error:
                given = " and ".join(map(described, args))
                raise rule.error(f"fails on {given}: {error}") from error
            assert isinstance(rule.result, FunctionType)
            if not fits(result, rule.result.result):
                raise rule.error(f"must give {rule.result.result}, but gives {described(result)}")
            return result

        return call

    def _value(self, program: Program, uses: Counter[str]) -> Any:
        rule = program.rule
        if isinstance(rule.function, Maker):
            uses[rule.name] += 1
            if (key := (rule.name, uses[rule.name])) not in self._units:
                with seeded(len(self._units)):
                    self._units[key] = rule.function().eval()
                self._units[key].check()
            value: Any = self._units[key]
        else:
            parts = [
                constant(self._value(part, uses)) if slot.is_child else part
                for slot, part in zip(rule.slots, program.parts, strict=True)
            ]
            if fitted := [s.name for s in rule.slots if s.type.python is float]:
                self._calls.append((rule.name, *fitted))
            value = applier(rule, parts, rule.function)({})
        return self._watched(rule, value) if isinstance(rule.result, FunctionType) else value

    def normal_form(self, program: Program) -> Hashable:
        """None for a program that is too slow to train, as one with nested repeats is."""
        self._calls, self._room = [], _MOST_CALLS + self._longest
        try:
            with torch.no_grad():
                output = self._value(program, Counter())(map_leaves(self._inputs, torch.clone))
        except _TooSlow:
            return None
        return tuple(self._calls), leaves(output).double().numpy().tobytes()

    def shortest_first(self) -> Iterator[Program]:
        seen: set[Hashable] = set()
        programs = self.derivations.shortest_first(self.new_modules)
        while True:
            for program in filter(self.admits, itertools.islice(programs, _PATIENCE)):
                if (form := self.normal_form(program)) is not None and form not in seen:
                    seen.add(form)
                    yield program
                    break
            else:
                return


def candidates(
    task: Task, library: Library | None = None, *, new_modules: int = NEW_MODULES
) -> Iterator[Program]:
    """The distinct well-typed programs for a task, in order of description length."""
    return Sieve(task, Library() if library is None else library, new_modules).shortest_first()
