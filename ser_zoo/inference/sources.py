"""Whatever a caller may ask a label for, as a recording."""

from collections.abc import Iterable
from typing import Any

from ser_zoo import audio
from ser_zoo.audio import AnyRecording
from ser_zoo.audio.source import Source, is_encoded
from ser_zoo.errors import AudioError, require


def opened(source: Any, sample_rate: float | None) -> AnyRecording:
    if isinstance(source, AudioError):
        raise source
    if isinstance(source, AnyRecording):
        return source
    if is_encoded(source):
        return audio.stream(source)
    require(sample_rate, "an array needs its sample rate: predict(array, sample_rate=16000)")
    return audio.from_array(source, sample_rate or 0)


def several(sources: Iterable[Any], method: str) -> Iterable[Any]:
    """A list if they are all at hand. Anything else is read as it is needed, and may close its files."""
    are_samples = getattr(sources, "ndim", 0) == 1 and not _holds_objects(sources)
    require(
        not (is_encoded(sources) or are_samples),
        f"{method} takes a list, or any iterable, of files or arrays; put a single one in a list",
    )
    return (
        list(sources)
        if isinstance(sources, list | tuple) or hasattr(sources, "ndim")
        else map(_kept, sources)
    )


def _holds_objects(sources: Any) -> bool:
    """As a column of paths does, and an array of samples does not."""
    return getattr(getattr(sources, "dtype", None), "kind", "") in ("O", "U", "T")


def _kept(source: Any) -> Any:
    try:
        return Source(source) if hasattr(source, "read") else source
    except AudioError as error:
        return error
