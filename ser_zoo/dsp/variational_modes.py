"""Variational mode decomposition (Dragomiretskiy and Zosso 2014), with the conventions of vmdpy.

vmdpy takes the Fourier transform of the mirrored signal, which is a DCT-II up to a phase per bin. Every
update multiplies by a real filter, so the phases never change and N real coefficients are the whole state.
"""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral, Real

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ser_zoo.dsp.cosine_transform import plan_dct

# vmdpy's limit of 500 iterations counts the initial state.
_MAX_SWEEPS = 499
# Bins updated together: their residual stays in the L1 cache, and their float32 sums stay accurate.
_BLOCK = 1024
# Signals are scaled to this peak, high in float32's range, so that the squares of faint bins do not
# become denormal (which is very slow on many CPUs) and those of loud bins cannot overflow.
_WORKING_PEAK = 2.0**24
# A mode that moves by less than this share of its energy is only trading float32 rounding errors.
_ROUNDING_NOISE = float(np.finfo(np.float32).eps) ** 2


def vmd(
    signal: ArrayLike, modes: int = 3, alpha: float = 1000, tol: float = 1e-7
) -> tuple[NDArray[np.floating], NDArray[np.float64]]:
    """Split a signal, or each signal of a batch, into narrow-band modes.

    The result is that of `vmdpy.VMD(signal, alpha, 0, modes, False, 1, tol)`, except that an odd length
    is kept, the modes are sorted by frequency, and silence gives zeros.

    Args:
        signal: Real samples, [N] or [B, N]. A batch is spread over the available cores.
        modes: The number of modes, K.
        alpha: The penalty on bandwidth: higher values give narrower modes.
        tol: Stop once an iteration changes the modes by less than this energy. As in vmdpy it is
            absolute, so a quieter signal stops sooner, and one with less energy than this gives zeros.

    Returns:
        The modes, [K, N] or [B, K, N], and their ascending centre frequencies in cycles per sample,
        [K] or [B, K]. The modes are computed in float32, and returned as float64 if the input's type
        needs that.

    Raises:
        ValueError: The signal is empty, complex or not finite, or an argument is invalid.
    """
    if not isinstance(modes, Integral) or modes < 1:
        raise ValueError(f"modes must be a positive integer, got {modes!r}")
    if not isinstance(alpha, Real) or not 0 < alpha < math.inf:
        raise ValueError(f"alpha must be a finite number above 0, got {alpha!r}")
    if not isinstance(tol, Real) or not 0 <= tol < math.inf:
        raise ValueError(f"tol must be a finite number of at least 0, got {tol!r}")
    samples = _checked_samples(signal)

    batch = np.atleast_2d(samples)
    waveforms = np.empty((len(batch), int(modes), batch.shape[1]), batch.dtype)
    centres = np.empty((len(batch), int(modes)))

    def decompose_row(row: int) -> None:
        centres[row] = _decompose(batch[row], float(alpha), float(tol), out=waveforms[row])

    if samples.ndim == 1:
        decompose_row(0)
        return waveforms[0], centres[0]
    with ThreadPoolExecutor(_available_cores()) as pool:
        list(pool.map(decompose_row, range(len(batch))))
    return waveforms, centres


def _checked_samples(signal: ArrayLike) -> NDArray[np.floating]:
    samples = np.asarray(signal)
    if samples.dtype.kind not in "fiu":
        raise ValueError(f"signal must hold real numbers, got {samples.dtype}")
    if samples.ndim not in (1, 2):
        raise ValueError(f"signal must have shape [samples] or [batch, samples], got {samples.shape}")
    if samples.size == 0:
        raise ValueError(f"signal is empty: its shape is {samples.shape}")
    if not np.isfinite(samples).all():
        raise ValueError("signal contains NaN or infinity")
    return np.asarray(samples, np.float32 if np.can_cast(samples.dtype, np.float32) else np.float64)


def _available_cores() -> int:
    # In a container or a cluster job, the process may use fewer cores than the machine has.
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _decompose(
    samples: NDArray[np.floating], alpha: float, tol: float, out: NDArray[np.floating]
) -> NDArray[np.float64]:
    """Write one signal's modes to `out`, and return their centre frequencies."""
    modes, length = out.shape
    peak = float(np.abs(samples).max()) or 1.0
    dct = plan_dct(length)
    spectrum = dct.forward((samples / peak * _WORKING_PEAK).astype(np.float32, copy=False))

    # vmdpy divides the change by the mirrored length and adds one epsilon before it compares.
    threshold = (tol - math.ulp(1.0)) * 2 * length * _WORKING_PEAK**2 / peak / peak
    spectra, centres = _iterate(spectrum, modes, alpha, threshold)

    order = np.argsort(centres, kind="stable")
    for rank, mode in enumerate(order):
        out[rank] = spectra[mode]
    # Memory peaks during the inverse transforms, so the spectra wait for them in `out` alone.
    del spectrum, spectra

    for row in out:
        # vmdpy fills the mirrored signal's Nyquist bin from the bin below. The ripple that this adds is
        # faint, but in short signals it is far above rounding error.
        ripple = row[-1] * math.cos(math.pi / (2 * length)) / (2 * length)
        row[:] = dct.inverse(row.astype(np.float32, copy=False))
        row[0::2] -= ripple
        row[1::2] += ripple
        row /= _WORKING_PEAK
        row *= peak
    return centres[order]


# Reassociation lets the sums run as vectors.
@numba.njit(nogil=True, cache=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})
def _iterate(
    residual: NDArray[np.float32], modes: int, alpha: float, threshold: float
) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
    """Move a spectrum out of `residual` into modes, and return their spectra and centre frequencies."""
    length = len(residual)
    bin_width = 0.5 / length
    sharpness = math.sqrt(alpha)
    slope = np.float32(sharpness * bin_width)
    bin_offsets = np.arange(_BLOCK).astype(np.float32)
    spectra = np.zeros((modes, length), np.float32)
    next_spectra = np.empty_like(spectra)
    centres = np.arange(modes).astype(np.float64)
    centres *= 0.5 / modes

    for sweep in range(1, _MAX_SWEEPS + 1):
        energies, moments, changes = np.zeros(modes), np.zeros(modes), np.zeros(modes)
        # A mode needs only its own centre from the last sweep, so each block can go through all modes.
        for start in range(0, length, _BLOCK):
            unexplained = residual[start : start + _BLOCK]
            for mode in range(modes):
                before, after = spectra[mode, start:], next_spectra[mode, start:]
                # Measuring from the block's start keeps the centre's float64 precision near the centre.
                intercept = np.float32(sharpness * (start * bin_width - centres[mode]))
                energy = moment = change = np.float32(0)
                for offset in range(len(unexplained)):
                    distance = intercept + slope * bin_offsets[offset]
                    old = before[offset]
                    available = unexplained[offset] + old
                    new = available / (np.float32(1) + distance * distance)
                    after[offset] = new
                    unexplained[offset] = available - new
                    power = new * new
                    energy += power
                    moment += power * bin_offsets[offset]
                    change += (new - old) * (new - old)
                energies[mode] += energy
                moments[mode] += moment + start * np.float64(energy)
                changes[mode] += change

        # Like vmdpy, return the state from before the last sweep. For quiet signals the two differ widely.
        settled = (changes <= _ROUNDING_NOISE * energies).all()
        if changes.sum() <= threshold or settled or sweep == _MAX_SWEEPS:
            break
        spectra, next_spectra = next_spectra, spectra
        for mode in range(modes):
            if energies[mode] > 0:
                centres[mode] = bin_width * moments[mode] / energies[mode]
    return spectra, centres
