"""A package's names, each imported on first use, because start-up decides a small query's time."""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

__all__ = ["lazily"]


def lazily(
    package: str, modules: dict[str, str], before: Callable[[str], None] = lambda _: None
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """The package's `__getattr__` and `__dir__`.

    `modules` has the names, separated by spaces, of each module relative to the package. `before`
    is called with a name that is about to be imported.
    """
    homes = {name: module for module, names in modules.items() for name in names.split()}

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        before(name)
        value = getattr(import_module(f".{homes[name]}", package), name)
        setattr(sys.modules[package], name, value)
        return value

    return find, lambda: list(sys.modules[package].__all__)
