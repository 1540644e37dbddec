"""Learned rules with their exceptions: learning them, using them, and saving them."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from solverlang.domains.morphology import features
from solverlang.domains.morphology.exceptions import STEMS, noise_model
from solverlang.domains.morphology.features import Sounds
from solverlang.domains.morphology.tables import LONGEST_WORD, Paradigm, Spelling, Table, Word
from solverlang.grammars.inflection import DEPTH, inflection

import solverlang as sl
from solverlang.files import FilePath, load_json, save_json

FORMAT, VERSION = "solverlang morphology model", 1


class Analysis(NamedTuple):
    """A paradigm's stem, the forms that the rules give it, and its bits."""

    stem: Word
    regular: tuple[Word, ...]
    bits: float


class Morphology:
    """A program from a stem to its forms, and the paradigms that it gets wrong."""

    def __init__(
        self,
        program: sl.Program,
        columns: Sequence[str],
        sounds: Sounds,
        spelling: Spelling,
        irregular: dict[Word, Paradigm],
    ) -> None:
        self.program, self.columns, self.sounds = program, tuple(columns), sounds
        self.spelling, self.irregular = spelling, irregular

    def segmented(self, text: str) -> Word:
        """Text without spaces as the model's sounds, the longest first."""
        known = sorted(self.sounds, key=len, reverse=True)
        return tuple(re.findall("|".join([*map(re.escape, known), "."]), text))

    def _extended(self, paradigms: Sequence[Paradigm]) -> tuple[sl.Program, int]:
        """The program in a grammar that also has these forms' sounds, and how many
        sounds that is.
        """
        words = [form for paradigm in paradigms for form in paradigm if form]
        if any(len(word) > LONGEST_WORD for word in words):
            raise sl.InputError(f"a form is over the limit of {LONGEST_WORD} segments")
        new = {sound for word in words for sound in word} - set(self.sounds)
        sounds = features.of_ipa(new) | self.sounds
        grammar = inflection(len(self.columns), sounds, LONGEST_WORD)
        return sl.Program.from_json(self.program.to_json(), grammar), len(sounds)

    def analyse(self, paradigms: Sequence[Paradigm]) -> list[Analysis]:
        """The cheapest stem for each paradigm, some of whose forms may be None."""
        program, sounds = self._extended(paradigms)
        found = sl.explain(program, paradigms, noise=noise_model(sounds), hints=STEMS)
        return [
            Analysis(e.inputs["stem"], program.run(e.inputs), e.bits) for e in found if e.inputs
        ]

    def inflect(self, forms: Sequence[Word], exceptions: bool = True) -> list[tuple[Word, ...]]:
        """The paradigm of each first-column form."""
        program, _ = self._extended([tuple(forms)])
        paradigms = []
        for form in forms:
            options = (program.run({"stem": form[:end]}) for end in range(len(form), 0, -1))
            # A form that the rules give to no stem is taken as its own stem.
            regular = next((o for o in options if o[0] == form), None) or program.run(
                {"stem": form}
            )
            known = self.irregular.get(form, ()) if exceptions else ()
            others = [(known and known[i]) or regular[i] for i in range(1, len(regular))]
            paradigms.append((form, *others))
        return paradigms

    def rules(self) -> dict[str, list[dict[str, Any]]]:
        """For each column, its cases in order: the features that the last sound needs, and the
        suffix.
        """
        found: dict[str, list[dict[str, Any]]] = {}
        for column, cases in zip(self.columns, self.program.children, strict=True):
            found[column] = []
            for case in cases.walk():
                if case.rule.name in ("when", "always"):
                    guard, form = (
                        case.parts[:2] if case.rule.name == "when" else (None, case.parts[0])
                    )
                    tests = (
                        [test.parts[0] for test in guard.children if test.parts] if guard else None
                    )
                    found[column].append(
                        {"if": tests, "suffix": self.spelling.write(form.parts[0])}
                    )
        return found

    def __str__(self) -> str:
        width = max(map(len, self.columns))
        lines = []
        for column, cases in self.rules().items():
            tests = [
                f"if [{' '.join(case['if'])}]"
                if case["if"] is not None
                else "else" * (len(cases) > 1)
                for case in cases
            ]
            for index, (test, case) in enumerate(zip(tests, cases, strict=True)):
                head = f"{column.upper():{width}} =" if index == 0 else " " * (width + 2)
                form = f"stem + {case['suffix']}" if case["suffix"] else "stem"
                lines.append(" ".join(filter(None, [head, test.ljust(max(map(len, tests))), form])))
        return "\n".join(lines)

    def save(self, path: FilePath) -> None:
        content = {
            "grammar": "paper",
            "columns": self.columns,
            "spelling": self.spelling._asdict(),
            "sounds": {sound: sorted(values) for sound, values in self.sounds.items()},
            "program": self.program.to_json(),
            "irregular": list(self.irregular.values()),
        }
        save_json(path, FORMAT, VERSION, content)

    @classmethod
    def load(cls, path: FilePath) -> "Morphology":
        def build(saved: Any) -> "Morphology":
            columns = [name + "" for name in saved["columns"]]
            sounds = {sound: frozenset(values) for sound, values in saved["sounds"].items()}
            program = sl.Program.from_json(
                saved["program"], inflection(len(columns), sounds, LONGEST_WORD)
            )
            irregular = [
                tuple(
                    [
                        form and tuple([s + "" for s in form])
                        for form, _ in zip(row, columns, strict=True)
                    ]
                )
                for row in saved["irregular"]
            ]
            return cls(
                program,
                columns,
                sounds,
                Spelling(**saved["spelling"]),
                {row[0]: row for row in irregular},
            )

        loaded: Morphology = load_json(path, FORMAT, VERSION, build)
        return loaded


class Learned(NamedTuple):
    """A model, and the fit that it came from."""

    model: Morphology
    fit: sl.Fit


def learn(table: Table, sounds: Sounds | None = None, **options: Any) -> Learned:
    """Learn a table's rules. The options are those of `sl.learn`; `sounds` defaults to IPA's."""
    sounds = sounds or features.of_ipa(sound for word in table.words for sound in word)
    rules = inflection(len(table.columns), sounds, max(map(len, table.words)))
    fit = sl.learn(
        rules, table.paradigms, noise=noise_model(len(sounds)), hints=STEMS, depth=DEPTH, **options
    )
    if fit.program is None:
        raise sl.Timeout(f"no rules were found: {fit.reason}")
    model = Morphology(fit.program, table.columns, sounds, table.spelling, {})
    headed = [paradigm for paradigm in table.paradigms if paradigm[0]]
    predicted = model.inflect([paradigm[0] or () for paradigm in headed])
    followed = set()
    for paradigm, regular in zip(headed, predicted, strict=True):
        if all(form in (None, expected) for form, expected in zip(paradigm, regular, strict=True)):
            followed.add(regular[0])
        else:
            model.irregular.setdefault(regular[0], paradigm)
    for form in followed:  # of two lexemes that sound alike, the regular one is meant
        model.irregular.pop(form, None)
    return Learned(model, fit)
