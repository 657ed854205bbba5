"""Trigonometric polynomials (truncated Fourier series)."""

from collections.abc import Sequence
from math import comb
from typing import Annotated

import numpy as np

from engine.core.config import Param
from engine.core.lazy_dataclass import dataclass
from engine.core.sample import Array, Sample
from engine.core.scaling import ScalingRule
from engine.linear.design_matrix import DesignMatrix
from engine.linear.family import NestedLinearFamily
from engine.models.bases import Basis, BoundingBox, ProductBasis, list_graded_terms
from engine.models.parameters import ModelParameter, ParameterContext, label_values

from .trigonometric_newton_basis import TrigonometricNewtonBasis


@dataclass(frozen=True, eq=False)
class FourierBasis(ProductBasis):
    """Products of the factors 1, √2 sin u, √2 cos u, √2 sin 2u, ..., each of mean square one."""

    period_box: BoundingBox  # spans one period in each input
    harmonics: int

    def compute_factors(self, values: Array, input_index: int) -> Array:
        phasor = np.exp(1j * np.pi * self.period_box.normalize_input(values, input_index))
        rows, harmonic = [np.ones(phasor.shape)], np.sqrt(2)
        for _ in range(self.harmonics):
            harmonic = harmonic * phasor
            rows += [harmonic.imag, harmonic.real]
        return np.stack(rows, axis=-2)

    def format_term(self, index: int, input_names: tuple[str, ...]) -> str:
        return " · ".join(
            f"{'sin' if k % 2 else 'cos'} {(k + 1) // 2 if k > 2 else ''}u"
            + f"[{name}]" * (len(input_names) > 1)
            for name, k in self.list_term_factors(index, input_names)
        )

    def list_parameters(self, weights: Array, context: ParameterContext) -> list[ModelParameter]:
        input_names, box = context.input_names, self.period_box
        term_names = [_format_term(input_names, term) for term in self.factor_indices]
        amplitudes = np.sqrt(2) ** np.count_nonzero(self.factor_indices, axis=1)
        return [
            *label_values("origin", input_names, box.centre[0]),
            *label_values("period", input_names, 2 * box.radius[0], "u = 2π (x − origin) / period"),
            *context.label_weights(term_names, weights * amplitudes),
        ]


def _format_term(input_names: Sequence[str], factor_indices: Sequence[int]) -> str:
    factors = (
        f"{'sin' if k % 2 else 'cos'}({(k + 1) // 2} u[{x}])"
        for x, k in zip(input_names, factor_indices, strict=True)
        if k
    )
    return " * ".join(factors) or "constant"


class Trigonometric(NestedLinearFamily, tag="trigonometric"):
    """A constant plus sines and cosines of x, 2x, 3x and so on, with one period mapped onto 2π."""

    title = "Trigonometric"
    complexity_parameter = "harmonics"
    penalties = ("l2", "l1", "roughness")
    default_order = 2

    harmonics: (
        Annotated[
            int,
            Param(
                0, 30, slider=(0, 12),
                help="How many frequencies, each a sine and a cosine; left out, 2, or 1 if several "
                "inputs would give too many terms.",
            ),
        ]
        | None
    ) = None  # fmt: skip
    period: (
        Annotated[
            float,
            Param(
                1e-15, 1e15, length=True, log=True, slider=(1, 20), rare=True,
                help="The length after which f repeats; left out, the range that x seems to have.",
            ),
        ]
        | None
    ) = None  # fmt: skip

    def format_caption(self) -> str:
        return f"Trigonometric, {self.order} harmonic{'s' * (self.order != 1)}"

    def count_terms(self, input_count: int) -> int:
        # Choose the k inputs that vary, their frequencies, and a sine or a cosine for each.
        return sum(
            comb(input_count, k) * comb(self.order, k) * 2**k for k in range(input_count + 1)
        )

    def compute_period_box(self, sample: Sample) -> BoundingBox:
        """Return a box that spans one period in each input, centred on `sample`."""
        box = BoundingBox.from_sample(sample)
        # n uniform points span (n − 1)/(n + 1) of their range, on average.
        estimated_range = 2 * box.radius * (sample.n + 1) / max(sample.n - 1, 1)
        half_period = (
            np.full_like(box.radius, self.period) / 2 if self.period else estimated_range / 2
        )
        if self.period and sample.scaling is ScalingRule.STANDARD:
            # `period` is that of the first input; the others span as many standard deviations.
            half_period = half_period * sample.scales / sample.scales[0]
        return BoundingBox(box.centre, half_period)

    def build_basis(self, sample: Sample) -> Basis:
        frequencies = tuple((term + 1) // 2 for term in range(2 * self.order + 1))
        terms = list_graded_terms(frequencies, sample.input_count)
        return FourierBasis(terms, self.compute_period_box(sample), self.order)

    def build_interpolation_basis(self, sample: Sample) -> Basis | None:
        if sample.input_count > 1:
            return None
        period = 2 * self.compute_period_box(sample).radius.item()
        return TrigonometricNewtonBasis.from_points(sample.x[:, 0], period, self.order)

    def build_prefix_basis(self, design: DesignMatrix) -> Basis:
        if isinstance(design.basis, TrigonometricNewtonBasis):
            return design.basis.truncate_to_size(self.count_terms(1))
        return super().build_prefix_basis(design)

    def list_complexity_values(self, sample: Sample) -> Sequence[int]:
        return self.list_orders(sample, 0, 12)
