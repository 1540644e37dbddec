"""Beam search over chains of statements. A prefix that any row rules out goes no further."""

import bisect
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from solverlang.deadline import Deadline
from solverlang.grammar.markers import Role
from solverlang.grammar.program import DEEPEST, Program
from solverlang.grammar.rules import Parameter, Rule
from solverlang.learning.problem import Problem, Row
from solverlang.learning.results import Explanation
from solverlang.learning.scoring import UNEXPLAINED
from solverlang.learning.separate.memory import Memory, Node
from solverlang.learning.separate.replay import replay
from solverlang.learning.separate.stepwise import Step, Stepwise
from solverlang.learning.separate.unknowns import Found, Unknowns
from solverlang.synthesis.top_down import Derivations, hole_values

_MARGIN = 11.0  # bits behind the best prefix
_MOST_CHILDREN, _MOST_STATEMENTS = 256, 20_000


class Statement(NamedTuple):
    """A step as this grammar prices it. `after` are inputs that must have been read before."""

    bits: float
    step: Step
    parts: tuple[Any, ...]
    depth: int
    after: frozenset[str]


class Prefix(NamedTuple):
    bits: float  # of the program and of all the rows
    program: Program | None
    nodes: list[Node]


class _Extension(NamedTuple):
    bits: float
    prefix: Prefix
    statement: Statement


