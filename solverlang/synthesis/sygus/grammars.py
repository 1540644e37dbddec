"""A `synth-fun`'s grammar as an `sl.Grammar`, whose programs print as SMT-LIB."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Annotated, Any

from solverlang.grammar.grammar import Grammar
from solverlang.grammar.markers import Nonterminal, Role
from solverlang.grammar.program import Program
from solverlang.grammar.rules import Parameter, Rule
from solverlang.synthesis.denotations import TermFunction
from solverlang.terms.build import all_of, not_
from solverlang.terms.operators import CALL, ITE, VAR
from solverlang.terms.rewriting import Lambda, substitute
from solverlang.terms.sexpressions import Expression, Form, FormError, parse, unparse
from solverlang.terms.smtlib_reader import Reader
from solverlang.terms.smtlib_writer import literal
from solverlang.terms.sorts import BOOL, INT, REAL, STRING, Sort
from solverlang.terms.term import TRUE, Term, postorder, variable
from solverlang.types.annotations import type_of
from solverlang.types.base import Type
from solverlang.types.symbolic import term_of
from solverlang.types.wrapping import bitvec

_CLASSES = {BOOL: bool, INT: int, REAL: Fraction, STRING: str}
_ASSOCIATIVE = ("and", "or", "+")
_NUMBERS = "(Constant $) (+ $ $) (- $ $) (- $) (* $k $) (ite Bool $ $)"
_DEFAULT_RULES = {
    "Bool": "true false (not Bool) (and Bool Bool) (or Bool Bool) (= Bool Bool)",
    "Int": f"0 1 {_NUMBERS} (mod $ $+) (div $ $+)",
    "Real": f"0.0 1.0 {_NUMBERS} (/ $ 2.0)",
    "String": (
        '"" (Constant $) (str.++ $ $) (str.replace $ $ $) (str.substr $ Int Int) (str.from_int '
        "Int) (ite Bool $ $)"
    ),
    "bits": "(Constant $) (bvnot $) (bvneg $) (ite Bool $ $) "
    + " ".join(
        f"(bv{name} $ $)"
        for name in ["and", "or", "xor", "add", "sub", "mul", "udiv", "urem", "shl", "lshr", "ashr"]
    ),
}
_DEFAULT_TESTS = {
    "Bool": "",
    "String": "= str.prefixof str.suffixof str.contains",
    "bits": "= bvult bvslt",
}


def type_for(sort: Sort, line: int) -> Type:
    if not sort.width and sort not in _CLASSES:
        raise FormError(line, f"functions over {sort.smt} are not supported")
    return type_of(bitvec(sort.width) if sort.width else _CLASSES[sort])


def _default_rules(
    result: Sort, parameters: dict[str, Term], line: int
) -> list[tuple[str, Sort, list[Expression]]]:
    """The grammar of a function that has none: the linear terms over its sorts."""
    sorts = dict.fromkeys([result, BOOL, *[parameter.sort for parameter in parameters.values()]])
    sorts |= dict.fromkeys([INT] * (STRING in sorts))
    names = {sort: f" {sort.name}" for sort in sorts}  # no symbol of a file starts with a space
    groups: list[tuple[str, Sort, list[Expression]]] = []

    def rules(text: str, sort: Sort) -> list[Expression]:
        spellings = {
            "$": names[sort],
            "$k": f"{names[sort]} constant",
            "$+": " divisor",
            "Bool": names[BOOL],
            "Int": names.get(INT, ""),
        }

        def spelled(part: Expression) -> Expression:
            if isinstance(part, str):
                return spellings.get(part, part)
            return Form(
                ["Constant", parse(sort.smt)[0]] if part[0] == "Constant" else map(spelled, part)
            )

        return [spelled(part) for part in parse(text)]

    for sort in sorts:
        own = rules(_DEFAULT_RULES["bits" if sort.width else sort.smt], sort)
        groups.append(
            (names[sort], sort, [*[name for name, p in parameters.items() if p.sort is sort], *own])
        )
    for sort in sorts:
        tests = _DEFAULT_TESTS.get("bits" if sort.width else sort.smt, "<= < = >=").split()
        groups[list(sorts).index(BOOL)][2].extend(
            rules(" ".join(f"({test} $ $)" for test in tests), sort)
        )
        if sort in (INT, REAL):
            groups.append((f"{names[sort]} constant", sort, rules("(Constant $)", sort)))
        for other in [other for other in sorts if sort.width and other.width and other is not sort]:
            gap = other.width - sort.width
            heads = (
                [
                    f"extract {low + sort.width - 1} {low}"
                    for low in dict.fromkeys([*range(0, gap, sort.width), gap])
                ]
                if gap > 0
                else [f"zero_extend {-gap}", f"sign_extend {-gap}"]
            )
            groups[list(sorts).index(sort)][2].extend(
                Form([parse(f"(_ {head})")[0], names[other]]) for head in heads
            )
        if sort is STRING:
            groups[list(sorts).index(INT)][2].extend(
                rules("(str.len $) (str.to_int $) (str.indexof $ $ Int)", sort)
            )
    return groups + [(" divisor", INT, [str(n) for n in range(2, 17)])] * (INT in sorts)


def _mentions(part: Expression, names: set[str]) -> bool:
    return (
        part in names if isinstance(part, str) else any(_mentions(inner, names) for inner in part)
    )


def _let_bound(part: Expression) -> Iterator[str]:
    if isinstance(part, Form):
        if part[:1] == ["let"] and len(part) == 3:
            yield from (unparse(binding[0]) for binding in part[1] if binding)
        for inner in part:
            yield from _let_bound(inner)


class Function:
    """One function to synthesize."""

    def __init__(
        self,
        reader: Reader,
        name: str,
        parameters: dict[str, Term],
        result: Sort,
        rules: list[Any],
        line: int,
    ) -> None:
        self.name, self.parameters, self.result, self.line = name, parameters, result, line
        self.inputs = {key: type_for(parameter.sort, line) for key, parameter in parameters.items()}
        self._reader, self._free_form = reader, not rules
        groups = self._groups(rules) if rules else _default_rules(result, parameters, line)
        self._sorts = {nonterminal: sort for nonterminal, sort, _ in groups}
        start = "Start" if len(rules) == 1 and "Start" in self._sorts else groups[0][0]
        if self._sorts[start] is not result:
            raise FormError(
                line,
                f"the grammar of {name} starts with sort {self._sorts[start].smt}, not "
                f"{result.smt}",
            )
        self.grammar = Grammar(Annotated[type_for(result, line).python, Nonterminal(start)])
        self.divides = False
        self.abridged = False  # whether productions were left out, so that nothing is infeasible
        local = {
            name
            for _, _, productions in groups
            for part in productions
            for name in _let_bound(part)
        }
        self._shapes: dict[str, Expression] = {}
        for nonterminal, sort, productions in groups:
            for production in productions:
                where = getattr(production, "line", 0) or line
                match production:
                    case ["Variable" | "InputVariable", wanted]:
                        for key, parameter in parameters.items():
                            if parameter.sort is reader.sort(wanted, where):
                                self._add(nonterminal, sort, key, where)
                    case _ if _mentions(
                        production, {"let", "LocalVariable", *local} - parameters.keys()
                    ):
                        self.abridged = True  # a `let` adds brevity, but seldom anything else
                    case _:
                        self._add(nonterminal, sort, production, where)
        self.grammar.declared |= self.inputs

    def drop_barren_rules(self) -> None:
        """Published grammars have nonterminals that derive nothing, and solvers let them pass."""
        heights = self.grammar.heights
        if heights[self.grammar.start] < math.inf:
            barren = [
                rule.name
                for rule in self.grammar
                if any(heights.get(child) == math.inf for child in rule.children)
            ]
            self.grammar = self.grammar.without(*barren)

    def _groups(self, rules: list[Any]) -> list[tuple[str, Sort, list[Expression]]]:
        groups = []
        if len(rules) > 2 or not isinstance(rules[-1], Form) or not rules[-1]:
            raise FormError(
                self.line, f"the grammar of {self.name} must be a list of (name sort (rules))"
            )
        for group in rules[-1]:
            match group:
                case [str() as name, sort, Form() as productions] if name not in self.parameters:
                    groups.append((name, self._reader.sort(sort, group.line), list(productions)))
                case _:
                    raise FormError(
                        getattr(group, "line", self.line),
                        "expected (name sort (rules)), with a name that no parameter has",
                    )
        return groups

    def _add(self, nonterminal: str, sort: Sort, production: Expression, line: int) -> None:
        parameters: dict[str, Parameter] = {}
        scope: dict[str, Term] = {}

        def slot(name: str, role: Role, of: Sort, child: str = "") -> str:
            parameters.setdefault(name, Parameter(name, role, type_for(of, line), child))
            scope[name] = scope.get(name) or variable(name, of)
            return name

        def marked(part: Expression) -> Expression:
            match part:
                case str() if part in self._sorts:
                    return slot(f" {len(parameters)}", Role.CHILD, self._sorts[part], part)
                case str():
                    return (
                        slot(part, Role.INPUT, self.parameters[part].sort)
                        if part in self.parameters
                        else part
                    )
                case ["Constant", wanted]:
                    return slot(f" {len(parameters)}", Role.HOLE, self._reader.sort(wanted, line))
                case ["_", *_] | []:
                    return part
            copy = Form([part[0], *map(marked, part[1:])])
            copy.line = line
            return copy

        shape = marked(production)
        body = self._reader.typed(shape, scope, sort, line)
        # What division by zero gives is open, so a program that does it has no value.
        unspecified = set((self._reader.by_zero or {}).values())
        splits = [
            t
            for t in postorder([body])
            if t.op is ITE and t.args[1].op is CALL and t.args[1].value[0] in unspecified
        ]
        closed: dict[Term, Term] = {}
        for split in splits:
            closed[split] = substitute(split.args[2], closed)
        defined = (
            TRUE
            if self._free_form
            else all_of(not_(substitute(split.args[0], closed)) for split in splits)
        )
        self.divides |= defined is not TRUE
        meaning = Lambda(tuple(scope.values()), substitute(body, closed))
        if any(t.op is CALL and t.value[0] in unspecified for t in postorder([meaning.body])):
            self.abridged = True  # it always divides by zero
            return
        if any(
            t.op is CALL or (t.op is VAR and t not in meaning.parameters)
            for t in postorder([meaning.body])
        ):
            raise FormError(
                line,
                "a grammar that uses a declared variable, or another function to find, is not "
                "supported",
            )
        result, name = type_for(sort, line), f"{len(self._shapes)}: {unparse(production)}"
        self._shapes[name] = shape
        self.grammar.add(
            Rule(
                name,
                TermFunction(meaning, result.python, defined),
                nonterminal,
                result,
                list(parameters.values()),
            )
        )

    def expression(self, program: Program) -> Expression:
        parts = {
            slot.name: self.expression(p) if slot.is_child else _constant(p)
            for slot, p in zip(program.rule.slots, program.parts, strict=True)
        }

        def filled(part: Expression) -> Expression:
            if isinstance(part, str):
                return parts.get(part, part)
            items = [part[0], *map(filled, part[1:])]
            if self._free_form and items[0] in _ASSOCIATIVE:
                items[1:] = [
                    x
                    for item in items[1:]
                    for x in (
                        item[1:] if item[0] == items[0] and isinstance(item, Form) else [item]
                    )
                ]
            return Form(items)

        return filled(self._shapes[program.rule.name])

    def definition(self, program: Program) -> str:
        parameters = " ".join(
            f"({name} {parameter.sort.smt})" for name, parameter in self.parameters.items()
        )
        return (
            f"(define-fun {self.name} ({parameters}) {self.result.smt} "
            f"{unparse(self.expression(program))})"
        )


def _constant(value: Any) -> str:
    term = term_of(value)
    return literal(term.value, term.sort)
