"""Draw an Ornstein–Uhlenbeck process, so that a further point changes no earlier value."""

import numpy as np

from engine.core.progress import iterate_chunks
from engine.core.sample import Array

_CHUNK_SIZE = 10_000  # points between checkpoints


def correlate_draws(times: Array, draws: Array) -> Array:
    """Give the (..., n) independent normal `draws` the correlation exp(−|tᵢ − tⱼ|).

    This multiplies by the Cholesky factor of that matrix in O(n log n). The process is Markov, so
    each value depends only on the nearest earlier row on each side in time.
    """
    left, right = _find_earlier_neighbours(times)
    times = times.ravel()
    # Index −1 is a missing neighbour: it is infinitely far away, and its value is 0.
    left_distances = times - np.append(times, -np.inf)[left]
    right_distances = np.append(times, np.inf)[right] - times
    left_variances, right_variances = -np.expm1([-2 * left_distances, -2 * right_distances])
    total = -np.expm1(-2 * (left_distances + right_distances))
    left_weights = np.exp(-left_distances) * right_variances / total
    right_weights = np.exp(-right_distances) * left_variances / total
    values = [*(np.sqrt(left_variances * right_variances / total) * draws.ravel()).tolist(), 0.0]
    columns = np.arange(len(times)), left, right, left_weights, right_weights
    for chunk in iterate_chunks(len(times), _CHUNK_SIZE):
        for row, i, j, a, b in zip(*(column[chunk].tolist() for column in columns), strict=True):
            values[row] += a * values[i] + b * values[j]
    return np.reshape(values[:-1], draws.shape)


def _find_earlier_neighbours(times: Array) -> tuple[Array, Array]:
    """Return the flat indices of each row's nearest earlier rows in its sample, or −1.

    The first has a time at most the row's own, and the second a greater one.
    """
    n = times.shape[-1]
    order = np.argsort(times.reshape(-1, n), kind="stable") + np.arange(0, times.size, n)[:, None]
    links = np.full((2, times.size + 1), -1)
    links[0, order[:, 1:]], links[1, order[:, :-1]] = order[:, :-1], order[:, 1:]
    left, right = links.tolist()
    # Unlink the rows from the sorted list, last first. Each keeps its links at that moment.
    for chunk in iterate_chunks(times.size, _CHUNK_SIZE):
        for row in range(times.size)[::-1][chunk]:
            right[left[row]], left[right[row]] = right[row], left[row]
    return np.array(left[:-1]), np.array(right[:-1])
