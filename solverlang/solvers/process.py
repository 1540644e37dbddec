"""Worker processes. Solvers run in them so that a hang can be killed and a crash survived."""

import atexit
import contextlib
import os
import pickle
import select
import signal
import sys
from typing import Any, BinaryIO

from solverlang.deadline import Deadline

_MOST_IDLE = 4
_MOST_PROBLEMS = 2000  # a worker is then replaced, so that no solver's leak can add up
_START = (
    "import sys; sys.path[:] = sys.argv[1:]; from solverlang.solvers.worker import serve; serve()"
)
REQUESTS, REPLIES, LIFELINE = 3, 4, 5  # the worker's file descriptors


def send(file: BinaryIO, message: Any, deadline: Deadline | None = None) -> None:
    """On a non-blocking file, raises BrokenPipeError if the reader is not done by the deadline."""
    data = memoryview(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    for part in (memoryview(len(data).to_bytes(8)), data):
        while part:
            if (written := file.write(part)) is not None:
                part = part[written:]
            elif deadline is None or deadline.expired:
                raise BrokenPipeError
            else:
                poll = select.poll()
                poll.register(file, select.POLLOUT)
                poll.poll(1000 * min(deadline.remaining, 1))


def _exactly(file: BinaryIO, count: int) -> bytearray:
    data = bytearray()
    while len(data) < count:
        if not (chunk := file.read(count - len(data))):
            raise EOFError
        data += chunk
    return data


def receive(file: BinaryIO) -> Any:
    # The files are unbuffered, so that `poll` on them tells whether a message is waiting.
    return pickle.loads(_exactly(file, int.from_bytes(_exactly(file, 8))))


def _pipe() -> tuple[int, int]:
    """A pipe whose ends are clear of the descriptors that the worker is given."""
    import fcntl

    low = os.pipe()
    read, write = (fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, LIFELINE + 1) for end in low)
    for end in low:
        os.close(end)
    return read, write


class Worker:
    """A process in a group of its own, so that killing it also kills any solver it started."""

    def __init__(self) -> None:
        (their_in, our_out), (our_in, their_out), (their_life, self._life) = (
            _pipe(),
            _pipe(),
            _pipe(),
        )
        theirs = {REQUESTS: their_in, REPLIES: their_out, LIFELINE: their_life}
        actions: list[Any] = [(os.POSIX_SPAWN_DUP2, end, to) for to, end in theirs.items()]
        actions += [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in (0, 1, 2)]
        command = [sys.executable, "-c", _START, *[path or os.getcwd() for path in sys.path]]
        environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
        self.pid = os.posix_spawn(
            sys.executable, command, environment, file_actions=actions, setpgroup=0
        )
        for end in theirs.values():
            os.close(end)
        os.set_blocking(our_out, False)
        self.requests: BinaryIO = os.fdopen(our_out, "wb", buffering=0)
        self.replies: BinaryIO = os.fdopen(our_in, "rb", buffering=0)
        self.problems = 0
        _alive.add(self)

    def kill(self) -> str:
        """Stop the process, and say how it ended."""
        try:
            _alive.remove(self)
        except KeyError:
            return "stopped"
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        self.disconnect()
        try:
            code = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        except ChildProcessError:
            return "stopped"
        return f"signal {-code}" if code < 0 else f"exit code {code}"

    def disconnect(self) -> None:
        self.requests.close()
        self.replies.close()
        os.close(self._life)


_alive: set[Worker] = set()
_idle: dict[Worker, str] = {}  # with the solver that each has already imported


def acquire(solver: str) -> Worker:
    """A worker that no other session is using."""
    for worker, loaded in sorted(_idle.copy().items(), key=lambda entry: entry[1] != solver):
        if _idle.pop(worker, None) is loaded:
            try:
                send(worker.requests, None)
            except BrokenPipeError:  # something else killed it while it was idle
                worker.kill()
            else:
                return worker
    return Worker()


def release(worker: Worker, solver: str) -> None:
    worker.problems += 1
    if len(_idle) >= _MOST_IDLE or worker.problems >= _MOST_PROBLEMS or worker not in _alive:
        worker.kill()
        return
    with contextlib.suppress(BrokenPipeError):
        send(worker.requests, None)
    _idle[worker] = solver


@atexit.register
def _kill_all() -> None:
    _idle.clear()
    for worker in _alive.copy():
        worker.kill()


def _disown_all() -> None:
    for worker in _alive:
        worker.disconnect()
    _alive.clear()
    _idle.clear()


os.register_at_fork(after_in_child=_disown_all)
