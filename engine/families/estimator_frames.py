"""Give a data frame to a pipeline whose `ColumnTransformer` selects columns by name or dtype."""

from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from engine.core.encoding import InputColumn
from engine.core.sample import Array


def adapt_to_columns(estimator: Any, columns: Sequence[InputColumn]) -> Any:
    """Return `estimator`, preceded by a conversion to a data frame of `columns` if it needs one."""
    from sklearn.compose import ColumnTransformer
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import FunctionTransformer

    selectors = (
        selector
        for part in estimator.get_params().values()
        if isinstance(part, ColumnTransformer)
        for _, _, selector in part.transformers
    )
    if not any(callable(s) or any(isinstance(key, str) for key in np.ravel(s)) for s in selectors):
        return estimator
    converter = FunctionTransformer(partial(_build_data_frame, columns=columns))
    return Pipeline([("frame", converter), ("estimator", estimator)])


def _build_data_frame(x: Array, columns: Sequence[InputColumn]) -> Any:
    """Return the encoded inputs `x` as a data frame, with labels in place of indicators."""
    values_by_name = {}
    for column in columns:
        values = x[:, column.start]
        if column.categories:
            is_boolean = [label.lower() for label in column.categories] == ["false", "true"]
            labels = np.array([False, True] if is_boolean else column.categories)
            values = labels[column.read_codes(x)]
        values_by_name[column.name] = values
    return import_module("pandas").DataFrame(values_by_name)  # an optional dependency
