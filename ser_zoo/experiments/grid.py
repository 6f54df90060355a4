"""The settings that a search chooses from."""

import itertools
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ser_zoo.errors import require

Values = dict[str, list[Any]]
MAX_CANDIDATES = 1_000
# Anything else could change the split, and so move a test speaker into training.
SEARCHABLE = ("model", "trainer", "optimizer", "lr_scheduler", "data.batch_size")


@dataclass(frozen=True)
class Grid:
    values: Values | list[Values] = field(default_factory=list)
    patience: int | None = None  # stop after this many candidates that are no better
    trial: dict[str, Any] = field(default_factory=dict)  # cheaper settings, for comparing candidates

    @cached_property
    def candidates(self) -> list[dict[str, Any]]:
        """Every combination of the values, or of each set in a list, in order. Without a search, none."""
        found: list[dict[str, Any]] = []
        for values in self.values if isinstance(self.values, list) else [self.values]:
            for name in (*values, *self.trial):
                require(
                    name.startswith(SEARCHABLE),
                    f"`grid` cannot vary {name}; it takes {', '.join(SEARCHABLE)}",
                )
            both = values.keys() & self.trial.keys()
            require(not both, f"`grid_trial` would override the grid's {', '.join(both)}")
            require(all(values.values()), "`grid` needs at least one value for each setting")
            for combination in itertools.product(*values.values()):
                if (candidate := dict(zip(values, combination, strict=True))) and candidate not in found:
                    found.append(candidate)
                require(len(found) <= MAX_CANDIDATES, f"`grid` has more than {MAX_CANDIDATES} combinations")
        return found

    def check_not_empty(self) -> None:
        require(self.candidates, "a search needs `grid`, such as {'model.svm.c': [1, 3, 10]}")
