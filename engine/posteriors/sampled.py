"""A posterior represented by Monte Carlo draws, for any supervised differentiable family."""

import math
from collections import deque
from collections.abc import Sequence
from copy import replace
from itertools import islice
from typing import Any

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.progress import checkpoint
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample, SampleShape
from engine.linear.differentiable import DifferentiableLinearModel
from engine.linear.family import LinearFamily
from engine.models.base import Model
from engine.models.capabilities import ComplexityValue, Family, OrderedFamily
from engine.models.differentiable import DifferentiableFamily, SupervisedDifferentiableModel
from engine.selection.principle import LearningProblem
from engine.solvers.lbfgs import iterate_lbfgs

from .annealing import anneal_particles
from .chains import MAX_R_HAT, MIN_EFFECTIVE_SIZE, Chains, ChainSettings, run_chains
from .posterior import AveragedModel, Posterior
from .student_mixture import StudentMixture
from .target_density import MIN_LOG_SCALE, States, TargetDensity

MAX_WEIGHTS = 200
MAX_WORK = 50_000  # points × weights
_MAX_COMPARISON_WORK = 2500  # summed over the candidates, beyond the first `_MIN_CANDIDATES`
_MIN_CANDIDATES = 4
_AVERAGED_DRAW_COUNT = 128
_PREDICTIVE_DRAW_COUNT = 200
_MAX_MODE_STEPS = 150


@dataclass(frozen=True, eq=False, kw_only=True)
class StackedModel(Model):
    """Several functions as one batched model."""

    models: Sequence[Model]

    def compute_output(self, x: Array) -> Array:
        return np.stack([model.compute_output(x) for model in self.models])


@dataclass(frozen=True, eq=False, kw_only=True)
class SampledPosterior(Posterior):
    """`draws` are the annealed `particles`, or the states of `chains` once those have run."""

    target: TargetDensity
    streams: RandomStreams
    particles: States
    draws: States
    starts: States  # for the chains
    chains: Chains | None = None

    def with_chains(self, settings: ChainSettings) -> SampledPosterior:
        starts = self.starts.select(slice(settings.chain_count))
        chains = run_chains(self.target, starts, settings, self.streams)
        convergence = chains.prediction_convergence
        facts = {
            **self.facts,
            "r_hat": float(convergence.r_hat.max()),
            "effective_sample_size": float(convergence.effective_size.min()),
            "acceptance": chains.acceptance,
        }
        summary = _summarize_draws(self.target, chains.draws, self.mode)
        return replace(self, chains=chains, facts=facts, **summary)

    def list_notes(self) -> tuple[str, ...]:
        notes = []
        r_hat, size = self.facts.get("r_hat", 1), self.facts.get("effective_sample_size", np.inf)
        if r_hat > MAX_R_HAT or size < MIN_EFFECTIVE_SIZE:
            notes.append(
                f"The chains have not converged: for the predictions, R-hat is up to {r_hat:.3g} "
                f"and the effective sample size is down to {size:.0f}. Take more draws, with the "
                "step size on auto."
            )
        if self.target.is_free[1] and np.median(self.draws.log_scales[:, 1]) < MIN_LOG_SCALE + 1:
            notes.append("The fit passes through every point, so σ is at the sampler's limit.")
        return tuple(notes)

    def draw_models(self, count: int, streams: RandomStreams, from_prior: bool = False) -> Model:
        weights = _thin_draws(self.draws, count).weights
        if from_prior:
            log_scales = np.tile(np.median(self.draws.log_scales, axis=0), (count, 1))
            weights = self.target.draw_prior_weights(log_scales, streams, "drawn")
            weights[:, self.target.is_intercept] = 0  # the flat prior leaves it undefined
        models = list(map(self.target.model.build_model, weights))
        return StackedModel(models=models, complexity=self.mode.complexity)

    def compute_predictive(self, x: Array, model_probability: float = 1.0) -> StudentMixture:
        """Return the distribution of a new y at `x`, weighted by `model_probability`."""
        count = math.ceil(_PREDICTIVE_DRAW_COUNT * model_probability)
        (weights, log_scales), model = _thin_draws(self.draws, count), self.target.model
        locations = np.stack([model.build_model(w).compute_output(x) for w in weights])
        noises = np.broadcast_to(np.exp(log_scales[:, 1:]) * model.target_scale, locations.shape)
        return StudentMixture(np.full(count, model_probability / count), locations, noises, np.inf)


