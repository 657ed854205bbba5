"""Score a study's fits against the ground truth or, on real data, the held-out points."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from engine.core.errors import Refusal
from engine.core.sample import Array
from engine.evaluation.error_rates import (
    ErrorRateIntegrator,
    get_error_rate_integrator,
    has_error_rate_integrator,
)
from engine.evaluation.risks import UNDEFINED_RISK_NOTE, compute_excess_loss
from engine.models.base import DensityModel, Model, build_grid_points
from engine.selection.cross_validation import compute_point_losses
from engine.sources.base import SUBRULE_COUNT, QuadratureRule
from engine.sources.sample_config import SampleConfig

from .batch_evaluator import BatchEvaluator

_RESCORED_CANDIDATE_COUNT = 3


class OutputMoments(NamedTuple):
    """Sums, over fits, of a function's values at fixed points and of their squares."""

    fit_count: int = 0
    total: Array | float = 0.0
    sum_of_squares: Array | float = 0.0

    def merge(self, other: OutputMoments) -> OutputMoments:
        return OutputMoments(
            self.fit_count + other.fit_count,
            self.total + other.total,
            self.sum_of_squares + other.sum_of_squares,
        )

    @classmethod
    def from_values(cls, values: Array, squares: Array | None = None) -> OutputMoments:
        ones = np.ones(len(values))  # a matrix product is faster than summing over axis 0
        return cls(len(values), ones @ values, 0.0 if squares is None else ones @ squares)

    @property
    def mean(self) -> Array:
        return np.asarray(self.total / self.fit_count)

    @property
    def variance(self) -> Array:
        return np.asarray(np.maximum(self.sum_of_squares / self.fit_count - self.mean**2, 0))


class ExcessRisks(NamedTuple):
    """The excess risks of some fits."""

    values: Array  # (fits,)
    # (fits, subrules): each subrule's estimate minus the value. Zero without a coarse quadrature.
    deviations: Array | float = 0.0

    @classmethod
    def from_losses(cls, excess_losses: Array, rule: QuadratureRule) -> ExcessRisks:
        values, subrule_estimates = rule.integrate_by_subrule(excess_losses)
        with np.errstate(invalid="ignore"):  # an infinite risk has no deviation
            return cls(values, subrule_estimates - values[:, None])


class RepetitionScores(NamedTuple):
    """The scores of one or more repetitions. NaN marks a failed repetition."""

    excess: Array  # each risk, minus the irreducible risk if the truth is known
    complexity: Array
    error_moments: OutputMoments = OutputMoments()  # regression: f − g at the quadrature nodes
    # On the grid: f − output_offset, the density, or votes for each class.
    grid_moments: OutputMoments = OutputMoments()
    squared_error: Array | float = np.nan  # a density's ∫(f − p)²
    squared_error_error: Array | float = 0.0  # the standard error of its quadrature
    best_excess: Array | float = np.nan  # the minimum excess over all candidates
    failure: str = ""
    notes: tuple[str, ...] = ()  # the fitted models' notes
    deviations: Array | float = 0.0  # see `ExcessRisks`

    @classmethod
    def from_failure(cls, reason: str, count: int = 1) -> RepetitionScores:
        return cls(np.full(count, np.nan), np.full(count, np.nan), failure=reason)


