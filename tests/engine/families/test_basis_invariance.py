"""Scale invariance and grid evaluation of splines, radial basis functions and kernel machines."""

import numpy as np
import pytest
from support.fitting import fit_family
from support.synthetic_samples import make_sine_sample

from engine.core.sample import Sample
from engine.families.kernel_machine import KernelMachine
from engine.families.rbf import RadialBasis
from engine.families.spline import Spline
from engine.models.base import build_grid_points


@pytest.mark.parametrize(
    "family",
    [Spline(), RadialBasis(), KernelMachine(), KernelMachine(kernel="polynomial")],
    ids=lambda family: family.format_caption(),
)
def test_grid_output_matches_pointwise_output_after_rescaling(family):
    sample = make_sine_sample(90, 2, class_count=3)
    axes = (np.linspace(-2, 2, 7), np.linspace(-1, 1, 5))
    transformed = Sample(sample.task, 1e-6 * (sample.x + 1000), sample.y, sample.names)
    np.testing.assert_allclose(
        fit_family(family, transformed).compute_output_on_grid(
            tuple(1e-6 * (axis + 1000) for axis in axes)
        ),
        fit_family(family, sample).compute_output(build_grid_points(axes)),
        atol=1e-5,
    )
