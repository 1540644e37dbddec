"""The paper's noise model, in which any form may be an exception; and the stems worth trying."""

import math
from collections.abc import Callable, Iterator

import solverlang as sl
from solverlang.domains.morphology.tables import Paradigm, Word
from solverlang.grammars.inflection import word_bits

EXCEPTION_RATE = 0.1
_REGULAR, _IRREGULAR = -math.log2(1 - EXCEPTION_RATE), -math.log2(EXCEPTION_RATE)


def whole_form_bits(output: Word, form: Word, sounds: int) -> float:
    return _REGULAR if output == form else _IRREGULAR + word_bits(len(form), sounds)


def noise_model(sounds: int) -> Callable[[tuple[Word, ...], Paradigm], None]:
    def noise(output: tuple[Word, ...], observed: Paradigm) -> None:
        for column, form in enumerate(observed):
            if form is not None:
                sl.cost(whole_form_bits(output[column], form, sounds))

    return noise


def starts(paradigm: Paradigm) -> list[Word]:
    found = (form[:end] for form in paradigm if form for end in range(len(form), 0, -1))
    return list(dict.fromkeys(found))


def _stems(paradigm: Paradigm) -> Iterator[dict[str, Word]]:
    return ({"stem": stem} for stem in starts(paradigm))


# A stem that starts no form makes every form an exception, which one sound does as cheaply.
STEMS = sl.Hints(_stems, complete=True)
