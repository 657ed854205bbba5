"""Contract tests for every sample generator."""

import subprocess
import sys
from copy import replace
from typing import get_args

import numpy as np
import pytest

from engine.core.config import get_field_infos
from engine.core.config_paths import replace_at_path
from engine.core.decoding import parse_config, to_builtins
from engine.core.random_streams import RandomStreams
from engine.models.base import build_grid_points
from engine.sources.base import SUBRULE_COUNT
from engine.sources.densities import (
    HeavyTailedSource,
    NormalMixtureSource,
    NormalSource,
    RingSource,
    SkewedSource,
    UniformSource,
)
from engine.sources.gaussians import GaussiansSource
from engine.sources.input_distributions import AnyInputDistribution, GridInputs
from engine.sources.noise import AnyNoise
from engine.sources.patterns import (
    BlobMixturesSource,
    ConcentricRingsSource,
    MoonsSource,
    SpiralsSource,
    XorSource,
)
from engine.sources.regression_function import FORMULA_PRESETS, FunctionSource

GENERATORS = [
    FunctionSource, GaussiansSource, BlobMixturesSource, XorSource, ConcentricRingsSource,
    MoonsSource, SpiralsSource,
    NormalSource, NormalMixtureSource, SkewedSource, UniformSource, HeavyTailedSource, RingSource,
]  # fmt: skip
DEFAULT_CASES = [(kind.build_default(task), task) for kind in GENERATORS for task in kind.tasks]
CASES = [
    *DEFAULT_CASES,
    *[(FunctionSource(noise=noise()), "regression") for noise in get_args(AnyNoise)],
    *[
        (FunctionSource(formula="x1 x2", inputs=inputs()), "regression")
        for inputs in get_args(AnyInputDistribution)
    ],
    (GaussiansSource.list_presets("classification")["One input"], "classification"),
    (GaussiansSource(balanced=False, label_noise=0.2), "classification"),
    (ConcentricRingsSource(classes=3, balanced=False, label_noise=0.2), "classification"),
]


def parametrize_sources(cases):
    names = [f"{source.get_kind()}-{task}" for source, task in cases]
    return pytest.mark.parametrize(("source", "task"), cases, ids=names)


def generate_boundary_values(config, path=""):
    """Yield (path, value) for the minimum and maximum of each numeric field of `config`."""
    for name, field_info in get_field_infos(type(config)).items():
        if field_info.kinds:
            yield from generate_boundary_values(getattr(config, name), f"{name}.")
        elif field_info.hints.low is not None:
            yield path + name, field_info.hints.low
            if name != "n":
                yield path + name, field_info.hints.high


@parametrize_sources(CASES)
def test_sample_has_declared_shape_and_config_round_trips(source, task):
    assert source.get_validation_error(task) is None
    assert source.title and source.get_summary().endswith(".")
    assert list(get_field_infos(type(source))) == list(source.__struct_fields__)
    assert source.__struct_fields__[0] == "n"
    sample = source.draw_sample(task, RandomStreams(3))
    assert sample.shape == source.get_shape(task)
    assert sample.y.shape == (source.n,)
    assert sample.y.dtype.kind == ("i" if task == "classification" else "f")
    reloaded_source = parse_config(to_builtins(source), type(source))
    reloaded_sample = reloaded_source.draw_sample(task, RandomStreams(3))
    np.testing.assert_array_equal(reloaded_sample.x, sample.x)
    np.testing.assert_array_equal(reloaded_sample.y, sample.y)


@parametrize_sources(CASES)
def test_batch_matches_individual_repetitions(source, task):
    batch = source.draw_sample(task, RandomStreams(3, range(2, 5)))
    individual_samples = [
        source.draw_sample(task, RandomStreams(3, repetition)) for repetition in range(2, 5)
    ]
    np.testing.assert_array_equal(batch.x, [sample.x for sample in individual_samples])
    np.testing.assert_array_equal(batch.y, [sample.y for sample in individual_samples])
    assert (batch.x[0] != batch.x[1]).any() or (batch.y[0] != batch.y[1]).any()


