"""Settings: files, then the environment, then `with settings(...)`, then a call's arguments."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, NamedTuple

from solverlang.errors import SettingsError

LOCAL = "local"


class Settings(NamedTuple):
    """The settings in force for one query."""

    solver: str = "auto"
    timeout: float = 60.0
    unroll: int = 256
    memory: int = 2048
    progress: bool = True
    executor: str = LOCAL
    workers: int | None = None  # one for each core, or each worker of the cluster


def _number(kind: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def read(value: Any) -> Any:
        if isinstance(value, bool):
            raise ValueError(value)
        number = kind(value)
        if not number > 0 or (not isinstance(value, str) and number != value):
            raise ValueError(value)
        return number

    return read


def _name(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError(value)
    return value.strip()


def _executor(value: Any) -> str:
    name = _name(value)
    if name.lower() == LOCAL:
        return LOCAL
    if not name.startswith(("tcp://", "tls://")):
        raise ValueError(value)
    return name


_SWITCH = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
_READERS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "solver": (_name, "the name of a solver"),
    "timeout": (_number(float), "a positive number of seconds, or inf"),
    "unroll": (_number(int), "a positive whole number"),
    "memory": (_number(int), "a positive whole number of megabytes"),
    "progress": (lambda value: _SWITCH[str(value).lower()], "true or false"),
    "executor": (_executor, f'"{LOCAL}" or the address of a Dask scheduler, "tcp://HOST:PORT"'),
    "workers": (_number(int), "a positive whole number"),
}
_PREFIX = "SOLVERLANG_"
_scoped: ContextVar[tuple[tuple[str, Any], ...]] = ContextVar("settings", default=())


def _validated(values: Mapping[str, Any], source: str) -> dict[str, Any]:
    valid = {}
    for name, value in values.items():
        if name not in _READERS:
            known = ", ".join(_READERS)
            raise SettingsError(f"{source}: unknown setting {name!r}; the settings are {known}")
        read, expected = _READERS[name]
        try:
            if value is not None:
                valid[name] = read(value)
        except (ValueError, TypeError, KeyError, OverflowError):
            raise SettingsError(f"{source}: {name} must be {expected}, not {value!r}") from None
    return valid


@lru_cache(maxsize=16)
def _read_file(path: str, _version: tuple[int, int]) -> dict[str, Any]:
    import tomllib

    try:
        with open(path, encoding="utf-8-sig") as file:
            table = tomllib.loads(file.read())
    except (OSError, ValueError) as error:
        raise SettingsError(f"{path}: {error}") from None
    section = table.get("tool", {}).get("solverlang")
    if section is None:
        section = {} if path.endswith("pyproject.toml") else table
    return _validated(section, path)


def _from_nearest(name: str) -> dict[str, Any]:
    folder = os.getcwd()
    while not os.path.isfile(path := os.path.join(folder, name)):
        if folder == (folder := os.path.dirname(folder)):
            return {}
    status = os.stat(path)
    return _read_file(path, (status.st_mtime_ns, status.st_size))


def current_settings(**arguments: Any) -> Settings:
    """The settings in force here, with the arguments that are not None on top."""
    values = {**_from_nearest("pyproject.toml"), **_from_nearest("solverlang.toml")}
    for variable in os.environ:
        if variable.startswith(_PREFIX) and (text := os.environ[variable]):
            values |= _validated({variable.removeprefix(_PREFIX).lower(): text}, variable)
    return Settings(**{**values, **dict(_scoped.get()), **_validated(arguments, "argument")})


@contextmanager
def settings(**values: Any) -> Iterator[Settings]:
    """Change settings for the queries made inside a `with` block, in this thread or task."""
    token = _scoped.set((*_scoped.get(), *_validated(values, "sl.settings").items()))
    try:
        yield current_settings()
    finally:
        _scoped.reset(token)
