"""What a model needs of its learned rules, whichever grammar they are in."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self

import solverlang as sl
from solverlang.domains.morphology.features import Sounds
from solverlang.domains.morphology.tables import Paradigm, Spelling, Word
from solverlang.grammars.rewriting import Parts


class Derived(NamedTuple):
    """A regular form, and the steps or the case that made it."""

    parts: Parts
    path: tuple[Any, ...]


class Rules(ABC):
    """A program from a stem to its forms. `settings` has what else its grammar is built from."""

    name: str
    program: sl.Program
    base = 0  # the column from whose forms `stem_of` reads stems

    def __init__(self, columns: tuple[str, ...], sounds: Sounds, tree: Any, settings: Any) -> None:
        self.columns, self.sounds, self.settings = columns, sounds, settings

    def with_sounds(self, sounds: Sounds) -> Self:
        """The same program, in a grammar that has more sounds."""
        return type(self)(self.columns, sounds, self.program.to_json(), self.settings)

    @abstractmethod
    def derive(self, stem: Word, column: int) -> Derived: ...

    def rivals(self, stem: Word, column: int, path: tuple[Any, ...]) -> list[tuple[Any, Word]]:
        """For each part of a path that a lexeme could be exempt from, the form that it then has."""
        return []

    @abstractmethod
    def stem_of(self, form: Word) -> Word: ...

    @abstractmethod
    def form_bits(self, regular: Word, form: Word) -> float:
        """The noise model."""

    def stems(self, paradigm: Paradigm) -> list[Word]:
        """The stems worth trying for a paradigm, if the rules can tell."""
        return [self.stem_of(form)] if (form := paradigm[self.base]) else []

    def cut(self, stem: Word, column: int, form: Word) -> Parts:
        """A form's prefix, stem and suffix. An exception is left whole."""
        parts = self.derive(stem, column).parts
        return parts if parts.form == form else Parts((), form, ())

    @abstractmethod
    def listed(self, spelling: Spelling) -> Any:
        """The rules, for JSON."""

    @abstractmethod
    def text(self, spelling: Spelling) -> str: ...
