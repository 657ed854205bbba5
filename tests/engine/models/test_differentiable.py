"""Gradients of every differentiable family under each of its losses."""

import numpy as np
import pytest
from support.synthetic_samples import make_unscaled_sample

from engine.core.random_streams import RandomStreams
from engine.experiments.registry import FAMILIES
from engine.families.gaussian import GaussianDensity
from engine.models.differentiable import DifferentiableFamily
from engine.models.losses import ZeroOneLoss

CASES = [
    pytest.param(
        family, task, loss(), classes, id=f"{family.get_kind()}-{loss.get_kind()}-{classes}"
    )
    for family in (
        *(kind() for kind in FAMILIES if issubclass(kind, DifferentiableFamily)),
        GaussianDensity(covariance="spherical"),
        GaussianDensity(covariance="diagonal"),
    )
    for task, losses in family.losses.items()
    for loss in losses
    if loss is not ZeroOneLoss
    for classes in ((2, 8) if task == "classification" else (0,))
]


@pytest.mark.parametrize(("family", "task", "loss", "class_count"), CASES)
def test_gradient_matches_finite_differences(family, task, loss, class_count):
    sample = make_unscaled_sample(task, min(2, family.max_inputs), class_count)
    loss = loss.resolve_defaults(sample)
    differentiable_model = family.resolve_defaults(sample).build_differentiable_model(
        sample, loss, RandomStreams(0)
    )
    rng = np.random.default_rng(1)
    w = differentiable_model.initial_weights + 0.3 * rng.normal(
        size=len(differentiable_model.initial_weights)
    )

    def compute_total_loss(w):
        return loss.compute_losses(
            task, sample.target, differentiable_model.build_model(w).compute_output(sample.x)
        ).sum()

    # The model uses the units of the data, whereas the gradient uses standardized units.
    loss_scale = sample.y.std() ** loss.unit_power if task == "regression" else 1
    if task == "quantization":
        loss_scale = np.square(
            differentiable_model.build_model(w + 1).centres
            - differentiable_model.build_model(w).centres
        ).mean()
    perturbations = 1e-5 * rng.normal(size=(4, len(w)))
    differences = [
        (compute_total_loss(w + perturbation) - compute_total_loss(w - perturbation)) / 2
        for perturbation in perturbations
    ]
    gradient = differentiable_model.compute_gradient(w, *differentiable_model.encode_batch(sample))
    np.testing.assert_allclose(loss_scale * perturbations @ gradient, differences, rtol=1e-4)


@pytest.mark.parametrize(("family", "task", "loss", "class_count"), CASES)
def test_block_gradients_match_sequential_steps(family, task, loss, class_count):
    sample = make_unscaled_sample(task, min(2, family.max_inputs), class_count)
    loss = loss.resolve_defaults(sample)
    differentiable_model = family.resolve_defaults(sample).build_differentiable_model(
        sample, loss, RandomStreams(0)
    )
    w = differentiable_model.initial_weights + 0.1
    step_sizes = 0.02 / np.sqrt(1 + np.arange(sample.n))
    actual = differentiable_model.compute_sequential_gradients(
        w, differentiable_model.encode_batch(sample), step_sizes
    )
    for k, step_size in enumerate(step_sizes):
        gradient = differentiable_model.compute_gradient(
            w, *differentiable_model.encode_batch(sample.take_rows([k]))
        )
        np.testing.assert_allclose(actual[k], gradient, rtol=1e-8, atol=1e-10)
        w = w - step_size * gradient
