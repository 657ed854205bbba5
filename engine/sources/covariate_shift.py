"""Test distributions: the p(x) under which the true risk is computed, if not that of the sample."""

from typing import Annotated

from engine.core.config import Param, TaggedConfig

from .input_distributions import NormalInputs, UniformInputs
from .synthetic import MAX_COORDINATE, MIN_WIDTH


def _declare_position(label: str, help: str) -> object:
    return Param(-MAX_COORDINATE, MAX_COORDINATE, label=label, slider=(-1, 2), rare=True, help=help)


class UnshiftedInputs(TaggedConfig, tag="same"):
    """New inputs have the same distribution as the training inputs."""

    title = "Same as training"


class ShiftedUniformInputs(UniformInputs, tag="uniform"):
    """Covariate shift: new inputs are uniform on a range of their own."""

    low: Annotated[float, _declare_position("Test low", "The minimum of a new x.")] = 0.5
    high: Annotated[float, _declare_position("Test high", "The maximum of a new x.")] = 1.25


class ShiftedNormalInputs(NormalInputs, tag="normal"):
    """Covariate shift: new inputs are normal, with a mean and a spread of their own."""

    mean: Annotated[float, _declare_position("Test mean", "The mean of a new x.")] = 0.9
    sigma: Annotated[
        float,
        Param(
            MIN_WIDTH, MAX_COORDINATE, label="Test σ", log=True, slider=(0.02, 2), rare=True,
            help="The standard deviation of a new x.",
        ),
    ] = 0.1  # fmt: skip


AnyTestInputs = UnshiftedInputs | ShiftedUniformInputs | ShiftedNormalInputs
