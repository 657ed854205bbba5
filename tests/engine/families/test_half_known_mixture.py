"""The mixture of Example 2.5, whose likelihood is unbounded."""

import numpy as np
import pytest
from scipy import optimize, stats

from engine.core.errors import Refusal
from engine.core.random_streams import RandomStreams
from engine.core.sample import ColumnNames, Sample
from engine.families.half_known_mixture import HalfKnownMixture
from engine.models.losses import LogDensityLoss
from engine.sources.gaussians import GaussiansSource


def draw_example_2_5_sample(seed):
    return GaussiansSource.list_presets("density")["Example 2.5"].draw_sample(
        "density", RandomStreams(seed)
    )


def compute_log_likelihood(sample, mu, log_sigma):
    x = sample.x[:, 0]
    return np.log(stats.norm.pdf(x, mu, np.exp(log_sigma)) / 2 + stats.norm.pdf(x) / 2).sum()


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_regular_maximum_matches_scipy(seed):
    sample = draw_example_2_5_sample(seed)
    model = HalfKnownMixture().fit_regular_solution(sample)
    reference = optimize.minimize(lambda p: -compute_log_likelihood(sample, *p), [1, 0])
    np.testing.assert_allclose([model.mu, model.log_sigma], reference.x, atol=1e-4)
    assert model.compute_training_output(sample).sum() == pytest.approx(-reference.fun)


@pytest.mark.parametrize("point", [1, 10, 20])
def test_spike_likelihood_exceeds_regular_maximum_without_bound(point):
    sample, family = draw_example_2_5_sample(1), HalfKnownMixture(point=point)
    mu = np.sort(sample.x[:, 0])[point - 1]
    regular_log_likelihood = (
        family.fit_regular_solution(sample).compute_training_output(sample).sum()
    )
    assert compute_log_likelihood(
        sample, mu, family.find_crossing_log_sigma(sample)
    ) == pytest.approx(regular_log_likelihood)
    log_sigmas = np.array([1, 0, -2, -5, -50, -700])
    log_likelihoods = np.array(
        [
            family.build_spike_density(sample, s).compute_training_output(sample).sum()
            for s in log_sigmas
        ]
    )
    assert log_likelihoods[:-1] == pytest.approx(
        [compute_log_likelihood(sample, mu, s) for s in log_sigmas[:-1]]
    )
    bound = family.compute_bound_constant(sample) - log_sigmas
    assert (log_likelihoods[:4] > bound[:4]).all()
    assert log_likelihoods[4:] == pytest.approx(bound[4:])


def test_sample_without_regular_maximum_is_refused():
    sample = Sample(
        "density", np.array([[0.0], [0.1], [30.0]]), np.zeros(3), ColumnNames.build_default(1)
    )
    with pytest.raises(Refusal, match="not even a regular"):
        HalfKnownMixture().fit(sample, LogDensityLoss(), RandomStreams(0))
