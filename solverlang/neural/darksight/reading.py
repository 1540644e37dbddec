"""Predictions, labels and images from files: .npy, .npz, or text."""

import csv
import os
import re
import zipfile
import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from solverlang.errors import InputError
from solverlang.files import read_text
from solverlang.terms.batch import Array

LARGEST_ARRAY = 4 << 30
_ROW_NAMES = {"", "id", "index", "row", "item", "file", "filename", "path", "unnamed: 0"}
_LABEL_NAMES = {"label", "labels", "target", "y", "y_true", "true", "truth", "true_label"}
_NUMBER = re.compile(r"[-+−]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?%?|inf|infinity|nan)", re.IGNORECASE)


class Scores(NamedTuple):
    """A text file may also name the classes, and have a column of labels."""

    values: Array
    names: list[str] | None = None
    labels: Array | None = None


def _is_array(reference: str) -> bool:
    return bool(re.search(r"\.np[yz]$|\.npz:[^/\\]*$", reference, re.IGNORECASE))


def _array(reference: str, what: str, suits: Callable[[Array], bool]) -> Array:
    """An archive's array is the one named after a colon, its only one, or the one that suits."""
    named = re.fullmatch(r"(.*\.npz):(.*)", reference, re.IGNORECASE)
    path, name = named.groups() if named else (reference, None)
    try:
        if zipped := zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
        if (size if zipped else os.path.getsize(path)) > LARGEST_ARRAY:
            raise InputError(f"{path}: larger than the limit of {LARGEST_ARRAY >> 30} GB")
        if isinstance(loaded := np.load(path, allow_pickle=False), np.ndarray):
            return loaded
        with loaded:
            names = [key for key in loaded.files if name in (None, key)]
            if len(names) > 1:
                names = [key for key in names if suits(np.asarray(loaded[key]))]
            if len(names) != 1:
                raise InputError(
                    f"{path}: say which array holds the {what}, as {path}:NAME; it has "
                    f"{', '.join(loaded.files) or 'none'}"
                )
            return np.asarray(loaded[names[0]])
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error):
        raise InputError(
            f"{path}: damaged, or not a NumPy file of plain numbers; write it with numpy.save"
        ) from None


