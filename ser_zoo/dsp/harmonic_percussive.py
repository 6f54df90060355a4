"""Harmonic-percussive source separation by median filtering (Fitzgerald 2010, Driedger et al. 2014)."""

import math
from numbers import Integral, Real

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

# Columns filtered side by side: enough to fill the vector units, few enough to stay in the L1 cache.
_LANES = 64


def hpss(
    magnitude: ArrayLike, kernel: int = 31, margin: float = 1.0
) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """Split a spectrogram into its harmonic and percussive parts, as `librosa.decompose.hpss` does.

    The two can differ where the kernel is at least eight times as long as an axis (two frames, say):
    scipy's median filter, which librosa calls, does not reflect the edges correctly that far out.

    Args:
        magnitude: Non-negative values, [bins, frames].
        kernel: Length of the median filters along time and along frequency.
        margin: At 1 the two parts add up to the input. Above 1, what is neither clearly harmonic nor
            clearly percussive is left out of both.

    Returns:
        The harmonic and the percussive part, shaped like the input. They are float32 if that type
        holds the input exactly, otherwise float64.

    Raises:
        ValueError: The spectrogram is empty, complex, negative or not finite, or an argument is invalid.
    """
    if not isinstance(kernel, Integral) or kernel < 1:
        raise ValueError(f"kernel must be a positive integer, got {kernel!r}")
    if not isinstance(margin, Real) or not 1 <= margin < math.inf:
        raise ValueError(f"margin must be a finite number of at least 1, got {margin!r}")
    spectrogram = _checked_spectrogram(magnitude)

    sustained = np.ascontiguousarray(_column_medians(np.ascontiguousarray(spectrogram.T), int(kernel)).T)
    broadband = _column_medians(spectrogram, int(kernel))
    return (
        _soft_masked(spectrogram, sustained, broadband, float(margin)),
        _soft_masked(spectrogram, broadband, sustained, float(margin)),
    )


def _checked_spectrogram(magnitude: ArrayLike) -> NDArray[np.floating]:
    values = np.asarray(magnitude)
    if values.dtype.kind not in "fiu":
        raise ValueError(f"magnitude must hold real numbers, got {values.dtype}; pass np.abs of an STFT")
    if values.ndim != 2:
        raise ValueError(f"magnitude must have shape [bins, frames], got {values.shape}")
    if values.size == 0:
        raise ValueError(f"magnitude is empty: its shape is {values.shape}")
    if not np.isfinite(values).all():
        raise ValueError("magnitude contains NaN or infinity")
    if values.min() < 0:
        raise ValueError("magnitude contains negative values; pass magnitudes, not decibels")
    return np.ascontiguousarray(values, np.float32 if np.can_cast(values.dtype, np.float32) else np.float64)


@numba.njit(nogil=True, cache=True)
def _column_medians(values: NDArray[np.floating], kernel: int) -> NDArray[np.floating]:
    """Median-filter every column, with the reflected edges and the upper median of scipy.ndimage."""
    rows, columns = values.shape
    medians = np.empty_like(values)
    # Each lane holds one column's window in sorted order, between two sentinels.
    window = np.empty((kernel + 2, _LANES), values.dtype)
    window[0] = -np.inf
    window[-1] = np.inf
    next_window = window.copy()
    # The same values in order of arrival, as a ring.
    arrivals = np.empty((kernel, _LANES), values.dtype)
    entering = np.zeros(_LANES, values.dtype)

    for first in range(0, columns, _LANES):
        width = min(_LANES, columns - first)
        # The first `kernel` steps push these placeholders out, so filling needs no code of its own.
        window[1:-1] = 0
        arrivals[:] = 0
        for step in range(rows + kernel - 1):
            position = (step - kernel // 2) % (2 * rows)
            source = values[min(position, 2 * rows - 1 - position), first:]
            for lane in range(width):
                entering[lane] = source[lane]
            leaving = arrivals[step % kernel]

            # Close the gap that the leaving value makes, then clamp the entering value between each
            # pair of neighbours. Selections in place of branches let the lanes run as vectors.
            for rank in range(kernel):
                for lane in range(_LANES):
                    below, here, above = window[rank, lane], window[rank + 1, lane], window[rank + 2, lane]
                    old, new = leaving[lane], entering[lane]
                    lower = below if below < old else here
                    upper = here if here < old else above
                    next_window[rank + 1, lane] = max(lower, min(upper, new))
            window, next_window = next_window, window

            for lane in range(_LANES):
                leaving[lane] = entering[lane]
            if step >= kernel - 1:
                target = medians[step - kernel + 1, first:]
                for lane in range(width):
                    target[lane] = window[1 + kernel // 2, lane]
    return medians


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _soft_masked(
    spectrogram: NDArray[np.floating],
    wanted: NDArray[np.floating],
    rival: NDArray[np.floating],
    margin: float,
) -> NDArray[np.floating]:
    """Weight the spectrogram by wanted^2 / (wanted^2 + (margin rival)^2)."""
    masked = np.empty_like(spectrogram)
    as_input_type = spectrogram.dtype.type
    smallest_normal = np.finfo(spectrogram.dtype).tiny
    silent_share = as_input_type(0.5 if margin == 1 else 0.0)
    for row in range(spectrogram.shape[0]):
        for column in range(spectrogram.shape[1]):
            own, other = wanted[row, column], rival[row, column] * as_input_type(margin)
            # A ratio, because the squares themselves could overflow or vanish.
            ratio = other / own
            share = as_input_type(1) / (as_input_type(1) + ratio * ratio)
            silent = max(own, other) < smallest_normal
            masked[row, column] = spectrogram[row, column] * (silent_share if silent else share)
    return masked
