"""Hypothesis strategies that generate configs from their field declarations."""

from typing import Annotated, Literal, get_args, get_origin

import numpy as np
from hypothesis import strategies as st

from engine.core.config import Config, Covariance, Vector, get_field_infos
from engine.families.estimator import LiveEstimator
from engine.models.guess import Stroke
from engine.sources.frozen_matrix import FrozenMatrix
from fdgui.document.panel_values import PanelValue
from fdgui.document.question import Choice, Question
from fdgui.document.view_config import PARTS, Part

_FINITE_FLOATS = st.floats(-1e15, 1e15)
_FLOAT_PAIRS = st.tuples(_FINITE_FLOATS, _FINITE_FLOATS)
_ITEM_STRATEGIES = {
    Vector: _FINITE_FLOATS,
    Covariance: _FLOAT_PAIRS,
    tuple[PanelValue, ...]: st.booleans()
    | st.integers(0, 9)
    | _FINITE_FLOATS
    | st.text(max_size=9),
    tuple[Stroke, ...]: st.builds(Stroke, x=_FLOAT_PAIRS, y=_FLOAT_PAIRS),
    tuple[str, ...]: st.text(max_size=9),
    tuple[tuple[str, ...], ...]: st.lists(st.text(max_size=9), max_size=2).map(tuple),
}


def build_config_strategy(config_class):
    field_infos = get_field_infos(config_class)
    fields = {name: _build_field_strategy(info) for name, info in field_infos.items()}
    return st.fixed_dictionaries({}, optional=fields).map(lambda values: config_class(**values))


def _build_field_strategy(field_info):
    values = _build_value_strategy(field_info)
    return st.none() | values if field_info.is_optional else values


def _build_value_strategy(field_info):
    annotation, hints = field_info.annotation, field_info.hints
    min_length, max_length = field_info.length_range
    if field_info.kinds:
        return st.sampled_from(field_info.kinds).flatmap(build_config_strategy)
    if field_info.choices:
        return st.sampled_from(field_info.choices)
    if annotation is int:
        return st.integers(int(hints.low), int(hints.high or 10**6))
    if annotation is float:
        return st.floats(hints.low, hints.high)
    if annotation is str:
        return st.text(max_size=min(max_length or 30, 30))
    if annotation is bool:
        return st.booleans()
    if annotation is LiveEstimator:  # no document can hold one
        return st.nothing()
    if annotation is Question:  # its fields constrain each other
        texts = st.text(min_size=3, max_size=9)
        choices = st.builds(Choice, text=texts, set=st.tuples(texts))
        return st.builds(Question, text=texts, choices=st.tuples(choices, choices))
    if annotation is FrozenMatrix:
        return st.lists(_FLOAT_PAIRS, max_size=3).map(np.array).map(FrozenMatrix)
    if annotation == tuple[float, float]:
        return st.just((-0.1, 1 / 3))
    if isinstance(annotation, type) and issubclass(annotation, Config):
        return build_config_strategy(annotation)
    if annotation == tuple[Part, ...]:
        return st.lists(st.sampled_from(PARTS), unique=True).map(tuple)
    items = _ITEM_STRATEGIES.get(annotation)
    if items is None and get_origin(get_args(annotation)[0]) is Annotated:  # bounded strings
        items = st.text(max_size=9)
    if items is None and get_origin(get_args(annotation)[0]) is Literal:
        items = st.from_type(get_args(annotation)[0])
    items = build_config_strategy(get_args(annotation)[0]) if items is None else items
    return st.lists(items, min_size=min_length, max_size=max(min_length, 2)).map(tuple)
