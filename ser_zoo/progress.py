"""Progress and notices, on standard error."""

import sys
from collections.abc import Iterable
from multiprocessing import current_process
from typing import Any

from tqdm import tqdm


def progress(items: Iterable[Any] | None, description: str, **options: Any) -> "tqdm[Any]":
    # A log file gets an occasional line, where a terminal gets a moving bar.
    interval = 0.1 if sys.stderr.isatty() else 10
    if current_process().name != "MainProcess":  # workers' bars would write over each other
        options["disable"] = True
    return tqdm(items, desc=description, mininterval=interval, dynamic_ncols=True, leave=False, **options)


def notice(message: str) -> None:
    tqdm.write(message, file=sys.stderr)
