"""Pickling a user's functions for another process, which may not have the user's files."""

import io
import linecache
import marshal
import os
import pickle
import sys
import threading
from importlib.machinery import PathFinder
from types import CodeType, ModuleType
from typing import Any

import cloudpickle

from solverlang.errors import SolverlangError

_registry = threading.Lock()  # cloudpickle keeps one list of the modules to pickle by value


class Unsendable(SolverlangError):
    """Work that holds something which cannot be pickled."""


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Collects the source of the code that it pickles, because the tracer lifts from source."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.sources: dict[str, list[str]] = {}

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, CodeType):
            return super().reducer_override(value)
        if value.co_filename not in self.sources:
            self.sources[value.co_filename] = linecache.getlines(value.co_filename)
        return marshal.loads, (marshal.dumps(value),)  # cloudpickle would drop the file's name


def _out_of_reach(name: str, module: ModuleType, remote: bool) -> bool:
    """Whether this is a module of the user's own that a worker could not import."""
    package, file = name.partition(".")[0], vars(module).get("__file__")
    if package in sys.stdlib_module_names or package in ("solverlang", "__main__"):
        return False
    if not isinstance(file, str) or "-packages" in file or not file.endswith(".py"):
        return False
    if remote or (spec := PathFinder.find_spec(package)) is None:
        return True
    homes = [spec.origin or file, *(spec.submodule_search_locations or ())]
    return not any(os.path.abspath(file).startswith(os.path.abspath(home)) for home in homes)


def own_modules(remote: bool) -> list[ModuleType]:
    """The modules whose functions must travel whole, and not by name."""
    return [
        module
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType
        and vars(module).get("__name__") == name
        and _out_of_reach(name, module, remote)
    ]


def pack(value: Any, modules: list[ModuleType]) -> bytes:
    pickler = _Pickler(file := io.BytesIO())
    with _registry:
        already = cloudpickle.list_registry_pickle_by_value()
        added = [module for module in modules if module.__name__ not in already]
        for module in added:
            cloudpickle.register_pickle_by_value(module)
        try:
            pickler.dump(value)
        except (pickle.PicklingError, TypeError) as error:
            raise Unsendable(
                f"the work cannot be sent to another process ({error}); make that object inside "
                "the function that needs it, or set workers = 1"
            ) from error
        finally:
            for module in added:
                cloudpickle.unregister_pickle_by_value(module)
    return pickle.dumps((pickler.sources, file.getvalue()))


def unpack(packed: bytes) -> Any:
    sources, data = pickle.loads(packed)
    for name, lines in sources.items():
        if lines:  # with no time of change, linecache never looks for the file
            linecache.cache[name] = sum(map(len, lines)), None, lines, name
    return pickle.loads(data)
