"""The errors that the command line shows as a message and never as a traceback.

A message names a setting in backticks, as `data.root` or `data.protocol=loso`. That suits a Python caller,
and the command line turns it into its option.
"""


class UserError(ValueError):
    """A mistake that you can put right. The message names the file or setting, and the remedy."""


class AudioError(UserError):
    """A `UserError` for a recording that cannot be labelled. Its `reason` says why."""

    def __init__(self, source: object, reason: str) -> None:
        super().__init__(source, reason)
        self.source = source
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.source}: {self.reason}"


class MissingExtra(UserError):
    """A library that is installed only on request."""


class AlignmentError(UserError):
    """A recording that cannot be matched to its text."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise UserError(message)
