"""The steps of the rewriting grammar, in words."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import solverlang as sl
from solverlang.domains.morphology.tables import Spelling, Word
from solverlang.grammars.rewriting import ANY, COPIES, NOTHING

Steps = Sequence[tuple[tuple[sl.Program, ...], sl.Program]]


class Worded(NamedTuple):
    """A change is made in some columns, if all the conditions hold."""

    change: str
    place: str
    columns: list[str]
    conditions: list[str]


def _sounds(word: Word, spelling: Spelling) -> str:
    shown = [f"<{s}>" if s in (ANY, *COPIES) else "_" if s == " " else s for s in word]
    return spelling.write(tuple(shown)) or "∅"


def _change(change: sl.Program, spelling: Spelling) -> tuple[str, str]:
    def arrow(old: Word, new: Word) -> str:
        return f"{_sounds(old, spelling)} → {_sounds(new, spelling)}"

    match change.rule.name, change.parts:
        case "ending", (old, new):
            return (
                f"the stem drops {_sounds(old, spelling)} and takes -{_sounds(new, spelling)}",
                "",
            )
        case "in_stem", (site, old, new):
            return arrow(old, new), f"{site} of the stem"
        case "doubling" | "undoubling", (site,):
            return str(change).partition(f" {site}")[0], f"{site} of the stem"
        case "last_in_stem", (old, new):
            return arrow((old,), new), "where it last occurs in the stem"
        case "in_affix", (edge, old, new):
            return arrow(old, new), "at the {1} of the {0}".format(*edge.split())
        case "in_affixes", (old, new):
            return arrow((old,), (new,)), "in affixes"
    return f"the {change.rule.name} is {_sounds(change.parts[0], spelling)}", ""


def _condition(test: sl.Program, spelling: Spelling) -> str:
    (key, named), negated = test.parts, " not " in test.rule.name
    kind, verb = key.rule.nonterminal, "is not" if negated else "is"
    if kind == "Doubled":
        return str(key) if named[0] != negated else str(key).replace(" is ", " is not ")
    if test.rule.name.endswith("class"):
        return f"{key} {verb} [{named}]"
    if kind == "Count":
        values = [str(count) + "+" * (count == 4) for count in named]
    else:
        values = ["absent" if s == NOTHING else _sounds((s,), spelling) for s in named]
    return f"{key} {verb} " + (values[0] if len(values) == 1 else f"one of {{{', '.join(values)}}}")


def worded(steps: Steps, columns: Sequence[str], spelling: Spelling) -> list[Worded]:
    found = []
    for tests, change in steps:
        names, conditions = list(columns), []
        for test in tests:
            if test.parts[0].rule.nonterminal == "Column":
                names = [name for name in names if test.run({"column": name})]
            else:
                conditions.append(_condition(test, spelling))
        found.append(Worded(*_change(change, spelling), names, conditions))
    return found


def _scope(names: Sequence[str], columns: Sequence[str]) -> str:
    others = [column for column in columns if column not in names]
    if len(others) < len(names):
        return f"except in {', '.join(others).upper()}" if others else ""
    return f"in {', '.join(names).upper()}"


def text(steps: Steps, columns: Sequence[str], spelling: Spelling) -> str:
    """Each column's affixes, and then the other steps. Neighbours share their conditions."""
    affixes = {column: {"prefix": "", "stem": "stem", "suffix": ""} for column in columns}
    later: list[Worded] = []
    touched: set[str] = set()
    for (_, change), rule in zip(steps, worded(steps, columns, spelling), strict=True):
        if (
            change.rule.name in ("prefix", "suffix")
            and not rule.conditions
            and touched.isdisjoint(rule.columns)
        ):
            for column in rule.columns:
                (new,) = change.parts
                affixes[column][change.rule.name] = _sounds(new, spelling) if new else ""
        else:
            later.append(rule)
            touched.update(rule.columns)
    width = max(map(len, columns))
    lines = [
        f"{column.upper():{width}} = {' + '.join(filter(None, parts.values()))}"
        for column, parts in affixes.items()
    ]
    lines += ["", "Then, in order:"] * bool(later)
    for number, ((place, names, conditions), rules) in enumerate(
        groupby(later, lambda r: r[1:]), 1
    ):
        head = " ".join(filter(None, [", ".join(rule.change for rule in rules), place]))
        clauses = [head, _scope(names, columns), conditions and f"if {' and '.join(conditions)}"]
        lines.append(f"{number:3}. {', '.join([clause for clause in clauses if clause])}")
    return "\n".join(lines)
