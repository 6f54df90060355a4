"""What both pages need."""

import os
import re
import threading
from collections.abc import Callable
from pathlib import Path

import streamlit as st
from matplotlib.figure import Figure

from ser_zoo.app import RUNS_VARIABLE
from ser_zoo.reports import plots
from ser_zoo.tables import printable

RUN_DEPTHS = ("", "*/", "*/*/")
_drawing = threading.Lock()  # each browser tab has a thread, and matplotlib's settings are global


def runs_with(name: str) -> dict[str, Path]:
    """The user's run folders that hold this file, by their names. A crossval's folds are not runs."""
    root = Path(os.environ.get(RUNS_VARIABLE, "runs"))
    folders = [path.parent for depth in RUN_DEPTHS for path in sorted(root.glob(depth + name))]
    return {
        printable(folder.relative_to(root.parent)): folder
        for folder in folders
        if not {"folds", "candidates"} & {*folder.relative_to(root).parts}
    }


def plain(text: object) -> str:
    """Text that Streamlit's Markdown shows as it is. In a code span, not even an address becomes a link."""
    line = printable(" ".join(str(text).splitlines()))
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{fence} {line} {fence}"


def show_error(error: object) -> None:
    st.error(plain(error))


def picture(draw: Callable[[], Figure], title: str) -> bytes:
    with _drawing, plots.style():
        return plots.png(draw(), printable(title))
