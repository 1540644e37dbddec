"""Tasks one after another, with a library that grows and survives a kill."""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from solverlang.errors import InputError
from solverlang.files import FilePath
from solverlang.neural import storage
from solverlang.neural.library import Library
from solverlang.neural.results import Found
from solverlang.neural.searching import search
from solverlang.neural.task import Task


def _digest(task: Task, library: Library, earlier: list[Found], options: dict[str, Any]) -> str:
    """Of all that a task's result depends on, but the place where it is trained."""
    decisive = {k: v for k, v in options.items() if k not in ("device", "parallel")}
    parts = [
        [split.digest() for split in (task.train, task.validation, task.test) if split],
        [str(task.takes), str(task.gives), task.columns, task.effort, sorted(decisive.items())],
        [list(library.combinators.rules), list(library.templates), [f.name for f in earlier]],
    ]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def _resume(library: Library, folder: FilePath) -> None:
    saved = Library.load(
        folder, library.combinators, list(library.templates.values()), modules=library
    )
    if missing := [name for name in library if name not in saved]:
        raise InputError(f"{folder} has a library without {missing[0]}; use another folder")
    library.entries, library.found, library.digests = saved.entries, saved.found, saved.digests


def learn_sequence(
    tasks: Iterable[Task],
    library: Library | None = None,
    *,
    checkpoint: FilePath | None = None,
    report: Callable[[Found], None] | None = None,
    **options: Any,
) -> Library:
    """Search for each task in turn, with the options of `search`, and keep each winner.

    The library is saved in the folder `checkpoint` after each task. Run again, the tasks that
    are there are not repeated, and the results are those of an unbroken run.
    """
    library = Library() if library is None else library
    if checkpoint is not None and (Path(checkpoint) / storage.INDEX).exists():
        _resume(library, checkpoint)
    elif checkpoint is not None:
        library.save(checkpoint)  # so that a folder that cannot be written costs no training
    done: list[Found] = []
    for task in tasks:
        digest = _digest(task, library, done, options)
        if task.name not in library.found:
            library.keep(search(task, library, **options))
            library.digests[task.name] = digest
            if checkpoint is not None:
                library.save(checkpoint)
        elif library.digests.get(task.name) != digest:
            raise InputError(
                f"{checkpoint or 'the library'} has a task {task.name} that was learned from "
                "other data, options or earlier tasks; rename the task, or start in a new folder"
            )
        done.append(library.found[task.name])
        if report is not None:
            report(done[-1])
    return library
