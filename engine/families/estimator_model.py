"""A fitted scikit-learn estimator as a `Model`. scikit-learn is imported only to fit."""

import warnings
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from engine.core.errors import Refusal
from engine.core.interruptible import call_interruptibly
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import Cancelled, iterate_chunks
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample
from engine.models.base import Model, softmax

_CHUNK_SIZE = 1 << 14  # points per call of `predict`, between checkpoints
_MAX_MESSAGE_LENGTH = 300
_MAX_OFFSET_RATIO = 100  # an offset of more ranges than this would use up float32's digits
_MAX_FLOAT32 = 1e38


class Rescaling(NamedTuple):
    """The map (values − offset) / scale. scikit-learn's trees have absolute tolerances."""

    offset: Array | float = 0.0
    scale: Array | float = 1.0

    @classmethod
    def fit(cls, values: Array) -> Rescaling:
        """Fit along axis 0. The scale is a power of 2, which changes no comparison or rounding."""
        # A vectorized sort is several times faster than the selection in `np.quantile`.
        columns = np.array(values.T, order="C")
        columns.sort()
        ranks = (np.array([0, 0.1, 0.5, 0.9, 1]) * (len(values) - 1)).astype(int)
        minimum, low, middle, high, maximum = columns[..., ranks].T
        spread = np.where(high > low, high - low, maximum - minimum)
        offset = np.where(np.abs(middle) > _MAX_OFFSET_RATIO * spread, middle, 0.0)
        return cls(offset, np.ldexp(1.0, np.frexp(spread)[1] - 10 * (spread > 0)))

    def apply(self, values: Array) -> Array:
        rescaled = np.asarray(values - self.offset, float)
        rescaled /= self.scale
        return np.asarray(np.clip(rescaled, -_MAX_FLOAT32, _MAX_FLOAT32, out=rescaled))

    def invert(self, values: Array) -> Array:
        return np.asarray(values * self.scale + self.offset)


class TrainingData(NamedTuple):
    """A copy of a sample, which an estimator receives and may modify."""

    x: Array
    y: Array
    class_count: int
    input_rescaling: Rescaling = Rescaling()
    output_rescaling: Rescaling = Rescaling()

    @classmethod
    def for_trees(cls, sample: Sample) -> TrainingData:
        """Return `sample` in a form that depends on neither its units nor its row order."""
        sample = sample.sort_rows()
        inputs = Rescaling.fit(sample.x)
        if sample.class_count:
            return cls(inputs.apply(sample.x), sample.y, sample.class_count, inputs)
        outputs = Rescaling.fit(sample.y)
        return cls(inputs.apply(sample.x), outputs.apply(sample.y), 0, inputs, outputs)


@dataclass(frozen=True, eq=False, kw_only=True)
class EstimatorModel(Model):
    """Class scores are probabilities if the estimator has `predict_proba`."""

    estimator: Any
    class_count: int
    input_rescaling: Rescaling
    output_rescaling: Rescaling

    @classmethod
    def from_fit[M: EstimatorModel](
        cls: type[M], estimator: Any, data: TrainingData, **fields: Any
    ) -> M:
        return cls(
            estimator=estimator,
            class_count=data.class_count,
            input_rescaling=data.input_rescaling,
            output_rescaling=data.output_rescaling,
            **fields,
        )

    def compute_output(self, x: Array) -> Array:
        if not len(x):
            return np.empty((0, self.class_count) if self.class_count else 0)

        def predict_rows(rows: slice) -> Array:
            inputs = self.input_rescaling.apply(x[rows])
            return call_estimator(lambda: self._to_output(self._predict(inputs)))[0]

        return np.concatenate(list(map(predict_rows, iterate_chunks(len(x), _CHUNK_SIZE))))

    def to_probabilities(self, scores: Array) -> Array:
        return scores if hasattr(self.estimator, "predict_proba") else softmax(scores)

    def _predict(self, x: Array) -> Array:
        """Return (m,) values, or (m, classes in the training sample) scores."""
        estimator = self.estimator
        if self.class_count and hasattr(estimator, "predict_proba"):
            return np.asarray(estimator.predict_proba(x))
        if self.class_count == 2 and hasattr(estimator, "decision_function"):
            return np.outer(estimator.decision_function(x), [-0.5, 0.5])
        predictions = np.asarray(estimator.predict(x)).reshape(len(x))
        if self.class_count:  # multiclass scores need not agree with `predict`, as in a tied SVC
            return np.asarray(predictions[:, None] == estimator.classes_, float)
        return predictions

    def _to_output(self, predictions: Array) -> Array:
        if not self.class_count:
            return self.output_rescaling.invert(predictions.astype(float))
        scores = np.zeros((len(predictions), self.class_count))
        class_indices = self.estimator.classes_
        scores[:, class_indices] = predictions[:, : len(class_indices)]
        return scores


def call_estimator[T](function: Callable[[], T]) -> tuple[T, tuple[str, ...]]:
    """Return `function()` and its warnings as notes. Any exception becomes a `Refusal`."""
    try:
        with warnings.catch_warnings(record=True) as records:
            warnings.simplefilter("always")
            with _get_thread_controller().limit(limits=1, user_api="openmp"):
                result = function()
    except Cancelled, Refusal:
        raise
    # An estimator runs arbitrary code, and none of its failures may stop the application.
    except (Exception, SystemExit) as error:
        message = f"{type(error).__name__}: {_shorten_message(error)}"
        raise Refusal(f"The estimator failed with {message}") from error
    return result, tuple({_shorten_message(record.message): None for record in records})


def fit_estimator(estimator: Any, data: TrainingData) -> tuple[str, ...]:
    """Fit `estimator` in place, cancellably, and return its warnings as notes."""

    def fit() -> None:
        with _get_thread_controller().limit(limits=1, user_api="openmp"):  # a limit per thread
            estimator.fit(data.x, data.y)

    return call_estimator(lambda: call_interruptibly(fit))[1]


def draw_random_state(streams: RandomStreams) -> int:
    return int(streams.draw_uniform("estimator", 1, 1).item() * 2**32)


@cache
def _get_thread_controller() -> Any:
    """Return the controller of scikit-learn's OpenMP, whose threads would starve the window."""
    import sklearn  # noqa: F401 (loads the OpenMP library)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _shorten_message(error: object) -> str:
    message = " ".join(str(error).split())
    is_long = len(message) > _MAX_MESSAGE_LENGTH
    return message[:_MAX_MESSAGE_LENGTH].rstrip(".:") + ("…" if is_long else "") + "."
