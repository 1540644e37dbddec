"""A trained network with the programs that it was shown: embedding, searching, saving."""

import itertools
import json
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.torch
import torch

from solverlang.errors import InputError
from solverlang.files import FilePath, loading, write_atomically
from solverlang.grammar.grammar import Grammar
from solverlang.grammar.program import Program
from solverlang.neural.checks import check_count
from solverlang.neural.eqnet.corpus import Corpus, Split
from solverlang.neural.eqnet.forest import Forest, Symbol, Vocabulary
from solverlang.neural.eqnet.lanes import Lanes
from solverlang.neural.eqnet.network import Lesson, Network
from solverlang.neural.eqnet.sequences import Gru, StackRnn, TfIdf
from solverlang.neural.eqnet.shortening import shortened
from solverlang.neural.eqnet.trees import OneLayer, Published, TwoLayers
from solverlang.progress import progress
from solverlang.terms.batch import Array

FORMAT, VERSION = "solverlang eqnet", 1
NETWORKS: dict[str, type[Network]] = {
    "lanes": Lanes,
    "published": Published,
    "tree1": OneLayer,
    "tree2": TwoLayers,
    "gru": Gru,
    "stack": StackRnn,
    "tfidf": TfIdf,
}
_PROPOSALS, _MEMBERS_TRIED = 8, 200


class Neighbour(NamedTuple):
    """`similarity` is the cosine, which suggests equivalence and does not prove it."""

    program: Program
    similarity: float


class _Library(NamedTuple):
    """A corpus's programs, and which symbols were in the training ones."""

    forest: Forest
    nodes: Array
    classes: Array
    trained: Array


