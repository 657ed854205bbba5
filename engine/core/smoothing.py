"""A low-pass filter for values on a regular two-dimensional grid."""

import numpy as np

from .sample import Array


def blur_grid(values: Array, pass_count: int) -> Array:
    """Filter the first two axes of `values` with the kernel (1, 2, 1) / 4, `pass_count` times.

    Each pass adds a variance of half a squared cell. Linear functions are unchanged.
    """
    for _ in range(2 * pass_count):
        inner = (values[:-2] + values[2:]) / 4 + values[1:-1] / 2
        values = np.concatenate([values[:1], inner, values[-1:]]).swapaxes(0, 1)
    return values
