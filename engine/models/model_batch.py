"""A sequence of candidate models that can be evaluated in one vectorized computation."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, overload

import numpy as np

from engine.core.sample import Array

from .base import Model


class HeldOutPredictions(NamedTuple):
    """Each candidate's outputs at points that were left out of its fit."""

    rows: Array | slice  # row indices in the sample
    outputs: Array  # (candidates, rows, ...); NaN where the other points do not determine it


class ModelBatch(Sequence[Model]):
    """A sequence of models, each built lazily on first access.

    Its callables must be picklable: partials of module-level functions, or bound methods.
    """

    def __init__(
        self,
        stacked_model: Model,
        complexities: Array,
        build_model: Callable[[int], Model],
        predict_leave_one_out: Callable[[], Iterable[HeldOutPredictions]] | None = None,
        predict_held_out: Callable[[Sequence[Array]], Iterable[HeldOutPredictions] | None]
        | None = None,
    ) -> None:
        """`stacked_model` holds all the models along a leading axis.

        `predict_leave_one_out` and `predict_held_out` are optional closed forms. The latter takes
        the rows of each fold, and returns None if the result would be inaccurate.
        """
        self.stacked_model, self.complexities = stacked_model, complexities
        self.predict_leave_one_out, self.predict_held_out = predict_leave_one_out, predict_held_out
        self._build_model, self._model_cache = build_model, dict[int, Model]()

    def __len__(self) -> int:
        return len(self.complexities)

    @overload
    def __getitem__(self, index: int) -> Model: ...
    @overload
    def __getitem__(self, index: slice) -> list[Model]: ...
    def __getitem__(self, index: int | slice) -> Model | list[Model]:
        resolved_index = range(len(self))[index]
        if isinstance(resolved_index, range):
            return [self[position] for position in resolved_index]
        if resolved_index not in self._model_cache:
            self._model_cache[resolved_index] = self._build_model(resolved_index)
        return self._model_cache[resolved_index]


def collect_complexities(models: Sequence[Model]) -> Array:
    if isinstance(models, ModelBatch):
        return models.complexities
    return np.array([model.complexity for model in models], float)
