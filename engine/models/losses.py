"""Pointwise loss functions L(y, f(x, ω))."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Annotated, ClassVar, NamedTuple, Self

import numpy as np
from msgspec import structs

from engine.core.config import Param, TaggedConfig
from engine.core.sample import Array, Sample, Task

from .base import log_sum_exp, softmax

_BINARY_CONTRAST = np.array([-1.0, 1.0])
# The automatic δ and ε, as fractions of `Sample.output_spread`.
_RELATIVE_DELTA, _RELATIVE_EPSILON = 0.4, 0.1


class LossPiece(NamedTuple):
    """max over a in [low, high] of a·(sign·r − slack) − smoothing·a²/2, for a residual r.

    Every piecewise quadratic convex loss is a sum of such pieces, so one solver minimizes them all.
    """

    low: float
    high: float
    sign: float = 1.0
    slack: float = 0.0
    smoothing: float = 0.0


class Loss(TaggedConfig):
    """The cost of one output."""

    tasks: ClassVar[tuple[Task, ...]]
    # The distribution whose negative log-likelihood this loss is, up to constants, by task.
    likelihoods: ClassVar[dict[Task, str]] = {}
    unit_power: ClassVar[int] = 2  # for regression: the loss is in this power of the units of y
    # Approximately ∂²L/∂f² ÷ `gradient_scale` in standardized units, with kinks smoothed by noise.
    curvature: ClassVar[float] = 1.0

    @property
    def gradient_scale(self) -> float:
        """The gradient at a residual of one standardized unit; gradient steps are divided by it."""
        return 1.0

    def resolve_defaults(self, sample: Sample) -> Self:
        """Return a copy with the automatic fields computed from `sample`, ready to evaluate."""
        return self

    def with_target_scale(self, target_scale: float) -> Self:
        """Return the equivalent loss, up to a factor, for y ÷ `target_scale`."""
        return self

    def format_caption(self) -> str:
        """Return the loss's name as written within a sentence."""
        return f"{self.title.lower()} loss".replace("huber", "Huber")

    @abstractmethod
    def compute_losses(self, task: Task, target: Array, output: Array) -> Array:
        """Return each point's loss for a sample's `target` and a model's `output`."""

    @abstractmethod
    def compute_gradient(self, task: Task, target: Array, output: Array) -> Array:
        """Return ∂L/∂f for each element of `output`; at a kink, a subgradient."""

    def compute_total_and_gradient(
        self, task: Task, target: Array, output: Array
    ) -> tuple[Array, Array]:
        """Return `compute_losses` summed over the points, and `compute_gradient`."""
        total: Array = self.compute_losses(task, target, output).sum(axis=-1)
        return total, self.compute_gradient(task, target, output)


def encode_signs(labels: Array, class_count: int) -> Array:
    """Encode `labels` as (..., n, columns) of ±1: one column for two classes, else one-vs-rest."""
    columns = np.arange(class_count) if class_count > 2 else np.array([1])
    return np.where(labels[..., None] == columns, 1.0, -1.0)


def compute_margins(labels: Array, scores: Array) -> Array:
    """Return y·f per column of `encode_signs`. For two classes, f is the score difference."""
    class_count = scores.shape[-1]
    f = scores if class_count > 2 else scores[..., 1:] - scores[..., :1]
    signed_margins: Array = encode_signs(labels, class_count) * f
    return signed_margins


def _backpropagate_margins(
    residual_derivative: Callable[[Array], Array], labels: Array, scores: Array
) -> Array:
    """Return the gradient with respect to `scores`, from the derivative by residual 1 − y·f."""
    class_count = scores.shape[-1]
    signs = encode_signs(labels, class_count)
    directions = signs if class_count > 2 else signs * _BINARY_CONTRAST
    return np.asarray(residual_derivative(1 - compute_margins(labels, scores)) * -directions)


def _encode_one_hot(labels: Array, scores: Array) -> Array:
    """One-hot encode `labels`, with the points contiguous in memory, as in `scores`."""
    return np.asarray((labels[..., None, :] == np.arange(scores.shape[-1])[:, None]).mT)


def select_label_scores(labels: Array, scores: Array) -> Array:
    """Return each point's entry of `scores` for its class in `labels`."""
    index = np.broadcast_to(labels, scores.shape[:-1])[..., None]
    return np.take_along_axis(scores, index, axis=-1)[..., 0]


