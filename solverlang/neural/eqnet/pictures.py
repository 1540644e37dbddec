"""Programs' vectors on their first two principal components."""

import numpy as np

from solverlang.files import FilePath, save_figure
from solverlang.neural.eqnet.corpus import Corpus
from solverlang.terms.batch import Array

_CLASSES, _MEMBERS, _LONGEST_LABEL = 10, 300, 60


def plot(corpus: Corpus, vectors: Array, path: FilePath, positions: Array | None = None) -> None:
    """Draw the ten largest classes among some positions, such as the unseen ones."""
    from matplotlib.figure import Figure

    positions = np.arange(len(corpus)) if positions is None else np.sort(positions)
    counts = np.bincount(labels := corpus.classes[positions])
    largest = np.argsort(-counts, kind="stable")[:_CLASSES]
    groups = [positions[labels == label] for label in largest if counts[label]]
    groups = [group[:: -(-len(group) // _MEMBERS)] for group in groups]
    shown = vectors[np.concatenate(groups)]
    centre = shown.mean(axis=0)
    variances, directions = np.linalg.eigh((shown - centre).T @ (shown - centre))
    shares = variances[:-3:-1] / max(variances.sum(), 1e-12)
    figure = Figure(figsize=(10, 6), layout="constrained")
    axes = figure.subplots()
    for number, group in enumerate(groups, 1):
        points = (vectors[group] - centre) @ directions[:, :-3:-1]
        label = f"{number}. {corpus[group[0]]!s:.{_LONGEST_LABEL}} ({len(group)} shown)"
        axes.scatter(points[:, 0], points[:, 1], s=22, alpha=0.6, linewidths=0, label=label)
        x, y = np.median(points, axis=0)
        axes.annotate(str(number), (x, y), xytext=(6, 6), textcoords="offset points")
    axes.set_xlabel(f"first component ({shares[0]:.0%} of the variance)")
    axes.set_ylabel(f"second component ({shares[1]:.0%})")
    for text in figure.legend(loc="outside right upper", title="Equivalent to").get_texts():
        text.set_parse_math(False)
    save_figure(path, figure, dpi=110)
