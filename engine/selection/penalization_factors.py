"""Analytic risk estimates: factors that multiply R_emp, given the complexity h and n."""

from collections.abc import Callable

import numpy as np

from engine.core.sample import Array


def compute_vc_epsilon(h: Array, n: int, eta: float, a1: float, a2: float) -> Array:
    """Return ε in the VC bound for VC dimension `h`, which holds with probability 1 − `eta`."""
    growth = h * (np.log(a2 * n / np.maximum(h, 1e-300)) + 1)
    return np.asarray(a1 * np.maximum(growth - np.log(eta / 4), 0) / n)


def compute_vc_factor(epsilon: Array, c: float = 1.0) -> Array:
    """Return 1/(1 − c√ε)₊."""
    denominator = 1 - c * np.sqrt(epsilon)
    return np.asarray(
        np.divide(1, denominator, out=np.full_like(denominator, np.inf), where=denominator > 0)
    )


# For p = h/n below one, each gives the r by which to multiply R_emp.
PENALIZATION_FACTORS: dict[str, Callable[[Array, int], Array]] = {
    "fpe": lambda p, n: (1 + p) / (1 - p),
    "gcv": lambda p, n: (1 - p) ** -2,
    "shibata": lambda p, n: 1 + 2 * p,
    "schwarz": lambda p, n: 1 + np.log(n) * p / (1 - p),
    "vc": lambda p, n: compute_vc_factor(compute_vc_epsilon(p * n, n, 4 / np.sqrt(n), 1, 1)),
}


def apply_penalization_factor(
    empirical: Array, h: Array, n: int, factor: Callable[[Array, int], Array]
) -> Array:
    """Return r·R_emp. It is infinite where h ≥ n or r is infinite, even if R_emp is zero."""
    r = np.full(len(h), np.inf)
    r[h < n] = factor(h[h < n] / n, n)
    r[np.isfinite(r)] *= empirical[np.isfinite(r)]
    return r
