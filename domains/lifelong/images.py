"""Labelled images from .npz archives, MNIST's IDX files, or scikit-learn's digits."""

import gzip
import math
import os
import struct
import zipfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

import solverlang as sl
from solverlang import neural

LARGEST = 2 << 30  # bytes, once decompressed
_HELD_OUT = 6
_ARRAYS = ("x_train", "y_train", "x_test", "y_test")
_IDX = ("train-images", "train-labels", "t10k-images", "t10k-labels")
_DAMAGE = (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error, struct.error)
# The start of an archive's name, and the folders in which IDX files are looked for.
_PLACES = {
    "digits": ("mnist", ["", "raw", "mnist", "mnist/raw"]),
    "fashion": ("fashion", ["fashion", "fashion-mnist", "fashion_mnist", "fashionmnist/raw"]),
    "signs": ("gtsrb", []),
}
_WANTED = {
    "digits": "mnist.npz, or MNIST's four IDX files",
    "fashion": "fashion_mnist.npz, or Fashion-MNIST's IDX files in a folder named fashion",
    "signs": "gtsrb_speed.npz",
}


class Pool(NamedTuple):
    """Standardised grey images, of shape (count, 1, height, width), and their classes."""

    images: Tensor
    labels: Tensor


class Images(NamedTuple):
    """Three pools that share no image."""

    train: Pool
    validation: Pool
    test: Pool


def _read_idx(path: Path) -> Any:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        magic, rank = struct.unpack(">3sB", file.read(4))
        if magic != b"\0\0\x08":
            raise ValueError("it does not start as an IDX file of bytes does")
        shape = struct.unpack(f">{rank}I", file.read(4 * rank))
        if math.prod(shape) > LARGEST:
            raise ValueError(f"it is larger than the limit of {LARGEST >> 30} GB")
        if len(data := file.read(math.prod(shape))) < math.prod(shape):
            raise ValueError("it is cut short")
    return np.frombuffer(data, np.uint8).reshape(shape)


def _read_archive(path: Path) -> dict[str, Any]:
    with zipfile.ZipFile(path) as packed:
        if sum(member.file_size for member in packed.infolist()) > LARGEST:
            raise ValueError(f"it is larger than the limit of {LARGEST >> 30} GB")
    with np.load(path, allow_pickle=False) as archive:
        if missing := [name for name in _ARRAYS if name not in archive]:
            raise ValueError(f"it has no array {missing[0]}; it needs {', '.join(_ARRAYS)}")
        return {name: archive[name] for name in (*_ARRAYS, "track_train") if name in archive}


def _read(path: Path, reader: Any) -> Any:
    try:
        return reader(path)
    except _DAMAGE as error:
        raise sl.InputError(f"{path}: cannot be read: {error}") from None


def _listing(folder: Path, inner: str = "") -> dict[str, Path]:
    """A folder's entries by their names in lower case."""
    entries = {p.name.lower(): p for p in sorted(folder.iterdir())} if folder.is_dir() else {}
    first, _, rest = inner.partition("/")
    if not first:
        return entries
    return _listing(entries[first], rest) if first in entries else {}


def _find(folder: Path, kind: str) -> tuple[Path, dict[str, Any]]:
    if not folder.is_dir():
        raise sl.InputError(f"{folder}: not a folder; give the one that holds {_WANTED[kind]}")
    prefix, places = _PLACES[kind]
    archives = [p for n, p in _listing(folder).items() if n.startswith(prefix) and n[-4:] == ".npz"]
    archives = [p for p in archives if p.stem.lower() == prefix] or archives
    if len(archives) > 1:
        raise sl.InputError(f"{folder}: both {archives[0].name} and {archives[1].name}; keep one")
    if archives:
        return archives[0], _read(archives[0], _read_archive)
    for place in places:
        files = {n: p for n, p in _listing(folder, place).items() if p.is_file()}
        found = [next((p for n, p in files.items() if n.startswith(s)), None) for s in _IDX]
        if any(found) and not all(found):
            raise sl.InputError(f"{folder / place}: there is no {_IDX[found.index(None)]} file")
        if paths := [path for path in found if path]:
            arrays = [_read(path, _read_idx) for path in paths]
            return paths[0].parent, dict(zip(_ARRAYS, arrays, strict=True))
    raise sl.InputError(f"{folder}: no {kind} here; it needs {_WANTED[kind]}")


