"""A library as a folder.

Weights are named by their content and written first, and `library.json` last, so the folder
holds a whole library at every moment.
"""

import copy
import hashlib
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import nn

from solverlang.errors import AnnotationError, InputError
from solverlang.files import FilePath, load_json, save_json, write_atomically
from solverlang.neural import kinds
from solverlang.neural.kinds import Signature
from solverlang.neural.library import Entry, Library
from solverlang.neural.results import Found, Trial
from solverlang.neural.training import seeded

FORMAT, VERSION, INDEX = "solverlang module library", 1, "library.json"
LARGEST_WEIGHTS = 8 << 30
LARGEST_TENSOR = 1 << 24
_WEIGHTS = re.compile(r"\w+-[0-9a-f]{16}\.safetensors")


def _file_name(name: str, data: bytes) -> str:
    return f"{name}-{hashlib.sha256(data).hexdigest()[:16]}.safetensors"


def _finite(error: float | None) -> float | None:
    return error if error is not None and math.isfinite(error) else None


def save(library: Library, path: FilePath) -> None:
    folder, modules = Path(path), {}
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be a library's folder ({error.strerror})") from None
    for name, (module, signature, template, encoders) in library.entries.items():
        # The copies are not tied to one another, which safetensors would refuse.
        state = {
            key: tensor.cpu().clone(memory_format=torch.contiguous_format)
            for key, tensor in module.state_dict().items()
        }
        file = _file_name(name, data := safetensors.torch.save(state))
        write_atomically(folder / file, data)
        modules[name] = {
            "takes": [kinds.to_json(kind) for kind in signature.takes],
            "gives": kinds.to_json(signature.gives),
            "raw": signature.raw,
            "hidden": signature.hidden,
            "template": template,
            "encoders": encoders,
            "weights": file,
        }
    tasks = {
        name: {
            "text": str(found.program),
            "program": found.program.to_json(),
            "metric": found.metric,
            "validation_error": found.validation_error,
            "test_error": _finite(found.test_error),
            "seconds": found.seconds,
            "reused": found.reused,
            "learned": found.learned,
            "trials": [[text, steps, _finite(error)] for text, steps, error in found.trials],
            "digest": library.digests.get(name),
        }
        for name, found in library.found.items()
    }
    save_json(folder / INDEX, FORMAT, VERSION, {"modules": modules, "tasks": tasks})
    used = {module["weights"] for module in modules.values()}
    for old in folder.iterdir():
        if _WEIGHTS.fullmatch(old.name) and old.name not in used:
            old.unlink()


def _weights(folder: Path, name: str, file: str) -> dict[str, torch.Tensor]:
    if not _WEIGHTS.fullmatch(file):
        raise InputError(f"{file!r} does not name a file of weights")
    try:
        if (folder / file).stat().st_size > LARGEST_WEIGHTS:
            raise InputError(f"{file} is larger than the limit of {LARGEST_WEIGHTS >> 30} GB")
        data = (folder / file).read_bytes()
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}; copy the whole folder") from None
    if _file_name(name, data) != file:
        raise InputError(f"{file} has changed since it was saved; copy it again")
    return safetensors.torch.load(data)


def _entry(
    library: Library, folder: Path, name: str, saved: Any, modules: Mapping[str, nn.Module]
) -> Entry:
    takes, gives = tuple(map(kinds.from_json, saved["takes"])), kinds.from_json(saved["gives"])
    if any(kinds.width(kinds.element(kind)) > LARGEST_TENSOR for kind in (*takes, gives)):
        raise InputError(f"{name} has a tensor of over {LARGEST_TENSOR:,} numbers an item")
    signature = Signature(takes, gives, bool(saved["raw"]), bool(saved["hidden"]))
    module: nn.Module | None
    if (template := saved["template"]) is None:
        if name not in modules:
            raise InputError(
                f"the module {name} was added by hand, and its code is not saved; pass one of the "
                f"same class, as modules={{{name!r}: ...}}"
            )
        module = copy.deepcopy(modules[name])
    elif template not in library.templates:
        raise InputError(f"{name} was made by the template {template}; pass it in templates=")
    elif (module := library.templates[template].build(signature)) is None:
        raise InputError(f"the template {template} no longer makes a module for {signature}")
    try:
        module.load_state_dict(_weights(folder, name, saved["weights"]))
    except (RuntimeError, safetensors.SafetensorError) as error:
        raise InputError(f"the weights of {name} do not fit its module: {error}") from None
    return Entry(module, signature, template, tuple(saved["encoders"]))


def load(library: Library, path: FilePath, modules: Mapping[str, nn.Module]) -> None:
    """Fill an empty library."""
    folder = Path(path).parent if Path(path).name == INDEX else Path(path)

    def build(document: Any) -> None:
        for name, saved in document["modules"].items():
            try:
                library.enter(name, _entry(library, folder, name, saved, modules))
            except AnnotationError as error:
                raise ValueError(error) from None
        for name, saved in document["tasks"].items():
            trials = [
                Trial(text, steps, math.inf if error is None else error)
                for text, steps, error in saved["trials"]
            ]
            library.found[name] = Found(
                name,
                library.network(saved["program"]),
                str(saved["metric"]),
                float(saved["validation_error"]),
                saved["test_error"],
                float(saved["seconds"]),
                tuple(saved["reused"]),
                tuple(saved["learned"]),
                tuple(trials),
            )
            if saved["digest"] is not None:
                library.digests[name] = saved["digest"]

    with seeded(0):
        load_json(folder / INDEX, FORMAT, VERSION, build)
