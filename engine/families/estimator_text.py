"""Convert between scikit-learn estimators and text such as `make_pipeline(PCA(), SVC(C=10))`.

The text is parsed and never evaluated: it can name only what `estimator_allow_list` has.
"""

import ast
import math
import re
from difflib import get_close_matches
from functools import lru_cache
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from engine.core.errors import Refusal
from engine.core.sample import SampleShape

from .estimator_allow_list import (
    ALLOWED_ESTIMATORS,
    CHOICE_PARAMETERS,
    NUMBER_LIMITS,
    AllowedEstimator,
)

MAX_TEXT_LENGTH = 1000
MAX_STEPS = 5
MAX_LAYERS = 4
MAX_FEATURES = 5000
MAX_FEATURE_VALUES = 50_000_000
MAX_LEAVES = 10_000_000  # of an ensemble, at up to 200 bytes each
_WORD_PATTERN = re.compile(r"[a-z][a-z0-9_-]{0,39}")
_SYNTAX_MESSAGE = (
    "Write an estimator as in Python, with named parameters: SVC(C=10), or "
    "make_pipeline(StandardScaler(), SVC())."
)


class Step(NamedTuple):
    """An estimator on the allow-list, and the parameters that differ from its defaults."""

    name: str
    parameters: dict[str, Any]

    @property
    def entry(self) -> AllowedEstimator:
        return ALLOWED_ESTIMATORS[self.name]

    def get_class(self) -> Any:
        return getattr(import_module(f"sklearn.{self.entry.module}"), self.name)

    def format_call(self) -> str:
        return f"{self.name}({', '.join(f'{k}={v!r}' for k, v in self.parameters.items())})"


@lru_cache(64)
def parse_steps(text: str) -> tuple[Step, ...]:
    """Return the steps that `text` names. Raise `Refusal` if anything in it is not allowed."""
    try:
        node = ast.parse(text.strip()[:MAX_TEXT_LENGTH], mode="eval").body
        match node:
            case ast.Call(ast.Name("make_pipeline"), [_, *_] as calls, []):
                steps = tuple(map(_parse_call, calls))
            case _:
                steps = (_parse_call(node),)
    except Refusal:
        raise
    except SyntaxError, ValueError, TypeError, RecursionError, MemoryError:
        raise Refusal(_SYNTAX_MESSAGE) from None
    _check_steps(steps)
    return steps


def _parse_call(node: ast.expr) -> Step:
    match node:
        case ast.Name(name):
            return Step(name, {})
        case ast.Call(ast.Name(name), [], keywords):
            return Step(name, {str(word.arg): ast.literal_eval(word.value) for word in keywords})
    raise Refusal(_SYNTAX_MESSAGE)


def _check_steps(steps: tuple[Step, ...]) -> None:
    for step in steps:
        if step.name not in ALLOWED_ESTIMATORS:
            matches = get_close_matches(step.name, ALLOWED_ESTIMATORS, 1, 0.75)
            hint = f" Did you mean {matches[0]}?" if matches else ""
            raise Refusal(f"{step.name} is not an estimator that a document may name.{hint}")
        for name, value in step.parameters.items():
            check_parameter(name, value)
    roles = [step.entry.role == "transformer" for step in steps]
    if len(steps) > MAX_STEPS or roles != [True] * (len(steps) - 1) + [False]:
        raise Refusal(
            f"A pipeline has up to {MAX_STEPS - 1} transformers, then a regressor or classifier."
        )


def check_parameter(name: str, value: object) -> None:
    if name not in NUMBER_LIMITS and name not in CHOICE_PARAMETERS:
        raise Refusal(f"`{name}` is not a parameter that a document may set.")
    if value is None or (isinstance(value, str) and _WORD_PATTERN.fullmatch(value)):
        return
    if name in CHOICE_PARAMETERS:
        if not isinstance(value, bool):
            raise Refusal(f"`{name}` must be True, False, None or one lower-case word.")
        return
    low, high = NUMBER_LIMITS[name]
    has_layers = name == "hidden_layer_sizes" and isinstance(value, tuple | list)
    numbers: Any = value if has_layers else [value]
    if not all(isinstance(number, int | float) and low <= number <= high for number in numbers):
        raise Refusal(f"`{name}` must be a number from {low:g} to {high:g}.")
    if len(numbers) > MAX_LAYERS:
        raise Refusal(f"`{name}` may have up to {MAX_LAYERS} layers.")


def get_size_error(steps: tuple[Step, ...], shape: SampleShape) -> str | None:
    """Return why `steps` would need too much time or memory for `shape`, or None."""
    feature_count = shape.input_count
    for step in steps:
        if shape.n > step.entry.max_points:
            return f"{step.name} takes up to {step.entry.max_points:,} points here."
        sizes = {key: int(n) for key, n in step.parameters.items() if isinstance(n, int | float)}
        if step.entry.module == "ensemble":
            tree_count = sizes.get("n_estimators", sizes.get("max_iter", 100))
            is_capped = "Hist" in step.name and "max_leaf_nodes" not in step.parameters
            if not is_capped and tree_count * shape.n > MAX_LEAVES:
                return f"{step.name} takes up to {MAX_LEAVES // shape.n:,} trees for this sample."
        if step.name == "PolynomialFeatures":
            feature_count = math.comb(feature_count + sizes.get("degree", 2), feature_count)
        elif step.name == "SplineTransformer":
            feature_count *= sizes.get("n_knots", 5) + sizes.get("degree", 3) - 1
        if feature_count > (limit := min(MAX_FEATURES, MAX_FEATURE_VALUES // max(shape.n, 1))):
            return f"{step.name} would make {feature_count:,} features, and the limit is {limit:,}."
    return None


def build_estimator(steps: tuple[Step, ...]) -> Any:
    from sklearn.pipeline import make_pipeline

    estimators = [step.get_class()(**step.parameters) for step in steps]
    return make_pipeline(*estimators) if len(estimators) > 1 else estimators[0]


def format_estimator(estimator: Any) -> str:
    """Return the text of a live `estimator`. Raise `Refusal` if a document may not name it."""
    from sklearn.pipeline import Pipeline

    is_pipeline = type(estimator) is Pipeline
    parts = [part for _, part in estimator.steps] if is_pipeline else [estimator]
    calls = [_describe_estimator(part).format_call() for part in parts]
    text = f"make_pipeline({', '.join(calls)})" if len(calls) > 1 else calls[0]
    if len(text) > MAX_TEXT_LENGTH:
        raise Refusal(f"Its text would be longer than {MAX_TEXT_LENGTH:,} characters.")
    parse_steps(text)
    return text


def _describe_estimator(estimator: Any) -> Step:
    step = Step(type(estimator).__name__, {})
    if step.name not in ALLOWED_ESTIMATORS or type(estimator) is not step.get_class():
        raise Refusal(f"{step.name} is not an estimator that a document may name.")
    defaults = step.get_class()().get_params(deep=False)
    for name, value in estimator.get_params(deep=False).items():
        value = value.item() if isinstance(value, np.generic) else value
        if repr(value) != repr(defaults[name]):
            check_parameter(name, value)
            step.parameters[name] = value
    return step
