"""Minor patterns: each known lexeme votes for a new stem to go its way, by how alike they are.

A pattern is a list of the rewriting grammar's changes. A lexeme votes twice in each column: for
what it does to its bare stem, and for what it does to the form that the rules give it.
"""

import math
import random
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from solverlang.domains.morphology import features
from solverlang.domains.morphology.edits import Edit, affixed, divided, edits
from solverlang.domains.morphology.inverses import lengthenings
from solverlang.domains.morphology.likeness import Floats, Likeness, StemPrior
from solverlang.domains.morphology.rules import Rules
from solverlang.domains.morphology.tables import Paradigm, Word
from solverlang.domains.morphology.trust import Trial, Trust, best_margin, fitted
from solverlang.grammars.rewriting import EARLY_SITES, LATE_SITES, Parts, anchor, rewriting

Pattern = tuple[tuple[Any, ...], ...]
_MOST_VOTERS, _MOST_PATTERNS, _MOST_STEMS = 5000, 60, 10
_MOST_TRIALS = 1000  # forms that are left out in turn
_SAME_PATH, _BARE = 2.3, 0.9  # log weights, fitted with those of `Likeness`
_EXEMPT = 0.5  # lexemes that are supposed to escape each step, beyond those seen


class _Column(NamedTuple):
    """The lexemes that have a column's form: their places, and their numbers in each list."""

    voters: Any
    bare: Any
    residual: Any
    path: Any
    paths: dict[tuple[Any, ...], int]
    steps: Counter[Any]  # how many lexemes each part of a path applies to