def _grey(images: Any, labels: Any, path: Path) -> Pool:
    shape = images.shape
    if images.ndim == 4 and shape[1] in (1, 3) and shape[3] not in (1, 3):
        images = images.transpose(0, 2, 3, 1)
    elif images.ndim == 2 and math.isqrt(shape[1]) ** 2 == shape[1]:
        images = images.reshape(len(images), math.isqrt(shape[1]), -1)
    numeric = images.dtype.kind in "uifb" and labels.dtype.kind in "uif"
    shaped = images.ndim > 2 and images.shape[3:] in ((), (1,), (3,))
    if not (numeric and shaped and min(images.shape[1:3]) >= 6):
        raise sl.InputError(
            f"{path}: images must be numbers of shape (count, height, width), with or without 3 "
            f"colours, and at least 6 pixels wide, not {images.dtype} {shape}"
        )
    if labels.size != len(images) or not np.isin(labels, range(10)).all():
        raise sl.InputError(f"{path}: each of {len(images):,} images needs one label from 0 to 9")
    pixels = torch.from_numpy(images.astype(np.float32))
    pixels = pixels.mean(3) if pixels.dim() == 4 else pixels
    return Pool(pixels[:, None], torch.from_numpy(labels.reshape(-1).astype(np.int64)))


def _standardised(pool: Pool) -> Pool:
    """Each image by itself, so that the range of the pixels does not matter."""
    images = pool.images
    deviation, mean = torch.std_mean(images, (1, 2, 3), keepdim=True)
    return Pool(images.sub_(mean).div_(deviation.clamp_(min=1e-6)), pool.labels)


def _blurred(images: Tensor) -> Tensor:
    """By a Gaussian three pixels wide, as a product with a matrix on each side."""
    rows, columns = (
        (-((steps - steps[:, None]) ** 2) / 18).softmax(1)
        for steps in map(torch.arange, images.shape[2:])
    )
    return rows @ images @ columns.T


def _evenly_lit(pool: Pool) -> Pool:
    """Local contrast normalisation, for photographs with glare and shadow."""
    detail = pool.images - _blurred(pool.images)
    contrast = _blurred(detail.square()).sqrt()
    floor = 0.3 * contrast.mean((1, 2, 3), keepdim=True) + 1e-6
    return Pool(detail / (contrast + floor), pool.labels)


def _held_out(labels: Tensor, groups: Tensor, share: int) -> Tensor:
    """Every so-many-th group of each class. A group's images are near duplicates."""
    held = torch.zeros(len(labels), dtype=torch.bool)
    for label in torch.unique(labels):
        held |= torch.isin(groups, torch.unique(groups[labels == label])[::share])
    return held


def _part(pool: Pool, mask: Tensor) -> Pool:
    return Pool(pool.images[mask], pool.labels[mask])


def _small_digits() -> Images:
    neural.require("sklearn")
    from sklearn.datasets import load_digits

    digits = load_digits()
    pool = _standardised(_grey(digits.images, digits.target, Path("scikit-learn")))
    test = _held_out(pool.labels, torch.arange(len(pool.labels)), 5)
    return _split(_part(pool, ~test), _part(pool, test), None)


def _split(train: Pool, test: Pool, tracks: Any) -> Images:
    groups = torch.arange(len(train.labels)) if tracks is None else torch.tensor(tracks.tolist())
    held = _held_out(train.labels, groups, _HELD_OUT)
    return Images(_part(train, ~held), _part(train, held), test)


def load(kind: str, folder: str | os.PathLike[str] | None = None) -> Images:
    """The "digits", "fashion" or "signs" in a folder. With none, scikit-learn's 8x8 digits."""
    if folder is None:
        if kind != "digits":
            raise sl.InputError(
                f"this sequence needs {kind} images; pass --data with a folder that holds "
                f"{_WANTED[kind]}, or run CS1, CS2 or SS"
            )
        return _small_digits()
    path, arrays = _find(Path(folder).expanduser(), kind)
    train, test = (
        _standardised(_grey(arrays[f"x_{split}"], arrays[f"y_{split}"], path))
        for split in ("train", "test")
    )
    if kind == "signs":
        train, test = _evenly_lit(train), _evenly_lit(test)
    tracks = arrays.get("track_train")
    if tracks is not None and tracks.shape != train.labels.shape:
        raise sl.InputError(f"{path}: track_train must have one entry a training image")
    images = _split(train, test, tracks)
    for split, pool in zip(images._fields, images, strict=True):
        if missing := sorted(set(range(10)) - set(pool.labels.tolist())):
            raise sl.InputError(f"{path}: too few images of class {missing[0]} for a {split} set")
    return images
