"""Learned rules with their lexicon: learning them, using them, and saving them."""

import math
import re
import time
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import solverlang as sl
from solverlang.domains.morphology import features, paper, rich
from solverlang.domains.morphology.features import Sounds
from solverlang.domains.morphology.rules import Rules
from solverlang.domains.morphology.tables import LONGEST_WORD, Paradigm, Spelling, Table, Word
from solverlang.files import FilePath, load_json, save_json
from solverlang.grammars.inflection import word_bits
from solverlang.grammars.rewriting import Parts

if TYPE_CHECKING:
    from solverlang.domains.morphology.patterns import Patterns

FORMAT, VERSION = "solverlang morphology model", 1
GRAMMARS: dict[str, type[Rules]] = {"rich": rich.RichRules, "paper": paper.PaperRules}
_REMEMBERED = 0.99  # the probability that a known form is meant as the known lexeme
Lexeme = tuple[Word, Paradigm]  # a stem, and the forms that were seen


class Analysis(NamedTuple):
    """A paradigm's stem, the forms that the rules give it, and the bits of the stem and noise."""

    stem: Word
    regular: tuple[Word, ...]
    bits: float


class Segmented(NamedTuple):
    """A form's column and parts, and the first-column form of its lexeme."""

    column: str
    parts: Parts
    first: Word


