"""Any scikit-learn regressor, classifier or pipeline as a family."""

from collections.abc import Sequence
from contextlib import suppress
from copy import replace
from typing import Annotated, Any, Self

import numpy as np
from msgspec import structs

from engine.core.arguments import build_type_error, check_type, to_float_array
from engine.core.config import FieldInfo, Param, TextSerializable, Vector, get_field_infos
from engine.core.decoding import validate_config
from engine.core.errors import Refusal
from engine.core.random_streams import RandomStreams
from engine.core.sample import Sample, SampleShape, Task
from engine.models.base import Model
from engine.models.capabilities import ComplexityValue, OrderedFamily
from engine.models.losses import Loss

from . import estimator_text
from .estimator_allow_list import ALLOWED_ESTIMATORS, Complexity
from .estimator_frames import adapt_to_columns
from .estimator_model import (
    EstimatorModel,
    TrainingData,
    call_estimator,
    draw_random_state,
    fit_estimator,
)
from .estimator_text import MAX_TEXT_LENGTH, Step
from .local_average import AVERAGING_LOSSES

_DEFAULT_TEXTS: dict[Task, str] = {
    "regression": "make_pipeline(StandardScaler(), Ridge())",
    "classification": "make_pipeline(StandardScaler(), LogisticRegression())",
}
_PRESETS = {
    "make_pipeline(SplineTransformer(n_knots=8), Ridge())": "An additive spline regression",
    "make_pipeline(StandardScaler(), SVR())": "Support vector regression",
    "ExtraTreesRegressor()": "Extremely randomized trees, for regression",
    _DEFAULT_TEXTS["regression"]: "Ridge regression",
    _DEFAULT_TEXTS["classification"]: "Logistic regression",
    "make_pipeline(StandardScaler(), SVC())": "A support vector classifier",
    "GaussianNB()": "Naive Bayes",
    "AdaBoostClassifier()": "AdaBoost",
}
_LABELLING_ESTIMATORS = {"SVC", "LinearSVC", "RidgeClassifier", "SGDClassifier"}


class LiveEstimator(TextSerializable):
    """A script's own estimator, which runs like any other. `reason` says why it cannot be saved."""

    # Not a dataclass, which msgspec would take apart.
    def __init__(self, estimator: Any, name: str, task: Task, reason: str) -> None:
        self.estimator, self.name, self.task, self.reason = estimator, name, task, reason

    @classmethod
    def from_text(cls, text: str) -> Self:
        raise Refusal("A document cannot hold a live estimator. Name one in `estimator`.")

    def to_text(self) -> str:
        raise Refusal(
            f"The estimator {self.name} cannot be saved, since a document never runs code. "
            f"{self.reason} Keep the script that builds it."
        )


