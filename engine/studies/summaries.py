"""Per-learner summaries of a repetition series, mostly rank-based since risks are heavy-tailed."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import NamedTuple

import numpy as np
from msgspec import structs

from engine.core.lazy_dataclass import dataclass
from engine.core.sample import Array
from engine.evaluation.risks import MAX_ROUNDING_AMPLIFICATION
from engine.experiments.snapshot import LearnerResult
from engine.sources.base import compute_subrule_error

from .running_statistics import RunningStatistics
from .series import RepetitionSeries
from .tail_diagnostic import has_heavy_tail

QUANTILE_LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)
_Z = 1.959964  # for 95% intervals
_MIN_BIAS_RATIO = 4  # of a significant bias², to the sampling variance of the mean fit
_NEGLIGIBLE_BIAS_FRACTION = 0.05  # of the variance of y
_HEAVY_TAIL_NOTE = (
    "The mean cannot be estimated: a few extreme fits dominate it, and it may be infinite. "
    "Compare the medians."
)
_NOISY_BIAS_NOTE = (
    "Bias² cannot be estimated: the fits vary too much for this number of repetitions."
)


class Proportion(NamedTuple):
    """A proportion of the repetitions, with its 95% Wilson interval."""

    value: float
    low: float
    high: float

    @classmethod
    def from_indicators(cls, indicators: Array) -> Proportion:
        n, p = max(len(indicators), 1), float(indicators.sum()) / max(len(indicators), 1)
        centre = (p + _Z**2 / (2 * n)) / (1 + _Z**2 / n)
        half_width = _Z * (p * (1 - p) / n + _Z**2 / (4 * n * n)) ** 0.5 / (1 + _Z**2 / n)
        return cls(p, max(centre - half_width, 0.0), min(centre + half_width, 1.0))


@dataclass(frozen=True, eq=False)
class LearnerSummary:
    """A summary of one learner's repetitions. Inapplicable or undefined values are None."""

    name: str
    mean_risk: float | None
    mean_risk_error: float | None
    median_risk: float | None
    risk_quantiles: Mapping[float, float]
    wins: float
    wins_interval: tuple[float, float]
    ties: float
    losses: float
    failed: int
    infinite: int
    noise: float | None
    mean_approximation_error: float | None
    median_approximation_error: float | None
    bias_squared: float | None
    variance: float | None
    median_squared_error: float | None
    median_complexity: float | None
    median_regret: float | None
    unestimable: tuple[str, ...]  # the fields that are None because they cannot be estimated
    refusal: str | None  # the reason, if the learner fails on every sample
    notes: tuple[str, ...]
    # One number for each repetition, from the first; NaN where it failed.
    risks: Array = field(repr=False)
    excesses: Array = field(repr=False)  # the approximation error; on real data, the risk
    complexities: Array = field(repr=False)
    squared_errors: Array = field(repr=False)
    regrets: Array = field(repr=False)
    quadrature_errors: Array = field(repr=False)  # the standard error of each of `risks`
    squared_error_errors: Array = field(repr=False)  # the same of `squared_errors`
    median_quadrature_error: float = field(repr=False)  # the same of `median_risk`
    range_quadrature_errors: tuple[float, float] = field(repr=False)  # of the outer quantiles
    bias_quadrature_error: float = field(repr=False)
    variance_quadrature_error: float = field(repr=False)

    @property
    def has_significant_bias(self) -> bool:
        """Whether the bias exceeds twice the standard error of the mean fit."""
        fit_count = len(self.risks) - self.failed
        return (self.bias_squared or 0) > _compute_bias_threshold(self.variance or 0, fit_count)


