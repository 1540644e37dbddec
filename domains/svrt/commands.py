"""`solverlang svrt`. Imports are inside the commands, so that `--help` is quick."""

import math
import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

import solverlang as sl
from solverlang.cli import Run, add_subcommands, print_json
from solverlang.files import figure_format


def _count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 1_000_000:
        raise ArgumentTypeError(f"expected a whole number from 1 to 1,000,000, not {text!r}")
    return int(text)


def _common(parser: ArgumentParser) -> None:
    parser.add_argument("--grammar", choices=["extended", "paper"], default="extended")
    parser.add_argument("--json", action="store_true", help="print JSON")


def _expanded(names: list[str]) -> list[str]:
    """A folder stands for its images."""
    from solverlang.domains.svrt.folders import images_in

    found: list[str] = []
    for name in names:
        if not (inside := images_in(Path(name)) if Path(name).is_dir() else [name]):
            raise sl.InputError(f"{name}: a folder with no images")
        found += map(str, inside)
    return found


def learn(parser: ArgumentParser) -> Run:
    """Learn the program that draws some images, and draw a sheet of it."""
    parser.add_argument("images", nargs="+", metavar="IMAGE", help="a file or a folder")
    parser.add_argument("--out", type=Path, default="svrt-sheet.png", help="the sheet")
    parser.add_argument("--seed", type=int, default=0, help="for the sampled pictures")
    _common(parser)

    def run(arguments: Namespace) -> None:
        from solverlang.domains import svrt
        from solverlang.domains.svrt.plots import save_sheet

        figure_format(arguments.out)  # so that a bad name is refused before the work
        images = _expanded(arguments.images)
        if arguments.out.resolve() in [Path(image).resolve() for image in images]:
            raise sl.InputError(f"{arguments.out} is one of the images; name another with --out")
        pictures = [svrt.parse(image) for image in images]
        fit = svrt.learn(pictures, arguments.grammar)
        if fit.program is None:
            raise sl.InputError(f"no program draws these images: {fit.reason}")
        save_sheet(fit, pictures, arguments.out, arguments.seed)
        if arguments.json:
            bits = {"bits": fit.bits, "program_bits": fit.program.bits}
            print_json({"program": str(fit.program), **bits, "sheet": str(arguments.out)})
        else:
            print(f"{fit.program}\n\n{fit.bits:.3f} bits, {fit.program.bits:.3f} for the program")
            print(f"The sheet is in {arguments.out}")

    return run


def classify(parser: ArgumentParser) -> Run:
    """Give each image the class whose description it lengthens least."""
    parser.add_argument(
        "--class",
        action="append",
        required=True,
        type=Path,
        dest="classes",
        metavar="DIR",
        help="a folder of one class's images, named for it; give two or more",
    )
    parser.add_argument("images", nargs="+", metavar="IMAGE", help="a file or a folder")
    _common(parser)

    def run(arguments: Namespace) -> None:
        from solverlang.domains import svrt
        from solverlang.domains.svrt.folders import images_in

        classes = {os.path.basename(os.path.abspath(f)): images_in(f) for f in arguments.classes}
        if len(classes) < len(arguments.classes):
            raise sl.InputError("two classes' folders have the same name, which is their label")
        images = _expanded(arguments.images)
        decisions = svrt.Classifier(classes, arguments.grammar).each(images)
        if arguments.json:
            print_json(
                [
                    {
                        "image": image,
                        "label": label,
                        "bits": {name: n if n < math.inf else None for name, n in bits.items()},
                    }
                    for image, (label, bits) in zip(images, decisions, strict=True)
                ]
            )
            return
        for image, (label, bits) in zip(images, decisions, strict=True):
            first, second, *_ = sorted(bits.values())
            margin = "a tie" if first == second else f"by {second - first:.1f} bits"
            print(f"{image}\t{label}\t{margin}" if label else f"{image}\t-\tno class can draw it")

    return run


def evaluate(parser: ArgumentParser) -> Run:
    """Measure few-shot accuracy on a folder of problems, each with a folder for each class."""
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--examples", type=_count, default=3, help="of each class, to learn from")
    parser.add_argument("--trials", type=_count, default=10, help="for each problem")
    parser.add_argument("--tests", type=_count, help="of each class in a trial (default: up to 5)")
    parser.add_argument("--skip", type=_count, default=0, help="each class's first images")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default="svrt-accuracy.png", help="the chart")
    _common(parser)

    def run(arguments: Namespace) -> None:
        from statistics import mean

        from solverlang.domains.svrt import evaluation, folders, plots

        figure_format(arguments.out)  # so that a bad name is refused before the work
        examples, planned = arguments.examples, {}
        for name, problem in folders.problems_in(arguments.folder).items():
            kept = {label: images[arguments.skip :] for label, images in problem.items()}
            tests = arguments.tests or max(1, min(5, min(map(len, kept.values())) - examples))
            planned[name] = evaluation.trials(
                kept,
                arguments.grammar,
                examples,
                arguments.trials,
                tests,
                f"{arguments.seed} {name}",
            )
        scores = evaluation.evaluate(planned)
        accuracies = {name: score.accuracy for name, score in scores.items()}
        if arguments.json:
            rows = [
                {
                    "name": n,
                    "accuracy": s.accuracy,
                    "outcomes": len(s.outcomes),
                    "seconds": s.seconds,
                }
                for n, s in scores.items()
            ]
            print_json({"mean": mean(accuracies.values()), "problems": rows})
        else:
            print(f"{'problem':20} accuracy outcomes published  people")
            for name, score in scores.items():
                known = "".join(f"{share:8.1f}%" for share in plots.reference(name) or ())
                print(f"{name:20} {score.accuracy:8.1%} {len(score.outcomes):8}{known}")
            solved = sum(accuracy >= 0.9 for accuracy in accuracies.values())
            print(f"mean {mean(accuracies.values()):.1%}; {solved} of {len(scores)} at 90% or more")
            print(f"The chart is in {arguments.out}")
        plots.save_chart(accuracies, f"{arguments.grammar} grammar", arguments.out)

    return run


def generate(parser: ArgumentParser) -> Run:
    """Draw images of the 23 problems, as DIR/problem_01/class_0/000.png and so on."""
    parser.add_argument("folder", type=Path, metavar="DIR", nargs="?", default=Path("svrt"))
    parser.add_argument(
        "--problem",
        type=int,
        action="append",
        choices=range(1, 24),
        metavar="N",
        help="default: all",
    )
    parser.add_argument("--count", type=_count, default=10, help="images of each class")
    parser.add_argument("--seed", type=int, default=0)

    def run(arguments: Namespace) -> None:
        from solverlang.domains.svrt.generator import PROBLEMS, save_problems

        problems = sorted(set(arguments.problem or PROBLEMS))
        save_problems(arguments.folder, problems, arguments.count, arguments.seed)
        print(f"{2 * len(problems) * arguments.count} images are in {arguments.folder}")

    return run


def svrt(parser: ArgumentParser) -> Run:
    """Learn visual concepts from a few pictures."""
    return add_subcommands(parser, {f.__name__: f for f in (learn, classify, evaluate, generate)})
