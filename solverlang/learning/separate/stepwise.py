"""Programs that are chains of statements, and noise models that judge each statement in turn."""

from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any, NoReturn

from solverlang.errors import GrammarError, SettingsError
from solverlang.grammar.grammar import Grammar
from solverlang.grammar.markers import Role
from solverlang.grammar.program import Program, applier
from solverlang.grammar.rules import Rule, nonterminal_of
from solverlang.learning.failures import judge
from solverlang.learning.problem import Noise
from solverlang.learning.separate.unknowns import Builder, Reader, builder

_BEFORE = "the state before"  # no input can have this name


class Step:
    """A statement: a rule with all its parts but the chain that it continues, which is None."""

    def __init__(self, rule: Rule, parts: Sequence[Any], noise: Noise | None) -> None:
        self.rule, self.noise = rule, noise
        pairs = list(zip(rule.slots, parts, strict=True))
        children = [part for slot, part in pairs if slot.is_child and part is not None]
        rules = [rule, *[part.rule for child in children for part in child.walk()]]
        self.needs = {p.name: p.type for r in rules for p in r.parameters if p.role is Role.INPUT}
        self._builders: dict[str, Builder] = {}
        slots = [
            part if not slot.is_child else itemgetter(_BEFORE) if part is None else part.run
            for slot, part in pairs
        ]
        self._run = applier(rule, slots, rule.function)

    def after(self, state: Any, inputs: dict[str, Any]) -> Any:
        inputs[_BEFORE] = state
        try:
            return self._run(inputs)
        finally:
            del inputs[_BEFORE]

    def inputs(self, given: dict[str, Any], read: Reader) -> dict[str, Any]:
        inputs = dict(given)
        for name, kind in self.needs.items():
            if name not in given:
                if name not in self._builders:
                    self._builders[name] = builder(kind, name)
                inputs[name] = self._builders[name]((name,), read, None)
        return inputs

    def judge(self, state: Any, observation: Any) -> None:
        if self.noise is not None:
            judge(self.noise, state, observation)


def _key(part: Any) -> Any:
    """Rules count by identity, so that the copies of a grammar share their steps."""
    return (part.rule, *map(_key, part.parts)) if isinstance(part, Program) else repr(part)


class Stepwise:
    """A noise model for programs that draw or do one thing after another.

    `stages` maps each nonterminal of the chain to the noise model for its newest statement, or
    to None. A rule of a stage takes at most one stage as a child: the chain so far. Rules and
    noise models must accept numpy arrays in place of real inputs and of `sl.match`'s answers.

    The `width` best prefixes are kept. With `pooled`, the probabilities of all the matchings are
    added; otherwise the best one counts. Fits of recent observations are remembered, so reuse
    one instance for related queries, and do not change an observation in place.
    """

    def __init__(
        self, stages: Mapping[Any, Noise | None], *, width: int = 8, pooled: bool = False
    ) -> None:
        self.stages = {nonterminal_of(stage): noise for stage, noise in stages.items()}
        if "" in self.stages or not self.stages:
            raise GrammarError("the keys of sl.Stepwise must be nonterminals")
        if width < 1:
            raise SettingsError("width must be at least 1")
        self.width, self.pooled = width, pooled
        self._steps: dict[Any, Step] = {}
        self.memory: Any = None  # made by the first search, which needs numpy

    def __call__(self, output: Any, observed: Any) -> NoReturn:
        raise SettingsError("sl.Stepwise needs method='separate', which is the default for it")

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_steps": {}, "memory": None}

    def link(self, rule: Rule) -> int:
        """The slot in which a rule takes the chain so far, or -1 if it begins one."""
        found = [i for i, slot in enumerate(rule.slots) if slot.nonterminal in self.stages]
        if rule.nonterminal not in self.stages and found:
            raise rule.error(f"continues a chain, so sl.Stepwise must list {rule.nonterminal}")
        if len(found) > 1 or any(rule.slots[i].role is Role.LAZY for i in found):
            raise rule.error("must take at most one stage of sl.Stepwise, and not lazily")
        return found[0] if found else -1

    def check(self, grammar: Grammar) -> None:
        if grammar.start not in self.stages:
            raise GrammarError(f"sl.Stepwise must list the start nonterminal, {grammar.start}")
        for rules in grammar.alternatives.values():
            for rule in rules:
                self.link(rule)

    def step(self, rule: Rule, parts: Sequence[Any]) -> Step:
        key = (rule, *map(_key, parts))
        if key not in self._steps:
            self._steps[key] = Step(rule, parts, self.stages[rule.nonterminal])
        return self._steps[key]

    def steps(self, program: Program) -> list[Step]:
        link, parts = self.link(program.rule), list(program.parts)
        if link < 0:
            return [self.step(program.rule, parts)]
        earlier, parts[link] = parts[link], None
        return [*self.steps(earlier), self.step(program.rule, parts)]
