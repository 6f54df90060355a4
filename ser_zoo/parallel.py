"""Work on every core, with a progress bar."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

from ser_zoo.progress import progress

Item = TypeVar("Item")
Result = TypeVar("Result")


def on_all_cores(work: Callable[[Item], Result], items: Sequence[Item], description: str) -> list[Result]:
    """Threads suffice: FFmpeg, NumPy, torch, hashing and our kernels all release the interpreter lock."""
    if len(items) < 2:
        return list(map(work, items))
    cores = torch.get_num_threads()  # follows OMP_NUM_THREADS
    pool = ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,))
    try:
        return list(progress(pool.map(work, items), description, total=len(items), unit="clip", delay=0.5))
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)
