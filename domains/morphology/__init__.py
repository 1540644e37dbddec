"""Learning the rules of inflection from tables of paradigms."""

from solverlang.domains.morphology.evaluation import accuracy, evaluate, suffix_lengths
from solverlang.domains.morphology.model import Morphology, learn
from solverlang.domains.morphology.table_files import english_verbs, read
from solverlang.domains.morphology.tables import Table

__all__ = [
    "Morphology",
    "Table",
    "accuracy",
    "english_verbs",
    "evaluate",
    "learn",
    "read",
    "suffix_lengths",
]