def summarize_series(
    series: RepetitionSeries, names: Sequence[str] | None = None
) -> tuple[LearnerSummary, ...]:
    """Summarize each learner. Comparisons use the repetitions that all learners have completed."""
    common_scores = np.array(
        [
            statistics.get_score_matrix()[:, : series.completed_count]
            for statistics in series.statistics
        ]
    )
    best_excess = np.fmin.reduce(common_scores[:, 3], axis=0)
    won, tied = find_winners(common_scores[:, 0])
    truth = None if series.refusal else series.sample_config.truth
    irreducible_risk, task = truth.irreducible_risk if truth else 0.0, series.sample_config.task

    def summarize_learner(index: int) -> LearnerSummary:
        statistics = series.statistics[index]
        excess, complexity, squared_errors, _, squared_error_errors = statistics.get_score_matrix()
        risks, wins = irreducible_risk + excess, Proportion.from_indicators(won[index])
        bias, variance = _compute_bias_and_variance(series, statistics)
        bias_error, variance_error = _compute_bias_and_variance_errors(series, statistics)
        regrets = _compute_regrets(
            common_scores[index, 0], best_excess, irreducible_risk, task == "density"
        )
        errors = _compute_quadrature_errors(excess, statistics.get_subrule_deviations())
        sampling_error = _compute_standard_error(risks)
        means = {
            "mean_risk": _compute_mean(risks),
            "mean_risk_error": sampling_error and float(np.hypot(sampling_error, errors.mean)),
            "mean_approximation_error": _compute_mean(excess) if truth else None,
            "bias_squared": bias,
            "variance": variance,
        }
        unestimable = _list_unestimable_fields(series, excess, means)
        means |= dict.fromkeys(unestimable)
        return LearnerSummary(
            name=names[index] if names else _format_caption(series, index),
            mean_risk=means["mean_risk"],
            mean_risk_error=means["mean_risk_error"],
            median_risk=compute_median(risks),
            risk_quantiles=dict(
                zip(QUANTILE_LEVELS, compute_quantiles(risks).tolist(), strict=True)
            ),
            wins=wins.value,
            wins_interval=(wins.low, wins.high),
            ties=Proportion.from_indicators(tied[index]).value,
            losses=Proportion.from_indicators(~(won | tied)[index]).value,
            failed=int(np.isnan(excess).sum()),
            infinite=int(np.isinf(risks).sum()),
            noise=irreducible_risk if truth else None,
            mean_approximation_error=means["mean_approximation_error"],
            median_approximation_error=compute_median(excess) if truth else None,
            bias_squared=means["bias_squared"],
            variance=means["variance"],
            median_squared_error=compute_median(squared_errors),
            median_complexity=compute_median(complexity),
            median_regret=compute_median(regrets),
            unestimable=unestimable,
            refusal=series.get_validation_error(series.learners[index]),
            notes=_list_notes(statistics, unestimable),
            risks=risks,
            excesses=excess,
            complexities=complexity,
            squared_errors=squared_errors,
            regrets=regrets,
            quadrature_errors=errors.by_repetition,
            squared_error_errors=squared_error_errors,
            median_quadrature_error=errors.median,
            range_quadrature_errors=errors.outer_quantiles,
            bias_quadrature_error=bias_error,
            variance_quadrature_error=variance_error,
        )

    return tuple(map(summarize_learner, range(len(common_scores))))


class _QuadratureErrors(NamedTuple):
    """The standard errors that the quadrature adds to the risks, their mean and their quantiles."""

    by_repetition: Array
    mean: float
    median: float
    outer_quantiles: tuple[float, float] = (0.0, 0.0)


