"""Stochastic approximation: ω(k+1) = ω(k) − γₖ·grad L(zₖ, ω(k)), one point at a time."""

from collections.abc import Iterator
from copy import replace
from typing import Annotated, Literal, NamedTuple

import numpy as np

from engine.core.config import Param
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import track_subtask
from engine.core.sample import Array, Sample, SampleShape
from engine.core.splitting import shuffle_rows
from engine.models.capabilities import Family, IterationStep
from engine.models.differentiable import (
    DifferentiableFamily,
    DifferentiableModel,
    format_divergence_note,
    get_descent_overridden_fields,
    get_gradient_error,
    list_recorded_steps,
)
from engine.models.losses import Loss
from engine.selection.principle import CandidatePath, LearningProblem, Principle, PrincipleResult

from .drift import ShiftedModel, compute_drift_unit, shift_sample
from .step_schedule import (
    DEFAULT_DECAY_OFFSET,
    DEFAULT_STEP_COUNT,
    KERNEL_DECAY_OFFSET,
    StepSchedule,
    compute_decay,
    compute_safe_targets,
    compute_squared_norms,
    compute_whitened_targets,
)

_GRADIENT_WINDOW = 100  # points per gradient average; an epoch is used if at most twice this
_CALIBRATION_POINT_COUNT = DEFAULT_STEP_COUNT  # points that set the whitening and the step sizes
_MAX_BLOCK_VALUES = 1 << 18  # steps × weights that are computed together
_FRESH_EPOCH_SIZE = 1000  # fresh points that are shuffled together


class StochasticRun(NamedTuple):
    """The result of one run of stochastic approximation."""

    steps: list[IterationStep]
    weights: Array  # (steps, size): ω at each of `steps`
    points: Sample  # z₁, z₂, ...
    drift_offsets: Array  # the drift at step 0, 1, ..., relative to the last step
    gradient_norms: dict[int, float]  # by step: norm of the mean gradient over the last window
    a: float
    b: float
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class StochasticResult(PrincipleResult):
    """The final fit, and the run that led to it."""

    principle: StochasticApproximation
    run: StochasticRun


