"""Visual concepts from a few pictures (Ellis et al. 2015, section 3.1)."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["Classifier", "Decision", "Picture", "generate", "learn", "parse", "sample"]

if TYPE_CHECKING:
    from solverlang.domains.svrt.concepts import Classifier, Decision, learn
    from solverlang.domains.svrt.generator import generate
    from solverlang.domains.svrt.parsing import Picture, parse
    from solverlang.domains.svrt.sampling import sample
else:

    def __getattr__(name: str) -> Any:
        """Names are imported on first use, so that listing the commands does not load SciPy."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = {"generate": "generator", "sample": "sampling"}.get(name, "concepts")
        return getattr(import_module(f"{__name__}.{home}"), name)
