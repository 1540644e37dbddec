"""`solverlang darksight`."""

import json
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from solverlang.errors import InputError

if TYPE_CHECKING:
    from solverlang.neural.darksight.maps import Annotations, Map
    from solverlang.neural.darksight.predictions import Predictions

_LISTED = 10


def _read(arguments: Namespace) -> tuple["Predictions", "Annotations"]:
    from solverlang.neural.darksight import reading
    from solverlang.neural.darksight.maps import Annotations
    from solverlang.neural.darksight.predictions import read_predictions

    values, names, labels = reading.read_scores(arguments.file)
    try:
        predictions = read_predictions(values, arguments.kind)
    except InputError as error:
        raise InputError(f"{arguments.file}: {error}") from None
    classes, items = predictions.logs.shape
    if names and len(names) < classes:  # one column, for the second of two classes
        names = [f"not {names[0]}", *names]
    if arguments.names:
        names = [name.strip() for name in arguments.names.split(",")]
    if arguments.labels:
        labels = reading.read_label_file(arguments.labels, items, names or [])
    images = reading.read_image_file(arguments.images, items) if arguments.images else None
    return predictions, Annotations.read(predictions.logs, names, labels, images)


def _figures(
    chart: "Map", predictions: "Predictions", annotations: "Annotations"
) -> dict[str, Any]:
    figures = {
        "rows": len(chart.predicted),
        "classes": len(annotations.names),
        "kind": predictions.kind,
        "zeros": predictions.zeros,
        "symmetric_kl": chart.symmetric_kl,
        "agreement": chart.agreement,
        "unusual": chart.unusual(_LISTED).tolist(),
    }
    if annotations.labels is not None:
        figures["teacher_accuracy"] = float((chart.predicted == annotations.labels).mean())
        figures["student_accuracy"] = float((chart.guessed == annotations.labels).mean())
    return figures


def _report(figures: dict[str, Any], out: str) -> None:
    print(f"Mapped {figures['rows']:,} rows of {figures['classes']:,} {figures['kind']} to {out}.")
    print(f"Symmetric KL {figures['symmetric_kl']:.4f}; agreement {figures['agreement']:.2%}.")
    if "teacher_accuracy" in figures:
        print(
            f"Accuracy {figures['teacher_accuracy']:.2%}; the student's "
            f"{figures['student_accuracy']:.2%}."
        )
    if figures["zeros"]:
        print(f"{figures['zeros']:,} exact zeros were read as less than any other probability.")
    print(f"The most unusual rows, counting from 0: {', '.join(map(str, figures['unusual']))}.")


def darksight(parser: ArgumentParser) -> Callable[[Namespace], None]:
    """Draw a classifier's predictions as a map, to find its errors and its unusual cases."""
    parser.add_argument(
        "file",
        metavar="FILE",
        help="logits or probabilities, a row for each item: .npy, .npz, .npz:NAME, CSV or text",
    )
    parser.add_argument("--labels", metavar="FILE", help="the true class of each row")
    parser.add_argument("--images", metavar="FILE", help="an image for each row: .npy or .npz")
    parser.add_argument("--out", metavar="MAP", required=True, help="a .png, .html or .csv file")
    parser.add_argument("--names", metavar="A,B,...", help="the classes' names")
    parser.add_argument("--kind", choices=["auto", "logits", "probabilities"], default="auto")
    parser.add_argument("--distribution", choices=["t", "gaussian"], default="t")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", action="store_true")

    def run(arguments: Namespace) -> None:
        from solverlang.neural.darksight.fitting import fit
        from solverlang.neural.darksight.maps import Map, suffix_of
        from solverlang.progress import progress

        suffix_of(out := arguments.out)
        if not os.path.isdir(os.path.dirname(os.path.abspath(out))):
            raise InputError(f"{out}: cannot be written, as its folder does not exist")
        if os.path.realpath(out) in map(os.path.realpath, [arguments.file, arguments.labels or ""]):
            raise InputError(f"{out}: the map would replace its own input; choose another name")
        if arguments.seed < 0:
            raise InputError("--seed must be a whole number from 0 up")
        predictions, annotations = _read(arguments)
        with progress("mapping") as report:
            heavy = arguments.distribution == "t"
            student, _, points = fit(predictions.logs, heavy, arguments.seed, report)
            (chart := Map(student, points, predictions.logs)).save(out, annotations)
        figures = _figures(chart, predictions, annotations)
        if arguments.json:
            print(json.dumps(figures, indent=2))
        else:
            _report(figures, out)

    return run
