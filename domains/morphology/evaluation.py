"""Scoring a model: its segmentations, and its predictions for lexemes that it has not seen."""

from collections.abc import Sequence

from solverlang.domains.morphology.model import Morphology
from solverlang.domains.morphology.tables import Paradigm, Table


def suffix_lengths(model: Morphology, paradigms: Sequence[Paradigm]) -> list[list[int]]:
    """How many segments of each form are its suffix. An exception is left whole."""
    return [
        [
            len(regular) - len(analysis.stem) if form == regular else 0
            for form, regular in zip(paradigm, analysis.regular, strict=True)
        ]
        for paradigm, analysis in zip(paradigms, model.analyse(paradigms), strict=True)
    ]


def accuracy(model: Morphology, table: Table) -> float:
    """The share of the other columns' forms that the rules predict from the first column."""
    headed = [paradigm for paradigm in table.paradigms if paradigm[0]]
    predicted = model.inflect([paradigm[0] or () for paradigm in headed], exceptions=False)
    hits = [
        form == guess
        for paradigm, guesses in zip(headed, predicted, strict=True)
        for form, guess in zip(paradigm[1:], guesses[1:], strict=True)
        if form
    ]
    return sum(hits) / max(1, len(hits))
