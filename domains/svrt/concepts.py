"""Learning a concept from pictures, and telling concepts apart."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Literal, NamedTuple

import solverlang as sl
from solverlang.domains.svrt.ink import Source
from solverlang.domains.svrt.noise import stepwise
from solverlang.domains.svrt.paper import PaperLearner
from solverlang.domains.svrt.parsing import Picture, parse
from solverlang.grammars.geometry import geometry
from solverlang.progress import progress

GrammarChoice = Literal["extended", "paper"] | sl.Grammar
Learner = Callable[[Sequence[Picture]], sl.Fit]
Images = Iterable[Source | Picture]
_DEPTH = 2 + 4 * 8  # statements, for 8 shapes; any others are left unsaid
_FEW = 15  # images, which take less time than starting workers does


def learner(grammar: GrammarChoice) -> Learner:
    if grammar == "paper":
        return PaperLearner()
    if grammar != "extended" and not isinstance(grammar, sl.Grammar):
        raise sl.SettingsError(f'grammar must be "extended", "paper" or a grammar, not {grammar!r}')
    rules, noise = grammar if isinstance(grammar, sl.Grammar) else geometry, stepwise()
    return partial(sl.learn, rules, noise=noise, depth=_DEPTH)


def _parsed(images: Images, what: str) -> list[Picture]:
    if not (pictures := [parse(image) for image in images]):
        raise sl.InputError(f"{what} has no images")
    return pictures


def learn(images: Images, grammar: GrammarChoice = "extended") -> sl.Fit:
    """The shortest program found that draws all the images.

    A grammar of your own is a copy of `grammars.geometry.geometry` with rules added or removed.
    """
    return learner(grammar)(_parsed(images, "the concept"))


class NoProgram(sl.InputError):
    """The grammar cannot draw all the images of a class."""


class Decision(NamedTuple):
    """`bits` is what the image adds to each class. `label` is None if no class can draw it."""

    label: str | None
    bits: dict[str, float]


class Classifier:
    """Eq. 4 of Ellis et al.: an image belongs to the class whose description it lengthens least."""

    def __init__(self, classes: Mapping[str, Images], grammar: GrammarChoice = "extended") -> None:
        if len(classes) < 2:
            raise sl.InputError("classifying needs at least two classes")
        self._pictures = {name: _parsed(classes[name], f"the class {name}") for name in classes}
        self._learners = {name: learner(grammar) for name in classes}
        self.fits = {name: self._learners[name](self._pictures[name]) for name in classes}
        for name, fit in self.fits.items():
            if fit.program is None:
                raise NoProgram(f"no program draws the class {name}: {fit.reason}")

    def __call__(self, image: Source | Picture) -> Decision:
        """Of classes that tie, the first is chosen."""
        picture = parse(image)
        bits = {
            name: round(self._learners[name]([*known, picture]).bits - self.fits[name].bits, 6)
            for name, known in self._pictures.items()
        }
        label = min(bits, key=bits.__getitem__)
        return Decision(label if bits[label] < math.inf else None, bits)

    def each(self, images: Images) -> list[Decision]:
        """Every image is read before any is judged. Many are judged on the executor."""
        pictures = [parse(image) for image in images]
        judged = sl.parallel_map(self, pictures) if len(pictures) > _FEW else map(self, pictures)
        decisions: list[Decision] = []
        with progress("classifying") as report:
            for decision in judged:
                decisions.append(decision)
                report(f"{len(decisions)} of {len(pictures)} images")
        return decisions
