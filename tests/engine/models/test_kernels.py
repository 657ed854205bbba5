"""Kernel constants and overlaps, compared with quadrature and closed forms."""

import numpy as np
import pytest
from scipy import integrate
from support.reference_formulas import KERNEL_PROFILES

from engine.models.kernels import KERNELS


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("input_count", [1, 2, 3])
def test_kernel_constants_match_quadrature(name, input_count):
    def compute_moment(order):
        return integrate.quad(lambda r: KERNEL_PROFILES[name](r) * r**order, 0, 12, points=[1])[0]

    sphere_area = {1: 2, 2: 2 * np.pi, 3: 4 * np.pi}[input_count]
    assert KERNELS[name].compute_integral(input_count) == pytest.approx(
        sphere_area * compute_moment(input_count - 1)
    )
    variance = compute_moment(input_count + 1) / compute_moment(input_count - 1) / input_count
    assert KERNELS[name].compute_standard_deviation(input_count) ** 2 == pytest.approx(variance)


def test_kernel_overlaps_match_closed_forms():
    r = np.linspace(0, 0.99, 100)
    lens_area = (np.arccos(r) - r * np.sqrt(1 - r**2)) * 2 / np.pi
    for name, input_count, expected, tolerance in [
        ("box", 1, 1 - r, 1e-10),
        ("epanechnikov", 1, (1 - r) ** 3 * (1 + 3 * r + r**2), 1e-10),
        ("box", 2, lens_area, 2e-5),
    ]:
        overlap, support_scale = KERNELS[name].convolve_with_self(input_count)
        assert support_scale == 2
        assert overlap.compute_weights(r[None] ** 2)[0][0] == pytest.approx(expected, abs=tolerance)
