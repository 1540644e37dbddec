"""Terms to and from pySMT's formulas."""

import re
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from solverlang.errors import SolverError
from solverlang.terms import build
from solverlang.terms import operators as ops
from solverlang.terms.rewriting import domain_constraint
from solverlang.terms.sexpressions import parse
from solverlang.terms.smtlib_reader import Reader, Signature
from solverlang.terms.sorts import BOOL, INT, REAL, STRING, Sort
from solverlang.terms.term import Symbol, Term, const, postorder, symbol, variable

_METHODS = {
    "not": "Not",
    "and": "And",
    "or": "Or",
    "ite": "Ite",
    "eq": "EqualsOrIff",
    "le": "LE",
    "add": "Plus",
    "sub": "Minus",
    "mul": "Times",
    "to_real": "ToReal",
    "ratio": "Div",
    "bvnot": "BVNot",
    "bvneg": "BVNeg",
    "bvand": "BVAnd",
    "bvor": "BVOr",
    "bvxor": "BVXor",
    "bvadd": "BVAdd",
    "bvsub": "BVSub",
    "bvmul": "BVMul",
    "bvudiv": "BVUDiv",
    "bvurem": "BVURem",
    "bvsdiv": "BVSDiv",
    "bvsrem": "BVSRem",
    "bvsmod": "BVSMod",
    "bvshl": "BVLShl",
    "bvlshr": "BVLShr",
    "bvashr": "BVAShr",
    "bvule": "BVULE",
    "bvsle": "BVSLE",
    "zero_extend": "BVZExt",
    "sign_extend": "BVSExt",
    "extract": "BVExtract",
    "from_bits": "BVToNatural",
    "concat": "StrConcat",
    "length": "StrLength",
    "substring": "StrSubstr",
    "find": "StrIndexOf",
    "contains": "StrContains",
    "prefix": "StrPrefixOf",
    "suffix": "StrSuffixOf",
    "replace": "StrReplace",
    "parse": "StrToInt",
    "digits": "IntToStr",
}


class Exporter:
    """Converts terms to formulas of one pySMT environment.

    `side` collects what the formulas rely on: the bounds of variables, and the definitions of
    quotients, which pySMT has no operator for.
    """

    def __init__(self, environment: Any, name: Callable[[str], str] = str) -> None:
        self.manager, self._types = environment.formula_manager, environment.type_manager
        self.formulas: dict[Term, Any] = {}
        self.side: list[Any] = []
        self._name = name
        self._functions: dict[Symbol, Any] = {}
        self._taken: set[str] = set()

    def _type(self, sort: Sort) -> Any:
        if sort.width:
            return self._types.BVType(sort.width)
        if sort not in (BOOL, INT, REAL, STRING):
            raise SolverError(f"pySMT has no sort for {sort.name.lower()} terms")
        return getattr(self._types, sort.name)()

    def _symbol(self, hint: str, kind: Any) -> Any:
        name = self._name(hint)
        known = self.manager.symbols
        while name in self._taken or (name in known and known[name].symbol_type() != kind):
            name += f"_{len(self._taken)}"
        self._taken.add(name)
        return self.manager.Symbol(name, kind)

    def __call__(self, root: Term) -> Any:
        terms = postorder([root], self.formulas)
        bound = {name for term in terms if term.op is ops.FORALL for name in term.args[:-1]}
        for term in terms:
            if bound and term.op in (ops.DIV, ops.MOD):
                raise SolverError("pySMT has no integer division to put under a quantifier")
            self.formulas[term] = self._convert(term, [self.formulas[arg] for arg in term.args])
            if term.op is ops.VAR and term not in bound:
                self.side.append(self(domain_constraint(term)))
        return self.formulas[root]

    def _convert(self, term: Term, args: list[Any]) -> Any:
        manager, op, sort = self.manager, term.op, term.sort
        if op is ops.VAR:
            return self._symbol(term.value.name, self._type(sort))
        if op is ops.CONST:
            self._type(sort)
            if sort.width:
                return manager.BV(term.value, sort.width)
            return getattr(manager, sort.name.title())(term.value)
        if op is ops.CALL:
            (function,) = term.value
            if function not in self._functions:
                kind = self._types.FunctionType(
                    self._type(sort), [*map(self._type, function.domain)]
                )
                self._functions[function] = self._symbol(function.name, kind)
            return manager.Function(self._functions[function], args)
        if op is ops.FORALL:
            bounds = manager.And([self(domain_constraint(name)) for name in term.args[:-1]])
            return manager.ForAll(args[:-1], manager.Implies(bounds, args[-1]))
        if op in (ops.DIV, ops.MOD):
            return self._divided(*args)[op is ops.MOD]
        if op is ops.RATIO:
            zero = manager.Real(0)
            return manager.Ite(manager.Equals(args[1], zero), zero, manager.Div(*args))
        if op.name not in _METHODS:
            raise SolverError(f"pySMT does not support {op.smt.format(*term.value)}")
        return getattr(manager, _METHODS[op.name])(*args, *term.value[::-1])

    def _divided(self, a: Any, b: Any) -> tuple[Any, Any]:
        m, zero = self.manager, self.manager.Int(0)
        quotient, remainder = (
            self._symbol(name, self._type(INT)) for name in ("quotient", "remainder")
        )
        smaller = m.And(
            m.LE(zero, remainder), m.Or(m.LT(remainder, b), m.LT(m.Plus(remainder, b), zero))
        )
        self.side.append(m.Equals(a, m.Plus(m.Times(b, quotient), remainder)))
        self.side.append(m.Ite(m.Equals(b, zero), m.Equals(quotient, zero), smaller))
        return quotient, remainder


