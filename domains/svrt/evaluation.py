"""The few-shot protocol: learn two classes from a few images of each, and classify others."""

import random
import statistics
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import solverlang as sl
from solverlang.domains.svrt.concepts import Classifier, GrammarChoice, NoProgram
from solverlang.domains.svrt.folders import Problem
from solverlang.progress import progress


class Trial(NamedTuple):
    grammar: GrammarChoice
    training: dict[str, list[Path]]
    tests: list[tuple[str, Path]]


class Score(NamedTuple):
    """An outcome is 1 if right, and is shared among classes that tie.

    `seconds` is the CPU time of each trial's first decision, from pixels.
    """

    outcomes: list[float]
    seconds: list[float]

    @property
    def accuracy(self) -> float:
        return statistics.mean(self.outcomes)


def trials(
    problem: Problem, grammar: GrammarChoice, examples: int, count: int, tests: int, seed: int | str
) -> list[Trial]:
    """Each trial has `examples` and `tests` different images of each class."""
    for label, images in problem.items():
        if len(images) < examples + tests:
            where = images[0].parent if images else label
            raise sl.InputError(
                f"{where}: {len(images)} images, but a trial needs {examples} + {tests}"
            )
    generator, found = random.Random(seed), []
    for _ in range(count):
        drawn = {label: generator.sample(problem[label], examples + tests) for label in problem}
        tested = [(label, drawn[label][examples + i]) for i in range(tests) for label in drawn]
        found.append(Trial(grammar, {label: drawn[label][:examples] for label in drawn}, tested))
    return found


def _run(trial: Trial) -> Score:
    began, score = time.process_time(), Score([], [])
    try:
        classify = Classifier(trial.training, trial.grammar)
    except NoProgram:
        return Score([1 / len(trial.training)] * len(trial.tests), [time.process_time() - began])
    for label, image in trial.tests:
        bits = classify(image).bits
        best = [name for name in bits if bits[name] <= min(bits.values()) + 1e-4]
        score.outcomes.append((label in best) / len(best))
        if not score.seconds:
            score.seconds.append(time.process_time() - began)
    return score


def evaluate(planned: Mapping[str, Sequence[Trial]]) -> dict[str, Score]:
    """Run each problem's trials on the executor."""
    names = [name for name in planned for _ in planned[name]]
    scores = {name: Score([], []) for name in planned}
    with progress("evaluating") as report:
        results = sl.parallel_map(_run, [trial for name in planned for trial in planned[name]])
        for done, (name, score) in enumerate(zip(names, results, strict=True), 1):
            scores[name].outcomes.extend(score.outcomes)
            scores[name].seconds.extend(score.seconds)
            report(f"{done} of {len(names)} trials; {name} is at {scores[name].accuracy:.0%}")
    return scores