class Morphology:
    """Rules from a stem to its forms, and the lexemes that they were learned from."""

    def __init__(
        self,
        rules: Rules,
        spelling: Spelling,
        lexicon: Sequence[Lexeme],
        trust: Sequence[float] = (),
    ) -> None:
        self.trust = trust
        self.learned, self.spelling, self.lexicon = rules, spelling, lexicon
        self.program, self.columns, self.sounds = rules.program, rules.columns, rules.sounds

    def column(self, name: str | None) -> int:
        """The index of a column, in any case. None is the first."""
        for same in (str, str.casefold):
            if same(name or self.columns[0]) in (names := list(map(same, self.columns))):
                return names.index(same(name or self.columns[0]))
        raise sl.InputError(
            f"there is no column {name!r}; the columns are {', '.join(self.columns)}"
        )

    def read(self, text: str) -> Word:
        """A typed form, with spaces between its sounds or without, whichever the table had."""
        word = self.spelling.read(text)
        if self.spelling.spaced and len(word) == 1:
            known = sorted(self.sounds, key=len, reverse=True)
            return tuple(re.findall("|".join([*map(re.escape, known), "."]), word[0]))
        return word[::2] if " " not in self.sounds and set(word[1::2]) == {" "} else word

    def _for(self, paradigms: Iterable[Paradigm]) -> "Morphology":
        """This model, or a copy that also has these forms' sounds."""
        words = {form for paradigm in paradigms for form in paradigm if form}
        if any(len(word) > LONGEST_WORD for word in words):
            raise sl.InputError(f"a form is over the limit of {LONGEST_WORD} segments")
        if not (new := {sound for word in words for sound in word} - self.sounds.keys()):
            return self
        rules = self.learned.with_sounds(self.sounds | features.of_ipa(new))
        return Morphology(rules, self.spelling, self.lexicon, self.trust)

    @cached_property
    def _patterns(self) -> "Patterns":
        from solverlang.domains.morphology.patterns import Patterns  # numpy is slow to import

        return Patterns(self.learned, self.lexicon, self.trust)

    @cached_property
    def _known(self) -> dict[tuple[int, Word], list[Lexeme]]:
        found: dict[tuple[int, Word], list[Lexeme]] = {}
        for lexeme in self.lexicon:
            for column, form in enumerate(lexeme[1]):
                if form:
                    found.setdefault((column, form), []).append(lexeme)
        return found

    def _regular(self, stem: Word) -> tuple[Word, ...]:
        return tuple([self.learned.derive(stem, i).parts.form for i in range(len(self.columns))])

    def _analysis(self, stem: Word, paradigm: Paradigm) -> Analysis:
        regular = self._regular(stem)
        noise = [self.learned.form_bits(r, f) for r, f in zip(regular, paradigm, strict=True) if f]
        return Analysis(stem, regular, word_bits(len(stem), len(self.sounds)) + math.fsum(noise))

    def _recalled(self, paradigm: Paradigm) -> Lexeme | None:
        """A known lexeme that has these forms. Of two that sound alike, the more regular."""
        given = [(column, form) for column, form in enumerate(paradigm) if form]
        fitting = [
            lexeme
            for lexeme in self._known.get(given[0], ())
            if all(lexeme[1][column] in (form, None) for column, form in given)
        ]
        return min(fitting, key=lambda lexeme: self._analysis(*lexeme).bits, default=None)

    def _stem(self, paradigm: Paradigm) -> Word:
        base = paradigm[self.learned.base]
        return self.learned.stem_of(base) if base else self._patterns.likeliest([paradigm])[1]

    def _checked(self, paradigms: Sequence[Paradigm]) -> "Morphology":
        if any(len(paradigm) != len(self.columns) or not any(paradigm) for paradigm in paradigms):
            raise sl.InputError(f"a paradigm needs {len(self.columns)} cells, and a form in one")
        return self._for(paradigms)

    def analyse(self, paradigms: Sequence[Paradigm]) -> list[Analysis]:
        """The cheapest stem for each paradigm, some of whose forms may be None."""
        model, found = self._checked(paradigms), []
        for paradigm in paradigms:
            stems = model.learned.stems(paradigm) or [model._stem(paradigm)]
            found.append(min((model._analysis(s, paradigm) for s in stems), key=lambda a: a.bits))
        return found

    def complete(
        self, paradigms: Sequence[Paradigm], exceptions: bool = True, patterns: bool = True
    ) -> list[tuple[Word, ...]]:
        """Each paradigm with its missing forms, from those that it has.

        `exceptions` uses the remembered forms of a known lexeme. `patterns` lets minor patterns
        outvote the rules, except in the paper's grammar.
        """
        model, found = self._checked(paradigms), []
        for paradigm in paradigms:
            known = model._recalled(paradigm) if exceptions else None
            stem, forms = model._stem(paradigm), []
            for column, form in enumerate(paradigm):
                form = form or (known and known[1][column])
                if not form and patterns and self.learned.name != "paper":
                    form = next(iter(model._patterns.forms(stem, column)), None)
                forms.append(form or model.learned.derive(stem, column).parts.form)
            found.append(tuple(forms))
        return found

    def given(self, forms: Sequence[Word], column: str | None = None) -> list[Paradigm]:
        """Paradigms that have only these forms, in one column."""
        index = self.column(column)
        return [tuple([f if i == index else None for i in range(len(self.columns))]) for f in forms]

    def inflect(
        self, forms: Sequence[Word], exceptions: bool = True, column: str | None = None
    ) -> list[tuple[Word, ...]]:
        """The paradigm of each form, which is in the first column unless another is named."""
        return self.complete(self.given(forms, column), exceptions)

    def alternatives(
        self, paradigms: Sequence[Paradigm], exceptions: bool = True
    ) -> list[dict[str, dict[Word, float]]]:
        """For each missing cell, the forms that it may have and their probabilities, in order."""
        model, found = self._checked(paradigms), []
        for paradigm in paradigms:
            known = model._recalled(paradigm) if exceptions else None
            stem, cells = model._stem(paradigm), {}
            for column, name in enumerate(self.columns):
                if not paradigm[column]:
                    cells[name] = chances = model._patterns.forms(stem, column)
                    if form := known and known[1][column]:
                        rest = {f: chance * (1 - _REMEMBERED) for f, chance in chances.items()}
                        cells[name] = {form: _REMEMBERED + rest.pop(form, 0.0), **rest}
            found.append(cells)
        return found

    def cut(self, paradigms: Sequence[Paradigm]) -> list[list[Parts | None]]:
        """The prefix, the stem and the suffix of each form that the paradigms have."""
        rules = self._checked(paradigms).learned
        return [
            [rules.cut(found.stem, i, form) if form else None for i, form in enumerate(paradigm)]
            for paradigm, found in zip(paradigms, self.analyse(paradigms), strict=True)
        ]

    def segment(self, forms: Sequence[Word], column: str | None = None) -> list[Segmented]:
        """The likeliest reading of each form alone: as a known form, or else of a known stem."""
        model, found = self._checked(self.given(forms, column)), []
        stems = {stem for stem, _ in self.lexicon}
        for form in forms:
            names = self.columns if column is None else [column]
            options = {self.column(name): self.given([form], name)[0] for name in names}
            known = [(i, lexeme) for i, p in options.items() if (lexeme := model._recalled(p))]
            if known:
                index, (stem, paradigm) = known[0]
            else:
                place, stem = model._patterns.likeliest(list(options.values()), stems)
                index, paradigm = list(options.items())[place]
            first = paradigm[0] or model._regular(stem)[0]
            found.append(
                Segmented(self.columns[index], model.learned.cut(stem, index, form), first)
            )
        return found

    def rules(self) -> Any:
        """The rules as lists and dicts."""
        return self.learned.listed(self.spelling)

    def __str__(self) -> str:
        return self.learned.text(self.spelling)

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        """How IPython and Jupyter show it."""
        printer.text(str(self))

    def save(self, path: FilePath) -> None:
        def joined(word: Word | None) -> str:
            return " ".join(["_" * 2 if sound == " " else sound for sound in word or ()])

        content = {
            "grammar": self.learned.name,
            "columns": self.columns,
            "spelling": self.spelling._asdict(),
            "sounds": {sound: " ".join(sorted(has)) for sound, has in self.sounds.items()},
            "settings": self.learned.settings,
            "trust": self.trust,
            "program": self.program.to_json(),
            "lexicon": [" \t ".join(map(joined, (stem, *forms))) for stem, forms in self.lexicon],
        }
        save_json(path, FORMAT, VERSION, content)

    @classmethod
    def load(cls, path: FilePath) -> "Morphology":
        def build(saved: Any) -> "Morphology":
            columns = tuple([name + "" for name in saved["columns"]])
            sounds = {sound: frozenset(has.split()) for sound, has in saved["sounds"].items()}
            rules = GRAMMARS[saved["grammar"]](columns, sounds, saved["program"], saved["settings"])
            named = {"_" * 2: " "} | {sound: sound for sound in sounds}
            lexicon: list[Lexeme] = []
            for line in saved["lexicon"]:
                stem, *forms = (tuple([named[s] for s in w.split()]) for w in line.split("\t"))
                lexicon.append(
                    (stem, tuple([f or None for f, _ in zip(forms, columns, strict=True)]))
                )
            trust = [float(weight) for weight in saved["trust"][:3]]
            return cls(rules, Spelling(**saved["spelling"]), lexicon, trust)

        loaded: Morphology = load_json(path, FORMAT, VERSION, build)
        return loaded


