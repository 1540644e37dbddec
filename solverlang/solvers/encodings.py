"""Exact translations of a formula into the theory in which solvers are fastest on it."""

from collections.abc import Sequence
from typing import Any

from solverlang.terms import operators as ops
from solverlang.terms.build import and_, any_of, apply, bits, eq, integer, ite, not_, resize
from solverlang.terms.finite import Finite
from solverlang.terms.intervals import signed_width
from solverlang.terms.operators import CONST, VAR
from solverlang.terms.rewriting import Model, rebuilt
from solverlang.terms.semantics import signed
from solverlang.terms.sorts import ATOM, BOOL, INT, bits_sort
from solverlang.terms.term import Term, postorder, variable


class Encoding:
    """Leaves terms as they are. Subclasses override `_leaf`, `_application` and `_decoded`."""

    def __init__(self) -> None:
        self.encoded: dict[Term, Term] = {}
        self.domains: dict[Term, Term] = {}  # for each new variable, what keeps it in range
        self._names: list[Term] = []

    def encode(self, roots: Sequence[Term]) -> tuple[list[Term], list[Term]]:
        """The roots, and the constraints on new variables that must be asserted with them."""
        encoded = self.encoded
        names: list[Term] = []
        bound: set[Term] = set()
        for term in postorder(roots, encoded):
            if not term.args:
                encoded[term] = self._leaf(term)
                names += [term] * (term.op is VAR)
                continue
            args = [encoded[arg] for arg in term.args]
            if term.op is ops.FORALL:
                bound.update(term.args[:-1])
                outside = [not_(self.domains[x]) for x in term.args[:-1] if x in self.domains]
                args[-1] = any_of([*outside, args[-1]])
            encoded[term] = self._application(term, args)
        free = [name for name in names if name not in bound]
        self._names += free
        constraints = [self.domains[name] for name in free if name in self.domains]
        return [encoded[root] for root in roots], constraints

    def decode(self, model: Model) -> Model:
        values = {name: self._decoded(name, model) for name in self._names}
        return Model(values, model.functions)

    def _leaf(self, term: Term) -> Term:
        return term

    def _application(self, term: Term, args: list[Term]) -> Term:
        return rebuilt(term, args)

    def _decoded(self, name: Term, model: Model) -> Any:
        return model[self.encoded[name]]


class NumberedAtoms(Encoding):
    """Atoms as integers. Their values are already numbers when they reach a worker."""

    def _leaf(self, term: Term) -> Term:
        if term.sort is not ATOM:
            return term
        if term.op is CONST:
            return integer(term.value)
        codes = term.value.domain
        name = variable(term.value.name, INT, min(codes), max(codes))
        if len(codes) <= name.high - name.low:
            self.domains[term] = any_of(eq(name, integer(code)) for code in codes)
        return name


class CountersAsCases(Encoding):
    """Tests on lengths, counters and stack pointers as Boolean structure, in place of adders.

    These are the terms that only ever merge and step constants.
    """

    def __init__(self) -> None:
        super().__init__()
        self._finite = Finite(most_values=24, most_combinations=48, split_variables=False)

    def _application(self, term: Term, args: list[Term]) -> Term:
        result = rebuilt(term, args)
        return (
            self._finite.lower(result)
            if result.sort is BOOL and result.op is not ops.FORALL
            else result
        )


class BitsAsIntegers(Encoding):
    """Bit-vectors that are only compared, as integers: orders are far easier than circuits."""

    def __init__(self, is_signed: bool) -> None:
        super().__init__()
        self._signed = is_signed

    def _leaf(self, term: Term) -> Term:
        if not (width := term.sort.width):
            return term
        if term.op is CONST:
            return integer(signed(width, term.value) if self._signed else term.value)
        least = -(1 << width - 1) if self._signed else 0
        return variable(term.value.name, INT, least, least + (1 << width) - 1)

    def _application(self, term: Term, args: list[Term]) -> Term:
        return apply(ops.LE, *args) if term.op in (ops.BVULE, ops.BVSLE) else rebuilt(term, args)

    def _decoded(self, name: Term, model: Model) -> Any:
        value = model[self.encoded[name]]
        return value % (1 << name.sort.width) if name.sort.width else value


class IntegersAsBits(Encoding):
    """Bounded integers as signed bit-vectors, each wide enough never to overflow."""

    _RING = {ops.ADD: ops.BVADD, ops.SUB: ops.BVSUB, ops.MUL: ops.BVMUL}  # noqa: RUF012

    def _leaf(self, term: Term) -> Term:
        if term.sort is not INT:
            return term
        width = signed_width(term)
        if term.op is CONST:
            return bits(term.value, width)
        natural = term.low >= 0 and width > 1
        name = resize(variable(term.value.name, bits_sort(width - natural)), width, signed=False)
        lower, upper = bits(term.low, width), bits(term.high, width)
        self.domains[term] = and_(apply(ops.BVSLE, lower, name), apply(ops.BVSLE, name, upper))
        return name

    def _application(self, term: Term, args: list[Term]) -> Term:
        op = term.op

        def sized(width: int) -> list[Term]:
            pairs = zip(term.args, args, strict=True)
            return [resize(new, width, True) if old.sort is INT else new for old, new in pairs]

        if op is ops.FORALL:
            names = [arg.args[0] if arg.op is ops.ZERO_EXTEND else arg for arg in args[:-1]]
            return apply(op, *names, args[-1])
        if op is ops.FROM_BITS:
            return resize(args[0], signed_width(term), signed=False)
        if term.args[-1].sort is not INT:
            return rebuilt(term, args)
        if op is ops.TO_BITS:
            return sized(term.sort.width)[0]
        if op is ops.ITE or op in self._RING:
            return apply(self._RING.get(op, op), *sized(signed_width(term)))
        width = max(arg.sort.width for arg in args)
        if op is ops.EQ or op is ops.LE:
            return apply(ops.BVSLE if op is ops.LE else op, *sized(width))
        return resize(self._divided(term, *sized(width + 2)), signed_width(term), signed=True)

    @staticmethod
    def _divided(term: Term, a: Term, b: Term) -> Term:
        zero = bits(0, a.sort.width)
        if term.args[0].low >= 0 and term.args[1].low > 0:
            return apply(ops.BVUDIV if term.op is ops.DIV else ops.BVUREM, a, b)
        remainder = apply(ops.BVSMOD, a, ite(apply(ops.BVSLE, zero, b), b, apply(ops.BVNEG, b)))
        if term.op is ops.MOD:
            return remainder
        return ite(eq(b, zero), zero, apply(ops.BVSDIV, apply(ops.BVSUB, a, remainder), b))

    def _decoded(self, name: Term, model: Model) -> Any:
        value = model[self.encoded[name]]
        return signed(self.encoded[name].sort.width, value) if name.sort is INT else value
