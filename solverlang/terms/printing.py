"""Terms as text that a person can read, at any size."""

from collections import Counter

from solverlang.terms.operators import CALL, CONST, VAR
from solverlang.terms.term import Term, postorder

_INFIX = {
    "and": "and",
    "or": "or",
    "eq": "==",
    "le": "<=",
    "bvule": "<=u",
    "bvsle": "<=s",
    "add": "+",
    "bvadd": "+",
    "sub": "-",
    "bvsub": "-",
    "mul": "*",
    "bvmul": "*",
    "bvand": "&",
    "bvor": "|",
    "bvxor": "^",
    "bvshl": "<<",
    "ratio": "/",
    "concat": "+",
}


def _layout(term: Term, args: list[str]) -> str:
    name = term.op.name
    if term.op is CONST:
        return repr(term.value)
    if term.op is VAR:
        return str(term.value.name)
    if name in _INFIX:
        return "(" + f" {_INFIX[name]} ".join(args) + ")"
    if name == "ite":
        return f"({args[1]} if {args[0]} else {args[2]})"
    if name == "not":
        return f"(not {args[0]})"
    if term.op is CALL:
        return f"{term.value[0].name}({', '.join(args)})"
    return f"{name}({', '.join([*args, *map(str, term.value)])})"


def show(root: Term, most_nodes: int = 40) -> str:
    """Python-like text. Shared parts are named once, and what is far from the root is `...`."""
    near = {root: None}
    frontier = [root]
    while frontier and len(near) < most_nodes:
        for arg in frontier.pop(0).args[:most_nodes]:
            if arg not in near:
                near[arg] = None
                frontier.append(arg)
    uses = Counter(arg for term in near for arg in term.args)
    texts: dict[Term, str] = {}
    named: list[str] = []
    for term in postorder([root], children=lambda term: [a for a in term.args if a in near]):
        args = [texts.get(arg, "...") for arg in term.args[:most_nodes]]
        texts[term] = _layout(term, args + ["..."] * (len(term.args) > most_nodes))
        if term.args and uses[term] > 1:
            named.append(f"t{len(named) + 1} = {texts[term]}")
            texts[term] = f"t{len(named)}"
    text = texts[root] + (" where " + ", ".join(named) if named else "")
    size = len(postorder([root]))
    return text if size == len(near) else f"{text} [{size:,} nodes]"
