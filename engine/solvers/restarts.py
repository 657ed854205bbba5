"""Multi-start optimization: successive halving selects one restart, which runs to convergence."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np

from engine.core.progress import iterate_chunks, track_subtask
from engine.core.sample import Array
from engine.models.normals import BLOCK_SIZE

from .weighted_points import WeightedPoints

# Maps (restarts, k, ...) states to their risks, on a logarithmic scale, and their next states.
StepFunction = Callable[[Array], tuple[Array, Array]]

_ROUNDING_TOLERANCE = 1e-13  # a step with a smaller decrease is discarded
_MAX_FULL_BUDGET_POINTS = 40_000  # above this, `max_iterations` shrinks in proportion
_UNACCELERATED_STEP_COUNT = 32  # the iterations that are displayed individually


class IterativeSolver(NamedTuple):
    """An iterative method whose steps never increase the risk."""

    build_step: Callable[[WeightedPoints, int], StepFunction]  # takes the points and k
    steps_per_round: int  # per round of successive halving
    tolerance: float  # converged when a step decreases the risk by less
    max_iterations: int  # per coreset
    # Replaces the plain step after `_UNACCELERATED_STEP_COUNT` iterations.
    accelerated_step: Callable[[StepFunction, Array], tuple[Array, Array]] | None = None


class SolverTrajectory(NamedTuple):
    """The iterates and the final risk of the best restart."""

    states: list[Array]
    point_counts: list[int]  # for each state, the number of points that it was computed from
    risk: float
    has_converged: bool


def optimize_with_restarts(
    solver: IterativeSolver,
    coresets: Sequence[WeightedPoints],
    initialize_states: Callable[[WeightedPoints], Array],
) -> SolverTrajectory:
    """Select the best restart on `coresets[0]`, then run it to convergence on each coreset."""
    subtask_count = len(coresets) + 2
    with track_subtask(0, subtask_count):
        initial_states = initialize_states(coresets[0])
    step_functions = [solver.build_step(coreset, initial_states.shape[1]) for coreset in coresets]
    with track_subtask(1, subtask_count):
        states, risk = _run_successive_halving(
            solver, step_functions[0], initial_states, len(coresets[0])
        )
    point_counts: list[int] = []
    for index, (coreset, take_step) in enumerate(zip(coresets, step_functions, strict=True)):
        budget_size = max(len(coreset), _MAX_FULL_BUDGET_POINTS)
        coreset_solver = solver._replace(
            # A tight tolerance on the smallest coreset would only fit its sampling noise.
            tolerance=solver.tolerance * (100 if index == 0 and len(coresets) > 1 else 1),
            max_iterations=solver.max_iterations * _MAX_FULL_BUDGET_POINTS // budget_size,
        )
        with track_subtask(index + 2, subtask_count):
            risk, has_converged = _iterate_to_convergence(
                coreset_solver, take_step, states, np.inf if index else risk
            )
        point_counts += [len(coreset)] * (len(states) - len(point_counts))
    return SolverTrajectory(states, point_counts, risk, has_converged)


def _run_successive_halving(
    solver: IterativeSolver, take_step: StepFunction, initial_states: Array, m: int
) -> tuple[list[Array], float]:
    """Return the best restart's states so far, and the risk of its second-to-last state."""
    states = [initial_states]
    risks = [np.full(len(initial_states), np.inf)]  # `risks[i]` is the risk of `states[i - 1]`
    while (restart_count := len(states[-1])) > 1:
        for _ in range(solver.steps_per_round):
            with _track_iteration(len(states)):
                groups = iterate_chunks(restart_count, BLOCK_SIZE // (m * initial_states.shape[1]))
                steps = [take_step(states[-1][group]) for group in groups]
            group_risks, next_states = zip(*steps, strict=True)
            risks.append(np.concatenate(group_risks))
            states.append(np.concatenate(next_states))
        # Restarts that reached the same optimum count once, to keep the retained ones diverse.
        _, ranking = np.unique(np.rint(risks[-1] / solver.tolerance), return_index=True)
        retained_indices = ranking[: (restart_count + 1) // 2]
        states = list(np.array(states)[:, retained_indices])
        risks = list(np.array(risks)[:, retained_indices])
    # Drop any steps that the best restart took after it had converged.
    is_improving = np.diff(np.ravel(risks)) <= -solver.tolerance
    last_index = np.logical_and.accumulate(is_improving).sum()
    return [state[0] for state in states[: last_index + 1]], risks[last_index][0]


def _iterate_to_convergence(
    solver: IterativeSolver, take_step: StepFunction, states: list[Array], previous_risk: float
) -> tuple[float, bool]:
    """Append iterates to `states`; return the final risk and whether the solver converged."""
    for iteration in range(solver.max_iterations):
        with _track_iteration(iteration):
            is_late = iteration > 1 and len(states) > _UNACCELERATED_STEP_COUNT
            if solver.accelerated_step and is_late:
                risks, next_states = solver.accelerated_step(take_step, states[-1][None])
            else:
                risks, next_states = take_step(states[-1][None])
        decrease, previous_risk = previous_risk - risks[0], risks[0]
        if decrease < _ROUNDING_TOLERANCE:
            states.pop()
        if decrease < solver.tolerance:
            return previous_risk, True
        states.append(next_states[0])
    return previous_risk, False


def _track_iteration(iteration: int) -> AbstractContextManager[None]:
    """Track progress for `iteration`. The total is unknown, so the fraction only approaches one."""
    return track_subtask(10**6 * iteration // (iteration + 20), 10**6)
