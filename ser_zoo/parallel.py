"""Work on every core, with a progress bar."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Sized
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import chain, islice
from typing import Any, Generic, TypeVar

import torch
from threadpoolctl import threadpool_limits

from ser_zoo.progress import progress

Item = TypeVar("Item")
Result = TypeVar("Result")

WORTH_PROCESSES = 32  # items; fewer are done before the processes have started
AHEAD_OF_A_LIST, AHEAD_OF_AN_ITERATOR = 1_000, 2  # items that wait, per core
_worker = threading.local()
_exclusive, _all_cores = threading.Lock(), threading.Lock()


def on_all_cores(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    description: str,
    units_in: Callable[[Item], int] = lambda _: 1,
    unit: str = "clip",
) -> list[Result]:
    """Threads suffice: FFmpeg, NumPy, torch, hashing and our kernels all release the interpreter lock.

    An iterator is read only a little ahead of the work, so it may yield more than fits in memory.
    """
    total = sum(map(units_in, items)) if isinstance(items, Sized) else None
    remaining = iter(items)
    first = list(islice(remaining, 2))
    # Within another such call, or beside one, the cores are busy and the libraries' thread counts changed.
    if len(first) < 2 or not _all_cores.acquire(blocking=False):
        return list(map(work, chain(first, remaining)))
    cores = torch.get_num_threads()  # it follows OMP_NUM_THREADS

    def start_worker() -> None:
        torch.set_num_threads(1)
        _worker.processes = cores if (total or 0) >= WORTH_PROCESSES else 1

    pool, results = ThreadPoolExecutor(cores, initializer=start_worker), []
    started = ((pool.submit(work, item), units_in(item)) for item in chain(first, remaining))
    try:
        with (
            threadpool_limits(1, "blas"),
            progress(None, description, total=total, unit=unit, delay=0.5) as bar,
        ):
            waiting = deque(islice(started, cores * (AHEAD_OF_A_LIST if total else AHEAD_OF_AN_ITERATOR)))
            while waiting:
                future, units = waiting.popleft()
                results.append(future.result())
                bar.update(units)
                waiting.extend(islice(started, 1))
        return results
    finally:
        try:
            pool.shutdown(cancel_futures=True)
        finally:  # a second Ctrl-C can come while the last items finish
            torch.set_num_threads(cores)
            _all_cores.release()


def in_a_process(function: Callable[..., Result], *arguments: Any) -> Result:
    """For a library that holds the interpreter lock: under `on_all_cores`, each thread gets a process."""
    if (processes := getattr(_worker, "processes", 1)) == 1:
        with _exclusive:
            return function(*arguments)
    return _process_pool(processes).submit(function, *arguments).result()


class once(Generic[Result]):
    """Cache a function's results, so that threads that ask together load a model only once."""

    def __init__(self, load: Callable[..., Result]) -> None:
        self._cached, self._lock = cache(load), threading.Lock()

    def __call__(self, *arguments: Any) -> Result:
        with self._lock:
            return self._cached(*arguments)

    def forget(self) -> None:
        self._cached.cache_clear()


@once
def _process_pool(processes: int) -> Any:
    """Not loky's shared pool, which joblib expects to have made itself."""
    from joblib.externals.loky import ProcessPoolExecutor

    return ProcessPoolExecutor(processes, timeout=10)
