"""Libraries that are installed only on request."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from ser_zoo.errors import require


def check_extra(module: str, extra: str) -> None:
    package = module.partition(".")[0]
    require(find_spec(package), f'this needs {package}; install it with: pip install "ser-zoo[{extra}]"')


def optional(module: str, extra: str) -> Any:
    check_extra(module, extra)
    return import_module(module)
