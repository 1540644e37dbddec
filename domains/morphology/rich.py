"""Rules in the rewriting grammar: what it is built from, where it starts, and how it is used."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import solverlang as sl
from solverlang.domains.morphology import features, reading
from solverlang.domains.morphology.edits import affixed, divided, edit_noise, form_bits
from solverlang.domains.morphology.features import Sounds
from solverlang.domains.morphology.inverses import changes
from solverlang.domains.morphology.rules import Derived, Rules
from solverlang.domains.morphology.tables import Spelling, Table, Word
from solverlang.domains.morphology.vowels import neutral_vowels
from solverlang.grammars.rewriting import Parts, rewriting

_SHARED = 0.97  # of the base forms must have an ending for it to be cut from the stems
_SURVEYED = 12_000  # forms, from which the grammar's settings and the starting affixes are read


def _inputs(stem: Word, column: str) -> dict[str, Any]:
    return {"state": Parts((), stem, ()), "stem": stem, "column": column}


def _without(ending: Word, form: Word) -> Word:
    start = len(form) - len(ending)
    return form[:start] if start > 0 and form[start:] == ending else form


class RichRules(Rules):
    name = "rich"

    def __init__(self, columns: tuple[str, ...], sounds: Sounds, tree: Any, settings: Any) -> None:
        super().__init__(columns, sounds, tree, settings)
        self.base, self._ending = range(len(columns))[settings["base"]], tuple(settings["ending"])
        self.grammar = rewriting(
            columns,
            {name: features.members(name, sounds) for name in settings["classes"]},
            list(sounds),
            [tuple(vowels) for vowels in settings["neutral"]],
            settings["leftward"],
        )
        self.program = sl.Program.from_json(tree, self.grammar)
        self._steps = self.grammar.steps(self.program)
        self._run = self.grammar.runner(self._steps)
        self._exempt: dict[int, Any] = {}

    def derive(self, stem: Word, column: int) -> Derived:
        path: list[int] = []
        return Derived(self._run(_inputs(stem, self.columns[column]), 0, path), tuple(path))

    def rivals(self, stem: Word, column: int, path: tuple[Any, ...]) -> list[tuple[Any, Word]]:
        for index in set(path) - self._exempt.keys():
            self._exempt[index] = self.grammar.runner(
                self._steps[:index] + self._steps[index + 1 :]
            )
        return [(i, self._exempt[i](_inputs(stem, self.columns[column])).form) for i in path]

    def stem_of(self, form: Word) -> Word:
        return _without(self._ending, form)

    def form_bits(self, regular: Word, form: Word) -> float:
        return form_bits(regular, form, len(self.sounds))

    def cut(self, stem: Word, column: int, form: Word) -> Parts:
        """An exception is cut if it keeps the stem or the affixes.

        The base form is cut where the rules cut its stem short in most other columns.
        """
        regular = self.derive(stem, column).parts
        parts = regular if regular.form == form else divided(regular, form)
        if parts.stem != regular.stem and parts[::2] != regular[::2]:
            return Parts((), form, ())
        if column == self.base:
            others = (i for i in range(len(self.columns)) if i != column)
            kept = Counter(self.derive(stem, other).parts.stem for other in others)
            for short, times in kept.most_common(1):
                if 2 * times > kept.total() and short and parts.stem[: len(short)] == short:
                    return Parts(parts.prefix, short, parts.stem[len(short) :] + parts.suffix)
        return parts

    def listed(self, spelling: Spelling) -> list[dict[str, Any]]:
        return [rule._asdict() for rule in reading.worded(self._steps, self.columns, spelling)]

    def text(self, spelling: Spelling) -> str:
        return reading.text(self._steps, self.columns, spelling)

    def improved(
        self, stems: Sequence[Word | None], table: Table, **options: Any
    ) -> tuple["RichRules", sl.Fit]:
        """The rules that `sl.learn` reaches from these, on the lexemes that have a stem."""
        cells = [
            (_inputs(stem, column), form)
            for stem, paradigm in zip(stems, table.paradigms, strict=True)
            for column, form in zip(self.columns, paradigm, strict=True)
            if stem and form
        ]
        inverse = partial(changes, vowels=features.members("VOWEL", self.sounds))
        fit = sl.learn(
            self.grammar,
            [form for _, form in cells],
            inputs=[inputs for inputs, _ in cells],
            noise=edit_noise(len(self.sounds)),
            hints=sl.Hints(start=self.program, changes=inverse, unit="stem"),
            **options,
        )
        if fit.program is None:
            raise sl.Timeout(f"no rules were found: {fit.reason}")
        return RichRules(self.columns, self.sounds, fit.program.to_json(), self.settings), fit


def _ending(pairs: Sequence[tuple[Word, Word]]) -> Word:
    """The longest ending that nearly all base forms have, and that most other forms lack."""
    bases: list[Word] = list(dict.fromkeys(base for base, _ in pairs))
    found: Word = ()
    while endings := Counter(b[-len(found) - 1 :] for b in bases if len(b) > len(found) + 1):
        ((ending, times),) = endings.most_common(1)
        if times < max(3, _SHARED * len(bases)):
            break
        found = ending
    tail = slice(-len(found) - 1, None)
    kept = sum(base[tail] == affixed(base, form).stem[tail] for base, form in pairs)
    return found if 2 * kept < len(pairs) else ()


def _start(rules: RichRules, cuts: list[dict[str, Parts]]) -> list[Any]:
    """Each column's affixes, from the most ordinary lexeme that has it, so that they agree."""
    affixes = {c: Counter(row[c][::2] for row in cuts if c in row) for c in rules.columns}
    totals = {column: counts.total() for column, counts in affixes.items()}

    def ordinary(row: dict[str, Parts]) -> float:
        return sum(affixes[c][cut[::2]] / totals[c] for c, cut in row.items()) / (len(row) + 1)

    ranked = sorted(cuts, key=ordinary, reverse=True)
    users: dict[tuple[str, Word], list[str]] = {}
    for column, counts in affixes.items():
        least, options = (
            max(counts.values(), default=0) / 2,
            (r[column] for r in ranked if column in r),
        )
        cut = next((cut for cut in options if counts[cut[::2]] >= least), Parts((), (), ()))
        for rule, affix in (("prefix", cut.prefix), ("suffix", cut.suffix)):
            if affix:
                users.setdefault((rule, affix), []).append(column)
    grammar, steps = rules.grammar, []
    for change, names in users.items():
        others = [column for column in rules.columns if column not in names]
        form, named = ("in", names) if len(names) <= len(others) else ("not in", others)
        key = grammar.program("the_column")
        tests = (grammar.program(f"Column {form} list", key, tuple(named)),) if others else ()
        steps.append((tests, grammar.program(*change)))
    return grammar.assemble(steps).to_json()


