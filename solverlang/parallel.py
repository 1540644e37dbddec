"""One executor for all parallel work: local processes, or the workers of a Dask cluster."""

import atexit
import os
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextvars import ContextVar
from functools import cache, lru_cache
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from solverlang.config import LOCAL, Settings, current_settings, settings
from solverlang.deadline import Deadline
from solverlang.errors import SettingsError, SolverlangError, Timeout

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

J = TypeVar("J")
R = TypeVar("R")
_CONNECTING = 10.0  # seconds to wait for a scheduler, and then for its first worker
_IDLE = 30.0  # seconds after which a local worker with no job exits
_ATTEMPTS = 3
_AHEAD = 4  # jobs in flight for each worker, so that one slow job does not leave the others idle
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_inside: ContextVar[bool] = ContextVar("inside a worker", default=False)
_maps: set[object] = set()  # those that are using the executor now
_one_job = threading.Lock()  # a Dask worker's threads would share, and fight over, one function


@cache
def _client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise SettingsError(
            f'executor = "{address}" needs Dask; run: pip install "solverlang[cluster]"'
        ) from None
    try:
        client = Client(address, timeout=_CONNECTING, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SettingsError(
            f"no Dask scheduler answers at {address} ({error}); start one with `dask scheduler`, "
            f'or set executor = "{LOCAL}"'
        ) from None
    atexit.register(client.close, timeout=1)
    return client


def _cluster(address: str) -> Any:
    if _client(address).status != "running":
        _client.cache_clear()
    client = _client(address)
    try:
        client.wait_for_workers(1, timeout=_CONNECTING)
    except OSError as error:
        if not isinstance(error, TimeoutError):
            raise SettingsError(f"the Dask scheduler at {address} has gone ({error})") from None
        raise SettingsError(
            f"the cluster at {address} has no workers; start some with `dask worker {address}`"
        ) from None
    return client


def _local_workers(chosen: Settings) -> int:
    from loky import cpu_count

    return chosen.workers or int(cpu_count())


def executor() -> "Executor":
    """The executor that the settings name. It is shared, so do not shut it down."""
    chosen = current_settings()
    found: Executor
    if chosen.executor == LOCAL:
        from loky import get_reusable_executor

        # loky takes a search's caches for a leak. It replaces that worker, and no job is lost.
        warnings.filterwarnings("ignore", "A worker .* while some jobs", module="loky")
        threads = {name: os.environ.get(name, "1") for name in _THREADS}
        found = get_reusable_executor(_local_workers(chosen), timeout=_IDLE, env=threads)
    else:
        found = _cluster(chosen.executor).get_executor(pure=False)
    return found


def on_cluster() -> bool:
    """Whether work that is started here goes to a cluster."""
    return current_settings().executor != LOCAL


def worker_count() -> int:
    """How many jobs that are started here can run at once."""
    if _inside.get():
        return 1
    chosen = current_settings()
    if chosen.executor == LOCAL:
        return chosen.workers or _local_workers(chosen)
    return chosen.workers or max(1, len(_cluster(chosen.executor).nthreads()))


def _until_stopped(function: Callable[[Callable[[], bool]], R], name: str) -> R:
    from distributed import Event

    return function(Event(name).is_set)


def started(function: Callable[[Callable[[], bool]], R]) -> "tuple[Future[R], Callable[[], None]]":
    """Start a job on the cluster, and give a way to stop it.

    Dask cannot interrupt a job, so the job is passed a function that says when to give up.
    """
    from distributed import Event

    name = f"solverlang-{os.urandom(8).hex()}"
    event = Event(name, client=_cluster(current_settings().executor))
    future = executor().submit(_until_stopped, function, name)

    def stop() -> None:
        if not future.done():
            event.set()
            future.cancel()

    return future, stop


class _Work(NamedTuple):
    """What all the jobs of one map share."""

    function: bytes
    settings: dict[str, Any]
    folder: str  # with `path`, only for workers on this machine
    path: list[str]


@lru_cache(maxsize=1)
def _function(packed: bytes) -> Any:
    from solverlang.shipping import unpack

    return unpack(packed)


def _run(work: _Work, job: bytes) -> bytes:
    from solverlang.shipping import pack, unpack

    if work.folder:
        os.chdir(work.folder)
        sys.path += [entry for entry in work.path if entry not in sys.path]
    token = _inside.set(True)
    try:
        with _one_job, settings(**work.settings):
            return pack(_function(work.function)(unpack(job)), [])
    finally:
        _inside.reset(token)


def _result(future: "Future[bytes]", deadline: Deadline) -> bytes | None:
    """None if the worker died."""
    from concurrent.futures import BrokenExecutor, wait

    while not wait([future], min(deadline.remaining, 3600)).done:
        if deadline.expired:
            raise Timeout(deadline.reason)
    error = future.exception()
    if isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker":
        return None
    return future.result()


def _distributed(
    function: Callable[[J], R], jobs: Iterable[J], deadline: Deadline
) -> Generator[R, None, None]:
    from solverlang.shipping import own_modules, pack, unpack

    remote = on_cluster()
    modules = own_modules(remote)
    carried = current_settings(progress=False, executor=LOCAL, workers=1)._asdict()
    work = _Work(pack(function, modules), carried, "" if remote else os.getcwd(), sys.path)
    pool, room = executor(), _AHEAD * worker_count()
    unsent = (pack(job, modules) for job in jobs)
    flying: deque[tuple[bytes, Future[bytes]]] = deque()
    deaths = 0

    def send(job: bytes) -> "tuple[bytes, Future[bytes]]":
        # A worker's death breaks a local pool, and asking again gives a new one.
        return job, (pool if remote else executor()).submit(_run, work, job)

    _maps.add(token := object())
    try:
        while True:
            flying.extend(map(send, islice(unsent, room - len(flying))))
            if not flying:
                return
            if (packed := _result(flying[0][1], deadline)) is not None:
                flying.popleft()
                deaths = 0
                yield unpack(packed)
                continue
            if (deaths := deaths + 1) == _ATTEMPTS:
                raise SolverlangError(
                    f"a worker died each of the {_ATTEMPTS} times that a job was tried; it may "
                    "lack memory, so lower workers, or set workers = 1 to run the job here"
                )
            flying = deque(
                (job, future) if future.done() and not future.exception() else send(job)
                for job, future in flying
            )
    finally:
        _maps.remove(token)
        unwanted = [future for _, future in flying if not future.done()]
        if unwanted and not remote and not _maps:
            # Python would wait for these jobs before it exits.
            executor().shutdown(wait=True, kill_workers=True)  # type: ignore[call-arg]
        else:
            for future in unwanted:
                future.cancel()


def parallel_map(
    function: Callable[[J], R], jobs: Iterable[J], *, timeout: float = float("inf")
) -> Generator[R, None, None]:
    """`map` on the executor: the results in the jobs' order, each found under these settings.

    A job whose worker dies is run again. With one local worker or one local job, or inside a
    worker, the jobs run in this process. Raises `Timeout` once `timeout` seconds have passed,
    though a job in this process is never interrupted. Closing the iterator drops the rest.
    """
    deadline, rest = Deadline(timeout), iter(jobs)
    first = list(islice(rest, 2))
    if first and (on_cluster() or (len(first) > 1 and worker_count() > 1)) and not _inside.get():
        yield from _distributed(function, chain(first, rest), deadline)
        return
    for job in chain(first, rest):
        deadline.check()
        yield function(job)
