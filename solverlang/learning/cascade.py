"""`Cascade`: the grammar of ordered rules, each of which changes a state where its tests hold."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import groupby
from typing import Annotated, Any, Literal, NamedTuple, get_args

from annotated_types import Len

from solverlang.errors import GrammarError
from solverlang.grammar.grammar import Grammar
from solverlang.grammar.markers import Hole, Input, Lazy, Nonterminal
from solverlang.grammar.program import Environment, Program
from solverlang.grammar.rules import nonterminal_of
from solverlang.types.annotations import type_of
from solverlang.types.base import Prior

Test = Annotated[bool, Nonterminal("Test")]
STATE = "state"
_MOST_VALUES, _LONGEST_LIST = 20_000, 500


class Step(NamedTuple):
    """A change, and the tests that must all hold for it to be made."""

    tests: tuple[Program, ...]
    change: Program


class Keys(NamedTuple):
    """The values of one nonterminal of keys, and their named classes."""

    values: tuple[Any, ...]
    classes: dict[str, frozenset[Any]]
    longest: int  # list of values


def _underlying(nonterminal: Any, what: str) -> Any:
    if not nonterminal_of(nonterminal):
        raise GrammarError(
            f'{what} must be a nonterminal, such as Annotated[int, sl.Nonterminal("Name")], not '
            f"{nonterminal!r}"
        )
    return get_args(getattr(nonterminal, "__value__", nonterminal))[0]


def reads_state(program: Program) -> bool:
    return STATE in program.needs


class Cascade(Grammar):
    """Programs that take the input `state` through steps of the form "if tests: change".

    Add the rules of the nonterminal `change`, which give the next state. Then call `add_tests`
    for each nonterminal of keys, and add the rules that compute its keys from the inputs.
    """

    def __init__(self, change: Any) -> None:
        State: Any = _underlying(change, "change")
        Steps: Any = Annotated[State, Nonterminal("Steps")]
        Change: Any = change
        super().__init__(Steps)
        self.change = nonterminal_of(change)
        self.keys: dict[str, Keys] = {}

        @self.rule("keep", weight=0.1)
        def keep(state: Input[State]) -> Steps:
            return state

        @self.rule("{change}")
        def do(change: Change) -> Steps:
            return change

        @self.rule("{first}; {second}")
        def both(first: Steps, second: Lazy[Steps]) -> Steps:
            return second(state=first)

        @self.rule("if {test} {{ {steps} }}")
        def when(test: Test, steps: Lazy[Steps], state: Input[State]) -> Steps:
            return steps() if test else state

    def add_tests(
        self,
        key: Any,
        classes: Mapping[str, Collection[Any]] | None = None,
        *,
        bits: Callable[[str], float] | None = None,
        weight: float = 1,
    ) -> None:
        """Add tests of whether a key is, or is not, in a list of values or in a named class.

        `bits` prices the classes by name; without it they all cost the same.
        """
        Value: Any = Annotated[key, Prior(0)]
        Key: Any = key
        _underlying(key, "key")
        name, kind = nonterminal_of(key), type_of(key)
        if kind.size is None or not 2 <= kind.size <= _MOST_VALUES:
            raise GrammarError(
                f"the keys of {name} must have from 2 to {_MOST_VALUES:,} values, as a bool, an "
                f"Enum, a Literal or a bounded int does, but they are {kind}"
            )
        members = {label: frozenset(values) for label, values in (classes or {}).items()}
        size, longest = kind.size, min(kind.size // 2, _LONGEST_LIST)
        self.keys = {**self.keys, name: Keys(tuple(kind.values()), members, longest)}
        # A list says its length k, with probability 1 / (k (k + 1)), and then which k values.
        prices = [math.log2(k * (k + 1) * math.comb(size, k) or 1) for k in range(longest + 1)]
        Listed: Any = Annotated[
            tuple[Value, ...], Len(1, longest), Prior(lambda values: prices[len(values)])
        ]

        @self.rule("{key} in {values}", name=f"{name} in list", weight=weight)
        def among(key: Key, values: Hole[Listed]) -> Test:
            return key in values

        @self.rule("{key} not in {values}", name=f"{name} not in list", weight=weight / 8)
        def not_among(key: Key, values: Hole[Listed]) -> Test:
            return key not in values

        if not members:
            return
        Label: Any = Literal[tuple(members)]
        if bits is not None:
            Label = Annotated[Label, Prior({label: bits(label) for label in members}.__getitem__)]

        @self.rule("{key} is {label}", name=f"{name} in class", weight=weight)
        def inside(key: Key, label: Hole[Label]) -> Test:
            return key in members[label]

        @self.rule("{key} is not {label}", name=f"{name} not in class", weight=weight / 2)
        def outside(key: Key, label: Hole[Label]) -> Test:
            return key not in members[label]

    def members(self, test: Program) -> tuple[frozenset[Any], bool]:
        """The values that a test names, and whether it asks for its key to be among them."""
        key, named = test.parts
        name = key.rule.nonterminal
        form = test.rule.name.removeprefix(name)
        if name not in self.keys or form == test.rule.name:
            raise GrammarError(f"the test {test} was not made by add_tests")
        values = self.keys[name].classes[named] if form.endswith("class") else frozenset(named)
        return values, not form.startswith(" not")

    def assemble(self, steps: Sequence[tuple[tuple[Program, ...], Program]]) -> Program:
        """The program of these steps.

        Neighbours share a first test if it does not read the state. The tree is balanced, which
        keeps it shallow and costs no bits.
        """

        def shared(pair: tuple[int, Step]) -> Any:
            index, (tests, _) = pair
            return tests[0] if tests and not reads_state(tests[0]) else index

        def joined(parts: list[Program]) -> Program:
            if len(parts) < 2:
                return parts[0] if parts else self.program("keep")
            middle = len(parts) // 2
            return self.program("both", joined(parts[:middle]), joined(parts[middle:]))

        parts = []
        for _, pairs in groupby(enumerate([Step(*step) for step in steps]), shared):
            group = [step for _, step in pairs]
            if group[0].tests:
                inner = self.assemble([Step(tests[1:], change) for tests, change in group])
                parts.append(self.program("when", group[0].tests[0], inner))
            else:
                parts.append(self.program("do", group[0].change))
        return joined(parts)

    def steps(self, program: Program) -> list[Step]:
        """The inverse of `assemble`."""
        match program.rule.name:
            case "keep":
                return []
            case "do":
                return [Step((), program.parts[0])]
            case "both":
                return [step for part in program.parts for step in self.steps(part)]
            case "when":
                test, inner = program.parts[0], self.steps(program.parts[1])
                if len(inner) < 2 or not reads_state(test):
                    return [Step((test, *tests), change) for tests, change in inner]
        raise GrammarError(
            f"{program} is not a list of steps: a test that reads the state guards one change, "
            "and Steps has no rules but the cascade's own"
        )

    def runner(self, steps: Sequence[Step]) -> Callable[..., Any]:
        """`assemble(steps).run`, but faster, as no key is computed twice for one state.

        The function also takes the index of the step to start at, and a list to which it adds
        the index of each step that changes the state.
        """
        keys: list[Program] = []
        plan: list[tuple[int, list[tuple[int, frozenset[Any], bool]], Any]] = []
        for tests, change in steps:
            checks = []
            for test in tests:
                if (key := test.parts[0]) not in keys:
                    keys.append(key)
                checks.append((keys.index(key), *self.members(test)))
            plan.append((len(plan), checks, change.run))
        compute = [key.run for key in keys]
        stale = [index for index, key in enumerate(keys) if reads_state(key)]
        unset = object()

        def run(inputs: Environment, first: int = 0, fired: list[int] | None = None) -> Any:
            inputs, known = dict(inputs), [unset] * len(keys)
            for index, checks, change in plan[first:] if first else plan:
                for key, values, wanted in checks:
                    if (value := known[key]) is unset:
                        value = known[key] = compute[key](inputs)
                    if (value in values) is not wanted:
                        break
                else:
                    state = change(inputs)
                    if fired is not None and state != inputs[STATE]:
                        fired.append(index)
                    inputs[STATE] = state
                    for key in stale:
                        known[key] = unset
            return inputs[STATE]

        return run