class SquaredLoss(Loss, tag="squared"):
    """(y − f)²: its minimizer is the mean. Classes count as y = ±1."""

    title = "Squared"
    tasks = ("regression", "classification")
    likelihoods: ClassVar[dict[Task, str]] = {"regression": "Gaussian noise"}

    def compute_losses(self, task: Task, target: Array, output: Array) -> Array:
        if task == "classification":
            return np.asarray(np.square(1 - compute_margins(target, output)).sum(axis=-1))
        return np.asarray(np.square(target - output))

    def compute_gradient(self, task: Task, target: Array, output: Array) -> Array:
        if task == "classification":
            return _backpropagate_margins(lambda r: 2 * r, target, output)
        return np.asarray(2 * (output - target))

    @property
    def gradient_scale(self) -> float:
        return 2.0


class PiecewiseQuadraticLoss(Loss):
    """A convex loss made of linear and quadratic pieces."""

    curvature = 4.0

    @abstractmethod
    def list_pieces(self) -> tuple[LossPiece, ...]:
        """Return the pieces in terms of the residual y − f, or 1 − y·f for classification."""

    def compute_losses(self, task: Task, target: Array, output: Array) -> Array:
        if task == "classification":
            return np.asarray(
                self.compute_residual_loss(1 - compute_margins(target, output)).sum(axis=-1)
            )
        return self.compute_residual_loss(target - output)

    @abstractmethod
    def compute_residual_loss(self, r: Array) -> Array: ...

    def compute_gradient(self, task: Task, target: Array, output: Array) -> Array:
        if task == "classification":
            return _backpropagate_margins(self.compute_residual_derivative, target, output)
        return -self.compute_residual_derivative(target - output)

    @abstractmethod
    def compute_residual_derivative(self, r: Array) -> Array:
        """Return the derivative of `compute_residual_loss` at `r`."""


class AbsoluteLoss(PiecewiseQuadraticLoss, tag="absolute"):
    """|y − f|: its minimizer is the median, so outliers pull little."""

    title = "Absolute"
    unit_power = 1
    tasks = ("regression",)
    likelihoods: ClassVar[dict[Task, str]] = {"regression": "Laplace noise"}

    def compute_residual_loss(self, r: Array) -> Array:
        return np.asarray(np.abs(r))

    def compute_residual_derivative(self, r: Array) -> Array:
        return np.asarray(np.sign(r))

    def list_pieces(self) -> tuple[LossPiece, ...]:
        return (LossPiece(-1, 1),)


class HuberLoss(PiecewiseQuadraticLoss, tag="huber"):
    """Half the square for residuals up to δ, and a straight line beyond."""

    title = "Huber"
    tasks = ("regression",)

    delta: (
        Annotated[
            float,
            Param(
                1e-15, 1e15, label="δ", log=True, slider=(0.01, 100),
                help="The residual, in the units of y, at which the loss turns from square to "
                f"line; left out, {_RELATIVE_DELTA} times the spread of y.",
            ),
        ]
        | None
    ) = None  # fmt: skip

    def resolve_defaults(self, sample: Sample) -> Self:
        return structs.replace(self, delta=self.delta or _RELATIVE_DELTA * sample.output_spread)

    @property
    def threshold(self) -> float:
        """`delta`, which must be set or resolved."""
        assert self.delta, "`delta` is None: call `resolve_defaults` first"
        return self.delta

    def compute_residual_loss(self, r: Array) -> Array:
        clipped = np.minimum(np.abs(r), self.threshold)
        return np.asarray(clipped * (np.abs(r) - clipped / 2))

    def compute_residual_derivative(self, r: Array) -> Array:
        return np.asarray(np.minimum(np.maximum(r, -self.threshold), self.threshold))

    @property
    def gradient_scale(self) -> float:
        return min(self.threshold, 1.0)

    def with_target_scale(self, target_scale: float) -> Self:
        # Round, so that rescaled data gives the same δ to a descent that amplifies rounding error.
        return structs.replace(self, delta=float(f"{self.threshold / target_scale:.8g}"))

    def list_pieces(self) -> tuple[LossPiece, ...]:
        return (LossPiece(-self.threshold, self.threshold, smoothing=1),)