def first_rules(table: Table, sounds: Sounds) -> RichRules:
    """A grammar for the table, and the program that gives each column its commonest affixes."""
    filled = [sum(map(bool, forms)) for forms in zip(*table.paradigms, strict=True)]
    base = 0 if 2 * filled[0] >= max(filled) else filled.index(max(filled))
    survey = sorted(((p[base] or (), p) for p in table.paradigms if p[base]), key=repr)
    survey = survey[:: sum(filled) // _SURVEYED + 1]
    ending = _ending([(b, f) for b, p in survey for i, f in enumerate(p) if f and i != base])
    stems = [_without(ending, form) for form, _ in survey]
    cuts = [
        {column: affixed(stem, f) for column, f in zip(table.columns, paradigm, strict=True) if f}
        for stem, (_, paradigm) in zip(stems, survey, strict=True)
    ]
    cells = [(s, c, cut) for s, row in zip(stems, cuts, strict=True) for c, cut in row.items()]
    left = sum(bool(cut.prefix) or cut.stem[:1] != stem[:1] for stem, _, cut in cells)
    share = left / (left + sum(bool(cut.suffix) for *_, cut in cells) + 1)
    vowels = features.members("VOWEL", sounds)
    settings = {
        "base": base,
        "ending": ending,
        "classes": features.classes(sounds),
        "neutral": neutral_vowels([(stem, c, cut.suffix) for stem, c, cut in cells], vowels),
        # Squared, so that a few irregular forms do not make the stem's start a likely cause.
        "leftward": round(min(0.9, max(0.004, 2 * share**2)), 3),
    }
    start = _start(RichRules(table.columns, sounds, ["keep"], settings), cuts)
    return RichRules(table.columns, sounds, start, settings)