def _compute_quadrature_errors(excess: Array, deviations: Array) -> _QuadratureErrors:
    """All repetitions share the nodes, so these errors need not average out."""
    is_finite = np.isfinite(deviations).all(axis=1) & np.isfinite(excess)
    errors = np.zeros(len(excess))
    if not (deviations := deviations[is_finite]).any():
        return _QuadratureErrors(errors, 0.0, 0.0)
    scale = float(np.abs(deviations).max())  # rescale: squares of large risks may overflow
    errors[is_finite] = scale * compute_subrule_error(deviations / scale)
    # The median moves with the mean of the repetitions around it.
    order = np.argsort(excess[is_finite])
    central_rows = order[len(order) // 4 : len(order) - len(order) // 4]
    tail_count = max(round(2 * QUANTILE_LEVELS[0] * len(order)), 1)
    # An outer quantile moves with the typical repetition around it; the extreme ones may be huge.
    low_error, high_error = (
        float(np.median(errors[is_finite][rows]))
        for rows in (order[:tail_count], order[-tail_count:])
    )
    mean_error, median_error = (
        scale * float(compute_subrule_error(rows.mean(axis=0) / scale))
        for rows in (deviations, deviations[central_rows])
    )
    return _QuadratureErrors(errors, mean_error, median_error, (low_error, high_error))


def find_winners(values: Array) -> tuple[Array, Array]:
    """Return masks of the unique and tied minima of the (learners, repetitions) `values`."""
    is_minimum = _is_tied(values, np.fmin.reduce(values, axis=0))
    is_unique = is_minimum.sum(axis=0) == 1
    return is_minimum & is_unique, is_minimum & ~is_unique


def compare_pairwise(first: Array, second: Array) -> tuple[Array, Array]:
    """Return masks of the repetitions in which `first` is below `second`, and in which they tie."""
    first, second = first[: len(second)], second[: len(first)]
    tied = _is_tied(first, second) | (np.isnan(first) & np.isnan(second))
    return ((first < second) | np.isnan(second)) & ~tied, tied


def _is_tied(first: Array, second: Array) -> Array:
    """Compare within rounding. Two infinities are tied; NaN, a failure, ties with nothing."""
    return np.isclose(first, second, rtol=1e-9, atol=1e-24)


def compute_quantiles(values: Array) -> Array:
    """Return the `QUANTILE_LEVELS` quantiles of `values`, ignoring NaN."""
    valid_values = values[~np.isnan(values)]
    if not len(valid_values):
        return np.full(len(QUANTILE_LEVELS), np.nan)
    # Interpolating next to an infinite risk would give NaN.
    result = np.quantile(
        valid_values,
        QUANTILE_LEVELS,
        method="nearest" if np.isinf(valid_values).any() else "linear",
    )
    return np.asarray(result)


def compute_median(values: Array) -> float | None:
    median_value = float(compute_quantiles(values)[QUANTILE_LEVELS.index(0.5)])
    return None if np.isnan(median_value) else median_value


def _compute_mean(values: Array) -> float | None:
    valid_values = values[~np.isnan(values)]
    return float(valid_values.mean()) if len(valid_values) else None


def _compute_standard_error(values: Array) -> float | None:
    valid_values = values[~np.isnan(values)]
    if len(valid_values) < 2 or np.isinf(valid_values).any():
        return None
    scale = float(np.abs(valid_values).max()) or 1.0  # rescale: squares of large risks may overflow
    return scale * float((valid_values / scale).std(ddof=1) / len(valid_values) ** 0.5)


def _compute_bias_and_variance(
    series: RepetitionSeries, statistics: RunningStatistics
) -> tuple[float | None, float | None]:
    if not (fit_count := statistics.error_moments.fit_count):
        return None, None
    weights = series.scorer.rule.weights
    with np.errstate(over="ignore", invalid="ignore"):
        bias = weights @ statistics.error_moments.mean**2
        variance = weights @ statistics.error_moments.variance
        # The mean of N fits has sampling variance, which is counted as variance, not bias.
        variance_of_mean = min(variance / max(fit_count - 1, 1), bias)
        if bias + variance <= series.scorer.rounding_error:
            return 0.0, 0.0
        return float(bias - variance_of_mean), float(variance + variance_of_mean)


def _compute_bias_and_variance_errors(
    series: RepetitionSeries, statistics: RunningStatistics
) -> tuple[float, float]:
    """Return the standard errors that the quadrature adds to bias² and to the variance."""
    if not (moments := statistics.error_moments).fit_count:
        return 0.0, 0.0
    with np.errstate(over="ignore", invalid="ignore"):
        _, errors = series.scorer.rule.integrate(np.stack([moments.mean**2, moments.variance]))
    return float(errors[0]), float(errors[1])


def _compute_bias_threshold(variance: float, fit_count: int) -> float:
    """Return the smallest bias² that `fit_count` fits of the given `variance` can detect."""
    return _MIN_BIAS_RATIO * variance / max(fit_count, 1)


def _list_unestimable_fields(
    series: RepetitionSeries, excess: Array, means: Mapping[str, float | None]
) -> tuple[str, ...]:
    """Return the keys of `means` whose values the repetitions in `excess` do not determine."""
    excess, scorer = excess[~np.isnan(excess)], series.scorer
    # An error rate is bounded, and an infinite risk makes the mean infinite for certain.
    if scorer.task == "classification" or not len(excess) or np.isinf(excess).any():
        return ()
    if has_heavy_tail(excess, MAX_ROUNDING_AMPLIFICATION * scorer.rounding_error):
        is_risk_infinite = means["mean_risk"] == np.inf  # because of the noise
        return tuple(
            name
            for name, value in means.items()
            if value is not None and not (name == "mean_risk" and is_risk_infinite)
        )
    bias, variance = means["bias_squared"], means["variance"]
    if bias is None or variance is None:
        return ()
    # An undetected bias counts as zero only if a substantial one would have been detected.
    negligible_bias = max(_NEGLIGIBLE_BIAS_FRACTION * scorer.output_variance, scorer.rounding_error)
    is_undetermined = _compute_bias_threshold(variance, len(excess)) > max(bias, negligible_bias)
    return ("bias_squared",) * is_undetermined


def _list_notes(statistics: RunningStatistics, unestimable: Sequence[str]) -> tuple[str, ...]:
    notes = [f"{count:,} failed. {reason}" for reason, count in statistics.failures.most_common(1)]
    notes += [f"Of some fits: {note}" for note, _ in statistics.notes.most_common(1)]
    if "mean_risk" in unestimable or "mean_approximation_error" in unestimable:
        notes.append(_HEAVY_TAIL_NOTE)
    elif unestimable:
        notes.append(_NOISY_BIAS_NOTE)
    return tuple(notes)


def _format_caption(series: RepetitionSeries, learner_index: int) -> str:
    """Return the learner's caption, with an automatic size as it is for the series' samples."""
    learner, config = series.learners[learner_index], series.sample_config
    if not series.refusal:
        learner = structs.replace(learner, family=learner.resolve_family(config.shape))
    return LearnerResult(learner).format_caption(config.task)


def _compute_regrets(
    excess: Array, best_excess: Array, irreducible_risk: float, is_density: bool
) -> Array:
    """Return each risk over the best candidate's; for densities, which lack a zero, the gap."""
    irreducible_risk = irreducible_risk if np.isfinite(irreducible_risk) else 0.0
    with np.errstate(divide="ignore", invalid="ignore"):
        regrets = (
            excess - best_excess
            if is_density
            else (irreducible_risk + excess) / (irreducible_risk + best_excess)
        )
    regrets = np.where(excess == best_excess, 0.0 if is_density else 1.0, regrets)
    return np.where(np.isinf(excess) & ~np.isnan(best_excess), np.inf, regrets)
