"""`solverlang eqnet`."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import solverlang as sl
from solverlang.cli import Run, add_subcommands, print_json
from solverlang.domains.equivalence.sets import SETS
from solverlang.files import figure_format

if TYPE_CHECKING:
    from solverlang.neural.eqnet import Corpus

MODELS = ("tfidf", "gru", "stack", "tree1", "tree2", "published", "lanes", "evaluation")
_COLUMNS = {
    "score5_unseen": "unseen",
    "score5_ceiling": "ceiling",
    "score5_unseen_corrected": "corrected",
    "score5_seen": "seen",
    "score5_seen_ceiling": "ceiling",
    "score5_seen_corrected": "corrected",
    "cpu_seconds": "CPU s",
}
_EVIDENCE = {
    "exhaustive": "by running them on every input",
    "proved": "proved by the solver",
    "tested": "tested on a sample of inputs; the solver left {:,} equations unproved",
}


def _declare(parser: ArgumentParser) -> None:
    parser.add_argument("set", metavar="SET", help=f"FILE.py:GRAMMAR, or one of {', '.join(SETS)}")
    parser.add_argument("--seed", type=int, default=0, help="of the split and of the weights")
    parser.add_argument("--size", type=int, help="the most rules in a program")
    parser.add_argument("--per-class", type=int, help="sample at most so many of each class")
    parser.add_argument(
        "--train-size", type=int, help="train on programs up to this size, and test on larger ones"
    )
    parser.add_argument("--steps", type=int, help="how many batches to train on")
    parser.add_argument("--json", action="store_true")


def _corpus(arguments: Namespace) -> "Corpus":
    from solverlang.cli import load_grammar

    size, per_class = arguments.size, arguments.per_class
    if known := SETS.get(arguments.set.upper()):
        grammar = known.grammar()
        size = known.size if size is None else size
        per_class = known.per_class if per_class is None else per_class
    else:
        try:
            grammar, _ = load_grammar(arguments.set)
        except sl.InputError as error:
            if ":" in arguments.set or arguments.set.endswith(".py"):
                raise
            raise sl.InputError(f"{error}; or a data set: {', '.join(SETS)}") from None
    from solverlang.neural.eqnet import Corpus

    corpus = Corpus(grammar, size, per_class=per_class)
    if arguments.train_size is not None and arguments.train_size >= corpus.sizes.max():
        raise sl.InputError(
            f"--train-size must be below {corpus.sizes.max()}, the size of the largest programs"
        )
    return corpus


def _facts(corpus: "Corpus") -> dict[str, Any]:
    return {
        "size": corpus.size,
        "classes": len(corpus.class_sizes),
        "expressions": len(corpus),
        "entropy": corpus.entropy,
        "evidence": corpus.evidence,
        "unproved": corpus.unproved,
    }


def _print_row(name: str, cells: Sequence[Any]) -> None:
    shown = ["-" if c is None else f"{c:.1f}" if isinstance(c, float) else c for c in cells]
    print(f"{name:<12}" + "".join(f"{cell:>12}" for cell in shown), flush=True)


def _print_heading(arguments: Namespace, corpus: "Corpus") -> None:
    evidence = _EVIDENCE[corpus.evidence].format(corpus.unproved)
    print(
        f"{arguments.set}: {len(corpus):,} programs of at most {corpus.size} rules, in "
        f"{len(corpus.class_sizes):,} classes ({evidence})."
    )
    _print_row("score_5, %", list(_COLUMNS.values()))


def _train(parser: ArgumentParser) -> Run:
    """Train one model, and score it on classes that it has and has not seen."""
    _declare(parser)
    parser.add_argument("--model", choices=MODELS, default="lanes")
    parser.add_argument("--out", metavar="MODEL", help="save the model here")
    parser.add_argument("--plot", metavar="FILE", help="draw the unseen classes' vectors by PCA")

    def run(arguments: Namespace) -> None:
        if arguments.out and arguments.model == "evaluation":
            raise sl.InputError("evaluation at random points learns nothing, so leave out --out")
        if arguments.out and not os.path.isdir(os.path.dirname(os.path.abspath(arguments.out))):
            raise sl.InputError(f"{arguments.out}: cannot be written, as its folder does not exist")
        if arguments.plot:
            figure_format(arguments.plot)  # so that a bad name is refused before the work
        corpus = _corpus(arguments)
        from solverlang.domains.equivalence import experiment
        from solverlang.neural.eqnet import plot

        split = corpus.split(arguments.seed)
        model, vectors, figures = experiment.run(
            corpus, split, arguments.model, arguments.seed, arguments.train_size, arguments.steps
        )
        if model and arguments.out:
            model.save(arguments.out)
        if arguments.plot:
            plot(corpus, vectors, arguments.plot, split.unseen if len(split.unseen) else None)
        if arguments.json:
            print_json({"set": arguments.set, "seed": arguments.seed, **_facts(corpus), **figures})
        else:
            _print_heading(arguments, corpus)
            _print_row(arguments.model, [figures[key] for key in _COLUMNS])

    return run


def _compare(parser: ArgumentParser) -> Run:
    """Score the models and the baselines on one split, beside evaluation at random points."""
    _declare(parser)
    parser.add_argument("--model", choices=MODELS, action="append", help="default: all of them")

    def run(arguments: Namespace) -> None:
        corpus = _corpus(arguments)
        from solverlang.domains.equivalence import experiment

        split, rows = corpus.split(arguments.seed), []
        if not arguments.json:
            _print_heading(arguments, corpus)
        for name in arguments.model or MODELS:
            *_, figures = experiment.run(
                corpus, split, name, arguments.seed, arguments.train_size, arguments.steps
            )
            rows.append(figures)
            if not arguments.json:
                _print_row(name, [figures[key] for key in _COLUMNS])
        if arguments.json:
            facts = _facts(corpus)
            print_json({"set": arguments.set, "seed": arguments.seed, **facts, "models": rows})

    return run


def _sets(parser: ArgumentParser) -> Run:
    """Build the 14 data sets, and count their classes and expressions."""
    parser.add_argument("--json", action="store_true")

    def run(arguments: Namespace) -> None:
        facts = {name: _facts(known.corpus()) for name, known in SETS.items()}
        if arguments.json:
            print_json(facts)
            return
        _print_row("set", columns := ["size", "classes", "expressions", "entropy", "evidence"])
        for name, row in facts.items():
            _print_row(name, [row[key] for key in columns])

    return run


def eqnet(parser: ArgumentParser) -> Run:
    """Learn vectors for programs, which are close where programs are equivalent."""
    return add_subcommands(parser, {"train": _train, "compare": _compare, "sets": _sets})
