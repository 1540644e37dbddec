"""SVRT's figures: python visual_concepts.py FOLDER [PART...]

FOLDER has problem_NN/class_C/III.png from the original generator, 60 images a class. The first 30
were used in development, and every figure is on the others.
The parts are parser, extended, paper, one_shot, boosting and network.
"""

import statistics
import sys
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from solverlang.domains import svrt
from solverlang.domains.svrt.evaluation import evaluate, trials
from solverlang.domains.svrt.folders import problems_in

DEVELOPMENT = 30
SHAPES = [2, 2, 4, 2, 4, 4, 6, 2, 3, 4, 2, 3, 4, 3, 4, 6, 4, 6, 2, 2, 2, 3, 3]


def held_out(problem):
    return {label: images[DEVELOPMENT:] for label, images in problem.items()}


def show(title, accuracies):
    solved = sum(accuracy >= 0.9 for accuracy in accuracies)
    each = " ".join(f"{100 * accuracy:g}" for accuracy in accuracies)
    print(f"{title}: mean {statistics.mean(accuracies):.1%}, {solved} at 90%: {each}", flush=True)


def protocol(problems, grammar, examples, count, tests):
    planned = {
        name: trials(held_out(problem), grammar, examples, count, tests, f"0 {name}")
        for name, problem in problems.items()
    }
    scores = evaluate(planned).values()
    show(f"{grammar}, {examples} + {examples}", [score.accuracy for score in scores])
    seconds = [time for score in scores for time in score.seconds]
    print(f"  a decision: median {statistics.median(seconds):.2f} s, worst {max(seconds):.1f} s")


def parser(problems):
    right = [
        len(svrt.parse(image)) == count
        for problem, count in zip(problems.values(), SHAPES, strict=True)
        for images in held_out(problem).values()
        for image in images
    ]
    print(f"parser: {sum(right)} of {len(right)} counts are right", flush=True)


@cache
def features(image):
    picture = svrt.parse(image)
    counts = picture.identities.max(), (picture.scales < 1).sum()
    return [*counts, len(picture.contains), len(picture.borders)]


def boosting(problems):
    from sklearn.ensemble import AdaBoostClassifier

    def outcomes(trial):
        labels, images = zip(
            *[(c, i) for c in trial.training for i in trial.training[c]], strict=True
        )
        try:
            model = AdaBoostClassifier(n_estimators=20).fit(list(map(features, images)), labels)
        except ValueError:  # no stump beats chance
            return [0.5] * len(trial.tests)
        return [float(model.predict([features(image)])[0] == label) for label, image in trial.tests]

    planned = [trials(held_out(problems[n]), "", 3, 10, 5, f"0 {n}") for n in problems]
    show("boosting, 3 + 3", [statistics.mean(o for t in p for o in outcomes(t)) for p in planned])


def network(problems):
    import torch
    from torch import nn

    def tensors(classes):
        images = [np.array(Image.open(i).convert("L")) for c in classes.values() for i in c]
        labels = [label for label, images in enumerate(classes.values()) for _ in images]
        return 1 - torch.tensor(np.array(images))[:, None] / 255, torch.tensor(labels)

    def accuracy(problem):
        torch.manual_seed(0)
        layers = [nn.MaxPool2d(2)]
        for before, after in ((1, 8), (8, 16), (16, 16)):
            layers += [nn.Conv2d(before, after, 5), nn.ReLU(), nn.MaxPool2d(2)]
        model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(256, 2))
        optimiser = torch.optim.Adam(model.parameters(), 3e-3)
        images, labels = tensors({c: images[:DEVELOPMENT] for c, images in problem.items()})
        for _ in range(200):
            batch = torch.randint(len(labels), (20,))
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(images[batch]), labels[batch]).backward()
            optimiser.step()
        images, labels = tensors(held_out(problem))
        return round((model(images).argmax(1) == labels).float().mean().item(), 3)

    show("network, 30 + 30", list(map(accuracy, problems.values())))


PARTS = {
    "parser": parser,
    "extended": lambda problems: protocol(problems, "extended", 3, 25, 2),
    "paper": lambda problems: protocol(problems, "paper", 3, 10, 5),
    "one_shot": lambda problems: protocol(problems, "extended", 1, 25, 2),
    "boosting": boosting,
    "network": network,
}

if __name__ == "__main__":
    for part in sys.argv[2:] or PARTS:
        PARTS[part](problems_in(Path(sys.argv[1])))
