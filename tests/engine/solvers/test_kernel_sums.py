"""Fast kernel sums, compared with sums over the full distance matrix."""

import numpy as np
import pytest
from support.reference_formulas import COMPACT_KERNELS, compute_exact_kernel_sums
from support.synthetic_samples import draw_sample

from engine.models.kernels import KERNELS
from engine.solvers.kernel_sums import KernelSums


@pytest.mark.parametrize("heavy_tailed", [False, True])
@pytest.mark.parametrize(
    ("kernel", "input_count", "h", "fast_path"),
    [
        ("gaussian", 1, 0.05, "_compute_lattice_sums"),
        ("gaussian", 1, 2.0, "_compute_lattice_sums"),
        ("gaussian", 2, 0.25, "_compute_lattice_sums"),
        ("gaussian", 2, 0.01, None),
        ("epanechnikov", 2, 0.3, None),
        *((kernel, 1, 2.0, "_compute_prefix_sums") for kernel in COMPACT_KERNELS),
    ],
)
def test_fast_sums_match_exact_sums(kernel, input_count, h, fast_path, heavy_tailed, monkeypatch):
    fast_path_results = []
    if fast_path:
        original = getattr(KernelSums, fast_path)

        def record_result(*arguments):
            fast_path_results.append(original(*arguments))
            return fast_path_results[-1]

        monkeypatch.setattr(KernelSums, fast_path, record_result)
    sample = draw_sample("regression", 1500, input_count, heavy_tailed)
    queries = draw_sample("density", 1500, input_count, heavy_tailed=True, seed=1).x
    queries[:3] *= 1e4
    sums = KernelSums(KERNELS[kernel], h, sample.x, sample.y[None])
    tolerance = 1e-3 if fast_path == "_compute_lattice_sums" else 1e-7
    exact_sums = compute_exact_kernel_sums(kernel, h, sample, queries)
    exact_held_out_sums = compute_exact_kernel_sums(kernel, h, sample, sample.x, leave_out=True)
    for actual, (log_total, means) in [
        (sums.evaluate_at(queries), exact_sums),
        (sums.evaluate_leave_one_out(), exact_held_out_sums),
    ]:
        np.testing.assert_allclose(actual.log_total, log_total, rtol=1e-12, atol=tolerance)
        np.testing.assert_allclose(actual.means[0], means, rtol=0, atol=tolerance)
        # A risk is a mean over points, and must be accurate beyond the displayed digits.
        is_near = log_total > -1e3
        assert abs(np.mean(actual.log_total[is_near] - log_total[is_near])) < 2e-6
        risks = [np.mean((f - sample.y)[is_near] ** 2) for f in (actual.means[0], means)]
        assert risks[0] == pytest.approx(risks[1], rel=2e-6)
    assert not fast_path or any(result is not None for result in fast_path_results)
