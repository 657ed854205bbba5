"""Convert format 1 documents to the present meaning of their fields.

In format 1, `standardize = true` put a whole scene in the coordinates z = (x − mean) / deviation.
Now it only scales distances, and every coordinate is in the data's units.
A polynomial's λ and prior width also had another meaning, which `penalty_basis` preserves.
A kernel machine had at most 500 centres, which `method = "nystrom"` preserves.

The first release wrote `standardize` in every state, so a state without it is never converted.
"""

from contextlib import suppress
from copy import replace
from functools import cached_property

import numpy as np
from msgspec import structs

from engine.core.config import Config, Vector, get_field_infos
from engine.core.lazy_dataclass import dataclass
from engine.core.sample import Array, Sample
from engine.core.scaling import ScalingRule
from engine.experiments.experiment import Experiment, Learner, StudyConfig
from engine.families.gaussian import GaussianDensity, NormalPlane
from engine.families.kernel_machine import KernelMachine
from engine.families.kmeans import KMeans
from engine.families.laplace import LaplacePlane
from engine.families.line_plane import LinePlane
from engine.families.polynomial import Polynomial
from engine.linear.family import MAX_FEATURES
from engine.models.capabilities import TwoParameterFamily
from engine.principles.bayes import BayesianInference
from engine.principles.penalization import Penalization

from .schema import Document, TaskState
from .view_config import ViewConfig

_LENGTH_FIELDS = frozenset({"bandwidth", "log_sigma", "period", "prior_mean", "prior_spread"})


def is_format_dependent(document: Document) -> bool:
    """Return whether `document` may mean something else as format 1 than as format 2."""
    states = [state for scene in document.scenes for state in (scene, *scene.other_tasks)]
    ghosts = [state.ghost for state in states if state.ghost]
    return any(experiment.standardize is not None for experiment in (*states, *ghosts))


def migrate_format_1(document: Document) -> Document:
    """Return `document` with values that give the same fits and views as in format 1."""
    scenes = (
        structs.replace(
            _migrate_state(scene), other_tasks=tuple(map(_migrate_state, scene.other_tasks))
        )
        for scene in document.scenes
    )
    return replace(document, scenes=tuple(scenes))


def _migrate_state[S: TaskState](state: S) -> S:
    state = _disable_ignored_scaling(state)
    if ghost := state.ghost:
        ghost = _disable_ignored_scaling(ghost)
        if converter := _build_converter(ghost):
            parameters = converter.convert_parameters(ghost.parameters, ghost.learners[0])
            ghost = structs.replace(converter.convert_experiment(ghost), parameters=parameters)
        state = structs.replace(state, ghost=_preserve_kernel_method(_preserve_penalties(ghost)))
    if converter := _build_converter(state):
        learner_index = state.view.learner if state.contest is None else state.contest
        learner = state.learners[min(learner_index, len(state.learners) - 1)]
        view = converter.convert_view(state.view, learner)
        state = structs.replace(converter.convert_experiment(state), view=view)
    return _disable_weight_decay(_preserve_kernel_method(_preserve_penalties(state)))


def _disable_ignored_scaling[E: Experiment](experiment: E) -> E:
    """Format 1 ignored `standardize = true` on generated and drawn data."""
    is_ignored = experiment.standardize and not experiment.sample_config.has_measured_inputs
    return structs.replace(experiment, standardize=False) if is_ignored else experiment


def _preserve_penalties[E: Experiment](experiment: E) -> E:
    """Set `penalty_basis` of each polynomial whose explicit λ or prior width depends on it."""
    if experiment.standardize is None or experiment.sample_config.get_validation_error():
        return experiment
    has_several_inputs, learners = experiment.shape.input_count > 1, list(experiment.learners)
    for index, learner in enumerate(experiment.learners):
        match learner.principle:
            case Penalization(penalty=penalty, strength=value):
                name, is_affected = "strength", has_several_inputs or penalty not in ("l1", "l2")
            case BayesianInference(prior_width=value):
                name, is_affected = "prior_width", has_several_inputs
            case _:
                continue
        is_explicit = value or experiment.study.sweep == f"learners.{index}.principle.{name}"
        if is_affected and is_explicit and isinstance(learner.family, Polynomial):
            family = replace(learner.family, penalty_basis="legendre")
            learners[index] = replace(learner, family=family)
    return structs.replace(experiment, learners=tuple(learners))


def _preserve_kernel_method[E: Experiment](experiment: E) -> E:
    """Set `method` of each kernel machine that may need more than `MAX_FEATURES` centres."""
    if experiment.standardize is None or experiment.sample_config.get_validation_error():
        return experiment
    if experiment.shape.n <= MAX_FEATURES:
        return experiment
    learners = tuple(
        replace(learner, family=replace(learner.family, method="nystrom"))
        if isinstance(learner.family, KernelMachine) and learner.family.method == "automatic"
        else learner
        for learner in experiment.learners
    )
    return structs.replace(experiment, learners=learners)


def _disable_weight_decay[E: Experiment](experiment: E) -> E:
    """Set `strength` of each network to 0, since format 1 had no automatic weight decay."""
    if experiment.standardize is None:
        return experiment
    learners = tuple(
        replace(learner, family=learner.family.disable_default_penalty())
        for learner in experiment.learners
    )
    return structs.replace(experiment, learners=learners)


