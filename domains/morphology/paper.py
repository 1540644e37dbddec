"""Rules in the grammar of Ellis et al.: stems and suffixes are learned together."""

from typing import Any

import solverlang as sl
from solverlang.domains.morphology.exceptions import STEMS, noise_model, starts, whole_form_bits
from solverlang.domains.morphology.features import Sounds
from solverlang.domains.morphology.rules import Derived, Rules
from solverlang.domains.morphology.tables import LONGEST_WORD, Paradigm, Spelling, Table, Word
from solverlang.grammars.inflection import DEPTH, inflection
from solverlang.grammars.rewriting import Parts


class PaperRules(Rules):
    name = "paper"

    def __init__(self, columns: tuple[str, ...], sounds: Sounds, tree: Any, settings: Any) -> None:
        super().__init__(columns, sounds, tree, settings)
        self.program = sl.Program.from_json(tree, inflection(len(columns), sounds, LONGEST_WORD))
        self._cases = [cases.run for cases in self.program.children]

    def derive(self, stem: Word, column: int) -> Derived:
        suffix = self._cases[column]({"stem": stem})[len(stem) :]
        return Derived(Parts((), stem, suffix), (suffix,))

    def stem_of(self, form: Word) -> Word:
        """A form that the rules give to no stem is taken as its own stem."""
        stems = (form[:end] for end in range(len(form), 0, -1))
        return next((stem for stem in stems if self.derive(stem, 0).parts.form == form), form)

    def stems(self, paradigm: Paradigm) -> list[Word]:
        return starts(paradigm)

    def form_bits(self, regular: Word, form: Word) -> float:
        return whole_form_bits(regular, form, len(self.sounds))

    def listed(self, spelling: Spelling) -> dict[str, list[dict[str, Any]]]:
        """For each column, its cases in order: the last sound's features, and the suffix."""
        found: dict[str, list[dict[str, Any]]] = {column: [] for column in self.columns}
        for column, cases in zip(self.columns, self.program.children, strict=True):
            for case in cases.walk():
                if case.rule.name == "when":
                    guard, form = case.parts[:2]
                    tests = [test.parts[0] for test in guard.children if test.parts]
                    found[column].append({"if": tests, "suffix": spelling.write(form.parts[0])})
                elif case.rule.name == "always":
                    suffix = spelling.write(case.parts[0].parts[0])
                    found[column].append({"if": None, "suffix": suffix})
        return found

    def text(self, spelling: Spelling) -> str:
        width, lines = max(map(len, self.columns)), []
        for column, cases in self.listed(spelling).items():
            otherwise = "else" * (len(cases) > 1)
            tests = [otherwise if c["if"] is None else f"if [{' '.join(c['if'])}]" for c in cases]
            for index, (test, case) in enumerate(zip(tests, cases, strict=True)):
                head = f"{column.upper():{width}} =" if index == 0 else " " * (width + 2)
                form = f"stem + {case['suffix']}" if case["suffix"] else "stem"
                lines.append(" ".join(filter(None, [head, test.ljust(max(map(len, tests))), form])))
        return "\n".join(lines)


def learn(table: Table, sounds: Sounds, **options: Any) -> tuple[PaperRules, sl.Fit]:
    grammar = inflection(len(table.columns), sounds, max(map(len, table.words)))
    noise = noise_model(len(sounds))
    fit = sl.learn(grammar, table.paradigms, noise=noise, hints=STEMS, depth=DEPTH, **options)
    if fit.program is None:
        raise sl.Timeout(f"no rules were found: {fit.reason}")
    return PaperRules(table.columns, sounds, fit.program.to_json(), None), fit
