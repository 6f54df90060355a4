"""A float32 DCT-II that stays fast and small at any length.

Recordings have arbitrary lengths, and most lengths have a large prime factor. There scipy's DCT takes
longer than all of VMD's iterations, and over a gigabyte for ten minutes of audio.
"""

import cmath
import itertools
import math

import numba
import numpy as np
import scipy.fft
from numpy.typing import NDArray

# scipy's cost per sample grows with the length's prime factors. Up to this one it is the faster way.
_LARGEST_DIRECT_FACTOR = 250
# Rounding errors in the chirp's recurrence grow quadratically, so it restarts from exact values.
_CHIRP_RESTART = 1024


class DirectDCT:
    """scipy's unnormalised DCT-II and its inverse."""

    def forward(self, samples: NDArray[np.float32]) -> NDArray[np.float32]:
        return scipy.fft.dct(samples)

    def inverse(self, spectrum: NDArray[np.float32]) -> NDArray[np.float32]:
        return scipy.fft.idct(spectrum)


class ChirpDCT:
    """The same transforms, for one length, as a convolution of a convenient size.

    Reordering the samples makes the DCT half of a DFT (Makhoul 1980), which is a convolution with a
    chirp (Bluestein 1970). Wound diagonally round a grid with coprime sides, that convolution is
    two-dimensional (Agarwal and Cooley 1977), and scipy runs the many short FFTs as vectors, in place.
    """

    def __init__(self, length: int) -> None:
        bins = length // 2 + 1
        self._shape = _coprime_grid(length + bins - 1)
        self._cells = _diagonal_walk(*self._shape)
        self._sample_chirp = _chirp(length, length, 0)
        self._bin_chirp = _chirp(bins, length, 1)
        impulse_response = self._empty_grid()
        _place_lags(self._sample_chirp, self._cells, impulse_response.ravel())
        self._response = scipy.fft.fft2(impulse_response, overwrite_x=True)

    def forward(self, samples: NDArray[np.float32]) -> NDArray[np.float32]:
        grid = self._empty_grid()
        _place_samples(samples, self._sample_chirp, self._cells, grid.ravel())
        grid = scipy.fft.fft2(grid, overwrite_x=True)
        grid *= self._response
        grid = scipy.fft.ifft2(grid, overwrite_x=True)
        return _read_bins(len(samples), self._bin_chirp, self._cells, grid.ravel())

    def inverse(self, spectrum: NDArray[np.float32]) -> NDArray[np.float32]:
        # The transpose of `forward`: the same steps in the opposite order.
        grid = self._empty_grid()
        _place_bins(spectrum, self._bin_chirp, self._cells, grid.ravel())
        grid = scipy.fft.ifft2(grid, overwrite_x=True)
        grid *= self._response
        grid = scipy.fft.fft2(grid, overwrite_x=True)
        return _read_samples(self._sample_chirp, self._cells, grid.ravel())

    def _empty_grid(self) -> NDArray[np.complex64]:
        return np.zeros(self._shape, np.complex64)


def plan_dct(length: int) -> DirectDCT | ChirpDCT:
    """Choose the faster transform for this length."""
    remainder = length
    for factor in range(2, _LARGEST_DIRECT_FACTOR + 1):
        while remainder % factor == 0:
            remainder //= factor
    return DirectDCT() if remainder == 1 else ChirpDCT(length)


def _coprime_grid(cells: int) -> tuple[int, int]:
    """The smallest roughly square grid of at least this size: a power of two by an odd, smooth number."""
    side = math.sqrt(cells)
    widths = (3**a * 5**b * 7**c for a, b, c in itertools.product(range(6), range(5), range(3)))
    shapes = (
        (1 << (math.ceil(cells / width) - 1).bit_length(), width)
        for width in widths
        if side / 8 <= width <= side * 8
    )
    return min(shapes, key=math.prod)


@numba.njit(nogil=True, cache=True)
def _diagonal_walk(height: int, width: int) -> NDArray[np.uint32]:
    """The flat index of (n mod height, n mod width), for each n."""
    cells = np.empty(height * width, np.uint32)
    row = column = 0
    for step in range(len(cells)):
        cells[step] = row * width + column
        row = row + 1 if row + 1 < height else 0
        column = column + 1 if column + 1 < width else 0
    return cells


@numba.njit(nogil=True, cache=True)
def _chirp(count: int, length: int, half_shifts: int) -> NDArray[np.complex64]:
    """exp(-i pi n (n + half_shifts / 2) / length) for each n below `count`."""
    chirp = np.empty(count, np.complex64)
    unit = -0.5j * math.pi / length
    acceleration = cmath.exp(4 * unit)
    for start in range(0, count, _CHIRP_RESTART):
        value = cmath.exp(unit * (start * (2 * start + half_shifts) % (4 * length)))
        rotation = cmath.exp(unit * (4 * start + 2 + half_shifts))
        for n in range(start, min(start + _CHIRP_RESTART, count)):
            chirp[n] = value
            value *= rotation
            rotation *= acceleration
    return chirp


@numba.njit(nogil=True, cache=True)
def _place_lags(chirp: NDArray[np.complex64], cells: NDArray[np.uint32], grid: NDArray[np.complex64]) -> None:
    length = len(chirp)
    for lag in range(1 - length, length // 2 + 1):
        grid[cells[lag]] = np.conj(chirp[abs(lag)])


@numba.njit(nogil=True, cache=True)
def _place_samples(
    samples: NDArray[np.float32],
    chirp: NDArray[np.complex64],
    cells: NDArray[np.uint32],
    grid: NDArray[np.complex64],
) -> None:
    length = len(samples)
    for n in range(length):
        grid[cells[n]] = samples[_evens_then_odds(n, length)] * chirp[n]


@numba.njit(nogil=True, cache=True)
def _read_samples(
    chirp: NDArray[np.complex64], cells: NDArray[np.uint32], grid: NDArray[np.complex64]
) -> NDArray[np.float32]:
    length = len(chirp)
    samples = np.empty(length, np.float32)
    scale = np.float32(1 / length)
    for n in range(length):
        samples[_evens_then_odds(n, length)] = (grid[cells[n]] * chirp[n]).real * scale
    return samples


@numba.njit(nogil=True, cache=True)
def _place_bins(
    spectrum: NDArray[np.float32],
    chirp: NDArray[np.complex64],
    cells: NDArray[np.uint32],
    grid: NDArray[np.complex64],
) -> None:
    length = len(spectrum)
    for k in range(1, len(chirp)):
        grid[cells[k]] = complex(spectrum[k], spectrum[length - k]) * chirp[k]
    # Every other bin also stands for its conjugate in the half of the DFT that is left out.
    grid[cells[0]] = spectrum[0] / 2
    if length % 2 == 0:
        grid[cells[length // 2]] /= 2


@numba.njit(nogil=True, cache=True)
def _read_bins(
    length: int, chirp: NDArray[np.complex64], cells: NDArray[np.uint32], grid: NDArray[np.complex64]
) -> NDArray[np.float32]:
    spectrum = np.empty(length, np.float32)
    spectrum[0] = 2 * grid[cells[0]].real
    for k in range(1, len(chirp)):
        pair = grid[cells[k]] * chirp[k]
        spectrum[k], spectrum[length - k] = 2 * pair.real, -2 * pair.imag
    return spectrum


@numba.njit(nogil=True, cache=True)
def _evens_then_odds(position: int, length: int) -> int:
    """Makhoul's order: the even samples forwards, then the odd ones backwards."""
    return min(2 * position, 2 * (length - position) - 1)
