"""Which tests of a cascade pick out the rows that gain from a change, in the fewest bits.

Every key is computed once for each row, by its own rule. The search is then sums over a table.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from solverlang.errors import GrammarError, SolverlangError
from solverlang.grammar.grammar import Grammar
from solverlang.grammar.program import Environment, Program
from solverlang.learning.cascade import Cascade, reads_state
from solverlang.terms.batch import Array
from solverlang.tracer.lines import raising_line

_MOST_KEYS, _MOST_TESTS = 500, 4


def listed(grammar: Grammar, nonterminal: str, most: int) -> list[Program] | None:
    """Every program of a nonterminal, or None if there are more than `most`."""

    def of(name: str, above: tuple[str, ...]) -> list[Program] | None:
        found: list[Program] = []
        for rule in grammar.alternatives[name]:
            options: list[list[Any]] = []
            for slot in rule.slots:
                if slot.is_child:
                    inner = slot.nonterminal
                    values = None if inner in above else of(inner, (*above, inner))
                else:
                    few = slot.type.size is not None and slot.type.size <= most
                    values = list(slot.type.values()) if few else None
                if values is None:
                    return None
                options.append(values)
            if len(found) + math.prod(map(len, options)) > most:
                return None
            found += [Program(grammar, rule, parts) for parts in itertools.product(*options)]
        return found

    return of(nonterminal, (nonterminal,))


class Test(NamedTuple):
    """`passes` says, for each value of the key, whether the test holds."""

    key: int
    form: str
    named: Any  # a class's name, or the values of a list
    bits: float  # with those of the `when` that holds it
    passes: Array


class _Kind:
    """The keys of one nonterminal, and what each test on them costs."""

    def __init__(self, grammar: Cascade, name: str, keys: list[Program], first: int) -> None:
        self.name, self.span = name, slice(first, first + len(keys))
        self.values, classes, longest = grammar.keys[name]
        self.code = {value: index for index, value in enumerate(self.values)}
        self.labels = list(classes)
        self.masks = np.array([[v in c for v in self.values] for c in classes.values()], bool)
        own = np.array([[key.bits + grammar.rule_bits["when"]] for key in keys])
        self.prices: dict[str, Array] = {}  # a row for each key
        for form in ("in list", "not in list", "in class", "not in class"):
            if (rule := grammar.rules.get(f"{name} {form}")) is not None:
                lists = (self.values[:length] for length in range(1, longest + 1))
                holes = self.labels if form.endswith("class") else lists
                bits = np.array([rule.slots[1].type.bits(hole) for hole in holes])
                self.prices[form] = own + grammar.rule_bits[rule.name] + bits
        self._columns = self.masks.T.astype(float)

    def best(self, sums: Array, factors: Array) -> tuple[float, str, int, int]:
        """Given the gain at each key and value, the test that keeps the most after its bits."""
        total = sums[0].sum()
        rising = np.sort(sums, axis=1)
        inside = sums @ self._columns if self.labels else sums
        found = -math.inf, "", 0, 0
        for form, prices in self.prices.items():
            if form == "in list":
                kept = rising[:, : -prices.shape[1] - 1 : -1].cumsum(axis=1)
            elif form == "not in list":
                kept = total - rising[:, : prices.shape[1]].cumsum(axis=1)
            else:
                kept = inside if form == "in class" else total - inside
            # Rounding leaves ties to the order of the rules, and not to the order of additions.
            scores = (kept - prices * factors[self.span, None]).round(6)
            key, choice = divmod(int(scores.argmax()), scores.shape[1])
            if scores[key, choice] > found[0]:
                found = float(scores[key, choice]), form, key, choice
        return found

    def test(self, sums: Array, form: str, key: int, choice: int) -> Test:
        named: Any
        if form.endswith("class"):
            named, inside = self.labels[choice], self.masks[choice]
        else:
            order = np.argsort(-sums[key] if form == "in list" else sums[key], kind="stable")
            inside = np.zeros(len(self.values), bool)
            inside[order[: choice + 1]] = True
            named = tuple(itertools.compress(self.values, inside))
        bits = float(self.prices[form][key, choice])
        return Test(self.span.start + key, form, named, bits, inside ^ form.startswith("not"))


class Conditions:
    """A cascade's keys, and their codes: a row for each key, a column for each observation."""

    def __init__(self, grammar: Cascade, inputs: Sequence[str]) -> None:
        self.grammar = grammar
        self.keys: list[Program] = []
        self._kinds: list[_Kind] = []
        self._kind_of: list[_Kind] = []
        for name in grammar.keys:
            every = listed(grammar, name, _MOST_KEYS) if name in grammar.alternatives else []
            if every is None:
                raise GrammarError(f"a cascade takes at most {_MOST_KEYS} keys of {name}")
            if keys := [key for key in every if key.needs <= set(inputs)]:
                self._kinds.append(_Kind(grammar, name, keys, len(self.keys)))
                self._kind_of += self._kinds[-1:] * len(keys)
                self.keys += keys
        self.changing = [index for index, key in enumerate(self.keys) if reads_state(key)]
        self._width = max((len(kind.values) for kind in self._kinds), default=1)
        self._offsets = np.arange(len(self.keys))[:, None] * self._width

    def coded(self, index: int, environments: Sequence[Environment]) -> list[int]:
        key, code = self.keys[index], self._kind_of[index].code
        try:
            values = list(map(key.run, environments))
        except Exception as error:  # whatever the user's rule raises
            raise SolverlangError(
                f"{raising_line(error)}: the key {key} raises {type(error).__name__}: {error}; a "
                "key must have a value for all inputs"
            ) from error
        try:
            return [code[value] for value in values]
        except KeyError as error:
            raise key.rule.error(f"returns {error}, which is no {key.rule.result}") from None

    def program(self, test: Test) -> Program:
        name = f"{self._kind_of[test.key].name} {test.form}"
        return self.grammar.program(name, self.keys[test.key], test.named)

    def read(self, test: Program) -> Test:
        key, named = test.parts
        kind = self._kind_of[index := self.keys.index(key)]
        values, wanted = self.grammar.members(test)
        passes = np.array([(value in values) is wanted for value in kind.values])
        form = test.rule.name.removeprefix(kind.name + " ")
        return Test(index, form, named, test.bits + self.grammar.rule_bits["when"], passes)

    def _sums(self, codes: Array, weights: Array) -> Array:
        places, count = (codes + self._offsets).ravel(), len(self.keys)
        sums = np.bincount(places, np.tile(weights, count), count * self._width)
        return sums.reshape(count, self._width)

    def _next(self, codes: Array, gains: Array, factors: Array, patience: float) -> Test | None:
        """The test that most improves a choice of rows, if any does.

        With patience, losses count for less, since later tests may still shut them out.
        """
        won, lost = gains[gains > 0].sum(), -gains[gains < 0].sum()
        if not won or not lost or not self._kinds:
            return None
        weights = np.where(gains < 0, gains * min(1.0, won / lost) ** patience, gains)
        sums = self._sums(codes, weights)
        tables = [sums[kind.span, : len(kind.values)] for kind in self._kinds]
        options = [
            kind.best(table, factors) for kind, table in zip(self._kinds, tables, strict=True)
        ]
        best = max(range(len(options)), key=lambda index: options[index][0])
        if options[best][0] <= weights.sum() + 1e-6:
            return None
        return self._kinds[best].test(tables[best], *options[best][1:])

    def _chains(
        self, codes: Array, gains: Array, factors: Array, patience: float
    ) -> Iterator[list[Test]]:
        tests: list[Test] = []
        while len(tests) < _MOST_TESTS and (test := self._next(codes, gains, factors, patience)):
            yield (tests := [*tests, test])
            kept = test.passes[codes[test.key]]
            codes, gains = codes[:, kept], gains[kept]

    def best(self, codes: Array, gains: Array, factors: Array, given: list[Test]) -> list[Test]:
        """Tests for which the gains of the rows that pass, less the tests' price, are large.

        A test's price is its bits times its key's factor. The search also starts from `given`.
        """

        def worth(tests: Sequence[Test]) -> float:
            return float(gains[passing(codes, tests)].sum()) - price(tests, factors)

        def polished(tests: list[Test]) -> list[Test]:
            """Drop, replace or add one test at a time, for as long as that helps."""
            index, unchanged, least = 0, 0, worth(tests) + 1e-6
            while unchanged <= len(tests):
                index = (index + 1) % (len(tests) + 1)
                others = tests[:index] + tests[index + 1 :]
                kept = passing(codes, others)
                test = self._next(codes[:, kept], gains[kept], factors, 0)
                other = [*tests[:index], *([test] if test else []), *tests[index + 1 :]]
                unchanged += 1
                if len(other) <= _MOST_TESTS and worth(other) > least:
                    tests, unchanged, least = other, 0, worth(other) + 1e-6
            return tests

        starts = [given]
        for patience in (1.0, 0.5):
            starts.append(max([[], *self._chains(codes, gains, factors, patience)][-3:], key=worth))
        distinct = {frozenset([test[:3] for test in tests]): tests for tests in starts}
        return max(map(polished, distinct.values()), key=worth)


def price(tests: Sequence[Test], factors: Array) -> float:
    return float(sum(test.bits * factors[test.key] for test in tests))


def passing(codes: Array, tests: Sequence[Test]) -> Array:
    kept = np.ones(codes.shape[1], bool)
    for test in tests:
        kept &= test.passes[codes[test.key]]
    return kept
