"""List a fitted model's parameters by name, for export."""

from engine.models.base import Model
from engine.models.parameters import ModelParameter, ParameterContext

_NO_COEFFICIENTS_MESSAGE = (
    "This fit has no list of coefficients in the data's units. Save its fitted values instead."
)
_MEMORY_BASED_MESSAGE = "This fit has no coefficients: it is worked out from the points at each x."


def build_parameter_table(model: Model, context: ParameterContext) -> list[ModelParameter] | str:
    """Return the parameters of `model`, or a message if it has none."""
    if not (parameters := model.list_parameters(context)):
        return _MEMORY_BASED_MESSAGE if model.is_memory_based else _NO_COEFFICIENTS_MESSAGE
    return parameters
