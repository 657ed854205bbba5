"""The first Markov chain as a `CandidatePath`, for the player to step through."""

from collections.abc import Callable, Sequence

import numpy as np

from engine.core.config import FieldHints, FieldInfo
from engine.core.sample import Sample
from engine.models.base import Model
from engine.selection.principle import CandidatePath

from .chains import Chains

_STEP_FIELD = FieldInfo("step", int, False, FieldHints(0, 1e9), (0, 0))
_CONSECUTIVE_STEP_COUNT = 30
_SPACED_STEP_COUNT = 75


def _list_steps(chains: Chains) -> list[int]:
    last_step = len(chains.states.weights) - 1
    spaced = np.linspace(_CONSECUTIVE_STEP_COUNT, last_step, _SPACED_STEP_COUNT).round()
    return [*range(_CONSECUTIVE_STEP_COUNT), *map(int, spaced)]


def _build_step_models(chains: Chains, estimate: Model) -> list[Model]:
    """Return the first chain's function at each recorded step, but `estimate` at the last."""
    weights = chains.states.weights[_list_steps(chains)[:-1], 0]
    return [*map(chains.target.model.build_model, weights), estimate]


def build_chain_path(
    chains: Chains, estimate: Model, refit: Callable[[Sample], Sequence[Model]]
) -> CandidatePath:
    models = _build_step_models(chains, estimate)
    return CandidatePath(_STEP_FIELD, _list_steps(chains), models, refit, is_iteration=True)