def to_pysmt(term: Term) -> tuple[Any, Any]:
    """The term in pySMT's current environment, and a formula to assert along with it."""
    try:
        from pysmt.environment import get_env
    except ImportError:
        raise SolverError('this needs pySMT; run: pip install "solverlang[smtlib]"') from None

    exporter = Exporter(get_env())
    return exporter(term), exporter.manager.And(exporter.side)


def from_pysmt(formula: Any, names: dict[str, Term] | None = None) -> Term:
    """The term for a pySMT formula. `names` gives the terms of its symbols, and gains new ones."""
    names = {} if names is None else names
    reader = Reader()
    terms: dict[Any, Term] = {}

    def sort(kind: Any) -> Sort:
        return reader.sort(parse(kind.as_smtlib(funstyle=False))[0], 1)

    def convert(node: Any) -> Term:
        args = [terms[arg] for arg in node.args()]
        if node.is_symbol():
            name = node.symbol_name()
            return names.setdefault(
                name, names.get(name) or variable(name, sort(node.symbol_type()))
            )
        if node.is_quantifier():
            bound = [convert(name) for name in node.quantifier_vars()]
            flip = build.not_ if node.is_exists() else lambda term: term
            return flip(build.apply(ops.FORALL, *bound, flip(args[0])))
        if node.is_string_constant() or node.is_real_constant():
            value = node.constant_value()
            return const(value, STRING) if isinstance(value, str) else const(Fraction(value), REAL)
        if node.is_function_application():
            name = node.function_name().symbol_name()
            if name not in reader.functions:
                function = symbol(name, sort(node.get_type()), tuple(arg.sort for arg in args))
                reader.functions[name] = Signature(
                    function.domain, lambda *xs: build.apply(ops.CALL, *xs, indices=(function,))
                )
            return reader.functions[name].build(*args)
        return _through_text(node, args, reader)

    stack = [formula]
    while stack:
        if missing := [arg for arg in stack[-1].args() if arg not in terms]:
            stack += missing
        elif (node := stack.pop()) not in terms:
            terms[node] = convert(node)
    return terms[formula]


def _through_text(node: Any, args: list[Term], reader: Reader) -> Term:
    """One operator, by its SMT-LIB spelling over placeholder arguments."""
    from pysmt.environment import get_env
    from pysmt.smtlib.printers import to_smtlib

    manager = get_env().formula_manager
    holders = [
        manager.Symbol(f"_{i}_{re.sub('[^A-Za-z0-9]', '', str(a.get_type()))}", a.get_type())
        for i, a in enumerate(node.args())
    ]
    shell = (
        manager.create_node(node.node_type(), tuple(holders), node._content.payload)
        if args
        else node
    )
    scope = {holder.symbol_name(): arg for holder, arg in zip(holders, args, strict=True)}
    return reader.term(parse(to_smtlib(shell, daggify=False))[0], scope, 1)
