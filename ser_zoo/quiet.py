"""Libraries address their warnings to us. What a user should know, ser-zoo says in its own words."""

import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

LOGGING_LIBRARIES = ("huggingface_hub", "matplotlib", "urllib3")


@contextmanager
def without_library_warnings() -> Iterator[None]:
    """Around a command. Python's -W option and PYTHONWARNINGS bring them back."""
    if sys.warnoptions:
        yield
        return
    levels = {logger: logger.level for logger in map(logging.getLogger, LOGGING_LIBRARIES)}
    for logger in levels:
        logger.setLevel(logging.ERROR)
    # For libraries that are yet to be imported, and for the processes that the command starts.
    variables = {"HF_HUB_VERBOSITY": "error", "PYTHONWARNINGS": "ignore"}
    added = {name: value for name, value in variables.items() if name not in os.environ}
    os.environ.update(added)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for name in added:
            os.environ.pop(name, None)
        for logger, level in levels.items():
            logger.setLevel(level)
