"""Neural programs on the typed DSL. Needs the extra `neural`; see docs/neural.md."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from solverlang.errors import SolverlangError
from solverlang.exports import lazily

# Names are imported on first use, because torch takes a second to load.
_MODULES = {
    "batches": "Graph List Window",
    "listing": "candidates",
    "examples": "Examples",
    "kinds": "Function Signature Step Value",
    "layer": "Layer",
    "library": "Library",
    "network": "Network",
    "results": "Found Trial",
    "searching": "search",
    "sequence": "learn_sequence",
    "task": "Task",
    "templates": "TEMPLATES Template",
    "training": "evaluate train",
    ".synthesis.top_down": "count_programs",
    ".types.tensors": "Bool Real TensorType",
}
# fmt: off
__all__ = [
    "TEMPLATES", "Bool", "Examples", "Found", "Function", "Graph", "Layer", "Library", "List",
    "Network", "Real", "Signature", "Step", "Task", "Template", "TensorType", "Trial", "Value",
    "Window", "candidates", "count_programs", "evaluate", "learn_sequence", "require", "search",
    "train",
]
# fmt: on


def require(*packages: str) -> None:
    """Raise an error that says how to install the extra, if torch or one of these is missing."""
    for package in ("torch", *packages):
        if find_spec(package) is None:
            raise SolverlangError(
                f'neural programs need {package}; run: pip install "solverlang[neural]"'
            )


if TYPE_CHECKING:
    from solverlang.neural.batches import Graph, List, Window
    from solverlang.neural.examples import Examples
    from solverlang.neural.kinds import Function, Signature, Step, Value
    from solverlang.neural.layer import Layer
    from solverlang.neural.library import Library
    from solverlang.neural.listing import candidates
    from solverlang.neural.network import Network
    from solverlang.neural.results import Found, Trial
    from solverlang.neural.searching import search
    from solverlang.neural.sequence import learn_sequence
    from solverlang.neural.task import Task
    from solverlang.neural.templates import TEMPLATES, Template
    from solverlang.neural.training import evaluate, train
    from solverlang.synthesis.top_down import count_programs
    from solverlang.types.tensors import Bool, Real, TensorType
else:
    __getattr__, __dir__ = lazily(__name__, _MODULES, lambda _: require("safetensors"))
