"""Lifelong learning: HOUDINI's task sequences, baselines and learning curves."""

from typing import TYPE_CHECKING

from solverlang.exports import lazily
from solverlang.neural import require

__all__ = ["learning_curves", "plot", "sequence", "standalone", "transferred"]

if TYPE_CHECKING:
    from solverlang.domains.lifelong.baselines import standalone, transferred
    from solverlang.domains.lifelong.curves import learning_curves
    from solverlang.domains.lifelong.plots import plot
    from solverlang.domains.lifelong.sequences import sequence
else:  # the command line's help loads this package, and must not load torch
    _MODULES = {
        "baselines": "standalone transferred",
        "curves": "learning_curves",
        "plots": "plot",
        "sequences": "sequence",
    }
    __getattr__, __dir__ = lazily(__name__, _MODULES, lambda _: require())