class BeamSearch:
    def __init__(self, problem: Problem, noise: Stepwise, deadline: Deadline) -> None:
        noise.check(problem.grammar)
        self.problem, self.grammar, self.noise = problem, problem.grammar, noise
        self.deadline, self.unknowns = deadline, Unknowns(problem.unknown)
        self.memory: Memory = noise.memory or Memory(noise.pooled)
        noise.memory = self.memory
        self._order = list(range(len(problem.rows)))
        self._statements: dict[str, list[Statement]] = {}
        self._derivations = Derivations(self.grammar, inputs=self.grammar.inputs, fitted=False)
        self._children: dict[str, list[Program]] = {}
        self._twins = self._interchangeable()
        self._prices = {name: 0.0 for name in self.grammar.inputs}
        for path, prior in self.unknowns.named.items():
            self._prices[path[0]] += prior.flat or 0

    def _interchangeable(self) -> dict[str, str]:
        """For each input that only its own rule reads, the one before it in its nonterminal."""
        readers = [name for rule in self.grammar for name in rule.inputs]
        twins, last = {}, dict[object, str]()
        for rule in self.grammar:
            if [p.role for p in rule.parameters] == [Role.INPUT] and rule.name in rule.inputs:
                kind = rule.nonterminal, rule.weight, rule.function
                if rule.name in self.problem.unknown:
                    if kind in last and readers.count(rule.name) == 1:
                        twins[rule.name] = last[kind]
                    last[kind] = rule.name
        return twins

    def _options(self, rule: Rule, slot: Parameter) -> list[Any]:
        if not slot.is_child:
            return hole_values(rule, slot, fitted=False)
        if (name := slot.nonterminal) not in self._children:
            programs = self._derivations.shortest_first(nonterminal=name)
            self._children[name] = list(itertools.islice(programs, _MOST_CHILDREN))
        return self._children[name]

    def _of_rule(self, rule: Rule, link: int) -> Iterator[Statement]:
        options: list[list[Any]] = [
            [None] if i == link else self._options(rule, s) for i, s in enumerate(rule.slots)
        ]
        if math.prod(map(len, options)) > _MOST_STATEMENTS:
            raise rule.error(f"has over {_MOST_STATEMENTS:,} forms; split it into several stages")
        for parts in itertools.product(*options):
            pairs = [p for i, p in enumerate(zip(rule.slots, parts, strict=True)) if i != link]
            bits = sum([p.bits if slot.is_child else slot.type.bits(p) for slot, p in pairs])
            depth = 1 + max([p.depth for slot, p in pairs if slot.is_child], default=0)
            step = self.noise.step(rule, parts)
            after = {self._twins[name] for name in step.needs if name in self._twins}
            yield Statement(
                self.grammar.rule_bits[rule.name] + bits,
                step,
                parts,
                depth,
                frozenset(after.difference(step.needs)),
            )

    def _following(self, stage: str) -> list[Statement]:
        """The statements that can continue a chain of this stage, or begin one for ""."""
        if stage not in self._statements:
            found: list[Statement] = []
            for name in self.noise.stages:
                for rule in self.grammar.alternatives.get(name, ()):
                    link = self.noise.link(rule)
                    if (rule.slots[link].nonterminal if link >= 0 else "") == stage:
                        found += self._of_rule(rule, link)
            self._statements[stage] = sorted(found, key=lambda statement: statement.bits)
        return self._statements[stage]

    def _bits(self, prefix: Prefix, statement: Statement, bound: float) -> float:
        bits, step = prefix.bits + statement.bits, statement.step
        for place, index in enumerate(self._order):
            node = prefix.nodes[index]
            more = self.memory.total_after(node, step) - node.total
            bits += self.problem.rows[index].count * more
            if bits > bound or bits == math.inf:
                if bits == math.inf:  # this row is likely to rule out the next statement too
                    self._order.insert(0, self._order.pop(place))
                return math.inf
        return round(bits, 7)

    def _extensions(self, beam: list[Prefix], depth: float, least: float) -> list[_Extension]:
        """Fixed prices are all paid in the end, so only prefixes that spent alike are rivals."""
        groups: dict[tuple[str, float], list[_Extension]] = {}
        for prefix in beam:
            self.deadline.check()
            program = prefix.program
            read, siblings = program.needs if program else set(), set()
            spent = sum([self._prices[name] for name in read])
            for statement in self._following(program.rule.nonterminal if program else ""):
                if statement.depth > depth or not statement.after <= read:
                    continue
                step = statement.step
                price = spent + sum([self._prices[n] for n in step.needs if n not in read])
                rivals = groups.setdefault((step.rule.nonterminal, price), [])
                bound = min(least, rivals[0].bits + _MARGIN) if rivals else least
                if len(rivals) == self.noise.width:
                    bound = min(bound, rivals[-1].bits - 1e-7)
                if prefix.bits + statement.bits > bound:
                    continue
                if (bits := self._bits(prefix, statement, bound)) == math.inf:
                    continue
                if step.noise is not None and not self.unknowns.flat:
                    # One rule with other parts and the same effect, as in a copy of a copy.
                    effect = step.rule, round(bits - prefix.bits - statement.bits, 5)
                    if effect in siblings and effect[1]:
                        continue
                    siblings.add(effect)
                bisect.insort(rivals, _Extension(bits, prefix, statement), key=lambda e: e.bits)
                del rivals[self.noise.width :]
        kept = [
            e for rivals in groups.values() for e in rivals if e.bits <= rivals[0].bits + _MARGIN
        ]
        return sorted(kept, key=lambda extension: extension.bits)

    def _extended(self, extension: _Extension) -> Prefix:
        bits, prefix, (_, step, parts, _, _) = extension
        if (link := self.noise.link(step.rule)) >= 0:
            parts = (*parts[:link], prefix.program, *parts[link + 1 :])
        nodes = [node.after(step) for node in prefix.nodes]
        return Prefix(bits, Program(self.grammar, step.rule, parts), nodes)

    def _explained(self, node: Node) -> Explanation:
        node.replayed = node.replayed or [replay(self.memory.belief(node), self.unknowns)]
        if node.replayed[0] is None:
            return UNEXPLAINED
        point, matching, correction, priors = node.replayed[0]
        bits = node.total + correction + point.prior_bits + self.unknowns.flat_bits(priors)
        return Explanation(self.unknowns.plain(point.values), bits, point.noise_bits, matching)

    def explain(self, program: Program, row: Row) -> Explanation:
        self.deadline.check()
        node = self.memory.root(row)
        for step in self.noise.steps(program):
            if self.memory.total_after(node, step) == math.inf:
                return UNEXPLAINED
            node = node.after(step)
        return self._explained(node)

    def run(self, depth: float, found: Callable[[Found], None]) -> str:
        """Reports each better program, and returns why it stopped."""
        rows, least = self.problem.rows, math.inf
        beam = [Prefix(0.0, None, [self.memory.root(row) for row in rows])]
        for _ in range(int(min(depth, DEEPEST))):
            extensions, beam = self._extensions(beam, depth, least), []
            for extension in extensions:
                stage = extension.statement.step.rule.nonterminal
                if extension.bits >= least:
                    break
                prefix = self._extended(extension)
                assert prefix.program is not None
                if stage == self.grammar.start:
                    explanations = list(
                        itertools.takewhile(
                            lambda e: e is not UNEXPLAINED, map(self._explained, prefix.nodes)
                        )
                    )
                    if len(explanations) == len(rows):
                        least = prefix.bits
                        found(Found(prefix.program, explanations))
                if prefix.program.depth < depth:
                    beam.append(prefix)
            if not beam:
                break
        return f"a beam of {self.noise.width} prefixes proves nothing about other programs"