def sample_posterior(
    problem: LearningProblem, family: Family, prior_width: float | None, noise: float | None
) -> SampledPosterior:
    """Anneal particles to the posterior of `family`. An unset τ or σ is sampled too."""
    sample = problem.sample.sort_rows()
    # A family's random start has no other effect here, so it selects the sampler's draws.
    start_seed: int = getattr(family, "start_seed", 0)
    streams = replace(problem.streams, seed=problem.streams.seed + (start_seed << 64))
    assert isinstance(family, DifferentiableFamily)
    model = (
        DifferentiableLinearModel(family.build_penalized_basis(sample, "l2"), sample, problem.loss)
        if isinstance(family, LinearFamily)
        else family.build_differentiable_model(sample, problem.loss, streams)
    )
    assert isinstance(model, SupervisedDifferentiableModel)
    target = TargetDensity(model, sample, prior_width, noise)
    log_evidence, error, particles, starts = anneal_particles(target, streams)
    log_scales = np.median(particles.log_scales, axis=0)
    mode_weights = _find_mode(target, starts.weights, log_scales)
    if target.is_linear:  # one mode, so dispersed starts cannot trap a chain, and they test R-hat
        centre = particles.weights.mean(axis=0)
        starts = starts.select(np.argsort(-target.compute_misfit(starts.weights)))
        starts = starts._replace(weights=centre + 3 * (starts.weights - centre))
    information = target.compute_information(mode_weights[None])[0] * np.exp(-2 * log_scales[1])
    precision = information + np.diag(target.compute_precisions(log_scales))
    freedom = float(np.vdot(np.linalg.pinv(precision, hermitian=True), information))
    mode = replace(model.build_model(mode_weights), complexity=freedom)
    misfit = target.compute_misfit(mode_weights)
    return SampledPosterior(
        log_evidence=log_evidence,
        log_likelihood=float(target.compute_log_likelihood(misfit, log_scales)),
        mode=mode,
        facts={"log_evidence_error": error, "freedom": freedom},
        target=target,
        streams=streams,
        particles=particles,
        starts=starts,
        log_evidence_error=error,
        **_summarize_draws(target, particles, mode),
    )


def _summarize_draws(target: TargetDensity, draws: States, mode: Model) -> dict[str, Any]:
    """Return the fields of a `SampledPosterior` that follow from `draws`."""
    model = target.model
    if target.is_linear and target.is_regression:
        average = replace(model.build_model(draws.weights.mean(axis=0)), complexity=mode.complexity)
    else:
        average = AveragedModel(
            task=model.task,
            models=list(map(model.build_model, _thin_draws(draws, _AVERAGED_DRAW_COUNT).weights)),
            probabilities=np.full(_AVERAGED_DRAW_COUNT, 1 / _AVERAGED_DRAW_COUNT),
            complexity=mode.complexity,
            notes=mode.notes,
        )
    tau, sigma = (np.exp(np.median(draws.log_scales, axis=0)) * model.target_scale).tolist()
    hyperparameters = {"prior_width": tau} | ({"noise": sigma} if target.is_regression else {})
    return {"draws": draws, "average": average, "hyperparameters": hyperparameters}


def _thin_draws(draws: States, count: int) -> States:
    return draws.select(((np.arange(count) + 0.5) * len(draws.weights) / count).astype(int))


def _find_mode(target: TargetDensity, starts: Array, log_scales: Array) -> Array:
    """Return the most probable weights at `log_scales` that descent reaches from `starts`."""
    precisions, data_precision = target.compute_precisions(log_scales), np.exp(-2 * log_scales[1])

    def evaluate_objective(w: Array, _: Array | None = None) -> tuple[Array, Array]:
        checkpoint(1)
        values = data_precision * target.compute_misfit(w) + np.square(w) @ precisions / 2
        gradients = target.model.gradient_multiplier * target.compute_loss_gradient(w)
        return values / scale, (data_precision * gradients + precisions * w) / scale

    scale = target.n * data_precision
    iterates = islice(iterate_lbfgs(evaluate_objective, starts), _MAX_MODE_STEPS)
    (weights,) = deque(iterates, maxlen=1) or [starts]
    return np.asarray(weights[evaluate_objective(weights)[0].argmin()])


def _count_weights(family: Family, shape: SampleShape) -> int:
    assert isinstance(family, DifferentiableFamily)
    return family.count_weights(shape)


def get_sampling_size_error(family: Family, shape: SampleShape) -> str | None:
    weight_count = _count_weights(family, shape)
    if weight_count <= MAX_WEIGHTS and weight_count * shape.n <= MAX_WORK:
        return None
    return (
        f"Monte Carlo takes up to {MAX_WEIGHTS} weights, and up to {MAX_WORK:,} for points × "
        f"weights. “{family.format_caption()}” has about {weight_count:,} weights, on "
        f"{shape.n:,} points. Use a simpler model or fewer points."
    )


def list_sampled_values(family: OrderedFamily, sample: Sample) -> Sequence[ComplexityValue]:
    """Return the complexity values that a comparison has time to sample, and at least one."""
    # A linear family keeps the candidates of the formula, so that the two can be compared.
    is_linear = isinstance(family, LinearFamily)
    values = (family.list_supported_values if is_linear else family.list_complexity_values)(sample)
    families = [family.with_complexity(value) for value in values]
    work = np.cumsum([_count_weights(each, sample.shape) * sample.n for each in families])
    allowed_count = sum(get_sampling_size_error(each, sample.shape) is None for each in families)
    count = max(int((work <= _MAX_COMPARISON_WORK).sum()), _MIN_CANDIDATES)
    return values[: max(min(count, allowed_count), 1)]