class StochasticApproximation(Principle, tag="stochastic"):
    """Present the points one at a time, and take a small gradient step on each one's loss."""

    title = "Stochastic approximation"
    legend_label = "stochastic"

    a: (
        Annotated[
            float,
            Param(
                1e-9, 1e9, label="a", log=True, slider=(0.001, 300),
                help="The scale of the step size γ = a/(b + k)ᵖ; left out, set by the loss.",
            ),
        ]
        | None
    ) = None  # fmt: skip
    b: (
        Annotated[
            float,
            Param(
                0, 1e6, label="b", slider=(0, 2000),
                help="About how many steps pass before γ falls; left out, what suits the family.",
            ),
        ]
        | None
    ) = None  # fmt: skip
    p: Annotated[
        float, Param(0, 2, label="p", help="How fast γ falls; at 0 the step is constant.")
    ] = 1.0
    steps: Annotated[
        int, Param(1, 100_000, log=True, slider=(10, 20_000), help="How many points are presented.")
    ] = DEFAULT_STEP_COUNT
    points: Annotated[
        Literal["recycled", "fresh"],
        Param(
            help="Go through the sample again and again, or draw a new point for every step.",
            options={"recycled": "Recycled epochs", "fresh": "Fresh samples"},
        ),
    ] = "recycled"
    drift: Annotated[
        float,
        Param(
            0, 10, slider=(0, 4),
            help="How far the system moves during the steps, in spreads of y, or else of x.",
        ),
    ] = 0.0  # fmt: skip
    stop: Annotated[
        bool,
        Param(label="Stop on a small gradient", help="End as soon as the mean gradient is small."),
    ] = False
    tolerance: Annotated[
        float,
        Param(
            1e-12, 1e3, log=True, slider=(1e-4, 1),
            help="The length of the mean gradient, in standard units, that counts as small.",
        ),
    ] = 0.02  # fmt: skip
    start_seed: Annotated[
        int,
        Param(0, 999_999, slider=(0, 99), rare=True, help="Another start and order of the points."),
    ] = 0
    coordinates: Annotated[
        Literal["auto", "standard", "whitened"],
        Param(
            rare=True,
            options={"auto": "Automatic", "standard": "Standard", "whitened": "Whitened"},
            help="Whitening decorrelates a linear family's terms, so that one step size suits "
            "every weight. Automatic whitens a parametric family if a is left out.",
        ),
    ] = "auto"

    def get_inactive_fields(self, shape: SampleShape) -> set[str]:
        # Under drift the optimum keeps moving, so the stopping rule does not apply.
        inactive_fields = (
            {"stop", "tolerance"} if self.drift else set() if self.stop else {"tolerance"}
        )
        if shape.is_real and self.points == "recycled" and not self.drift:
            inactive_fields |= {"points", "drift"}
        return inactive_fields if self.p else inactive_fields | {"b"}

    def get_validation_error(self, family: Family, loss: Loss, shape: SampleShape) -> str | None:
        return get_gradient_error(family, loss)

    def get_size_error(self, family: Family, loss: Loss, shape: SampleShape) -> str | None:
        if shape.is_real and self.points == "fresh":
            return "Real data has no more points to draw. Recycle the sample instead."
        if shape.is_real and self.drift:
            return "Real data comes from no known system that could be moved. Set the drift to 0."
        return None

    def get_caveat(self, family: Family) -> str:
        if self.points == "fresh":
            return "Each step draws a new point. The sample only sets the units and the basis."
        return ""

    def get_overridden_fields(self, family: Family) -> set[str]:
        return get_descent_overridden_fields(family)

    @property
    def convergence_conditions(self) -> tuple[bool, bool, bool]:
        """Whether each Robbins–Monro condition holds: γₖ → 0, Σγₖ = ∞, and Σγₖ² < ∞."""
        return self.p > 0, self.p <= 1, self.p > 0.5

    @property
    def has_stopping_rule(self) -> bool:
        return self.stop and not self.drift

    def compute_step_size(self, a: float, k: Array) -> Array:
        assert self.b is not None
        return np.asarray(a * compute_decay(k, self.b, self.p))

    def learn(self, problem: LearningProblem) -> StochasticResult:
        sample, run = problem.sample, self._run_approximation(problem)
        candidate_path = CandidatePath.from_steps(run.steps, problem.bind_refit(self._refit_steps))
        if self.drift:
            # A step's risk under the system at that time equals the risk, under the final
            # system, of its model shifted by the remaining drift.
            evaluation_models = [
                ShiftedModel(
                    model=model,
                    task=sample.task,
                    offset=-run.drift_offsets[step_number],
                    complexity=0,
                )
                for step_number, model in run.steps[:-1]
            ]
            candidate_path = replace(
                candidate_path, evaluation_models=[*evaluation_models, candidate_path.models[-1]]
            )
        last_step, model = run.steps[-1]
        has_stopped = self.has_stopping_rule and last_step < self.steps
        return StochasticResult(
            model,
            problem.family,
            principle=replace(self, a=run.a, b=run.b),
            selected_parameters={"step": last_step} if has_stopped else {},
            notes=run.notes,
            facts={"epochs": last_step / sample.n} if self.points == "recycled" else {},
            candidate_path=candidate_path,
            selected_index=len(run.steps) - 1,
            run=run,
        )

    def _refit_steps(self, problem: LearningProblem) -> list[IterationStep]:
        return self._run_approximation(problem).steps

    def _run_approximation(self, problem: LearningProblem) -> StochasticRun:
        family, streams = problem.family, problem.streams
        assert isinstance(family, DifferentiableFamily)
        sample = problem.sample.take_rows(shuffle_rows(problem.sample, streams, "order"))
        drift_offsets = self.drift * compute_drift_unit(sample) * np.linspace(-1, 0, self.steps + 1)
        stream = self._draw_point_sequence(
            sample, problem, max(self.steps, _CALIBRATION_POINT_COUNT)
        )
        points = shift_sample(stream.take_rows(slice(self.steps)), drift_offsets[1:])
        # Standardize over the whole range of the drift.
        drifted_sample = shift_sample(
            sample, drift_offsets[0] * streams.draw_uniform("drift", sample.n, 1)[:, 0]
        )
        differentiable_model = family.build_differentiable_model(
            drifted_sample, problem.loss, streams
        )
        calibration_points = shift_sample(
            stream.take_rows(slice(_CALIBRATION_POINT_COUNT)),
            np.linspace(drift_offsets[0], 0, _CALIBRATION_POINT_COUNT),
        )
        schedule = self._resolve_schedule(family, differentiable_model, calibration_points)
        differentiable_model = schedule.model

        w = differentiable_model.initial_weights
        draws = streams.draw_normal(f"start {self.start_seed}", len(w), 1)[:, 0]
        w = w + differentiable_model.initialization_scale * draws
        is_epoch_window = self.points == "recycled" and sample.n <= 2 * _GRADIENT_WINDOW
        window = sample.n if is_epoch_window else _GRADIENT_WINDOW
        states, gradient_norms, notes = self._run_descent(schedule, w, points, window)
        weights = np.array([*states.values()])
        return StochasticRun(
            differentiable_model.build_steps(states),
            weights,
            points,
            drift_offsets,
            gradient_norms,
            schedule.a,
            schedule.b,
            notes,
        )

    def _draw_point_sequence(self, sample: Sample, problem: LearningProblem, count: int) -> Sample:
        """Return `count` points, reshuffled each epoch. A larger `count` extends the sequence."""
        epoch_size = _FRESH_EPOCH_SIZE if self.points == "fresh" else sample.n
        epoch_count = -(-count // epoch_size)
        order = problem.streams.draw_uniform(
            f"order {self.start_seed}", epoch_count, epoch_size
        ).argsort(axis=1)
        if self.points == "fresh":
            assert problem.draw_points
            sample = problem.draw_points(order.size)
            order = order + epoch_size * np.arange(epoch_count)[:, None]
        return sample.take_rows(order.ravel()[:count])

    def _resolve_schedule(
        self, family: DifferentiableFamily, model: DifferentiableModel, points: Sample
    ) -> StepSchedule:
        """Resolve the automatic fields for `model` on the calibration `points`."""
        # A family with a weight for every point is regularized by the slowness of plain descent.
        uses_whitening = self.coordinates == "whitened" or (
            self.coordinates == "auto" and self.a is None and family.is_parametric
        )
        whitened_model = model.whiten(points) if uses_whitening else None
        model = whitened_model or model
        default_b = float(self.steps if family.has_plateaus else DEFAULT_DECAY_OFFSET)
        if self.a:
            return StepSchedule(model, self.a, default_b if self.b is None else self.b)
        inputs = model.encode_batch(points).inputs
        if whitened_model:
            targets = compute_whitened_targets(model, inputs)
        else:
            default_b = default_b if family.is_parametric else KERNEL_DECAY_OFFSET
            targets = compute_safe_targets(model, inputs, default_b)
        b = targets.b if self.b is None else self.b
        # A run shorter than the default is a prefix of it.
        decays = compute_decay(np.array([1, max(self.steps, DEFAULT_STEP_COUNT)]), b, self.p)
        a = targets.compute_a(*decays)
        if not whitened_model:
            return StepSchedule(model, a, b)
        return StepSchedule(model, a, b, a * decays[0] * compute_squared_norms(inputs).max())

    def _iterate_blocks(self, window: int, weight_count: int) -> Iterator[slice]:
        """Yield slices of whole windows of steps. They grow, so an early end wastes few steps."""
        min_size = 2 * _GRADIENT_WINDOW
        max_size = max(_MAX_BLOCK_VALUES // weight_count, min_size)
        start, size = 0, min_size if self.has_stopping_rule else DEFAULT_STEP_COUNT + min_size
        while start < self.steps:
            yield slice(start, start := start + min(size, max_size) // window * window)
            size *= 3

    @np.errstate(over="ignore", invalid="ignore")
    def _run_descent(
        self,
        schedule: StepSchedule,
        w: Array,
        points: Sample,
        window: int,
    ) -> tuple[dict[int, Array], dict[int, float], tuple[str, ...]]:
        """Return ω by step, the norm of the mean gradient after each `window`, and notes."""
        differentiable_model = schedule.model
        steps_to_record = list_recorded_steps(self.steps, is_uniform=self.drift > 0)
        states: dict[int, Array] = {}
        gradient_norms: dict[int, float] = {}
        for rows in self._iterate_blocks(window, len(w)):
            block_start = rows.start
            batch = differentiable_model.encode_batch(points.take_rows(rows))
            step_numbers = block_start + 1 + np.arange(len(batch.targets))
            step_sizes = schedule.compute_step_sizes(step_numbers, self.p, batch.inputs)
            step_sizes *= differentiable_model.gradient_multiplier
            with track_subtask(block_start, self.steps, len(step_numbers)):
                point_gradients = differentiable_model.compute_sequential_gradients(
                    w, batch, step_sizes
                )
            trajectory = np.empty((len(w), len(step_sizes) + 1)).T  # the steps are contiguous
            trajectory[0] = w
            np.multiply(step_sizes[:, None], point_gradients, out=trajectory[1:])
            np.subtract.accumulate(trajectory, out=trajectory)
            completed_steps = int(
                np.append(differentiable_model.has_diverged(trajectory[1:]), True).argmax()
            )
            notes: tuple[str, ...] | None = None  # None while the run continues
            if completed_steps < len(point_gradients):
                notes = (format_divergence_note(block_start + completed_steps, "a"),)
            # With noise, individual gradients stay large at the optimum, so test their mean.
            window_gradients = point_gradients[: completed_steps // window * window].T
            mean_gradients = window_gradients.reshape(len(w), -1, window).mean(axis=2)
            norms = (
                np.linalg.norm(mean_gradients, axis=0) * differentiable_model.gradient_multiplier
            )
            for window_number, gradient_norm in enumerate(norms.tolist(), 1):
                gradient_norms[block_start + window_number * window] = gradient_norm
                if gradient_norm < self.tolerance and self.has_stopping_rule:
                    completed_steps, notes = window_number * window, ()
                    break
            while steps_to_record and steps_to_record[0] <= block_start + completed_steps:
                k = steps_to_record.pop(0)
                states[k] = trajectory[k - block_start].copy()
            w = trajectory[completed_steps]
            if notes is not None:
                return {**states, block_start + completed_steps: w}, gradient_norms, notes
        not_converged_note = (
            "The gradient never got that small. Allow more steps, or a larger tolerance."
        )
        return states, gradient_norms, (not_converged_note,) * self.has_stopping_rule
