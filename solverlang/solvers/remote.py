"""A solver of a portfolio on a cluster. To its session it looks like a local worker."""

import contextlib
import os
import select
from collections.abc import Callable
from functools import partial
from typing import Any, BinaryIO

from solverlang.deadline import Deadline
from solverlang.parallel import started
from solverlang.solvers import process
from solverlang.solvers.worker import Reply, Request

_POLL = 0.2  # seconds between asking whether the race is over


def _answer(request: Request, seconds: float, unwanted: Callable[[], bool]) -> list[Reply]:
    """The last word, after the best model on the way. The solver is killed when either ends."""
    deadline, worker, replies = Deadline(seconds), process.Worker(), list[Reply]()
    try:
        process.send(worker.requests, request, deadline)
        while not deadline.expired and not unwanted():
            while select.select([worker.replies], [], [], _POLL)[0]:
                if (reply := process.receive(worker.replies)).kind != "better":
                    return [*replies, reply]
                replies = [reply]
    except (EOFError, BrokenPipeError):
        if not deadline.expired:
            return [*replies, Reply("error", f"it crashed ({worker.kill()})")]
    finally:
        worker.kill()
    return [*replies, Reply("unknown", "time ran out")]


class Remote:
    """Answers one request, which must hold the whole problem, through `replies`."""

    def __init__(self, request: Request, deadline: Deadline) -> None:
        future, self._stop = started(partial(_answer, request, deadline.remaining))
        read, write = os.pipe()
        self.replies: BinaryIO = os.fdopen(read, "rb", buffering=0)
        future.add_done_callback(partial(self._deliver, os.fdopen(write, "wb", buffering=0)))

    @staticmethod
    def _deliver(pipe: BinaryIO, future: Any) -> None:
        with pipe, contextlib.suppress(BrokenPipeError):
            if not future.cancelled():
                error = future.exception()
                for reply in [Reply("error", repr(error))] if error else future.result():
                    process.send(pipe, reply)

    def kill(self) -> str:
        if not self.replies.closed:
            self.replies.close()
            self._stop()
        return "stopped"
