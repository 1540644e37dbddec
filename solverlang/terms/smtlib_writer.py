"""Terms as SMT-LIB text."""

import math
import re
import struct
from collections.abc import Iterable
from typing import Any

from solverlang.errors import SolverError
from solverlang.terms import operators as ops
from solverlang.terms.operators import CALL, CONST, FORALL, VAR
from solverlang.terms.rewriting import domain_constraint
from solverlang.terms.semantics import LAST_CHARACTER
from solverlang.terms.sorts import BOOL, FLOAT, REAL, STRING, Sort
from solverlang.terms.term import TRUE, Symbol, Term, postorder


def _character(match: re.Match[str]) -> str:
    if match[0] == '"':
        return '""'
    if ord(match[0]) > LAST_CHARACTER:
        raise SolverError(f"{match[0]!r} is past U+2FFFF, the last character that solvers know")
    return f"\\u{{{ord(match[0]):x}}}"


def literal(value: Any, sort: Sort) -> str:
    if sort is BOOL:
        return "true" if value else "false"
    if sort.width:
        return f"#b{value:0{sort.width}b}"
    if sort is STRING:
        return '"' + re.sub(r'[^ -~]|["\\]', _character, value) + '"'
    if sort is FLOAT:
        if math.isnan(value):
            return "(_ NaN 11 53)"
        digits = f"{int.from_bytes(struct.pack('>d', value)):064b}"
        return f"(fp #b{digits[0]} #b{digits[1:12]} #b{digits[12:]})"
    size = abs(value)
    text = f"(/ {size.numerator}.0 {size.denominator}.0)" if sort is REAL else str(size)
    return f"(- {text})" if value < 0 else text


def _application(term: Term, args: list[str]) -> str:
    text = f"({term.op.smt.format(*term.value) if term.value else term.op.smt} {' '.join(args)})"
    if term.op in (ops.DIV, ops.MOD, ops.RATIO):
        divisor, zero = term.args[1], literal(0, term.sort)
        if divisor.op is not CONST or not divisor.value:
            # SMT-LIB leaves division by zero open, and the solver must agree with folding.
            fallback = args[0] if term.op is ops.MOD else zero
            return f"(ite (= {args[1]} {zero}) {fallback} {text})"
    return text


class Writer:
    """Names terms for one solver, so that each is sent once however often it is used."""

    def __init__(self) -> None:
        self.names: dict[Term, str] = {}
        self.functions: dict[Symbol, str] = {}
        self.variables: list[Term] = []
        self._count = 0

    def _fresh(self, hint: str = "") -> str:
        # Users' names are reduced to letters and digits, so they can never be read as syntax.
        self._count += 1
        hint = re.sub(r"[^A-Za-z0-9_]+", "_", hint)[:40].strip("_")
        return f"v_{hint}!{self._count}" if hint else f"t!{self._count}"

    def define(self, roots: Iterable[Term]) -> list[str]:
        """The commands after which every root has an entry in `names`."""
        commands: list[str] = []
        names = self.names
        terms = postorder(roots, names)
        bound = {name for term in terms if term.op is FORALL for name in term.args[:-1]}
        scopes: dict[Term, frozenset[Term]] = {}  # the bound variables that a term has free
        for term in terms:
            if term.op is CONST:
                names[term] = literal(term.value, term.sort)
            elif term.op is VAR:
                names[term] = self._fresh(term.value.name)
                if term in bound:
                    scopes[term] = frozenset([term])
                else:
                    commands += self._declare(term)
            else:
                if term.op is CALL and term.value[0] not in self.functions:
                    commands.append(self._declare_function(term.value[0]))
                if bound and (free := self._free(term, scopes)):
                    names[term], scopes[term] = self._fresh(), free
                elif term.op is ops.NOT:
                    names[term] = f"(not {names[term.args[0]]})"
                else:
                    text = self._text(term, scopes)
                    name = names[term] = self._fresh()
                    commands.append(f"(define-fun {name} () {term.sort.smt} {text})")
        for term in scopes:
            del names[term]
        return commands

    @staticmethod
    def _free(term: Term, scopes: dict[Term, frozenset[Term]]) -> frozenset[Term]:
        free = frozenset[Term]().union(*[scopes.get(arg, ()) for arg in term.args])
        return free - set(term.args[:-1]) if term.op is FORALL else free

    def _declare(self, name: Term) -> list[str]:
        self.variables.append(name)
        bounds = [f"(assert {self._bounds(name)})"] if domain_constraint(name) is not TRUE else []
        return [f"(declare-fun {self.names[name]} () {name.sort.smt})", *bounds]

    def _bounds(self, name: Term) -> str:
        return inline(domain_constraint(name), self.names)

    def _declare_function(self, function: Symbol) -> str:
        name = self.functions[function] = self._fresh(function.name)
        sorts = " ".join(sort.smt for sort in function.domain)
        return f"(declare-fun {name} ({sorts}) {function.sort.smt})"

    def _text(self, term: Term, scopes: dict[Term, frozenset[Term]]) -> str:
        args = [self.names[arg] for arg in term.args]
        if term.op is CALL:
            name = self.functions[term.value[0]]
            return f"({name} {' '.join(args)})" if args else name
        if term.op is not FORALL:
            return _application(term, args)
        *binders, body = term.args

        def inside(part: Term) -> list[Term]:
            return [] if part.op is FORALL else [arg for arg in part.args if arg in scopes]

        parts = [t for t in postorder([body], children=inside) if t in scopes and t.args]
        lets = "".join(f"(let (({self.names[t]} {self._text(t, scopes)})) " for t in parts)
        sorts = " ".join(f"({self.names[name]} {name.sort.smt})" for name in binders)
        bounds = " ".join(self._bounds(name) for name in binders)
        return f"(forall ({sorts}) (=> (and true {bounds}) {lets}{args[-1]}{')' * len(parts)}))"


def inline(root: Term, names: dict[Term, str]) -> str:
    """A small quantifier-free term as one expression, given names for its variables."""
    texts: dict[Term, str] = {}
    for term in postorder([root]):
        if term.args:
            texts[term] = _application(term, [texts[arg] for arg in term.args])
        else:
            texts[term] = names[term] if term.op is VAR else literal(term.value, term.sort)
    return texts[root]
