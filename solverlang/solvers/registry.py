"""Which back ends exist, built in or added through entry points."""

import importlib
from functools import cache
from typing import NamedTuple

from solverlang.errors import SettingsError, SolverError
from solverlang.solvers.backend import Backend
from solverlang.solvers.theories import Theory

ENTRY_POINTS = "solverlang.solvers"
STRATEGIES = ("auto", "portfolio")
EXTERNAL = "smtlib:"  # followed by the command line of any SMT-LIB solver
_PACKAGE = "solverlang.solvers.backends"
_BUILT_IN = {
    "z3": f"{_PACKAGE}.z3:Z3",
    "cvc5": f"{_PACKAGE}.cvc5:Cvc5",
    "bitwuzla": f"{_PACKAGE}.bitwuzla:Bitwuzla",
    "yices": f"{_PACKAGE}.pysmt:Yices",
    "sat": f"{_PACKAGE}.sat:Sat",
    "highs": f"{_PACKAGE}.highs:Highs",
}


def _references() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {**_BUILT_IN, **{entry.name: entry.value for entry in entry_points(group=ENTRY_POINTS)}}


def reference(name: str) -> str:
    """Where a back end's class is, as `module:Class`."""
    if name.startswith(EXTERNAL):
        return f"{_PACKAGE}.pysmt:External"
    known = _BUILT_IN if name in _BUILT_IN else _references()
    if name not in known:
        names = ", ".join([*STRATEGIES, *known])
        raise SettingsError(f"unknown solver {name!r}; choose from {names}, or {EXTERNAL}COMMAND")
    return known[name]


def load(where: str) -> type[Backend]:
    module, _, name = where.partition(":")
    backend: type[Backend] = getattr(importlib.import_module(module), name)
    return backend


@cache
def is_installed(name: str) -> bool:
    return load(reference(name)).installed()


def validate(name: str) -> None:
    """Fail before any work is done if the solver named cannot be used."""
    if name not in STRATEGIES and not is_installed(name):
        backend = load(reference(name))
        raise SolverError(
            f"the solver {name} is not installed; run: pip install "
            f"{backend.install or backend.package}"
        )


class SolverInfo(NamedTuple):
    """A back end, whether it is installed, and the theories that it supports."""

    name: str
    installed: bool
    theories: tuple[Theory, ...]
    install: str


def solvers() -> list[SolverInfo]:
    """Every known back end, installed or not."""
    found = []
    for name, where in _references().items():
        backend = load(where)
        theories = tuple(theory for theory in Theory if theory in backend.supports)
        found.append(
            SolverInfo(name, is_installed(name), theories, backend.install or backend.package)
        )
    return found
