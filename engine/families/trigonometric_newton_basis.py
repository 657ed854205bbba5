"""A basis of trigonometric polynomials for points that fill only a small part of the period."""

from copy import replace
from typing import Self

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.sample import Array
from engine.models.bases import Basis
from engine.models.parameters import ModelParameter, ParameterContext, label_values

_TIE_TOLERANCE = 1e-14  # in half periods; closer phases count as one node
_TERMS_NOTE = (
    "With T the period and P0 = 1: Sk = P(k−1) sin(2π(x − ak)/T), and "
    "Pk = P(k−1) sin(π(x − ak)/T) sin(π(x − bk)/T)."
)


@dataclass(frozen=True, eq=False)
class TrigonometricNewtonBasis(Basis):
    """Products of sines that vanish at points of a sample of one input.

    With P₀ = 1 and nodes a and b, harmonic k adds Pₖ₋₁·sin(u − a) and
    Pₖ = Pₖ₋₁·sin((u − a)/2)·sin((u − b)/2). Each node is where the previous term is largest.
    """

    period: float
    nodes: Array  # (size − 1,): values of x
    scales: Array  # (size − 1,): make the largest magnitude of each term on the sample 1

    @classmethod
    def from_points(cls, x: Array, period: float, harmonics: int) -> Self:
        """Return a basis that is well conditioned on the (n,) values `x`."""
        nodes, scales = np.zeros((2, 2 * harmonics))
        product = np.ones(len(x))
        for index in range(0, 2 * harmonics, 2):
            nodes[index] = x[np.abs(product).argmax()] if index else np.median(x)
            odd_term = product * _compute_sine(x - nodes[index], period)
            product = product * _compute_sine(x - nodes[index], 2 * period)
            # `odd_term` vanishes half a period from its node too, so it can be 0 at every point.
            nodes[index + 1] = x[np.abs(odd_term if odd_term.any() else product).argmax()]
            product *= _compute_sine(x - nodes[index + 1], 2 * period)
            scales[index : index + 2] = [1 / (np.abs(t).max() or 1) for t in (odd_term, product)]
            product *= scales[index + 1]
        return cls(period, nodes, scales)

    @property
    def size(self) -> int:
        return len(self.nodes) + 1

    def truncate_to_size(self, size: int) -> TrigonometricNewtonBasis:
        return replace(self, nodes=self.nodes[: size - 1], scales=self.scales[: size - 1])

    def compute_features(self, x: Array) -> Array:
        rows = [np.ones(x.shape[:-1])]
        for index in range(0, len(self.nodes), 2):
            product, (a, b) = rows[-1], (x[..., 0] - node for node in self.nodes[index : index + 2])
            half_angle_sines = _compute_sine(a, 2 * self.period) * _compute_sine(b, 2 * self.period)
            rows += [
                product * _compute_sine(a, self.period) * self.scales[index],
                product * half_angle_sines * self.scales[index + 1],
            ]
        return np.stack(rows, axis=-2)

    def list_parameters(self, weights: Array, context: ParameterContext) -> list[ModelParameter]:
        """List this basis's own weights: Fourier coefficients would cancel to no digits."""
        with np.errstate(over="ignore", invalid="ignore"):
            product_scales = np.cumprod(np.r_[1, self.scales[1::2]])
            term_scales = np.c_[product_scales[:-1] * self.scales[::2], product_scales[1:]]
            weights = weights * np.r_[1, term_scales.ravel()]
        if not np.isfinite(weights).all():
            return []
        harmonics = range(1, self.size // 2 + 1)
        node_names = [f"{letter}{k}" for k in harmonics for letter in "ab"]
        term_names = [f"{letter}{k}" for k in harmonics for letter in "SP"]
        return [
            *label_values("period", context.input_names, np.array([self.period]), _TERMS_NOTE),
            *label_values("node", node_names, self.nodes),
            *context.label_weights(["constant", *term_names], weights),
        ]


def _compute_sine(offsets: Array, period: float) -> Array:
    """Return sin(2π·`offsets`/`period`), exactly 0 at multiples of half the period."""
    phases = 2 * offsets / period
    is_zero = np.abs(phases - np.rint(phases)) < _TIE_TOLERANCE * np.abs(phases)
    return np.asarray(np.where(is_zero, 0.0, np.sin(np.pi * phases)))