class EpsilonInsensitiveLoss(PiecewiseQuadraticLoss, tag="epsilon_insensitive"):
    """max(0, |y − f| − ε): residuals inside a tube cost nothing."""

    title = "ε-insensitive"
    unit_power = 1
    tasks = ("regression",)

    epsilon: (
        Annotated[
            float,
            Param(
                1e-15, 1e15, label="ε", log=True, slider=(0.01, 100),
                help="Half the width of the tube, in the units of y; left out, "
                f"{_RELATIVE_EPSILON} times the spread of y.",
            ),
        ]
        | None
    ) = None  # fmt: skip

    def resolve_defaults(self, sample: Sample) -> Self:
        epsilon = self.epsilon or _RELATIVE_EPSILON * sample.output_spread
        return structs.replace(self, epsilon=epsilon)

    @property
    def threshold(self) -> float:
        """`epsilon`, which must be set or resolved."""
        assert self.epsilon, "`epsilon` is None: call `resolve_defaults` first"
        return self.epsilon

    def compute_residual_loss(self, r: Array) -> Array:
        return np.asarray(np.maximum(np.abs(r) - self.threshold, 0))

    def compute_residual_derivative(self, r: Array) -> Array:
        return np.asarray(np.sign(r) * (np.abs(r) > self.threshold))

    def with_target_scale(self, target_scale: float) -> Self:
        return structs.replace(self, epsilon=self.threshold / target_scale)

    def list_pieces(self) -> tuple[LossPiece, ...]:
        return LossPiece(0, 1, 1, self.threshold), LossPiece(0, 1, -1, self.threshold)


class HingeLoss(PiecewiseQuadraticLoss, tag="hinge"):
    """max(0, 1 − y·f): points beyond the margin cost nothing."""

    title = "Hinge"
    curvature = 1.0
    tasks = ("classification",)

    def compute_residual_loss(self, r: Array) -> Array:
        return np.asarray(np.maximum(r, 0))

    def compute_residual_derivative(self, r: Array) -> Array:
        return np.asarray(r > 0, dtype=float)

    def list_pieces(self) -> tuple[LossPiece, ...]:
        return (LossPiece(0, 1),)


class LogisticLoss(Loss, tag="logistic"):
    """−ln P(y | x), with the scores read as log-odds."""

    title = "Logistic"
    curvature = 0.25
    tasks = ("classification",)
    likelihoods: ClassVar[dict[Task, str]] = {"classification": "Bernoulli labels"}

    def compute_losses(self, task: Task, target: Array, output: Array) -> Array:
        return log_sum_exp(output - select_label_scores(target, output)[..., None])

    def compute_gradient(self, task: Task, target: Array, output: Array) -> Array:
        return np.asarray(softmax(output) - _encode_one_hot(target, output))

    def compute_total_and_gradient(
        self, task: Task, target: Array, output: Array
    ) -> tuple[Array, Array]:
        # The loss and its gradient share the exponentials, which take most of the time.
        one_hot, scores = _encode_one_hot(target, output).mT.astype(float), output.mT
        scores = scores - scores.max(axis=-2, keepdims=True)
        label_totals = np.vecdot(scores, one_hot).sum(axis=-1)
        gradient = np.exp(np.maximum(scores, -700, out=scores), out=scores)
        normalizers = gradient.sum(axis=-2, keepdims=True)
        gradient /= normalizers
        gradient -= one_hot
        return np.log(normalizers).sum(axis=(-2, -1)) - label_totals, gradient.mT


class ZeroOneLoss(Loss, tag="zero_one"):
    """1 for a wrong class and 0 for the right one."""

    title = "0/1"
    tasks = ("classification",)

    def compute_losses(self, task: Task, target: Array, output: Array) -> Array:
        return np.asarray(output.argmax(axis=-1) != target, dtype=float)

    def compute_gradient(self, task: Task, target: Array, output: Array) -> Array:
        return np.zeros_like(output)


class LogDensityLoss(Loss, tag="log_density"):
    """−ln f(x): small where the model finds the point likely. For classes, −ln f(x, y)."""

    title = "−ln f"
    tasks = ("density", "classification")
    likelihoods: ClassVar[dict[Task, str]] = {
        "density": "The density itself",
        "classification": "Class densities",
    }

    def compute_losses(self, task: Task, target: Array, output: Array) -> Array:
        return -(select_label_scores(target, output) if task == "classification" else output)

    def compute_gradient(self, task: Task, target: Array, output: Array) -> Array:
        return np.zeros_like(output) - (
            _encode_one_hot(target, output) if task == "classification" else 1
        )


class DistortionLoss(Loss, tag="distortion"):
    """|x − f(x)|²: the squared distance from a point to what stands for it."""

    title = "Distortion"
    tasks = ("quantization",)

    def compute_losses(self, task: Task, target: Array, output: Array) -> Array:
        residuals = target - output
        return np.asarray(np.einsum("...i,...i->...", residuals, residuals))

    def compute_gradient(self, task: Task, target: Array, output: Array) -> Array:
        return np.asarray(2 * (output - target))

    @property
    def gradient_scale(self) -> float:
        return 2.0


# Risks are reported in the task's loss, so learners trained on different losses are comparable.
TASK_LOSSES: dict[Task, Loss] = {
    "regression": SquaredLoss(),
    "classification": ZeroOneLoss(),
    "density": LogDensityLoss(),
    "quantization": DistortionLoss(),
}
