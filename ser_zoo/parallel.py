"""Work on every core, with a progress bar."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, wraps
from typing import Any, TypeVar

import torch
from threadpoolctl import threadpool_limits

from ser_zoo.progress import progress

Item = TypeVar("Item")
Result = TypeVar("Result")

WORTH_PROCESSES = 32  # items; fewer are done before the processes have started
_worker = threading.local()
_exclusive = threading.Lock()


def on_all_cores(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    description: str,
    clips_in: Callable[[Item], int] = lambda _: 1,
) -> list[Result]:
    """Threads suffice: FFmpeg, NumPy, torch, hashing and our kernels all release the interpreter lock."""
    if len(items) < 2:
        return list(map(work, items))
    cores, total = torch.get_num_threads(), sum(map(clips_in, items))  # it follows OMP_NUM_THREADS

    def start_worker() -> None:
        torch.set_num_threads(1)
        _worker.processes = cores if total >= WORTH_PROCESSES else 1

    pool, results = ThreadPoolExecutor(cores, initializer=start_worker), []
    try:
        with (
            threadpool_limits(1, "blas"),
            progress(None, description, total=total, unit="clip", delay=0.5) as bar,
        ):
            for item, result in zip(items, pool.map(work, items), strict=True):
                results.append(result)
                bar.update(clips_in(item))
        return results
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)


def in_a_process(function: Callable[..., Result], *arguments: Any) -> Result:
    """For a library that holds the interpreter lock: under `on_all_cores`, each thread gets a process."""
    if (processes := getattr(_worker, "processes", 1)) == 1:
        with _exclusive:
            return function(*arguments)
    return _process_pool(processes).submit(function, *arguments).result()


def once(load: Callable[..., Result]) -> Callable[..., Result]:
    """Cache a function's results, so that threads that ask together load a model only once."""
    cached, lock = cache(load), threading.Lock()

    @wraps(load)
    def locked(*arguments: Any) -> Result:
        with lock:
            return cached(*arguments)

    return locked


@once
def _process_pool(processes: int) -> Any:
    """Not loky's shared pool, which joblib expects to have made itself."""
    from joblib.externals.loky import ProcessPoolExecutor

    return ProcessPoolExecutor(processes, timeout=10)
