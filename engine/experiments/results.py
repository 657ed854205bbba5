"""The result types of an experiment, for the Python API and the command line."""

from collections.abc import Mapping
from dataclasses import field
from numbers import Real

import numpy as np
from msgspec.structs import asdict

from engine.core.config import Config
from engine.core.decoding import validate_config
from engine.core.errors import Refusal
from engine.core.lazy_dataclass import dataclass
from engine.core.sample import Array, Sample
from engine.models.base import Model
from engine.models.capabilities import ComplexityValue
from engine.selection.cross_validation import Estimate
from engine.selection.principle import PrincipleResult
from engine.sources.input_cells import InputTable

from .experiment import Experiment, format_learner_letter
from .new_points import encode_points
from .prediction_intervals import compute_prediction_interval
from .runner import run_experiment
from .snapshot import LearnerResult, RunSnapshot


@dataclass(frozen=True, eq=False)
class Fit:
    """One learner's result. Inapplicable or undefined values are None."""

    name: str
    empirical_risk: float | None
    training_loss: float | None
    true_risk: float | None
    true_risk_error: float | None
    noise: float | None
    approximation_error: float | None
    cross_validated_risk: float | None
    test_risk: float | None
    r_squared: float | None  # on the test table, or else out of fold
    confusion_matrix: Array | None  # likewise; counts, with a row for each true class
    integrated_squared_error: float | None
    complexity: float
    chosen: Mapping[str, ComplexityValue]
    facts: Mapping[str, float]
    coefficients: Array | None  # of ascending powers of x − `origin`
    origin: float | None
    notes: tuple[str, ...]
    model: Model = field(repr=False)
    sample: Sample = field(repr=False)
    _principle_result: PrincipleResult = field(repr=False)
    _has_probabilities: bool = field(repr=False)

    def predict(self, x: InputTable) -> Array:
        """Return the value, class name, density or nearest centre for each row of `x`."""
        output = self.model.compute_output(encode_points(self.sample, x))
        if self.sample.task == "classification":
            return np.asarray(np.take(self.sample.names.classes, output.argmax(axis=-1)))
        if self.sample.task == "density":
            return np.asarray(np.exp(output))
        return output

    def predict_probabilities(self, x: InputTable) -> Array:
        """Return the (n, classes) probabilities, in the order of `sample.names.classes`."""
        if not self._has_probabilities:
            raise Refusal(
                "This fit has no class probabilities. Use a classifier with the logistic loss, "
                "class densities, neighbours or trees."
            )
        output = self.model.compute_output(encode_points(self.sample, x))
        return self.model.to_probabilities(output)

    def predict_interval(self, x: InputTable, level: float = 0.95) -> Array:
        """Return the (n, 2) limits that hold a new y with probability `level`, for each row of `x`.

        Raises `Refusal` unless this is a Bayesian or a least-squares linear regression.
        """
        if not (isinstance(level, Real) and 0 < level < 1):
            raise Refusal(f"level must be a number between 0 and 1, exclusive, not {level!r}.")
        points = encode_points(self.sample, x)
        return compute_prediction_interval(
            self._principle_result, self.sample, points, float(level)
        )


@dataclass(frozen=True, eq=False)
class Result:
    sample: Sample = field(repr=False)
    learners: tuple[Fit, ...]
    best_index: int | None  # of the learner whose cross-validated risk is significantly the lowest
    snapshot: RunSnapshot = field(repr=False)


def fit(experiment: Experiment) -> Result:
    """Fit and score every learner. Raises `Refusal` if any of them cannot be fitted."""
    return build_result(run_and_score(experiment))


def run_and_score(experiment: Experiment) -> RunSnapshot:
    """Run `experiment` and return the snapshot that includes every learner's risks."""
    snapshots = run_experiment(validate_config(experiment))
    raise_if_refused(next(snapshots))
    return next(snapshots)


def raise_if_refused(snapshot: RunSnapshot) -> None:
    for index, learner_result in enumerate(snapshot.learner_results):
        if learner_result.refusal:
            raise Refusal(f"Learner {format_learner_letter(index)}: {learner_result.refusal}")


def build_result(snapshot: RunSnapshot) -> Result:
    sample = snapshot.sample
    fits = tuple(_build_fit(result, sample) for result in snapshot.learner_results)
    return Result(sample, fits, snapshot.best_index, snapshot)


def _build_fit(learner_result: LearnerResult, sample: Sample) -> Fit:
    principle_result, risks = learner_result.principle_result, learner_result.risks
    assert principle_result and risks
    learner = learner_result.learner
    caveat = learner.principle.get_caveat(principle_result.family)
    model, origin, coefficients = principle_result.model, None, None
    if model.coefficients is not None and (series := model.find_power_series(sample)):
        origin, coefficients = series.origin.item(), series.coefficients[0]
    return Fit(
        name=learner_result.format_caption(sample.task),
        empirical_risk=_to_optional_float(risks.empirical),
        training_loss=_to_optional_float(risks.training_loss),
        true_risk=_to_optional_float(risks.true),
        true_risk_error=risks.true.error if risks.true else None,
        noise=risks.irreducible_risk,
        approximation_error=_to_optional_float(risks.approximation),
        cross_validated_risk=_to_optional_float(risks.cross_validated),
        test_risk=_to_optional_float(risks.test.risk) if risks.test else None,
        r_squared=risks.held_out.r_squared if risks.held_out else None,
        confusion_matrix=risks.held_out.confusion_matrix if risks.held_out else None,
        integrated_squared_error=_to_optional_float(risks.squared_error),
        complexity=float(principle_result.model.complexity),
        chosen={
            **_find_resolved_fields(learner.family, learner_result.resolve_family(sample)),
            **_find_resolved_fields(
                learner.get_training_loss(sample.task), learner.resolve_loss(sample)
            ),
            **principle_result.selected_parameters,
        },
        facts=principle_result.facts,
        coefficients=coefficients,
        origin=origin,
        notes=learner_result.notes + (caveat,) * bool(caveat),
        model=principle_result.model,
        sample=sample,
        _principle_result=principle_result,
        _has_probabilities=learner.has_probabilities(sample.task),
    )


def _find_resolved_fields(original: Config, resolved: Config) -> dict[str, ComplexityValue]:
    """Return the fields of `resolved`, at any depth, that differ from `original`."""
    changed: dict[str, ComplexityValue] = {}
    for name, value in asdict(resolved).items():
        if isinstance(value, Config):
            changed |= _find_resolved_fields(getattr(original, name), value)
        elif value != getattr(original, name):
            changed[name] = value
    return changed


def _to_optional_float(value: Estimate | float | None) -> float | None:
    number = value.value if isinstance(value, Estimate) else value
    return None if number is None or np.isnan(number) else number