class EstimatorFamily(OrderedFamily, tag="estimator"):
    """A scikit-learn regressor, classifier or pipeline, written as in Python."""

    title = "scikit-learn estimator"
    losses = AVERAGING_LOSSES
    complexity_parameter = "value"
    is_parametric = False
    measures_complexity = False
    caveat = "It is fitted by the estimator's own method, under the estimator's own loss."
    no_likelihood_reason = caveat

    estimator: Annotated[
        str,
        Param(
            items=(0, MAX_TEXT_LENGTH), options=_PRESETS,
            help="One of scikit-learn's common estimators with its parameters, or make_pipeline "
            "of several. If empty, ridge or logistic regression on standardized inputs.",
        ),
    ] = ""  # fmt: skip
    value: (
        Annotated[
            float,
            Param(
                0, 1e12, log=True, slider=(1e-3, 1e3),
                help="Replaces the estimator's complexity parameter, such as alpha or C.",
            ),
        ]
        | None
    ) = None  # fmt: skip
    parameter: Annotated[
        str,
        Param(items=(0, 200), hidden=True, help="The complexity parameter, if not the usual one."),
    ] = ""
    values: Annotated[
        Vector, Param(items=(0, 40), hidden=True, help="Its candidate values, simplest first.")
    ] = ()
    live: (
        Annotated[LiveEstimator, Param(hidden=True, help="Set only by `fdgui.wrap_estimator`.")]
        | None
    ) = None

    def get_inactive_fields(self, shape: SampleShape) -> set[str]:
        has_complexity = self._find_complexity(shape.task) is not None
        return ({"estimator"} if self.live else set()) | (set() if has_complexity else {"value"})

    def get_validation_error(self, shape: SampleShape) -> str | None:
        if bool(self.parameter) != bool(self.values):
            return "An estimator's `parameter` and `values` must be given together."
        try:
            steps = () if self.live else self._list_steps(shape.task)
            # The candidates are fitted without another validation.
            for value in () if self.live else self.values:
                candidate_steps = replace(self, value=value)._list_steps(shape.task)
                if reason := estimator_text.get_size_error(candidate_steps, shape):
                    return reason
        except Refusal as refusal:
            return str(refusal)
        if (role := self.live.task if self.live else steps[-1].entry.role) != shape.task:
            return f"{self._format_name()} is for {role}, and the task is {shape.task}."
        return estimator_text.get_size_error(steps, shape)

    def has_probabilities(self, loss: Loss) -> bool:
        if self.live:
            return hasattr(self.live.estimator, "predict_proba")
        return self._format_name().split(" → ")[-1] not in _LABELLING_ESTIMATORS

    @property
    def complexity_field(self) -> FieldInfo:
        field_info = get_field_infos(EstimatorFamily)["value"]
        if not (complexity := self._find_complexity("regression" if self.estimator else None)):
            return field_info
        label = complexity.parameter.rpartition("__")[2]
        return replace(field_info, hints=replace(field_info.hints, label=label))

    def format_caption(self) -> str:
        if self.value is None:
            return self._format_name()
        return f"{self._format_name()}, {self.complexity_field.format_value(self.value)}"

    def resolve_text(self, task: Task) -> Self:
        """Return a copy in which an empty `estimator` is the default for `task`."""
        return self if self.live else structs.replace(self, estimator=self._get_text(task))

    def resolve_defaults(self, sample: Sample) -> Self:
        family = self.resolve_text(sample.task)
        complexity = family._find_complexity(sample.task)
        if family.value is not None or not complexity:
            return family
        parameters, _ = call_estimator(lambda: family._build_estimator(sample.task).get_params())
        value = parameters.get(family._get_parameter_path(complexity, sample.task))
        return structs.replace(family, value=value) if type(value) in (int, float) else family

    def list_complexity_values(self, sample: Sample) -> Sequence[ComplexityValue]:
        if not (complexity := self._find_complexity(sample.task)):
            return ()
        is_bounded = complexity.parameter.endswith("n_neighbors")  # by the size of a fold
        return [float(v) for v in complexity.values if not is_bounded or v <= max(sample.n / 2, 1)]

    def fit(self, sample: Sample, loss: Loss, streams: RandomStreams) -> Model:
        def build_seeded_estimator() -> Any:
            estimator, random_state = self._build_estimator(sample.task), draw_random_state(streams)
            unseeded = (
                name
                for name, value in estimator.get_params().items()
                if name.rpartition("__")[2] == "random_state" and value is None
            )
            estimator.set_params(**dict.fromkeys(unseeded, random_state))
            return adapt_to_columns(estimator, sample.names.columns) if self.live else estimator

        estimator, _ = call_estimator(build_seeded_estimator)
        if sample.class_count and not np.ptp(sample.y):  # most classifiers refuse a single class
            estimator = Step("DummyClassifier", {}).get_class()()
        data = TrainingData(sample.x.copy(), sample.y.copy(), sample.class_count)
        notes = fit_estimator(estimator, data)
        model = EstimatorModel.from_fit(estimator, data, complexity=np.nan, notes=notes)
        model.compute_output(sample.x[:1])  # a `predict` that raises refuses only this learner
        return model

    def _get_text(self, task: Task) -> str:
        return self.estimator.strip() or _DEFAULT_TEXTS[task]

    def _format_name(self) -> str:
        if self.live:
            return self.live.name
        with suppress(Refusal):
            return " → ".join(step.name for step in estimator_text.parse_steps(self.estimator))
        return self.title

    def _find_complexity(self, task: Task | None) -> Complexity | None:
        if self.parameter:
            return Complexity(self.parameter, self.values)
        if task in _DEFAULT_TEXTS and task and not self.live:
            with suppress(Refusal):
                return estimator_text.parse_steps(self._get_text(task))[-1].entry.complexity
        return None

    def _get_parameter_path(self, complexity: Complexity, task: Task) -> str:
        """Return the name of the complexity parameter in `set_params`."""
        if self.live or "__" in complexity.parameter:
            return complexity.parameter
        *transformers, last = estimator_text.parse_steps(self._get_text(task))
        return f"{last.name.lower()}__" * bool(transformers) + complexity.parameter

    def _get_typed_value(self, complexity: Complexity) -> float:
        """Return `value`, as an int if the candidates are: scikit-learn tells 1 from 1.0."""
        assert self.value is not None
        is_count = all(float(value).is_integer() for value in complexity.values)
        return max(round(self.value), int(min(1, *complexity.values))) if is_count else self.value

    def _list_steps(self, task: Task) -> tuple[Step, ...]:
        """Return the parsed steps, with `value` in place."""
        steps = estimator_text.parse_steps(self._get_text(task))
        if self.value is None or not (complexity := self._find_complexity(task)):
            return steps
        step_name, _, name = complexity.parameter.rpartition("__")
        names = [step.name.lower() for step in steps]
        if step_name and step_name not in names:
            raise Refusal(f"`parameter` names the step {step_name}, which the pipeline lacks.")
        index = names.index(step_name) if step_name else len(steps) - 1
        estimator_text.check_parameter(name, value := self._get_typed_value(complexity))
        step = Step(steps[index].name, {**steps[index].parameters, name: value})
        return (*steps[:index], step, *steps[index + 1 :])

    def _build_estimator(self, task: Task) -> Any:
        if not self.live:
            return estimator_text.build_estimator(self._list_steps(task))
        from sklearn.base import clone

        estimator = clone(self.live.estimator)
        if self.value is not None and (complexity := self._find_complexity(task)):
            estimator.set_params(**{complexity.parameter: self._get_typed_value(complexity)})
        return estimator


