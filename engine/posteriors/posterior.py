"""The `Posterior` base class, and Bayesian model averaging."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Task
from engine.models.base import Model, log_sum_exp
from engine.models.parameters import (
    ModelParameter,
    ParameterContext,
    label_values,
    list_numbered_names,
)
from engine.models.power_series import PowerSeries

_AVERAGE_NOTE = "The fit is the weighted mean of the models' values or class probabilities."


@dataclass(frozen=True, eq=False, kw_only=True)
class Posterior(ABC):
    """p(w | Z) = P(Z | w) p(w) / P(Z)."""

    log_evidence: float  # ln P(Z)
    log_evidence_error: float = 0.0  # the standard error of a Monte Carlo estimate
    log_likelihood: float  # ln P(Z | w) at the MAP; log_evidence minus this is ln Occam factor
    mode: Model  # the MAP fit
    average: Model  # ∫ f(x, w) p(w | Z) dw
    hyperparameters: Mapping[str, float]  # the prior and noise parameters that were used, by name
    facts: Mapping[str, float]

    @abstractmethod
    def draw_models(self, count: int, streams: RandomStreams, from_prior: bool = False) -> Model:
        """Draw `count` random functions, as one batched model."""

    def draw_on_grid(
        self, axes: tuple[Array, ...], count: int, streams: RandomStreams, from_prior: bool = False
    ) -> Array:
        """Return the outputs of `count` random functions on the grid `axes`."""
        return self.draw_models(count, streams, from_prior).compute_output_on_grid(axes)


@dataclass(frozen=True, eq=False, kw_only=True)
class AveragedModel(Model):
    """Σ P(model | Z) × that model's value, class probabilities or density."""

    task: Task
    models: Sequence[Model]
    probabilities: Array

    def compute_output(self, x: Array) -> Array:
        return self._average_outputs(lambda model: model.compute_output(x))

    def compute_output_on_grid(self, axes: tuple[Array, ...]) -> Array:
        return self._average_outputs(lambda model: model.compute_output_on_grid(axes))

    @property
    def coefficients(self) -> Array | None:
        if self.models[0].coefficients is None:
            return None
        with np.errstate(all="ignore"):
            series = self.expand_powers(np.zeros(1))
        return None if series is None else series.coefficients[0]

    def expand_powers(self, origin: Array) -> PowerSeries | None:
        terms = [series for model in self.models if (series := model.expand_powers(origin))]
        if self.task != "regression" or len(terms) < len(self.models):
            return None
        powers = max((series.powers for series in terms), key=len)
        padded = [np.pad(s.coefficients[0], (0, len(powers) - len(s.powers))) for s in terms]
        return PowerSeries(origin, powers, np.array([self.probabilities @ padded]))

    def list_parameters(self, context: ParameterContext) -> list[ModelParameter]:
        """List one polynomial if the average is one, else each model with its probability."""
        if parameters := super().list_parameters(context):
            return parameters
        tables = [model.list_parameters(context) for model in self.models]
        if not all(tables):
            return []
        names = list_numbered_names("model", len(tables))
        parameters = label_values("posterior probability", names, self.probabilities, _AVERAGE_NOTE)
        return parameters + [
            row._replace(component=f"{name}: {row.component}")
            for name, table in zip(names, tables, strict=True)
            for row in table
        ]

    def _average_outputs(self, compute_output: Callable[[Model], Array]) -> Array:
        total: Array = np.array(0.0 if self.task == "regression" else -np.inf)
        for model, probability in zip(self.models, self.probabilities, strict=True):
            values = compute_output(model)
            if self.task == "classification":
                values = values - log_sum_exp(values)[..., None]
            if self.task == "regression":
                total = total + probability * values
            else:
                total = np.logaddexp(total, np.log(probability) + values)
        return total
