"""Early stopping: run gradient descent, and select the step with minimum validation risk."""

from copy import replace
from typing import Annotated, NamedTuple

import numpy as np

from engine.core.config import Param
from engine.core.errors import Refusal
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import checkpoint, map_with_progress, track_subtask
from engine.core.sample import Array, Sample, SampleShape
from engine.core.splitting import select_held_out_rows, shuffle_rows, split_rows
from engine.linear.design_matrix import DesignMatrix
from engine.linear.differentiable import DifferentiableLinearModel
from engine.linear.factorization import MAX_MATRIX_SIZE
from engine.linear.family import LinearFamily
from engine.linear.penalties import PenaltySpectrum, build_smoothing_transform
from engine.linear.support import exclude_unsupported
from engine.models.base import Model
from engine.models.capabilities import Family, IterationStep
from engine.models.differentiable import (
    BLOCK_SIZE,
    DifferentiableFamily,
    DifferentiableModel,
    format_divergence_note,
    get_descent_overridden_fields,
    get_gradient_error,
    list_recorded_steps,
    round_step_size,
)
from engine.models.losses import Loss, SquaredLoss
from engine.selection.cross_validation import (
    compute_empirical_risk,
    compute_point_losses,
    compute_task_losses,
)
from engine.selection.principle import CandidatePath, LearningProblem, Principle, PrincipleResult

MAX_WORK = 1e10  # steps × points × parameters: about half a minute
_STEP_OVERHEAD = 20_000  # fixed cost of a step, in the units of `MAX_WORK`
_DEFAULT_MAX_STEPS = 1000
_DEFAULT_MOMENTUM = 0.98
_RELATIVE_STEP_SIZE = 0.5  # the default step size times the Lipschitz constant
_MAX_LIPSCHITZ_POINTS = 1000  # maximum points used to estimate the Lipschitz constant

_FIRST_MINIMUM_NOTE = (
    "A later step has a lower validation risk, but by less than one standard error, so descent "
    "stops at the earlier minimum."
)


class GradientDescentRun(NamedTuple):
    """The result of one run of gradient descent."""

    steps: list[IterationStep]
    weights: Array  # (steps, size): ω at each of `steps`
    config: EarlyStopping  # with defaults resolved
    notes: tuple[str, ...] = ()
    # Under squared loss, for each step: the ridge fit of equal degrees of freedom, and its λ.
    ridge_steps: list[IterationStep] | None = None
    ridge_strengths: Array | None = None
    variances: Array | None = None  # of each step at a new x, relative to the noise, if known


@dataclass(frozen=True, eq=False, kw_only=True)
class EarlyStoppingResult(PrincipleResult):
    """The selected step, the data split, and the values at each recorded step."""

    principle: EarlyStopping
    training: Sample
    validation: Sample
    weights: Array  # (steps, size)
    training_risks: Array
    validation_risks: Array
    validation_losses: Array  # the mean training loss on `validation`, which breaks ties
    # Under squared loss: the ridge fit of equal degrees of freedom, and its λ.
    ridge_path: CandidatePath | None
    ridge_strengths: Array | None