class EqNet:
    """Vectors for a grammar's programs, from their syntax alone. Make one with `train`."""

    def __init__(self, name: str, network: Network, library: _Library) -> None:
        self.name, self._network, self._library = name, network, library
        self._vocabulary = library.forest.vocabulary

    @classmethod
    def train(
        cls,
        corpus: Corpus,
        split: Split | None = None,
        *,
        model: str = "lanes",
        size: int | None = None,
        steps: int | None = None,
        seed: int = 0,
    ) -> "EqNet":
        """Learn from a split's training programs, or from all; with `size`, only the small ones."""
        if not isinstance(corpus, Corpus):
            raise InputError(f"expected a Corpus, such as Corpus(grammar), not {corpus!r:.60}")
        if model not in NETWORKS:
            raise InputError(f"there is no model {model!r}; the models are {', '.join(NETWORKS)}")
        check_count("steps", steps := NETWORKS[model].steps if steps is None else steps)
        check_count("size", size := corpus.size if size is None else size)
        check_count("seed", seed, 0, 2**63 - 1)
        parts = (np.arange(len(corpus)), np.arange(0)) if split is None else split[:2]
        train, validation = (np.sort(part[corpus.sizes[part] <= size]) for part in parts)
        if len(np.unique(corpus.classes[train])) < 2:
            raise InputError(
                f"there is nothing to learn: the training programs of at most {size} rules are "
                "not of two classes; raise the size"
            )
        forest = corpus.forest
        with torch.random.fork_rng(devices=[]), torch.enable_grad(), progress("training") as report:
            torch.manual_seed(seed)
            network = NETWORKS[model](forest.vocabulary)
            generator = np.random.default_rng(seed)
            network.fit(Lesson(corpus, train, validation, steps, generator, report))
        used = forest.symbols[forest.closure(corpus.nodes[train])]
        trained = np.isin(np.arange(len(forest.vocabulary)), used)
        return cls(model, network, _Library(forest, corpus.nodes, corpus.classes, trained))

    def __repr__(self) -> str:
        return f"<EqNet {self.name}, with {len(self._library.nodes):,} programs>"

    def embed(self, programs: Program | Iterable[Program]) -> Array:
        """A program's vector, of unit length; or a row for each of several, or of a corpus."""
        if isinstance(programs, Program):
            vector: Array = self.embed([programs])[0]
            return vector
        if isinstance(programs, Corpus) and programs.forest is self._library.forest:
            return self._vectors.copy()
        if isinstance(programs, str) or not isinstance(programs, Iterable):
            raise InputError(f"expected a program, from grammar.program, not {programs!r:.60}")
        forest, roots = Forest.of(programs, self._vocabulary)
        for number in forest.symbols[~self._library.trained[forest.symbols]]:
            raise self._vocabulary.stranger(self._vocabulary.symbols[number])
        if not len(roots):
            return self._network.vectors(self._library.forest, self._library.nodes[:1])[:0]
        return self._network.vectors(forest, roots)

    @cached_property
    def _vectors(self) -> Array:
        return self._network.vectors(self._library.forest, self._library.nodes)

    def _program(self, position: int) -> Program:
        return self._library.forest.program(int(self._library.nodes[position]))

    def nearest(
        self, program: Program, k: int = 5, *, among: Iterable[Program] | None = None
    ) -> list[Neighbour]:
        """The k most similar other programs of the corpus, or of `among`."""
        check_count("k", k)
        given = None if among is None else list(among)
        cosines = (self._vectors if given is None else self.embed(given)) @ self.embed([program])[0]
        found = (
            Neighbour(self._program(i) if given is None else given[i], min(1.0, float(cosines[i])))
            for i in np.argsort(-cosines, kind="stable").tolist()
        )
        return list(itertools.islice((one for one in found if one.program != program), k))

    @cached_property
    def _classes(self) -> tuple[list[Array], Array, Array]:
        """Each class's members, the smallest first, and that one's size and vector."""
        forest, nodes, classes, _ = self._library
        order = np.argsort(classes, kind="stable")
        firsts = np.unique(classes[order], return_index=True)[1]
        leaders = nodes[order[firsts]]
        vectors = self._network.vectors(forest, leaders)
        return np.split(order, firsts[1:]), forest.sizes[leaders], vectors

    def shorten(
        self, program: Program, *, solver: str | None = None, timeout: float | None = None
    ) -> Program:
        """A program that is proved equivalent, with fewer rules if such a one is found.

        For each part, the nearest smaller programs of the corpus are put to the solver. The result
        reads no new input. It need not be the shortest, and at the time-out it is the best so far.
        """
        self.embed([program])
        members, sizes, vectors = self._classes

        def propose(part: Program) -> Iterator[Program]:
            try:
                cosines = vectors @ self.embed(part)
            except InputError:  # an earlier proposal brought in a rule that was not trained
                return
            smaller = np.flatnonzero(sizes < part.size)
            for label in smaller[np.argsort(-cosines[smaller])[:_PROPOSALS]]:
                same = map(self._program, members[label][:_MEMBERS_TRIED])
                fitting = (p for p in same if p.size < part.size and p.needs <= program.needs)
                yield from itertools.islice(fitting, 1)

        return shortened(program, propose, solver, timeout)

    def save(self, path: FilePath) -> None:
        """Write the weights and the corpus as a safetensors file, which holds no code."""
        forest, nodes, classes, trained = self._library
        tables = {"symbols": forest.symbols, "children": forest.children}
        tables |= {"nodes": nodes, "classes": classes, "trained": trained}
        tensors = {name: torch.tensor(table, dtype=torch.int32) for name, table in tables.items()}
        tensors |= {f"network.{name}": t for name, t in self._network.state_dict().items()}
        symbols = [symbol.to_json() for symbol in self._vocabulary.symbols]
        metadata = {"format": FORMAT, "version": str(VERSION), "model": self.name}
        metadata["symbols"] = json.dumps(symbols)
        contiguous = {name: tensor.contiguous() for name, tensor in tensors.items()}
        write_atomically(path, safetensors.torch.save(contiguous, metadata))

    @classmethod
    def load(cls, path: FilePath, grammar: Grammar) -> "EqNet":
        """Read a saved model. The grammar supplies the rules' code."""
        try:
            with safetensors.safe_open(path, "pt") as file:
                metadata, names = file.metadata(), file.keys()
                with loading(path, FORMAT, VERSION, metadata):
                    tensors = {name: file.get_tensor(name).clone() for name in names}
                    return cls._built(metadata, tensors, grammar)
        except OSError as error:
            raise InputError(f"{path}: cannot be read ({error})") from None
        except safetensors.SafetensorError as error:
            raise InputError(f"{path}: not a {FORMAT} file ({error})") from None

    @classmethod
    def _built(cls, metadata: dict[str, str], tensors: dict[str, Any], grammar: Grammar) -> "EqNet":
        saved = json.loads(metadata["symbols"])
        vocabulary = Vocabulary(grammar, [Symbol.from_json(symbol, grammar) for symbol in saved])
        symbols, children, nodes, classes, trained = (
            tensors.pop(name).long().numpy()
            for name in ("symbols", "children", "nodes", "classes", "trained")
        )
        arities = np.array(vocabulary.arities)[symbols]
        if not np.array_equal(children >= 0, np.arange(vocabulary.widest) < arities[:, None]):
            raise InputError("the model does not fit the grammar: a rule's children have changed")
        earlier = (children < np.arange(len(symbols))[:, None]).all()
        if not earlier or symbols[nodes].shape != classes.shape or len(trained) != len(saved):
            raise ValueError("its tables of programs disagree")
        with torch.random.fork_rng(devices=[]):
            network = NETWORKS[metadata["model"]](vocabulary)
        network.load_state_dict({name.removeprefix("network."): t for name, t in tensors.items()})
        library = _Library(Forest(vocabulary, symbols, children), nodes, classes, trained > 0)
        return cls(metadata["model"], network, library)