def wrap_estimator(
    estimator: Any, parameter: str = "", values: Sequence[float] = ()
) -> EstimatorFamily:
    """Return a family that fits copies of a scikit-learn regressor, classifier or pipeline.

    parameter: the name, as in `set_params`, of the parameter that sets its complexity. Common
        estimators have a default.
    values: that parameter's candidate values, simplest first.
    """
    from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
    from sklearn.pipeline import Pipeline

    check_type("parameter", parameter, str, "text")
    candidates = tuple(to_float_array("values", values).ravel().tolist())
    is_estimator = isinstance(estimator, BaseEstimator)
    if not (is_estimator and (is_regressor(estimator) or is_classifier(estimator))):
        expected = "a scikit-learn regressor or classifier, or a pipeline that ends in one"
        raise build_type_error("estimator", expected, estimator)
    if bool(parameter) != bool(candidates):
        raise Refusal("parameter and values must be given together.")
    estimator, _ = call_estimator(lambda: clone(estimator))
    if parameter and parameter not in estimator.get_params():
        raise Refusal(f"parameter: the estimator has no `{parameter}`. See its get_params().")
    parts = dict(estimator.steps) if isinstance(estimator, Pipeline) else {"": estimator}
    step_name, _, name = parameter.rpartition("__")
    try:
        text = estimator_text.format_estimator(estimator)
        for value in candidates:
            estimator_text.check_parameter(name, value)
        prefix = _format_step_prefix(parts, step_name)
        return validate_config(
            EstimatorFamily(estimator=text, parameter=prefix + name, values=candidates)
        )
    except Refusal as refusal:
        reason = str(refusal)
    last_name, last = list(parts.items())[-1]
    entry = ALLOWED_ESTIMATORS.get(type(last).__name__)
    if not parameter and entry and entry.complexity:
        parameter = f"{last_name}__" * bool(last_name) + entry.complexity.parameter
        candidates = entry.complexity.values
    live = LiveEstimator(
        estimator,
        " → ".join(type(part).__name__ for part in parts.values()),
        "classification" if is_classifier(estimator) else "regression",
        reason,
    )
    return validate_config(EstimatorFamily(parameter=parameter, values=candidates, live=live))


def _format_step_prefix(parts: dict[str, Any], step_name: str) -> str:
    """Return the prefix that `make_pipeline` gives the parameters of the step `step_name`."""
    if not step_name or len(parts) == 1:
        return ""
    class_names = [type(part).__name__ for part in parts.values()]
    if class_names.count(class_name := type(parts[step_name]).__name__) > 1:
        raise Refusal(f"The pipeline has {class_name} twice.")
    return f"{class_name.lower()}__"