class StudyScorer:
    """Scores fits against a `SampleConfig`'s truth. With `for_plot`, also sums them on a grid."""

    def __init__(self, sample_config: SampleConfig, for_plot: bool) -> None:
        self.sample_config, self.task = sample_config, sample_config.task
        self._accumulates_grid = (
            for_plot
            and sample_config.shape.input_count <= 2
            and sample_config.task != "quantization"
        )

    @cached_property
    def rule(self) -> QuadratureRule:
        truth = self.sample_config.truth
        assert truth
        return truth.get_quadrature_rule(0)

    @cached_property
    def bounds(self) -> Array:
        truth = self.sample_config.truth
        return truth.bounds if truth else self.sample_config.draw_sample().bounds

    @cached_property
    def axes(self) -> tuple[Array, ...]:
        """The grid axes, which extend past the data as a plot with equal scales does."""
        centre, radius = self.bounds.mean(axis=1), np.ptp(self.bounds, axis=1) / 2
        radius = np.where(radius > 0, radius, 1.0)
        if len(centre) == 1:
            return (centre + radius * np.linspace(-1.9, 1.9, 761),)
        half_widths = np.maximum(1.4 * radius, np.minimum(2 * radius[::-1], 3.5 * radius))
        return tuple(
            c + r * np.linspace(-1, 1, 80) for c, r in zip(centre, half_widths, strict=True)
        )

    @cached_property
    def output_offset(self) -> float:
        """A typical output, subtracted before summing squares to preserve precision."""
        if self.task != "regression":
            return 0.0
        truth = self.sample_config.truth
        return float(np.mean(truth.output_bounds if truth else self.sample_config.draw_sample().y))

    def compute_excess_risk(self, model: Model, repetition: int) -> float:
        if not self.sample_config.truth:
            return float(
                compute_point_losses(model, self.sample_config.get_test_sample(repetition)).mean()
            )
        return float(self._zero_rounding_error(self._compute_excess_risks(model, None).values)[0])

    def compute_min_excess_risk(self, models: Sequence[Model], repetition: int) -> float:
        """Return the minimum excess risk of `models`, ignoring NaN."""
        if self._error_rate_integrator and models:  # the coarse rule is enough to rule most out
            coarse = np.concatenate([self._integrate_excess_loss(m, None).values for m in models])
            models = [models[i] for i in np.argsort(coarse)[:_RESCORED_CANDIDATE_COUNT].tolist()]
        risks = [self.compute_excess_risk(model, repetition) for model in models]
        return float(np.fmin.reduce([np.nan, *risks]))

    @cached_property
    def rounding_error(self) -> float:
        """For regression, the mean squared error attributable to floating-point error."""
        return self.sample_config.draw_sample().rounding_error if self.task == "regression" else 0.0

    @cached_property
    def output_variance(self) -> float:
        """The variance of y in synthetic regression, without the noise if that is infinite."""
        truth, rule = self.sample_config.truth, self.rule
        assert truth
        signal = rule.weights @ np.square(rule.true_output - rule.weights @ rule.true_output)
        return float(signal + np.nan_to_num(truth.irreducible_risk, posinf=0))

    def _zero_rounding_error(self, excess: Array) -> Array:
        return np.where(np.abs(excess) <= self.rounding_error, 0.0, excess)

    def score_fits(self, model: Model, repetitions: int | range) -> RepetitionScores:
        count = len(repetitions) if isinstance(repetitions, range) else None
        error_moments, squared_errors = OutputMoments(), (np.full(1, np.nan), np.zeros(1))
        with np.errstate(over="ignore", invalid="ignore"):
            if not self.sample_config.truth:
                assert isinstance(repetitions, int)
                excess = ExcessRisks(np.array([self.compute_excess_risk(model, repetitions)]))
            elif self.task == "regression":
                excess, error_moments = self._compute_squared_errors(model, count)
            elif isinstance(model, DensityModel):
                excess, squared_errors = self._compute_divergences(model, count)
            else:
                excess = self._compute_excess_risks(model, count)
            if np.isnan(excess.values).any():
                return RepetitionScores.from_failure(UNDEFINED_RISK_NOTE)
            grid_moments = (
                self._compute_grid_moments(model, count)
                if self._accumulates_grid
                else OutputMoments()
            )
        complexity = np.full(len(excess.values), float(model.complexity))
        return RepetitionScores(
            self._zero_rounding_error(excess.values),
            complexity,
            error_moments,
            grid_moments,
            *squared_errors,
            notes=model.notes,
            deviations=excess.deviations,
        )

    @property
    def _error_rate_integrator(self) -> ErrorRateIntegrator | None:
        truth = self.sample_config.truth
        if truth and has_error_rate_integrator(self.task, truth):
            return get_error_rate_integrator(truth)
        return None

    @cached_property
    def _node_evaluator(self) -> BatchEvaluator:
        return BatchEvaluator(self.rule.x, self.bounds, self.task == "classification")

    @cached_property
    def _grid_evaluator(self) -> BatchEvaluator:
        return BatchEvaluator(
            build_grid_points(self.axes), self.bounds, self.task == "classification", self.axes
        )

    def _compute_divergences(
        self, model: DensityModel, count: int | None
    ) -> tuple[ExcessRisks, tuple[Array, Array]]:
        """Return the Kullback–Leibler divergence and ∫(f − p)² = ∫f² + E[p − 2f] of each fit.

        The latter comes with its standard error.
        """
        rule = self.rule
        log_densities = np.concatenate(list(self._node_evaluator.iterate_outputs(model, count)))
        cross_terms, errors = rule.integrate(np.exp(rule.true_output) - 2 * np.exp(log_densities))
        divergences = ExcessRisks.from_losses(
            compute_excess_loss("density", log_densities, rule), rule
        )
        return divergences, (np.maximum(model.integrate_square() + cross_terms, 0), errors)

    def _compute_excess_risks(self, model: Model, count: int | None) -> ExcessRisks:
        if not (integrator := self._error_rate_integrator):
            return self._integrate_excess_loss(model, count)
        if not count:
            return ExcessRisks(np.array([integrator.integrate(model).value]))

        def split_model() -> Sequence[Model]:
            if (fits := self._node_evaluator.split_classifiers(model)) is None:
                raise Refusal("A batch of classifiers that are not polynomials cannot be scored.")
            return fits

        return ExcessRisks(integrator.integrate_batch(model, count, split_model))

    def _integrate_excess_loss(self, model: Model, count: int | None) -> ExcessRisks:
        rule = self.rule
        blocks = [
            ExcessRisks.from_losses(compute_excess_loss(self.task, outputs, rule), rule)
            for outputs in self._node_evaluator.iterate_outputs(model, count)
        ]
        return ExcessRisks(*map(np.concatenate, zip(*blocks, strict=True)))

    def _compute_squared_errors(
        self, model: Model, count: int | None
    ) -> tuple[ExcessRisks, OutputMoments]:
        """Return each fit's ∫(f − g)², and the moments of f − g over the fits."""
        rule = self.rule
        a, b, moments = _factorize_residuals(self._node_evaluator, model, count, rule.true_output)
        if a is None:
            return ExcessRisks.from_losses(np.square(b), rule), moments
        # On each subrule, the R factor of the thin matrix B gives the same norms as B.
        blocks = (b * rule.weights**0.5).T.reshape(-1, SUBRULE_COUNT, len(b)).swapaxes(0, 1)
        sums = np.square(a @ np.linalg.qr(blocks, mode="r").mT).sum(axis=-1).T
        values, subrule_weights = sums.sum(axis=1), rule.weights.reshape(-1, SUBRULE_COUNT).sum(0)
        return ExcessRisks(values, sums / subrule_weights - values[:, None]), moments

    def _compute_grid_moments(self, model: Model, count: int | None) -> OutputMoments:
        if self.task == "regression":
            offsets = np.full(len(self._grid_evaluator.x), self.output_offset)
            return _factorize_residuals(self._grid_evaluator, model, count, offsets)[2]
        moments = OutputMoments()
        for outputs in self._grid_evaluator.iterate_outputs(model, count):
            if self.task == "density":
                block = OutputMoments.from_values(np.exp(outputs))
            else:  # each fit votes for its top class, or for all tied classes
                votes = outputs.mT == outputs.mT.max(axis=-2, keepdims=True)
                block = OutputMoments(len(votes), votes.sum(axis=0, dtype=np.int32).T)
            moments = moments.merge(block)
        return moments


def _factorize_residuals(
    evaluator: BatchEvaluator, model: Model, count: int | None, target: Array
) -> tuple[Array | None, Array, OutputMoments]:
    """Return A and B with AB the (fits, m) residuals f − `target`, and their moments over fits.

    A and B are thin for a batch of polynomials. Otherwise A is None, which means the identity.
    """
    if count and (expansion := evaluator.expand_polynomials(model)):
        a, b = np.c_[expansion[0], -np.ones(count)], np.vstack([expansion[1], target])
        squares = np.square(np.linalg.qr(a, mode="r") @ b).sum(axis=0)
        return a, b, OutputMoments(count, a.sum(axis=0) @ b, squares)
    residuals = np.concatenate(list(evaluator.iterate_outputs(model, count))) - target
    return None, residuals, OutputMoments.from_values(residuals, np.square(residuals))
