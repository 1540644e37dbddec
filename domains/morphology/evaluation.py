"""Scoring a model: its segmentations, and its predictions for lexemes that it has not seen."""

from collections.abc import Sequence
from typing import NamedTuple

import solverlang as sl
from solverlang.domains.morphology.model import Morphology
from solverlang.domains.morphology.tables import Paradigm, Table


class Evaluation(NamedTuple):
    """Shares of forms that were predicted from one column, with nothing remembered."""

    given: str
    lexemes: int
    forms: int
    accuracy: float
    rules_accuracy: float  # without minor patterns
    columns: dict[str, float]
    bits: float  # of a lexeme's stem and noise, on average
    seen: int  # lexemes that the model was learned from, which make the figures too good


def suffix_lengths(model: Morphology, paradigms: Sequence[Paradigm]) -> list[list[int]]:
    """How many segments of each form are its suffix."""
    return [[len(parts.suffix) if parts else 0 for parts in row] for row in model.cut(paradigms)]


def _hits(
    model: Morphology, table: Table, column: str | None, patterns: bool
) -> dict[str, list[bool]]:
    index = model.column(column)
    rows = [paradigm for paradigm in table.under(model.columns).paradigms if paradigm[index]]
    given = model.given([paradigm[index] or () for paradigm in rows], column)
    pairs = list(zip(rows, model.complete(given, False, patterns), strict=True))
    hits = {
        name: [seen[place] == guess[place] for seen, guess in pairs if seen[place]]
        for place, name in enumerate(model.columns)
        if place != index
    }
    if not any(hits.values()):
        raise sl.InputError(f"no lexeme has both its {model.columns[index]} and another form")
    return {name: found for name, found in hits.items() if found}


def _share(hits: dict[str, list[bool]]) -> float:
    return sum(map(sum, hits.values())) / sum(map(len, hits.values()))


def accuracy(model: Morphology, table: Table, column: str | None = None) -> float:
    """The share of the other columns' forms that are predicted from one, by default the first."""
    return _share(_hits(model, table, column, True))


def evaluate(model: Morphology, table: Table, column: str | None = None) -> Evaluation:
    """Accuracy by column and by rules alone, and bits, on a table with the model's columns."""
    hits = _hits(model, table, column, True)
    rows = [paradigm for paradigm in table.under(model.columns).paradigms if any(paradigm)]
    known = {paradigm for _, paradigm in model.lexicon}
    return Evaluation(
        model.columns[model.column(column)],
        len(rows),
        sum(map(len, hits.values())),
        _share(hits),
        _share(_hits(model, table, column, False)),
        {name: sum(found) / len(found) for name, found in hits.items()},
        sum(found.bits for found in model.analyse(rows)) / len(rows),
        sum(paradigm in known for paradigm in rows),
    )
