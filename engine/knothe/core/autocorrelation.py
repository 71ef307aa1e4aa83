"""How much each row repeats the ones before it, as in the output of a Markov chain."""

from dataclasses import dataclass

import numpy as np

from knothe.core.arrays import Array, Data, as_floats

_MAX_COLUMNS = 32  # more add little to the estimate
_MAX_WALKERS = 2048
_WINDOW = 2**15  # a chain is judged on this many rows, unless it forgets too slowly for that
_FAR = 6  # the lag that a step is compared with, to tell a chain from a sorted file


@dataclass(frozen=True)
class Memory:
    """The dependence between rows. Independent rows have none, in whatever order they are filed."""

    time: float = 1.0  # integrated autocorrelation time of the slowest column, in steps of the chain
    walkers: int = 1  # an ensemble sampler writes this many rows at each step
    arranged: bool = False  # the rows are independent, but sorted or grouped

    @property
    def rows(self) -> float:
        """How far apart two rows must be to be about independent."""
        return self.time * self.walkers


def effective_sample_size(rows: Data) -> float:
    """How many independent rows hold as much as these do, for the column that mixes worst."""
    values = as_floats(rows, "rows")
    return len(values) / memory(values).time


def memory(rows: Array) -> Memory:
    """Estimate the dependence between successive rows, shape (n, d) or (n,)."""
    if len(rows) < 2 * _FAR:
        return Memory()
    table = rows.reshape(len(rows), -1)
    table = table[:, :: -(-table.shape[1] // _MAX_COLUMNS)]
    found = _memory(table[-_WINDOW:].T)
    if len(table) > _WINDOW and found.rows > _WINDOW / 500:
        steps = table[: len(table) - len(table) % found.walkers].reshape(-1, found.walkers, table.shape[1])
        skip = len(table) // _WINDOW + 1
        slow = _memory(steps[::skip].reshape(-1, table.shape[1]).T)
        return Memory(max(found.time, slow.time * skip), found.walkers)
    return found


def mean_inflation(series: Array, walkers: int = 1) -> float:
    """The variance of a chain's mean, over that of as many independent draws. At least 1."""
    centred = series[None] - series.mean()
    if not np.isfinite(centred).all() or not centred.any():
        return 1.0
    return float(_times(centred / np.abs(centred).max(), walkers)[0])


def _memory(series: Array) -> Memory:
    """One series a row, shape (m, n)."""
    series = np.ascontiguousarray(series)
    count = series.shape[1]
    steps = np.diff(series)
    rises, falls = np.count_nonzero(steps > 0, axis=1), np.count_nonzero(steps < 0, axis=1)
    # A chain moves up about as often as down. A sort key or a class label does not.
    moves = rises + falls
    wanders = (np.minimum(rises, falls) >= 3) & (np.abs(rises - falls) < 0.4 * moves + np.sqrt(moves))
    independent = Memory(arranged=not wanders.all())
    if not wanders.any():
        return independent
    series = _tamed(series[wanders])
    correlation = _autocorrelation(series)
    walkers = _walkers(correlation, count)
    noise = 1 / np.sqrt(count)
    lag_one = correlation[:, walkers] + 1 / count
    columns = len(series) // 2
    in_one = lag_one.max() > noise * np.sqrt(2 * np.log(20 * len(series)))
    in_all = lag_one[:columns].mean() > 2 * noise / np.sqrt(columns)
    if not (in_one or in_all):
        return independent
    times = _times(series, walkers)
    if walkers == 1 and _only_arranged(series, times):
        return Memory(arranged=True)
    return Memory(float(times.max()), walkers)


def _tamed(series: Array) -> Array:
    """Each series and its distance from the middle, centred, with outliers drawn in."""
    ordered = np.sort(series[:, :: series.shape[1] // 512 + 1])
    low, middle, high = (ordered[:, [int(share * ordered.shape[1])]] for share in (0.05, 0.5, 0.95))
    width = np.where(high > low, high - low, np.ptp(series, axis=1, keepdims=True))
    scaled = np.tanh((series - middle) / width * 2)
    both = np.concatenate([scaled, np.abs(scaled)])
    return both - both.mean(axis=1, keepdims=True)


def _autocorrelation(centred: Array) -> Array:
    count = centred.shape[1]
    size = 1 << (count + count // 2).bit_length()
    spectrum = np.fft.rfft(centred, size)
    covariance = np.fft.irfft(spectrum.real**2 + spectrum.imag**2, size)[:, : count // 2]
    return covariance / np.maximum(covariance[:, :1], np.finfo(float).tiny)


def _walkers(correlation: Array, count: int) -> int:
    """The lag at which an ensemble's rows resemble each other far more than neighbours do."""
    mean = correlation[: len(correlation) // 2, : min(count // 4, _MAX_WALKERS) + 1].mean(axis=0)
    lag = 1 + int(np.argmax(mean[1:]))
    return lag if mean[lag] - max(mean[1], 0) > max(0.15, 5 / np.sqrt(count)) else 1


def _times(centred: Array, walkers: int) -> Array:
    """Geyer's initial monotone sequence estimate, from the walkers' mean autocorrelation."""
    if walkers > 1:
        whole = centred[:, : centred.shape[1] - centred.shape[1] % walkers]
        steps = whole.reshape(len(centred), -1, walkers).transpose(0, 2, 1)
        correlation = _autocorrelation(steps.reshape(-1, steps.shape[2]))
        correlation = correlation.reshape(len(centred), walkers, -1).mean(axis=1)
    else:
        correlation = _autocorrelation(centred)
    pairs = correlation[:, :-1:2] + correlation[:, 1::2]
    times = 2 * np.minimum.accumulate(np.maximum(pairs, 0), axis=1).sum(axis=1) - 1
    return np.maximum(times, 1.0)


def _only_arranged(series: Array, times: Array) -> bool:
    """Whether the rows look correlated only because the file is sorted or grouped.

    A chain's next row is nearer than one some steps on. Within a group, neither is nearer.
    """
    here = series[:, :-_FAR]
    near, far = np.abs(series[:, 1 : 1 - _FAR] - here), np.abs(series[:, _FAR:] - here)
    nearer = np.sign(far - near).mean(axis=1)
    noise = 1 / np.sqrt(here.shape[1])
    if nearer.max() > 0.1 + 4 * noise:
        return False
    slow = times >= times.max() / 2
    rho = (times[slow] - 1) / (times[slow] + 1)
    ratio = np.sqrt((1 - rho**_FAR) / (1 - rho))
    expected = np.mean(4 / np.pi * np.arctan(ratio) - 1)  # about what an AR(1) chain this slow shows
    return bool(nearer[slow].mean() < min(expected / 2, expected - 2 * noise))
