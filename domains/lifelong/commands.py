"""`solverlang houdini`."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

import solverlang as sl
from solverlang import neural
from solverlang.cli import Run, add_subcommands, print_json
from solverlang.domains.lifelong.names import SEQUENCES
from solverlang.files import figure_format

if TYPE_CHECKING:
    from collections.abc import Iterator

_STAND_IN = "Fashion-MNIST stands in for NORB."


def _common(parser: ArgumentParser) -> None:
    described = "; ".join(f"{name}: {text}" for name, text in SEQUENCES.items())
    add = parser.add_argument
    add("sequence", metavar="SEQUENCE", type=str.upper, choices=SEQUENCES, help=described)
    add("--data", metavar="DIR", help="with .npz or IDX files; default: scikit-learn's 8x8 digits")
    add("--seed", metavar="N", type=int, default=0, help="also picks the classes")
    add("--learned-only", action="store_true", help="leave out sum and min_plus")
    add("--strategy", choices=["top-down", "evolutionary"], default="top-down")
    add("--candidates", metavar="N", type=int, help="default: 12, and 4 more for each module")
    add("--steps", metavar="N", type=int, help="how long a finalist trains; default: 1000")
    add("--device", help="default: cuda if there is one, or else cpu")
    add("--parallel", action="store_true", help="train candidates on the executor")
    add("--json", action="store_true")


def _prepare(
    arguments: Namespace,
) -> "tuple[Iterator[neural.Task], neural.Library, dict[str, Any]]":
    neural.require("safetensors")
    import torch

    from solverlang.domains.lifelong.sequences import sequence
    from solverlang.grammars.combinators import PARAMETER_FREE, combinators

    # On networks this small more threads gain little, and they would change the results.
    torch.set_num_threads(1)
    grammar = combinators.without(*PARAMETER_FREE) if arguments.learned_only else combinators
    names = ("seed", "strategy", "candidates", "steps", "device", "parallel")
    options = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    tasks = sequence(arguments.sequence, arguments.data, arguments.seed)
    if arguments.sequence in ("CS3", "LS") and not arguments.json:
        print(_STAND_IN)
    return tasks, neural.Library(grammar), options


def _heading(arguments: Namespace) -> dict[str, Any]:
    return {
        "sequence": arguments.sequence,
        "seed": arguments.seed,
        "data": arguments.data or "scikit-learn's digits",
        "parameter_free": not arguments.learned_only,
        **({"note": _STAND_IN} if arguments.sequence in ("CS3", "LS") else {}),
    }


def _summary(found: "neural.Found", library: "neural.Library") -> dict[str, Any]:
    origins = {name: task for task, kept in library.found.items() for name in kept.learned}
    return {
        "name": found.name,
        "program": str(found.program),
        "test_error": found.test_error,
        "seconds": round(found.seconds, 2),
        "metric": found.metric,
        "validation_error": found.validation_error,
        "reused": {name: origins.get(name) for name in found.reused},
        "learned": found.learned,
        "candidates": len(found.trials),
    }


def _print(task: dict[str, Any]) -> None:
    error = task["test_error"]
    error = f"RMSE {error:.3f}" if task["metric"] == "RMSE" else f"{error:.2%} wrong"
    reused = ", ".join(f"{name} from {origin}" for name, origin in task["reused"].items())
    print(
        f"{task['name']} = {task['program']}\n"
        f"  {error} on the test set; the best of {task['candidates']} in {task['seconds']:.0f} s\n"
        f"  reused: {reused or 'nothing'}; learned: {', '.join(task['learned']) or 'nothing'}",
        flush=True,
    )


def _run(parser: ArgumentParser) -> Run:
    """Learn a sequence of tasks, and say which modules each one reused."""
    _common(parser)
    parser.add_argument(
        "--library", metavar="DIR", help="save the library here after each task, and resume from it"
    )

    def run(arguments: Namespace) -> None:
        tasks, library, options = _prepare(arguments)
        summaries = []

        def report(found: "neural.Found") -> None:
            summaries.append(_summary(found, library))
            if not arguments.json:
                _print(summaries[-1])

        neural.learn_sequence(
            tasks, library, checkpoint=arguments.library, report=report, **options
        )
        if arguments.json:
            print_json({**_heading(arguments), "tasks": summaries})

    return run


def _curves(parser: ArgumentParser) -> Run:
    """Compare with the baselines on shares of each task's data, and plot the errors."""
    _common(parser)
    parser.add_argument(
        "--percent", metavar="P", type=float, nargs="+", default=[2, 10, 20, 50, 100]
    )
    parser.add_argument("--plot", metavar="FILE", help="a .png, .svg or .pdf file to draw")

    def run(arguments: Namespace) -> None:
        if wrong := [percent for percent in arguments.percent if not 0 < percent <= 100]:
            raise sl.InputError(f"--percent takes numbers above 0 and up to 100, not {wrong[0]:g}")
        tasks, library, options = _prepare(arguments)
        from solverlang.domains.lifelong import curves, plots

        if arguments.plot:
            figure_format(arguments.plot)
        points = []
        shares = [percent / 100 for percent in arguments.percent]
        for point in curves.learning_curves(tasks, library, shares=shares, **options):
            points.append(point)
            if not arguments.json:
                reused = f"  reused {', '.join(point.reused)}" * bool(point.reused)
                print(
                    f"{point.task:20} {point.share * 100:>4g}%  {point.method:19} "
                    f"{point.metric} {point.test_error:.4f}{reused}",
                    flush=True,
                )
        if arguments.json:
            print_json({**_heading(arguments), "points": [point._asdict() for point in points]})
        if arguments.plot:
            plots.plot(points, arguments.plot, _heading(arguments).get("note", ""))

    return run


def houdini(parser: ArgumentParser) -> Run:
    """Lifelong learning with neural programs."""
    return add_subcommands(parser, {"run": _run, "curves": _curves})