class Patterns:
    def __init__(
        self, rules: Rules, lexicon: Sequence[tuple[Word, Paradigm]], trust: Sequence[float] = ()
    ) -> None:
        self._rules, self.trust = rules, Trust(*trust)
        self._lexicon = sorted(lexicon, key=repr)[:: len(lexicon) // _MOST_VOTERS + 1]
        self._vowels = features.members("VOWEL", rules.sounds)
        self._grammar = rewriting(rules.columns, {"VOWEL": self._vowels}, list(rules.sounds))
        stems = [stem for stem, _ in self._lexicon]
        self._likeness = Likeness(stems, rules.sounds)
        self._numbers: dict[Pattern, int] = {(): 0}
        self._patterns: list[Pattern] = [()]
        self._runs: dict[tuple[Any, ...], Any] = {}
        self._columns: dict[int, _Column] = {}
        self._backwards: dict[int, Counter[int]] = {}
        self._weighed: tuple[Word, Floats] | None = None

    def _in_stem(self, stem: Word, target: Word) -> Iterator[tuple[Any, ...]]:
        """From right to left, each at the first site that reaches it with the least context."""
        for start, end, new in reversed(edits(stem, target)):
            options = []
            for site in (LATE_SITES[0], *LATE_SITES[4:], *LATE_SITES[1:4], *EARLY_SITES):
                place = anchor(stem, site, self._vowels)
                if site in LATE_SITES and end <= place:
                    options.append((site, stem[start:place], new + stem[end:place]))
                elif site in EARLY_SITES and 0 <= place <= start:
                    options.append((site, stem[place:end], stem[place:start] + new))
            literal = "in_stem", *min(options, key=lambda option: len(option[1]))
            yield next(iter(lengthenings(stem, Edit(start, end, new), self._vowels)), literal)
            stem = stem[:start] + new + stem[end:]

    def _number(self, source: Parts, target: Parts) -> int:
        found = list(self._in_stem(source.stem, target.stem)) if source.stem != target.stem else []
        for name, old, new in zip(("prefix", "suffix"), source[::2], target[::2], strict=True):
            if old and len(changed := edits(old, new)) == 1 and changed[0].end < len(old):
                end = changed[0].end  # the rest of the affix keeps its harmony
                found.append(
                    ("in_affix", f"{name} start", old[:end], new[: len(new) - len(old) + end])
                )
            elif old != new:
                found.append((name, new))
        if (pattern := tuple(found)) not in self._numbers:
            self._numbers[pattern] = len(self._patterns)
            self._patterns.append(pattern)
        return self._numbers[pattern]

    def _applied(self, number: int, parts: Parts) -> Word | None:
        """None if the word lacks something that the pattern changes."""
        for change in self._patterns[number]:
            if change not in self._runs:
                self._runs[change] = self._grammar.program(*change).run
            before, parts = parts, self._runs[change]({"state": parts})
            if parts is before:
                return None
        return parts.form

    def _column(self, column: int) -> _Column:
        if column not in self._columns:
            rows, paths, steps = [], dict[tuple[Any, ...], int](), Counter[Any]()
            for place, (stem, paradigm) in enumerate(self._lexicon):
                if form := paradigm[column]:
                    regular, path = self._rules.derive(stem, column)
                    follows = regular.form == form
                    cut = regular if follows and regular.stem == stem else affixed(stem, form)
                    residual = 0 if follows else self._number(regular, divided(regular, form))
                    bare = self._number(Parts((), stem, ()), cut)
                    rows.append((place, bare, residual, paths.setdefault(path, len(paths))))
                    steps.update(path)
            voters, bare, residual, path = np.array(rows, int).reshape(-1, 4).T
            self._columns[column] = _Column(voters, bare, residual, path, paths, steps)
        return self._columns[column]

    def _tally(self, numbers: Any, weights: Floats, parts: Parts, votes: Counter[Word]) -> None:
        totals = np.bincount(numbers, weights)
        for number in np.argsort(-totals, kind="stable")[:_MOST_PATTERNS].tolist():
            if totals[number] and (form := self._applied(number, parts)):
                votes[form] += totals[number]

    def _alike(self, stem: Word) -> Floats:
        if self._weighed is None or self._weighed[0] != stem:
            self._weighed = stem, self._likeness.of(stem)
        return self._weighed[1]

    def _trial(self, place: int, column: int) -> Trial:
        stem, paradigm = self._lexicon[place]
        known, (regular, path) = self._column(column), self._rules.derive(stem, column)
        alike = np.where(known.voters == place, -np.inf, self._alike(stem)[known.voters])

        def votes(numbers: Any, parts: Parts) -> Any:
            table = np.zeros((2, numbers.max() + 1), bool)
            totals = np.bincount(numbers, np.exp(alike))
            for number in np.argsort(-totals, kind="stable")[:_MOST_PATTERNS].tolist():
                if totals[number] and (form := self._applied(number, parts)):
                    table[:, number] = form == paradigm[column], True
            return table[:, numbers]

        through, same = votes(known.residual, regular), known.path == known.paths[path]
        rows = through * np.exp(_SAME_PATH * same) + np.exp(_BARE) * votes(
            known.bare, Parts((), stem, ())
        )
        forms = sum(map(bool, paradigm))  # which are not independent evidence
        return Trial(alike, rows, regular.form == paradigm[column], forms**-0.5)

    def fitted_trust(self) -> Trust:
        cells = [
            (place, column)
            for place, (_, paradigm) in enumerate(self._lexicon)
            for column, form in enumerate(paradigm)
            if form and column != self._rules.base
        ]
        drawn = sorted(random.Random(0).sample(cells, min(len(cells), _MOST_TRIALS)))
        trust, upsets = fitted([self._trial(*cell) for cell in drawn]), []
        for place, column in drawn:
            stem, paradigm = self._lexicon[place]
            regular, votes = self._votes(stem, column, trust, place)
            if (top := max(votes, key=votes.__getitem__)) != regular:
                gain = (top == paradigm[column]) - (regular == paradigm[column])
                upsets.append((math.log(votes[top] / votes[regular]), gain))
        return trust._replace(margin=best_margin(upsets))

    def _votes(self, stem: Word, column: int, trust: Trust, absent: int = -1) -> tuple[Word, Any]:
        """The rules' form, and the votes for each form of all lexemes but one."""
        known, (regular, path) = self._column(column), self._rules.derive(stem, column)
        alike = trust.sharpness * self._alike(stem)[known.voters]
        alike[known.voters == absent] = -np.inf
        same = known.path == known.paths.get(path, -1)
        votes: Any = Counter({regular.form: math.exp(trust.rules)})
        self._tally(known.residual, np.exp(alike + _SAME_PATH * same), regular, votes)
        self._tally(known.bare, np.exp(alike + _BARE), Parts((), stem, ()), votes)
        own = votes[regular.form]
        for step, form in self._rules.rivals(stem, column, path):
            votes[form] += own * _EXEMPT / (1 + known.steps[step])
        return regular.form, votes

    def forms(self, stem: Word, column: int) -> dict[Word, float]:
        """The forms that a new stem may have, with their probabilities, the likeliest first."""
        regular, votes = self._votes(stem, column, self.trust)
        if 1 < max(votes.values()) / votes[regular] <= math.exp(self.trust.margin):
            votes[regular] = max(votes.values())  # a tie, which the rules win by coming first
        total = votes.total()
        return {form: float(vote / total) for form, vote in votes.most_common() if form}

    @cached_property
    def prior(self) -> StemPrior:
        return StemPrior([stem for stem, _ in self._lexicon], len(self._rules.sounds))

    def _undone(self, form: Word, column: int) -> dict[Word, float]:
        """Stems for a form, by each lexeme's pattern run backwards, and their rough bits."""
        if column not in self._backwards:
            self._backwards[column] = Counter(
                self._number(Parts((), known, ()), Parts((), stem, ()))
                for stem, paradigm in self._lexicon
                if (known := paradigm[column])
            )
        counts: Counter[Word] = Counter(form[:end] for end in range(1, len(form) + 1))
        for number, times in self._backwards[column].items():
            if stem := self._applied(number, Parts((), form, ())):
                counts[stem] += 4 * times
        return {
            stem: self.prior.bits(stem) - 2 * math.log2(times) for stem, times in counts.items()
        }

    def _stems(self, known: Sequence[tuple[int, Word]]) -> Iterable[Word]:
        options: dict[Word, None] = {}
        for column, form in known:
            rough = self._undone(form, column)
            regular = [s for s in rough if self._rules.derive(s, column).parts.form == form]
            for stems in (regular, list(rough)):
                options |= dict.fromkeys(sorted(stems, key=rough.__getitem__)[: _MOST_STEMS // 2])
        return options

    def _form_bits(self, stem: Word, column: int, form: Word) -> float:
        if form in (chances := self.forms(stem, column)):
            return -math.log2(chances[form])
        return self._rules.form_bits(next(iter(chances), ()), form) + 10

    def likeliest(
        self, paradigms: Sequence[Paradigm], known_stems: Collection[Word] = ()
    ) -> tuple[int, Word]:
        """Which of some partial paradigms costs the fewest bits, and with which stem.

        A known stem costs only its choice among those.
        """
        cells = [[(i, form) for i, form in enumerate(p) if form][:4] for p in paradigms]
        options = [
            (math.log2(len(known_stems)) if stem in known_stems else self.prior.bits(stem), i, stem)
            for i, known in enumerate(cells)
            for stem in self._stems(known)
        ]
        best: tuple[float, int, Word] = math.inf, 0, ()
        for bits, index, stem in sorted(options):
            if bits > best[0]:
                break
            bits += sum(self._form_bits(stem, *cell) for cell in cells[index])
            best = min(best, (bits, index, stem))
        return best[1:]