class Learned(NamedTuple):
    """A model, and the fit that it came from."""

    model: Morphology
    fit: sl.Fit

    def __repr__(self) -> str:
        return f"{self.model}\n\n({self.fit.status})"


def _model(rules: Rules, table: Table, stems: Sequence[Word | None]) -> Morphology:
    pairs = zip(stems, table.paradigms, strict=True)
    model = Morphology(rules, table.spelling, [(stem, forms) for stem, forms in pairs if stem])
    if rules.name != "paper":  # its minor patterns never outvote it, so the defaults will do
        model.trust = model._patterns.trust = model._patterns.fitted_trust()
    return model


def learn(
    table: Table, sounds: Sounds | None = None, grammar: str = "rich", **options: Any
) -> Learned:
    """Learn a table's rules. The options are those of `sl.learn`; `sounds` defaults to IPA's."""
    began = time.monotonic()
    if grammar not in GRAMMARS:
        raise sl.SettingsError(f"grammar must be {' or '.join(GRAMMARS)}, not {grammar!r}")
    for index, name in enumerate(table.columns):
        if not any(paradigm[index] for paradigm in table.paradigms):
            raise sl.InputError(f"the column {name} has no form to learn from")
    words = set(table.words)
    sounds = features.completed(sounds or features.of_ipa(s for w in words for s in w), words)
    if grammar == "paper":
        found, fit = paper.learn(table, sounds, **options)
        pairs = zip(table.paradigms, fit.inputs, strict=True)
        chosen = [found.stem_of(p[0]) if p[0] else (inputs or {})["stem"] for p, inputs in pairs]
        return Learned(_model(found, table, chosen), fit)
    rules = rich.first_rules(table, sounds)
    stems = [next(iter(rules.stems(paradigm)), None) for paradigm in table.paradigms]
    if not all(stems):  # rules from the other lexemes give stems to those that lack the base form
        with sl.settings(timeout=options.get("timeout")) as settings:
            early = options | {"checkpoint": None, "timeout": settings.timeout / 2}
        rules, _ = rules.improved(stems, table, **early)
        stems = [found.stem for found in _model(rules, table, stems).analyse(table.paradigms)]
        options["timeout"] = max(
            settings.timeout - (time.monotonic() - began), settings.timeout / 4
        )
    rules, fit = rules.improved(stems, table, **options)
    return Learned(_model(rules, table, stems), fit)
