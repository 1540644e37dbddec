"""EqNet: vectors for a grammar's programs, which are close where programs are equivalent."""

from importlib.util import find_spec

from solverlang.errors import SolverlangError

if not (find_spec("torch") and find_spec("safetensors")):
    raise SolverlangError(
        'EqNet needs torch and safetensors; run: pip install "solverlang[neural]"'
    )

from solverlang.neural.eqnet.corpus import Corpus, Split
from solverlang.neural.eqnet.evaluation import evaluation_vectors
from solverlang.neural.eqnet.model import EqNet, Neighbour
from solverlang.neural.eqnet.pictures import plot
from solverlang.neural.eqnet.scores import Score, score

__all__ = ["Corpus", "EqNet", "Neighbour", "Score", "Split", "evaluation_vectors", "plot", "score"]
