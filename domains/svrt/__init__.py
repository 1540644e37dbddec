"""Visual concepts from a few pictures (Ellis et al. 2015, section 3.1)."""

from typing import TYPE_CHECKING

from solverlang.exports import lazily

__all__ = ["Classifier", "Decision", "Picture", "generate", "learn", "parse", "sample"]

if TYPE_CHECKING:
    from solverlang.domains.svrt.concepts import Classifier, Decision, learn
    from solverlang.domains.svrt.generator import generate
    from solverlang.domains.svrt.parsing import Picture, parse
    from solverlang.domains.svrt.sampling import sample
else:
    _MODULES = {
        "concepts": "Classifier Decision learn",
        "generator": "generate",
        "parsing": "Picture parse",
        "sampling": "sample",
    }
    __getattr__, __dir__ = lazily(__name__, _MODULES)
