"""The commands of a SyGuS file."""

from collections.abc import Callable
from functools import partial

from solverlang.errors import GrammarError
from solverlang.grammar.unrolling import Shape
from solverlang.synthesis.formulas import Unknown
from solverlang.synthesis.sygus.grammars import Function
from solverlang.terms.build import all_of, and_, implies
from solverlang.terms.operators import CALL, CONST
from solverlang.terms.rewriting import Lambda
from solverlang.terms.sexpressions import Form, FormError, parse, unparse
from solverlang.terms.smtlib_reader import Reader, Signature
from solverlang.terms.sorts import BOOL, Sort
from solverlang.terms.term import Term, node, postorder, variable

_IGNORED = ("set-logic", "set-info", "set-option", "set-options", "set-feature", "exit")


def _call(unknown: Unknown, *args: Term) -> Term:
    return node(CALL, args, (unknown.value,))


class File:
    """The functions to find, and the formula that they must satisfy."""

    def __init__(self, text: str) -> None:
        self._reader = Reader(open_division=True)
        self._constraints: list[Term] = []
        self._assumptions: list[Term] = []
        self.functions: list[Function] = []
        self.unknowns: list[Unknown] = []
        self._checked = False
        commands = parse(text)
        for command in commands:
            if not isinstance(command, Form):
                raise FormError(commands.line, f"expected a command in parentheses, not {command}")
            self._run(command, command.line)
        if not self.functions or not self._checked:
            missing = "check-synth" if self.functions else "synth-fun"
            raise FormError(text.rstrip().count("\n") + 1, f"the file ends without a {missing}")
        self.divides = any(function.divides for function in self.functions)
        defined = {unknown.value: unknown.defined for unknown in self.unknowns}
        made = [
            term
            for term in postorder(self._constraints)
            if term.op is CALL and term.value[0] in defined
        ]
        needs = [
            node(CALL, call.args, (defined[call.value[0]],))
            for call in made
            if self.divides and any(a.op is not CONST for a in call.args)
        ]
        self.formula = implies(all_of(self._assumptions), all_of(self._constraints + needs))

    def _new(self, name: str, line: int) -> str:
        if name in self._reader.functions:
            raise FormError(line, f"{name} is declared twice")
        return name

    def _run(self, command: Form, line: int) -> None:
        reader = self._reader
        match command:
            case [str() as name, *_] if name in _IGNORED:
                pass
            case _ if self._checked:
                raise FormError(line, "commands after check-synth are not supported")
            case ["check-synth"]:
                self._checked = True
            case ["define-fun", str() as name, *_]:
                self._new(name, line)
                reader.define(command)
            case ["define-sort", str() as name, sort] | ["define-sort", str() as name, [], sort]:
                reader.sorts[name] = reader.sort(sort, line)
            case ["declare-var" | "declare-primed-var" as kind, str() as name, sort]:
                for declared in (name, f"{name}!")[: 1 + (kind != "declare-var")]:
                    constant = Lambda((), variable(declared, reader.sort(sort, line)))
                    reader.functions[self._new(declared, line)] = Signature((), constant.__call__)
            case ["constraint" | "assume" as kind, expression]:
                (self._constraints if kind == "constraint" else self._assumptions).append(
                    reader.typed(expression, {}, BOOL, line)
                )
            case ["synth-fun", str() as name, parameters, sort, *rules]:
                self._function(
                    name, reader.parameters(parameters, line), reader.sort(sort, line), rules, line
                )
            case ["synth-inv", str() as name, parameters, *rules]:
                self._function(name, reader.parameters(parameters, line), BOOL, rules, line)
            case ["inv-constraint", str(), str(), str(), str()]:
                self._invariant([unparse(part) for part in command[1:]], line)
            case [
                "check-synth"
                | "define-fun"
                | "define-sort"
                | "declare-var"
                | "declare-primed-var"
                | "constraint"
                | "assume"
                | "synth-fun"
                | "synth-inv"
                | "inv-constraint" as kind,
                *_,
            ]:
                raise FormError(line, f"this {kind} has the wrong number or kind of parts")
            case _:
                raise FormError(
                    line, f"the command {unparse(command[0]) if command else '()'} is not supported"
                )

    def _function(
        self,
        name: str,
        parameters: dict[str, Term],
        result: Sort,
        rules: list[Form | str],
        line: int,
    ) -> None:
        try:
            function = Function(self._reader, name, parameters, result, rules, line)
            function.drop_barren_rules()
            unknown = Unknown(name, Shape(function.grammar, function.inputs), function.inputs)
        except GrammarError as error:
            raise FormError(line, str(error)) from None
        self._reader.functions[self._new(name, line)] = Signature(
            unknown.value.domain, partial(_call, unknown)
        )
        self.functions.append(function)
        self.unknowns.append(unknown)

    def _invariant(self, names: list[str], line: int) -> None:
        signatures = [self._reader.functions.get(name) for name in names]
        sorts = signatures[0].sorts if signatures[0] else ()
        now, then = (
            [variable(f"{when} {index}", sort) for index, sort in enumerate(sorts)]
            for when in ("now", "then")
        )
        built: list[Callable[..., Term]] = []
        for name, signature, args in zip(
            names, signatures, (now, now, now + then, now), strict=True
        ):
            if (
                signature is None
                or signature.sorts != tuple(arg.sort for arg in args)
                or signature.build(*args).sort is not BOOL
            ):
                raise FormError(
                    line, f"{name} is not a predicate with the parameters that inv-constraint needs"
                )
            built.append(signature.build)
        invariant, initial, step, safe = built
        self._constraints += [
            implies(initial(*now), invariant(*now)),
            implies(and_(invariant(*now), step(*now, *then)), invariant(*then)),
            implies(invariant(*now), safe(*now)),
        ]