class EarlyStopping(Principle, tag="early_stopping"):
    """Run gradient descent on a training set, and select the step with minimum validation risk."""

    title = "Early stopping"
    legend_label = "stopped early"
    is_regularizer = True

    held_out: Annotated[
        float, Param(0.05, 0.95, help="The share of the points that is kept for validation.")
    ] = 0.3
    steps: (
        Annotated[
            int,
            Param(
                1, 1_000_000_000, log=True, slider=(10, 100_000),
                help="How far descent goes on, to see what lies beyond the stop.",
            ),
        ]
        | None
    ) = None  # fmt: skip
    rate: (
        Annotated[
            float,
            Param(
                1e-9, 1e9, label="Step size γ", log=True, slider=(0.001, 10),
                help="How far each step goes, in standard units; left out, a safe length.",
            ),
        ]
        | None
    ) = None  # fmt: skip
    momentum: (
        Annotated[
            float,
            Param(
                0, 0.999, rare=True,
                help="The share of each move that carries on into the next; 0 is plain descent.",
            ),
        ]
        | None
    ) = None  # fmt: skip

    def get_validation_error(self, family: Family, loss: Loss, shape: SampleShape) -> str | None:
        return get_gradient_error(family, loss)

    def get_size_error(self, family: Family, loss: Loss, shape: SampleShape) -> str | None:
        return "One point cannot both train and validate. Add more." if shape.n < 2 else None

    def get_caveat(self, family: Family) -> str:
        return (
            "A heuristic: the penalty that stopping implies depends on the start and on the path, "
            "and the minimum validation risk is optimistic."
        )

    def get_overridden_fields(self, family: Family) -> set[str]:
        return get_descent_overridden_fields(family)

    def learn(self, problem: LearningProblem) -> EarlyStoppingResult:
        sample, loss = problem.sample, problem.loss
        training, validation = self._split_sample(problem)
        with track_subtask(0, 2):
            descent = self._run_descent(problem, training)

        def score_step(step: IterationStep) -> tuple[float, float, float]:
            output = step.model.compute_output(validation.x)
            return (
                compute_empirical_risk(step.model, training),
                compute_task_losses(validation, output).mean(),
                loss.compute_losses(sample.task, validation.target, output).mean(),
            )

        with track_subtask(1, 2):
            training_risks, validation_risks, validation_losses = np.array(
                map_with_progress(score_step, descent.steps)
            ).T
        supported_risks, support_notes = exclude_unsupported(validation_risks, descent.variances)
        # Error counts often tie; break ties by the training loss on the validation set.
        selected_index = int(
            np.lexsort((_merge_near_ties(validation_losses), _merge_near_ties(supported_risks)))[0]
        )
        if descent.variances is not None:
            losses = compute_point_losses(descent.steps[selected_index].model, validation)
            standard_error = float(losses.std() / np.sqrt(validation.n))
            first_index = _find_first_minimum(supported_risks, selected_index, standard_error)
            if first_index < selected_index:
                selected_index, support_notes = first_index, (_FIRST_MINIMUM_NOTE,)
        (step_number, model), notes = descent.steps[selected_index], descent.notes
        if selected_index == len(descent.steps) - 1 and not notes:
            notes = ("The validation risk was still falling at the last step; allow more steps.",)
        refit_config = replace(self, steps=descent.config.steps)
        ridge_path = None
        if descent.ridge_steps:
            refit_ridge = problem.bind_refit(refit_config._refit_ridge_steps)
            ridge_path = CandidatePath.from_steps(descent.ridge_steps, refit_ridge)
        refit = problem.bind_refit(refit_config._refit_steps)
        return EarlyStoppingResult(
            model,
            problem.family,
            principle=descent.config,
            selected_parameters={"step": step_number},
            notes=(*notes, *support_notes),
            facts={
                "training_risk": float(training_risks[selected_index]),
                "validation_risk": float(validation_risks[selected_index]),
            },
            candidate_path=CandidatePath.from_steps(descent.steps, refit),
            selected_index=selected_index,
            selection_score=validation_risks,
            training=training,
            validation=validation,
            weights=descent.weights,
            training_risks=training_risks,
            validation_risks=validation_risks,
            validation_losses=validation_losses,
            ridge_path=ridge_path,
            ridge_strengths=descent.ridge_strengths,
        )

    def _refit_steps(self, problem: LearningProblem) -> list[IterationStep]:
        return self._rerun_descent(problem).steps

    def _refit_ridge_steps(self, problem: LearningProblem) -> list[IterationStep]:
        return self._rerun_descent(problem).ridge_steps or []

    def _rerun_descent(self, problem: LearningProblem) -> GradientDescentRun:
        """Run on a cross-validation fold, which may be too small to split."""
        training = self._split_sample(problem)[0] if problem.sample.n > 1 else problem.sample
        return self._run_descent(problem, training)

    def _split_sample(self, problem: LearningProblem) -> tuple[Sample, Sample]:
        """Return the training set, shuffled, and the validation set."""
        sample = problem.sample
        if reason := self.get_size_error(problem.family, problem.loss, sample.shape):
            raise Refusal(reason)
        validation_rows = select_held_out_rows(sample, self.held_out, problem.streams)
        training, validation = split_rows(sample, validation_rows)
        order = shuffle_rows(training, problem.streams, "order")
        return training.take_rows(order), validation

    def _run_descent(self, problem: LearningProblem, training: Sample) -> GradientDescentRun:
        family, loss = problem.family, problem.loss
        assert isinstance(family, DifferentiableFamily)
        if not isinstance(family, LinearFamily):
            return self._run_iterative_descent(
                family.build_differentiable_model(training, loss, problem.streams), training
            )
        # Build the basis on all inputs: outside its range it can be huge and stall the descent.
        penalty = family.select_default_penalty(training.input_count)
        basis = family.build_penalized_basis(problem.sample, penalty)
        feature_weights = (
            build_smoothing_transform(basis, problem.sample) if penalty == "roughness" else None
        )
        if isinstance(loss, SquaredLoss) and not self.momentum:
            return self._solve_descent_in_closed_form(
                DesignMatrix(basis, training), feature_weights
            )
        return self._run_iterative_descent(
            DifferentiableLinearModel(basis, training, loss, feature_weights), training
        )

    @np.errstate(over="ignore", invalid="ignore")
    def _run_iterative_descent(
        self, differentiable_model: DifferentiableModel, training: Sample
    ) -> GradientDescentRun:
        w, n = differentiable_model.initial_weights, training.n
        step_cost = n * len(w) + _STEP_OVERHEAD
        step_count = self.steps or int(
            np.clip(round_step_size(MAX_WORK / 20 / step_cost), 50, _DEFAULT_MAX_STEPS)
        )
        if step_count * step_cost > MAX_WORK or n * len(w) > MAX_MATRIX_SIZE:
            raise Refusal(
                f"{step_count:,} steps on {n:,} points with {len(w):,} parameters is too much "
                "work. Use fewer of one of them."
            )
        lipschitz_batch = differentiable_model.encode_batch(
            training.take_rows(slice(None, None, -(-n // _MAX_LIPSCHITZ_POINTS)))
        )
        rate = self.rate or round_step_size(
            _RELATIVE_STEP_SIZE
            / differentiable_model.compute_lipschitz_constants(lipschitz_batch.inputs).mean
        )
        momentum = _DEFAULT_MOMENTUM if self.momentum is None else self.momentum
        first_batch, *other_batches = differentiable_model.split_into_batches(
            training, max(4 * BLOCK_SIZE // len(w), 256)
        )

        recorded_steps = set(list_recorded_steps(step_count))
        states = {0: w}
        notes: tuple[str, ...] = ()
        previous_w, step_size = w, rate * differentiable_model.gradient_multiplier / n
        for k in range(1, step_count + 1):
            checkpoint(k / step_count)
            # Nesterov momentum, ramped up gradually to keep the first steps stable.
            lookahead = w + min(momentum, (k - 1) / (k + 2)) * (w - previous_w)
            gradient = differentiable_model.compute_gradient(lookahead, *first_batch)
            for batch in other_batches:
                checkpoint(k / step_count)
                gradient += differentiable_model.compute_gradient(lookahead, *batch)
            previous_w, w = w, lookahead - step_size * gradient
            if differentiable_model.has_diverged(w):
                states[k - 1], notes = previous_w, (format_divergence_note(k - 1, "step size"),)
                break
            if k in recorded_steps:
                states[k] = w
        config = replace(self, steps=step_count, rate=rate, momentum=momentum)
        return GradientDescentRun(
            differentiable_model.build_steps(states), np.array([*states.values()]), config, notes
        )

    def _solve_descent_in_closed_form(
        self, design: DesignMatrix, feature_weights: Array | None
    ) -> GradientDescentRun:
        """Compute squared-loss descent in closed form, along the design's principal axes.

        After t steps, each coordinate is the filter factor 1 − (1 − γd²)ᵗ times its least-squares
        value. The factors sum to the degrees of freedom. The intercept starts at its optimum.
        """
        spectrum = PenaltySpectrum.from_design(design, "l2", feature_weights)
        notes: tuple[str, ...] = ()
        is_nonzero = spectrum.d2 > 1e-20 * spectrum.d2.max()
        d2, is_penalized = np.where(is_nonzero, spectrum.d2, 1e-300), spectrum.is_penalized
        rate = self.rate or round_step_size(_RELATIVE_STEP_SIZE / d2.max())
        step_count = self.steps or int(
            10 ** np.clip(np.ceil(np.log10(5 / rate / d2[is_nonzero].min())), 2, 7)
        )
        decay_rates = rate * d2 * is_penalized
        last_step = step_count
        if (growth_factor := decay_rates.max() - 1) > 1:
            last_step = min(
                step_count,
                int(np.log(DifferentiableModel.divergence_threshold) / np.log(growth_factor)),
            )
            notes = (format_divergence_note(last_step, "step size"),)
        step_numbers = list_recorded_steps(last_step) if last_step else [0]
        step_filter_factors = np.where(
            is_penalized, _compute_filter_factors(np.array(step_numbers)[:, None], decay_rates), 1.0
        )
        ridge_strengths = _solve_ridge_strengths(
            d2[is_penalized], step_filter_factors[:, is_penalized].sum(axis=1)
        )

        def compute_weights(filter_factors: Array) -> Array:
            return design.add_offset(
                spectrum.projected_targets
                * (filter_factors * is_nonzero / d2)
                @ spectrum.directions
            )

        def build_model(filter_factors: Array) -> Model:
            degrees_of_freedom = float(filter_factors.sum()) * len(spectrum.projected_targets)
            return design.build_model(
                design.basis, compute_weights(filter_factors), SquaredLoss(), degrees_of_freedom
            )

        def build_steps(step_filter_factors: Array) -> list[IterationStep]:
            return list(
                map(
                    IterationStep,
                    step_numbers,
                    map_with_progress(build_model, list(step_filter_factors)),
                    strict=True,
                )
            )

        ridge_steps = build_steps(d2 / (d2 + np.where(is_penalized, ridge_strengths[:, None], 0)))
        config = replace(self, steps=step_count, rate=rate, momentum=0.0)
        weights = np.array(
            [compute_weights(filter_factors).ravel() for filter_factors in step_filter_factors]
        )
        steps = build_steps(step_filter_factors)
        variances = None
        if feature_weights is not None:  # as in penalization, only where roughness is the penalty
            variances = spectrum.compute_variances(design, step_filter_factors * is_nonzero)
        return GradientDescentRun(
            steps, weights, config, notes, ridge_steps, ridge_strengths, variances
        )


def _compute_filter_factors(steps: Array, decay_rates: Array) -> Array:
    """Return 1 − (1 − decay_rates)^steps, without loss of precision for small rates."""
    small_rate_factors = -np.expm1(steps * np.log1p(-np.minimum(decay_rates, 0.5)))
    return np.asarray(
        np.where(decay_rates < 0.5, small_rate_factors, 1 - (1 - decay_rates) ** steps)
    )


def _solve_ridge_strengths(d2: Array, degrees_of_freedom: Array) -> Array:
    """Solve Σ d²/(d² + λ) = `degrees_of_freedom` for each λ, by bisection on ln λ."""
    log_strengths = np.zeros_like(degrees_of_freedom)
    for step_size in 32 * 0.5 ** np.arange(45):
        log_strengths += step_size * np.sign(
            (d2 / (d2 + np.exp(log_strengths)[:, None])).sum(axis=1) - degrees_of_freedom
        )
    return np.where(degrees_of_freedom > 0, np.exp(log_strengths), np.inf)


def _find_first_minimum(risks: Array, best_index: int, tolerance: float) -> int:
    """Return the first local minimum after step 0 within `tolerance` of `risks[best_index]`."""
    for index in range(1, best_index):
        is_minimum = (
            risks[index] * (1 + 1e-9) < risks[index + 1] and risks[index] <= risks[index - 1]
        )
        if is_minimum and risks[index] <= risks[best_index] + tolerance:
            return index
    return best_index


def _merge_near_ties(risks: Array) -> Array:
    """Make the `risks` within a relative 1e-9 of the minimum equal, so that they tie."""
    min_risk = risks.min()
    return np.asarray(np.maximum(risks, min_risk + 1e-9 * abs(min_risk)))
