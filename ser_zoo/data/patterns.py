"""Path patterns such as {label}/{speaker}_*.wav, which say what the parts of a file's path mean."""

import re
from pathlib import PurePath

from ser_zoo.errors import require

FIELDS = ("label", "speaker", "sex", "intensity", "sentence", "split")
WILDCARDS = {"**/": "(?:[^/]+/)*", "**": ".*", "*": "[^/]*", "?": "[^/]"}
FIELD = re.compile(r"\{(\w+)(?::([1-9]\d?))?\}")


class PathPattern:
    """Letter case does not matter, and the file's ending may be left out."""

    def __init__(self, pattern: str) -> None:
        tokens = re.findall(r"\{[^{}]*\}|\*\*/|\*+|.", pattern.replace("\\", "/").removeprefix("./"))
        self.fields: set[str] = set()
        parts = list(map(self._part, ["/", *tokens], tokens, [*tokens[1:], "/"]))
        lazy = (re.sub(r"(?<!\\)([*+])(\)?)$", r"\1?\2", part) for part in parts)
        self.readings = [re.compile("".join(form), re.IGNORECASE) for form in (parts, lazy)]
        require("label" in self.fields, f"`data.pattern` {pattern} needs a {{label}}")

    def _part(self, before: str, token: str, after: str) -> str:
        if token[0] not in "{}":
            return WILDCARDS.get(token) or WILDCARDS.get(token[0]) or re.escape(token)
        found = FIELD.fullmatch(token.lower())
        require(
            found and found[1] in FIELDS,
            f"`data.pattern`: {token} is not one of {', '.join(f'{{{name}}}' for name in FIELDS)}",
        )
        assert found
        name, width = found.groups()
        if name in self.fields:
            return f"(?P={name})"
        self.fields.add(name)
        if width:
            return f"(?P<{name}>[^/]{{{width}}})"
        require(
            not any(_is_elastic(neighbour) for neighbour in (before, after)),
            f"`data.pattern`: nothing says where {token} starts or ends; put a separator beside it, "
            f"or give its number of characters, as in {{{name}:2}}",
        )
        # A field never holds the separators beside it: ann_take_1 is by ann.
        separators = "".join(c for c in (before, after) if len(c) == 1 and not c.isalnum() and c != "?")
        return f"(?P<{name}>[^/{re.escape(separators)}]+)"

    def read(self, path: PurePath) -> dict[str, str] | None:
        for text in (path.with_suffix("").as_posix(), path.as_posix()):
            longest, shortest = (reading.fullmatch(text) for reading in self.readings)
            if longest and shortest:
                require(
                    longest.groups() == shortest.groups(),
                    f"`data.pattern` fits {path} in two ways, "
                    f"{shortest.groupdict()} and {longest.groupdict()}; "
                    "spell out more of the name, or give a field's number of characters, as in {speaker:2}",
                )
                return longest.groupdict()
        return None


def _is_elastic(token: str) -> bool:
    return token.strip("*") == "" or (token[0] == "{" and ":" not in token)