def _build_converter(experiment: Experiment) -> _UnitConverter | None:
    """Return None if `experiment` is not standardized, or has no sample."""
    config = experiment.sample_config
    if config.scaling_rule is not ScalingRule.STANDARD or config.get_validation_error():
        return None
    x = config.get_unedited_sample().x  # format 1 standardized by these rows, whatever the edits
    repetition = 0 if config.get_insufficiency_error() else experiment.repetition
    deviations = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1.0)
    return _UnitConverter(x.mean(axis=0), deviations, config.draw_sample(repetition))


@dataclass(frozen=True, eq=False)
class _UnitConverter:
    """Converts values from standardized coordinates to the data's units."""

    means: Array
    deviations: Array
    sample: Sample  # the displayed one, in the data's units

    @cached_property
    def _standardized_sample(self) -> Sample:
        return replace(self.sample, x=(self.sample.x - self.means) / self.deviations)

    def convert_experiment[E: Experiment](self, experiment: E) -> E:
        learners = tuple(map(self._convert_config, experiment.learners))
        study_config = self._convert_study(experiment.study)
        return structs.replace(experiment, learners=learners, study=study_config)

    def convert_view(self, view: ViewConfig, learner: Learner) -> ViewConfig:
        """Convert `view`, whose `parameters` belong to `learner`."""
        task, input_count = self.sample.task, self.sample.input_count
        x, y = view.x and self._convert_limits(view.x, 0), view.y
        is_cumulative = task == "density" and view.cdf and not view.repeat
        if y and input_count > 1:
            y = self._convert_limits(y, 1)
        elif y and task in ("density", "quantization") and not is_cumulative:  # a density axis
            y = y[0] / float(self.deviations[0]), y[1] / float(self.deviations[0])
        view = structs.replace(
            view,
            query=view.query and self._convert_point(view.query),
            parameters=self.convert_parameters(view.parameters, learner),
        )
        with suppress(ValueError):  # limits that coincide after rounding become automatic
            return replace(view, x=x, y=y)
        return structs.replace(view, x=None, y=None)

    def convert_parameters(self, parameters: Vector | None, learner: Learner) -> Vector | None:
        """Convert a point of the parameter plane of `learner`, if it has one."""
        family, sample = learner.family, self.sample
        is_valid = sample.n > 0 and sample.task in family.losses
        if not (parameters and is_valid and isinstance(family, TwoParameterFamily)):
            return parameters
        loss = learner.get_training_loss(sample.task)
        plane = family.build_parameter_plane(sample, loss)
        (a, b), mean, deviation = parameters, float(self.means[0]), float(self.deviations[0])
        if isinstance(plane, LinePlane):  # f = a + b·(x − origin), and each plane has its origin
            old_plane = family.build_parameter_plane(self._standardized_sample, loss)
            assert isinstance(old_plane, LinePlane)
            return a + b * ((plane.origin - mean) / deviation - old_plane.origin), b / deviation
        if isinstance(plane, NormalPlane | LaplacePlane):  # a location and a scale
            return mean + deviation * a, deviation * b
        return (mean + deviation * a, mean + deviation * b) if plane else parameters

    def _convert_config[C: Config](self, config: C) -> C:
        """Convert a learner, or one of the configs nested in it."""
        changes: dict[str, object] = {}
        for name, field_info in get_field_infos(type(config)).items():
            if isinstance(value := getattr(config, name), Config):
                changes[name] = self._convert_config(value)
            elif name in _LENGTH_FIELDS and value is not None:
                length, hints = self._convert_length(name, value), field_info.hints
                changes[name] = float(np.clip(length, hints.low, hints.high))
        if isinstance(config, KMeans):
            changes["start"] = tuple(map(self._convert_point, config.start))
        is_spherical = isinstance(config, GaussianDensity) and config.covariance == "spherical"
        if is_spherical and self.sample.input_count > 1:
            changes["covariance"] = "diagonal"  # a circle in z is an axis-aligned ellipse in x
        return structs.replace(config, **changes)

    def _convert_study(self, study_config: StudyConfig) -> StudyConfig:
        if (name := study_config.sweep.rpartition(".")[2]) not in _LENGTH_FIELDS:
            return study_config
        low, high = (
            None
            if limit is None
            else float(np.clip(self._convert_length(name, limit), -1e15, 1e15))
            for limit in (study_config.low, study_config.high)
        )
        values = tuple(self._convert_length(name, value) for value in study_config.values)
        return structs.replace(study_config, low=low, high=high, values=values)

    def _convert_length(self, name: str, value: float) -> float:
        """Convert `value` of the field `name`, one of `_LENGTH_FIELDS`."""
        if name == "prior_mean":
            return float(self.means[0] + self.deviations[0] * value)
        if name == "log_sigma":
            return value + float(np.log(self.deviations[0]))
        if name == "period":
            return float(self.deviations[0] * value)
        if name == "prior_spread":  # a root mean square over the inputs
            x_variances = self.sample.x.var(axis=0) if self.sample.n else 0 * self.deviations
            z_variance = (x_variances / self.deviations**2).sum()
            return value * float(np.sqrt(x_variances.sum() / z_variance)) if z_variance else value
        # A bandwidth is still in standard deviations, but now in those of the edited sample.
        ratio = float(np.exp(np.log(self.deviations / self.sample.scales).mean()))
        return value if np.isclose(ratio, 1, rtol=1e-12, atol=0) else value * ratio

    def _convert_point(self, point: Vector) -> Vector:
        if len(point) != self.sample.input_count:  # such a point is unused
            return point
        return tuple((self.means + self.deviations * point).tolist())

    def _convert_limits(self, limits: tuple[float, float], input_index: int) -> tuple[float, float]:
        mean, deviation = float(self.means[input_index]), float(self.deviations[input_index])
        return mean + deviation * limits[0], mean + deviation * limits[1]