@parametrize_sources([case for case in CASES if getattr(case[0], "inputs", None) != GridInputs()])
def test_smaller_sample_is_prefix_of_larger_sample(source, task):
    large = replace(source, n=101).draw_sample(task, RandomStreams(3))
    for n in (2, 7, 100):
        small = replace(source, n=n).draw_sample(task, RandomStreams(3))
        np.testing.assert_array_equal(small.x, large.x[:n])
        np.testing.assert_array_equal(small.y, large.y[:n])


@parametrize_sources(CASES)
def test_quadrature_rules_have_valid_sizes_and_weights(source, task):
    truth = source.get_truth(task)
    assert replace(source, n=77).get_truth(task) is truth
    rule = truth.get_quadrature_rule(0)
    assert len(rule.x) % SUBRULE_COUNT == 0
    assert len(truth.get_quadrature_rule(1).x) == 4 * len(rule.x)
    assert 1 <= len(rule.x) / (256 * 4 ** source.get_shape(task).input_count) <= 1.5
    assert rule.weights.min() > 0 and rule.weights.sum() == pytest.approx(1, abs=1e-12)
    np.testing.assert_allclose(rule.true_output, truth.compute_output(rule.x), atol=1e-11)


@parametrize_sources(CASES)
def test_sample_and_quadrature_rule_share_distribution(source, task):
    truth, n = source.get_truth(task), 40_000
    x = replace(source, n=n).draw_sample(task, RandomStreams(5)).x
    rule = truth.get_quadrature_rule(1)
    low, high = truth.bounds.T
    assert ((x >= low) & (x <= high)).all(axis=-1).mean() > 0.985
    # Compare characteristic functions, which exist even for heavy-tailed distributions.
    frequencies = np.random.default_rng(0).normal(0, 6, (len(low), 4)) / (high - low)[:, None]
    empirical_transform = np.exp(1j * x @ frequencies).mean(axis=0)
    quadrature_transform = rule.weights @ np.exp(1j * rule.x @ frequencies)
    assert np.abs(empirical_transform - quadrature_transform).max() < 3 / np.sqrt(n)


@parametrize_sources(DEFAULT_CASES)
@pytest.mark.parametrize("zoom", [1, 30])
def test_grid_output_matches_pointwise_output(source, task, zoom):
    truth = source.get_truth(task)
    axes = tuple(np.linspace(*bounds, 21 + 4 * i) for i, bounds in enumerate(zoom * truth.bounds))
    expected = truth.compute_output(build_grid_points(axes))
    actual = truth.compute_output_on_grid(axes)
    np.testing.assert_allclose(actual, expected, atol=1e-9, equal_nan=False)


@parametrize_sources(CASES)
def test_boundary_values_yield_finite_output_or_refusal(source, task):
    for path, value in generate_boundary_values(source):
        boundary_source = replace_at_path(source, path, value)
        if reason := boundary_source.get_validation_error(task):
            assert "empty" in reason or "rounding" in reason
            continue
        sample = boundary_source.draw_sample(task, RandomStreams(1))
        truth = boundary_source.get_truth(task)
        rule = truth.get_quadrature_rule(0)
        for values in (sample.x, sample.y, truth.bounds, rule.x, rule.weights, rule.true_output):
            assert np.isfinite(values).all(), (path, value)


def test_every_preset_is_valid():
    presets = [(FunctionSource(formula=text), "regression") for text in FORMULA_PRESETS]
    presets += [
        (preset, task)
        for task in GaussiansSource.tasks
        for preset in GaussiansSource.list_presets(task).values()
    ]
    assert [source.get_validation_error(task) for source, task in presets] == [None] * len(presets)


def test_default_input_count_is_one_for_density_and_two_for_quantization():
    for source, task in DEFAULT_CASES:
        if task in ("density", "quantization") and not isinstance(source, RingSource):
            assert source.get_shape(task).input_count == (1 if task == "density" else 2)


def test_unsupported_task_is_refused():
    assert "no data for density" in FunctionSource().get_validation_error("density")
    assert "no data for regression" in GaussiansSource().get_validation_error("regression")


def test_regression_does_not_import_scipy():
    script = """
import sys
from engine.core.random_streams import RandomStreams
from engine.sources import densities, gaussians, patterns, regression_function
source = regression_function.FunctionSource()
source.get_validation_error("regression"), source.draw_sample("regression", RandomStreams(0))
source.get_truth("regression").get_quadrature_rule(0)
sys.exit("scipy" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
