"""Straight lines by intercept and slope, over which risk surfaces are plotted."""

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.sample import Array, Sample
from engine.evaluation.risk_surface import MomentReduciblePlane
from engine.models.base import Model
from engine.models.bases import Basis
from engine.models.capabilities import ParameterRanges
from engine.models.linear_model import LinearModel, build_coding_matrix, to_model_output
from engine.models.losses import Loss, SquaredLoss, ZeroOneLoss


@dataclass(frozen=True, eq=False, kw_only=True)
class HardLinearClassifier(LinearModel):
    """A linear classifier without probability estimates: its posterior is always 0 or 1."""

    def to_probabilities(self, scores: Array) -> Array:
        return np.asarray(np.eye(scores.shape[-1])[scores.argmax(axis=-1)])


class LinePlane(MomentReduciblePlane):
    """f(x) = a + b·(x − x₀), given a basis of the constant and one linear function.

    x₀ is 0 unless 0 is far from the points. There the intercept would be almost perfectly
    correlated with the slope, and the risk surface too ill-conditioned to plot.
    """

    def __init__(self, sample: Sample, basis: Basis, loss: Loss) -> None:
        self._sample, self._basis = sample, basis
        self._model_class = HardLinearClassifier if isinstance(loss, ZeroOneLoss) else LinearModel
        self._code_matrix = build_coding_matrix(sample.class_count, type(loss))
        self.is_quadratic = isinstance(loss, SquaredLoss) and not sample.class_count
        low, high = map(float, sample.bounds[0])
        width, midpoint = high - low or 1.0, (low + high) / 2
        is_far_from_zero = abs(midpoint) > width
        self.origin = (
            round(midpoint, 1 - int(np.ceil(np.log10(width / 2)))) if is_far_from_zero else 0.0
        )
        self.parameter_names = (
            f"f({self.origin:.15g})" if is_far_from_zero else "Intercept",
            "Slope",
        )
        endpoints = np.array([self.origin, self.origin + width])
        origin_features, end_features = basis.compute_features(endpoints[:, None]).T
        self._weights_to_line = np.array(
            [origin_features, (end_features - origin_features) / (endpoints[1] - endpoints[0])]
        )

    def build_model(self, a: float, b: float) -> Model:
        weights = np.linalg.solve(self._weights_to_line, [a, b])
        return self._model_class(
            basis=self._basis, weights=self._code_matrix * weights, complexity=2
        )

    def extract_parameters(self, model: Model) -> tuple[float, float]:
        x = self.origin + np.array([0, self._sample.spread])
        output = model.compute_output(x[:, None])
        f = output[:, 1] - output[:, 0] if self._sample.class_count else output
        return float(f[0]), float((f[1] - f[0]) / (x[1] - x[0]))

    def compute_outputs(self, a: Array, b: Array, x: Array) -> Array:
        f = a[:, None] + b[:, None] * (x[:, 0] - self.origin)
        return to_model_output(self._code_matrix * f[:, None]) if self._sample.class_count else f

    def compute_display_ranges(self, model: Model) -> ParameterRanges:
        sample, (a, b) = self._sample, self.extract_parameters(model)
        # The typical scale of f: the spread of y, or for classification that of the score.
        output_scale = (
            max(abs(b) * sample.spread, 1.0)
            if sample.class_count
            else _compute_winsorized_std(sample.y)
        )
        slope_radius = 1.5 * output_scale / sample.spread
        intercept_radius = slope_radius * float(
            np.hypot(sample.x.mean() - self.origin, sample.spread)
        )
        return (a - intercept_radius, a + intercept_radius), (b - slope_radius, b + slope_radius)


def _compute_winsorized_std(y: Array) -> float:
    """Return the standard deviation of `y` clipped to its 5% and 95% quantiles."""
    low, high = np.quantile(y, [0.05, 0.95])
    return float(y.clip(low, high).std() or y.std()) or 1.0
