"""Checking a teacher's outputs, labels and images, and putting them in one form."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from solverlang.errors import InputError
from solverlang.neural.darksight.fitting import blocks
from solverlang.terms.batch import Array

KINDS = ("auto", "logits", "probabilities")
MOST_CLASSES, MOST_VALUES = 2000, 200_000_000
_ROUNDING = 0.06  # how far from 1 a row of rounded probabilities may sum
_FEW_ROWS = 20
_UNDERFLOW = -745.0  # the log of the least probability that a double holds
_HIGHEST_FLOOR = math.log(1e-4)


class Predictions(NamedTuple):
    """`logs` has a column of log probabilities for each item, with `floor` for each exact zero."""

    logs: Array
    kind: str
    floor: float
    zeros: int


def as_array(values: Any, what: str) -> Array:
    if hasattr(values, "detach"):  # a tensor, which may be on a device or in a graph
        values = values.detach().cpu()
        values = values.float() if values.is_floating_point() and values.itemsize < 4 else values
    try:
        return np.asarray(values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"the {what} are not one array with rows of one length ({error})"
        ) from None


def _numbers(values: Any, what: str) -> Array:
    array = as_array(values, what)
    try:
        return array if array.dtype.kind in "biuf" else array.astype(float, casting="same_kind")
    except TypeError:
        raise InputError(f"the {what} must be real numbers, not {array.dtype}") from None


def _refuse_rows(bad: Any, problem: str) -> None:
    if bad.any():
        raise InputError(
            f"row {bad.argmax()} (counting from 0; {bad.sum():,} such rows in all) {problem}"
        )


def _table(values: Any, kind: str) -> Array:
    table = _numbers(values, "predictions")
    table = table[:, None] if table.ndim == 1 else table
    if table.ndim != 2 or not table.size:
        raise InputError(
            f"the predictions have the shape {table.shape}; give a row for each item and a column "
            "for each class"
        )
    if table.shape[1] > MOST_CLASSES or table.size > MOST_VALUES:
        raise InputError(
            f"there are {len(table):,} rows of {table.shape[1]:,} classes, and the limits are "
            f"{MOST_CLASSES:,} classes and {MOST_VALUES:,} values; each row must be one item"
        )
    _refuse_rows(np.isnan(table).any(axis=1), "holds NaN; drop such rows, or fix the classifier")
    _refuse_rows((table == np.inf).any(axis=1), "holds +inf; drop such rows, or fix the classifier")
    if table.shape[1] == 1:
        if kind == "auto":
            raise InputError(
                "there is only one class, and a map needs two or more. If the column scores the "
                "second of two classes, say whether its kind is logits or probabilities"
            )
        table = table.astype(float)
        table = np.hstack([1 - table if kind == "probabilities" else np.zeros_like(table), table])
    return table


def _kind(table: Array, kind: str) -> str:
    if kind == "logits":
        return kind
    sums, positive = table.sum(axis=1, dtype=float), table.min(axis=1) >= 0
    fitting = max(
        (positive & (abs(sums / whole - 1) <= _ROUNDING) for whole in (1, 100)),
        key=lambda rows: int(rows.sum()),
    )
    if kind == "probabilities" or fitting.mean() > 0.5:
        _refuse_rows(
            ~fitting,
            "is not probabilities, which are at least 0 and sum to 1; fix it, or give the kind as "
            "logits",
        )
        return "probabilities"
    if positive.all() and table.max() <= 1 and table.any():
        raise InputError(
            "the values lie between 0 and 1, but the rows do not sum to 1; divide each row by its "
            "sum if they are probabilities, or give the kind as logits"
        )
    return "logits"


def read_predictions(
    values: Any, kind: str = "auto", like: Predictions | None = None
) -> Predictions:
    """An exact zero would make the KL infinite, so it becomes half of the least other value.

    `like` has earlier predictions of the same classifier.
    """
    if kind not in KINDS:
        raise InputError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}")
    table = _table(values, kind)
    _refuse_rows(table.max(axis=1) == -np.inf, "gives no class a chance; drop such rows")
    if kind == "auto" and like and like.kind == "logits" and len(table) < _FEW_ROWS:
        # A few rows of logits can look like rounded probabilities by chance.
        exact = table.min() >= 0 and np.allclose(table.sum(axis=1), 1, atol=1e-4)
        kind = "probabilities" if exact else "logits"
    kind = _kind(table, kind)
    logs, least = np.empty(table.shape[::-1], np.float32), 0.0
    for span in blocks(*logs.shape):
        block = table[span].T.astype(float)
        with np.errstate(divide="ignore", over="ignore"):
            block = block if kind == "logits" else np.log(block)
            block -= block.max(axis=0)
        block -= np.log(np.exp(block).sum(axis=0))
        logs[:, span] = np.where(block < _UNDERFLOW, -np.inf, block)
        least = min(least, float(block[block >= _UNDERFLOW].min()))
    floor = like.floor if like else min(_HIGHEST_FLOOR, least - math.log(2))
    logs[zeros := np.isinf(logs)] = floor
    return Predictions(logs, kind, floor, int(zeros.sum()))


def read_names(names: Sequence[Any] | None, classes: int) -> list[str]:
    texts = list(map(str, range(classes) if names is None else names))
    if len(texts) != classes:
        raise InputError(f"there are {len(texts):,} class names for {classes:,} classes")
    return texts


def read_labels(values: Any, items: int, names: list[str]) -> Array:
    """Class numbers from names, numbers or one-hot rows."""
    labels = as_array(values, "labels")
    if labels.shape == (items, len(names)) and labels.dtype.kind in "biuf":
        _refuse_rows(((labels == 1).sum(1) != 1) | ((labels != 0).sum(1) != 1), "is not one-hot")
        labels = labels.argmax(axis=1)
    if labels.ndim == 2 and 1 in labels.shape:
        labels = labels.ravel()
    if labels.ndim != 1:
        raise InputError(f"the labels have the shape {labels.shape}; give one for each row")
    if len(labels) != items:
        raise InputError(f"there are {len(labels):,} labels for {items:,} rows of predictions")
    labels = labels.astype(int) if labels.dtype == bool else labels
    distinct, positions = np.unique(labels.astype(str), return_inverse=True)
    texts = [text.strip() for text in distinct.tolist()]
    texts = [text.removesuffix(".0") if text not in names else text for text in texts]
    exact = {name: number for number, name in enumerate(names)}
    folded = {name.casefold(): number for name, number in exact.items()}
    numbers = {str(number): number for number in range(len(names))}
    # One reading must fit them all, or names such as 1 to 10 would be mixed with numbers.
    found = max(
        [exact.get(text, folded.get(text.casefold(), -1)) for text in texts],
        [numbers.get(text, -1) for text in texts],
        key=lambda reading: -reading.count(-1),
    )
    if -1 in found:
        raise InputError(
            f"the label {texts[found.index(-1)]!r:.40} is neither a class number from 0 to "
            f"{len(names) - 1} nor the name of a column of the predictions"
        )
    return np.array(found)[positions]


def read_images(values: Any, items: int) -> Array:
    """As (item, row, column, channel), with one channel or three."""
    images = _numbers(values, "images")
    if (count := len(images) if images.ndim else 1) != items:
        raise InputError(f"there are {count:,} images for {items:,} rows of predictions")
    shape = images.shape
    if images.ndim == 2 and (side := math.isqrt(shape[1])) ** 2 == shape[1]:
        images = images.reshape(items, side, side)
    images = images[..., None] if images.ndim == 3 else images
    if images.ndim == 4 and shape[1] in (1, 3, 4) and images.shape[3] not in (1, 3, 4):
        images = images.transpose(0, 2, 3, 1)
    if images.ndim != 4 or images.shape[3] not in (1, 3, 4) or not images.size:
        raise InputError(
            f"the images have the shape {shape}; give (items, height, width), with 1, 3 or 4 "
            "channels before the height or after the width if there are any"
        )
    if not np.isfinite([images.min(), images.max()]).all():
        raise InputError("the images hold NaN or infinity")
    return images[..., :3]
