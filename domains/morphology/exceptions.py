"""The noise model, in which any form may be an exception; and the stems worth trying."""

import math
from collections.abc import Callable, Iterator

from solverlang.domains.morphology.tables import Paradigm, Word
from solverlang.grammars.inflection import word_bits

import solverlang as sl

EXCEPTION_RATE = 0.1


def noise_model(sounds: int) -> Callable[[tuple[Word, ...], Paradigm], None]:
    regular, irregular = -math.log2(1 - EXCEPTION_RATE), -math.log2(EXCEPTION_RATE)

    def noise(output: tuple[Word, ...], observed: Paradigm) -> None:
        for column, form in enumerate(observed):
            if form is not None:
                sl.cost(
                    regular if output[column] == form else irregular + word_bits(len(form), sounds)
                )

    return noise


def _stems(paradigm: Paradigm) -> Iterator[dict[str, Word]]:
    prefixes = (form[:end] for form in paradigm if form for end in range(len(form), 0, -1))
    return ({"stem": stem} for stem in dict.fromkeys(prefixes))


# A stem that starts no form makes every form an exception, which one sound does as cheaply.
STEMS = sl.Hints(_stems, complete=True)
