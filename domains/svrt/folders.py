"""Finding images, classes and problems in folders."""

import re
from pathlib import Path

from PIL import Image

import solverlang as sl

Problem = dict[str, list[Path]]  # the images of each class


def _entries(folder: Path) -> list[Path]:
    """Without hidden files, and with numbers in names in their order."""
    try:
        entries = [entry for entry in folder.iterdir() if not entry.name.startswith((".", "__"))]
    except OSError as error:
        raise sl.InputError(f"{folder}: {error.strerror}") from None
    return sorted(entries, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(12), path.name))


def images_in(folder: Path) -> list[Path]:
    """Every file that is named as an image, whether or not it can be read."""
    endings = {*Image.registered_extensions(), ".heic", ".svg"} - {".pdf", ".h5", ".hdf"}
    return [path for path in _entries(folder) if path.suffix.lower() in endings and path.is_file()]


def _classes(folder: Path) -> Problem:
    found = {entry.name: images_in(entry) for entry in _entries(folder) if entry.is_dir()}
    return {name: images for name, images in found.items() if images}


def problems_in(folder: Path) -> dict[str, Problem]:
    """A problem is a folder with a folder of images for each class."""
    folders = [entry for entry in _entries(folder) if entry.is_dir()]
    found = {entry.name: classes for entry in folders if (classes := _classes(entry))}
    found = found or {folder.resolve().name: _classes(folder)}
    for name, classes in found.items():
        if len(classes) < 2:
            raise sl.InputError(
                f"{folder}: {name} needs a folder of images for each of two or more classes, as "
                "in problem_01/class_0/000.png"
            )
    return found