class _Text:
    """The lines of a file that hold anything, and what separates their cells."""

    def __init__(self, path: str, spaces: bool) -> None:
        self.path = path
        lines = enumerate(read_text(path).split("\n"), 1)
        self.lines = [(n, line) for n, line in lines if line.strip(' \t,;|"') and line[0] != "#"]
        if not self.lines:
            raise InputError(f"{path}: the file is empty")
        last = self.lines[-1][1].strip(" ")
        self.separator = next((mark for mark in "\t;|," if mark in last), None if spaces else "\t")

    def cells(self, line: str) -> list[str]:
        line = line if self.separator else " ".join(line.split())
        try:
            cells = next(csv.reader([line], delimiter=self.separator or " ", skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"{self.path}: not a table ({error})") from None
        return [cell.strip() for cell in cells]


def _is_counting(cells: list[str]) -> bool:
    return any(cells == [str(first + i) for i in range(len(cells))] for first in (0, 1))


def _header(text: _Text) -> list[str] | None:
    """Takes the titles and the header off the lines."""
    last = text.cells(text.lines[-1][1])
    numeric = [place for place, cell in enumerate(last) if _NUMBER.fullmatch(cell)]
    header, start = None, 0
    for start, (number, line) in enumerate(text.lines):
        cells = text.cells(line)
        numbers = [cells[i] for i in numeric if i < len(cells) and _NUMBER.fullmatch(cells[i])]
        words = [cell for cell in cells if cell and not _NUMBER.fullmatch(cell)]
        # pandas numbers its columns where they have no names.
        numbered = header is None and len(numbers) > 1 and _is_counting(numbers)
        if numbered and numbers == ["0", "1"] and len(numeric) == 2:
            raise InputError(
                f"{text.path}, line {number}: 0 and 1 may be a header or a prediction; write "
                "them as 0.0 and 1.0, or name the classes"
            )
        if numbers and not numbered and (len(numbers) > len(words) or len(cells) == len(last)):
            break
        if len(cells) > numeric[-1] if numeric else False:
            header = (
                cells if sum(map(bool, cells)) >= len(numeric) - 1 and cells[numeric[-1]] else None
            )
    else:
        raise InputError(f"{text.path}: no row of numbers was found; save a row for each item")
    del text.lines[:start]
    return header


def _numbers(text: _Text, columns: list[int]) -> Array:
    rows = []
    width = len(text.cells(text.lines[0][1]))
    comma = text.separator != "," and not any("." in line for _, line in text.lines)
    for number, line in text.lines:
        line = line.replace("−", "-").replace("%", "")
        cells = text.cells(line) if '"' in line else line.split(text.separator)
        if len(cells) <= columns[-1] or any(map(str.strip, cells[width:])):
            raise InputError(
                f"{text.path}, line {number}: {len(cells)} cells, but line {text.lines[0][0]} has "
                f"{width}"
            )
        wanted = [cells[i].replace(",", ".") if comma else cells[i] for i in columns]
        try:
            rows.append(np.array(wanted, float))
        except ValueError:
            cell = next((c for c in wanted if "," in c or not _NUMBER.fullmatch(c.strip())), line)
            raise InputError(
                f"{text.path}, line {number}: {cell.strip()!r:.40} is not a number, such as 0.25"
            ) from None
        if np.isnan(rows[-1]).any():
            raise InputError(
                f"{text.path}, line {number}: NaN; drop the row, or fix the classifier"
            )
    return np.array(rows)


def read_scores(reference: str) -> Scores:
    if _is_array(reference):
        return Scores(
            _array(reference, "predictions", lambda a: a.ndim == 2 and a.dtype.kind == "f")
        )
    text = _Text(reference, spaces=True)
    header = _header(text)
    ends = [text.cells(line) for _, line in text.lines[:20] + text.lines[-20:]]
    used = sorted({place for cells in ends for place, cell in enumerate(cells) if cell})
    labels = None
    if header:
        used = sorted({*used, *[place for place, name in enumerate(header) if name]})
        if used[-1] >= len(header):
            raise InputError(f"{reference}: the rows have more cells than the header has names")
        names = {place: header[place].casefold() for place in used}
        labelled = [place for place in used if names[place] in _LABEL_NAMES]
        if len(used) > 2 and names[used[0]] in _ROW_NAMES:
            del used[0]
        # In a table of letters, y is a class like the others.
        labelled = [
            p
            for p in labelled
            if all("." not in row[p].rstrip("0")[:-1] for row in ends if p < len(row))
        ]
        used = [place for place in used if place not in labelled[:1]]
    if not used:
        raise InputError(f"{reference}: it has labels, but no column for a class")
    values = _numbers(text, used)
    if header and labelled:
        rows = (text.cells(line) for _, line in text.lines)
        labels = np.array([(row[labelled[0] :] or [""])[0] for row in rows])
    if len(values) > 3 and values[0, 0] in (0, 1) and (np.diff(values[:, 0]) == 1).all():
        values, used = values[:, 1:], used[1:]  # it numbers the rows
    return Scores(values, header and [header[place] for place in used], labels)


def read_label_file(reference: str, items: int, names: list[str]) -> Array:
    if _is_array(reference):
        return _array(reference, "labels", lambda a: a.shape in ((items,), (items, 1)))
    text = _Text(reference, spaces=False)
    rows = [text.cells(line) for _, line in text.lines]
    known = {name.casefold() for name in names}

    def is_label(cell: str) -> bool:
        return cell.casefold() in known or bool(_NUMBER.fullmatch(cell))

    if len(rows) == 1:
        cells = rows[0] if len(rows[0]) > 1 or items == 1 else rows[0][0].split()
    else:
        headed = [i for row in rows[:10] for i, c in enumerate(row) if c.casefold() in _LABEL_NAMES]
        filled = [place for place, cell in enumerate(rows[-1]) if cell]
        if len(filled) > 2 and not headed:
            raise InputError(f"{reference}: give one label a line, or head their column `label`")
        column = headed[-1] if len(filled) > 1 and headed else filled[-1]
        cells = [(row[column:] or [""])[0] for row in rows]
    # Only what is no label is a title or a header, so that one label too many is still an error.
    start = next((place for place, cell in enumerate(cells) if is_label(cell)), None)
    cells = cells[max(0, len(cells) - items) if start is None else start :]
    return np.array([str(float(c)) if "e+0" in c and _NUMBER.fullmatch(c) else c for c in cells])


def read_image_file(reference: str, items: int) -> Array:
    if not _is_array(reference):
        raise InputError(f"{reference}: images must be one array in a .npy or .npz file")
    return _array(reference, "images", lambda a: a.ndim > 2 and len(a) == items)
