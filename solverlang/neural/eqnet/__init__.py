"""EqNet: vectors for a grammar's programs, which are close where programs are equivalent."""

# ruff: noqa: E402
from solverlang.neural import require

require("safetensors")

from solverlang.neural.eqnet.corpus import Corpus, Split
from solverlang.neural.eqnet.evaluation import evaluation_vectors
from solverlang.neural.eqnet.model import EqNet, Neighbour
from solverlang.neural.eqnet.pictures import plot
from solverlang.neural.eqnet.scores import Score, score

__all__ = ["Corpus", "EqNet", "Neighbour", "Score", "Split", "evaluation_vectors", "plot", "score"]
