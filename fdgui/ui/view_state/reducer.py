"""The pure function that computes the next `ViewState` from an event."""

import math
from collections.abc import Hashable
from copy import replace
from typing import assert_never

from engine.experiments.experiment import Experiment
from fdgui.document.scene_commands import with_axis_ranges
from fdgui.document.schema import Scene
from fdgui.figures.risk_table import ResultNote, ResultTableData
from fdgui.figures.tasks.main_plot import build_message_grid
from fdgui.figures.view_updates import TypesetFormula, ViewUpdate

from . import events
from .state import (
    ActiveDrag,
    ComputeRequest,
    MainPlot,
    PlotSize,
    RedrawRequest,
    SceneKey,
    ViewState,
)

_UPDATE_FIELDS = ("main", "table", "formula", "side", "study")
# Seconds of fitting after which the sample is shown without its fits. After an edit the delay is
# longer, since the previous plot is still relevant and a fit that briefly vanishes would flicker.
_SCENE_PREVIEW_DELAY, _EDIT_PREVIEW_DELAY = 0.02, 0.2


def reduce_event(state: ViewState, event: events.ViewEvent) -> ViewState:
    """Return the state after `event`. An unchanged field keeps its identity, for cheap diffing."""
    state = _apply_event(state, event)
    if state.fraction_done is not None and not state.is_busy:
        return replace(state, fraction_done=None)
    return state


def _apply_event(state: ViewState, event: events.ViewEvent) -> ViewState:
    match event:
        case events.SceneChanged(scene, scene_key):
            preview_delay = _select_preview_delay(state, scene, scene_key)
            return _request_computation(_set_scene(state, scene, scene_key), preview_delay)
        case events.StatusPosted(text):
            return replace(state, status_message=text)
        case events.PlotResized(plot_size):
            return _resize_plot(state, plot_size)
        case events.RangesAdjusted(ranges):
            return replace(state, user_ranges=ranges)
        case events.DragStarted(ranges, on_drag):
            drag = state.drag or ActiveDrag(ranges if state.snapshot else None, on_drag)
            return replace(state, drag=drag)
        case events.DragEnded():
            return _request_computation(replace(state, drag=None)) if state.drag else state
        case events.StopRequested():
            return _stop_computation(state)
        case events.ResumeRequested():
            return _request_computation(replace(state, stopped_study_key=None))
        case events.ProgressReported(fraction_done):
            return _show_progress(state, fraction_done)
        case events.UpdateComputed(request_id, update):
            return _show_update(state, request_id, update)
        case events.PreviewComputed(request_id, update):
            return _show_preview(state, request_id, update)
        case events.RequestFinished(request_id, error_message):
            return _finish_request(state, request_id, error_message)
        case events.RedrawFinished():
            return _show_redrawn_grid(state, event)
        case _:
            assert_never(event)


def _select_preview_delay(state: ViewState, scene: Scene, scene_key: SceneKey) -> float:
    """Return the delay of the preview of `scene`: infinite if its sample is already displayed."""
    if scene_key != state.scene_key:
        return _SCENE_PREVIEW_DELAY
    shown = state.snapshot
    is_shown = shown and (shown.sample_config, shown.repetition) == (
        scene.sample_config,
        scene.repetition,
    )
    return math.inf if is_shown or state.drag else _EDIT_PREVIEW_DELAY


def _set_scene(state: ViewState, scene: Scene, scene_key: SceneKey) -> ViewState:
    if (scene_key, scene.task) != (state.scene_key, state.scene.task):
        state = replace(state, drag=None)  # its frozen ranges belong to the previous plot
    if scene_key.document_id != state.scene_key.document_id:
        state = replace(state, stopped_study_key=None)
    if scene_key != state.scene_key:
        state = _show_side_message(replace(state, last_cancelled_id=state.request_id), " ")
    if state.stopped_study_key not in (None, _build_study_key(scene)):
        state = replace(state, stopped_study_key=None)
    if state.displayed_experiment and not _is_same_data(state.displayed_experiment, scene):
        state = replace(_clear_table_and_formula(state), result_notes=(), displayed_experiment=None)
    return replace(state, scene=scene, scene_key=scene_key)


def _request_computation(state: ViewState, preview_delay: float = math.inf) -> ViewState:
    scene = state.scene
    if state.frozen_ranges:
        scene = with_axis_ranges(scene, state.frozen_ranges)
    request = ComputeRequest(
        request_id=state.request_id + 1,
        document_id=state.scene_key.document_id,
        scene=scene,
        size=state.plot_size.area,
        is_paused=state.stopped_study_key is not None,
        preview_delay=preview_delay,
    )
    return replace(state, request=request, phase="running", updates={}, redraw_request=None)


def _stop_computation(state: ViewState) -> ViewState:
    if state.phase != "running":  # the results are complete, so only a redraw can be pending
        return replace(state, redraw_request=None)
    if "side" not in state.updates:
        state = _show_side_message(state, "Stopped.")
    return replace(
        state,
        phase="stopped",
        last_cancelled_id=state.request_id,
        stopped_study_key=_build_study_key(state.scene) if state.study_result else None,
        redraw_request=None,
    )


def _show_progress(state: ViewState, fraction_done: float) -> ViewState:
    state = replace(state, fraction_done=fraction_done)
    if state.phase != "running":
        return state
    if "side" not in state.updates and not state.frozen_ranges:
        state = _show_side_message(state, "Working…")
    return replace(
        state,
        is_table_stale="table" not in state.updates,
        is_formula_stale="formula" not in state.updates,
    )


def _show_update(state: ViewState, request_id: int, update: ViewUpdate) -> ViewState:
    """Show `update`, even of a superseded request: a drag would otherwise show nothing."""
    if request_id <= state.last_cancelled_id:
        return state
    state = replace(state, snapshot=update.snapshot)
    if request_id == state.request_id:
        new_updates = {name: update for name in _UPDATE_FIELDS if getattr(update, name)}
        state = replace(state, updates={**state.updates, **new_updates})
    if update.main:
        state = _show_main_grid(state, request_id, update)
    if update.side:
        state = replace(state, side=update.side)
    if not _is_same_data(update.snapshot.experiment, state.scene):
        return state
    if update.table:
        table = update.table
        state = replace(state, table=table, result_notes=table.notes, is_table_stale=False)
    if update.formula:
        state = replace(state, formula=update.formula, is_formula_stale=False)
    return replace(state, displayed_experiment=update.snapshot.experiment)


def _show_preview(state: ViewState, request_id: int, update: ViewUpdate) -> ViewState:
    """Show `update`, but omit it from `updates`, so that it is neither exported nor redrawn."""
    assert update.main
    if request_id < state.request_id or request_id <= state.last_cancelled_id:
        return state
    main_plot = MainPlot(update.main, request_id, update, is_preview=True)
    state = _clear_table_and_formula(state)  # they describe fits that are no longer shown
    return replace(state, snapshot=update.snapshot, main_plot=main_plot, result_notes=())


def _show_main_grid(state: ViewState, request_id: int, update: ViewUpdate) -> ViewState:
    assert state.request and update.main
    if request_id < state.request_id:
        # A superseded figure must not undo a pan or zoom made since it was requested.
        keep_ranges = state.scene.view.x is not None
        main_plot = MainPlot(update.main, request_id, update, keep_ranges=keep_ranges)
        return replace(state, main_plot=main_plot)
    size = state.request.size
    shown = state.main_plot
    is_first = not shown or shown.request_id != request_id or shown.is_preview
    # A running study keeps drawing at the requested size. After a resize, alternating those
    # figures with their redrawn versions would flicker.
    if is_first or size == state.plot_size.area:
        state = replace(state, main_plot=MainPlot(update.main, request_id, update, size))
    return _request_redraw(replace(state, redraw_count=0))


def _resize_plot(state: ViewState, plot_size: PlotSize) -> ViewState:
    if plot_size == state.plot_size:
        return state
    redraw_count = state.redraw_count if plot_size.widget == state.plot_size.widget else 0
    return _request_redraw(replace(state, plot_size=plot_size, redraw_count=redraw_count))


def _request_redraw(state: ViewState) -> ViewState:
    """Request a redraw unless the latest main update is displayed at the data area's size."""
    update, size = state.updates.get("main"), state.plot_size.area
    main_plot, pending = state.main_plot, state.redraw_request
    if not (state.request and update and main_plot):
        return state
    if main_plot.update is update and main_plot.size == size:
        return replace(state, redraw_request=None)
    if pending and pending.update is update and pending.size == size:
        return state
    return replace(state, redraw_request=RedrawRequest(state.request, update, size))


def _show_redrawn_grid(state: ViewState, event: events.RedrawFinished) -> ViewState:
    """Show the redrawn figure, even at a superseded size: a window resize then looks continuous.

    The figure depends on the area's size, and through its tick labels and legend the size depends
    on the figure, so the two could alternate forever. From the second consecutive redraw the
    margins may only grow, so the size reaches a fixed point.
    """
    finished, pending = event.redraw_request, state.redraw_request
    if not pending or finished.request is not pending.request:
        return state
    main_plot = MainPlot(
        event.content,
        state.request_id,
        finished.update,
        finished.size,
        keep_margins=state.redraw_count > 0,
    )
    return _request_redraw(replace(state, main_plot=main_plot, redraw_count=state.redraw_count + 1))


def _finish_request(state: ViewState, request_id: int, error_message: str) -> ViewState:
    if request_id < state.request_id or request_id <= state.last_cancelled_id:
        return state
    state = replace(state, phase="idle" if state.stopped_study_key is None else "stopped")
    if not error_message:
        return state
    state = replace(state, result_notes=(ResultNote(error_message, is_refusal=True),))
    if "table" not in state.updates:
        state = _clear_table_and_formula(state)
    if "main" in state.updates:  # the main plot remains valid
        return _show_side_message(state, error_message)
    main_plot = MainPlot(build_message_grid(error_message), request_id)
    return _show_side_message(replace(state, snapshot=None, main_plot=main_plot), " ")


def _clear_table_and_formula(state: ViewState) -> ViewState:
    return replace(state, table=ResultTableData(), formula=TypesetFormula())


def _show_side_message(state: ViewState, text: str) -> ViewState:
    side = state.side._replace(plots=build_message_grid(text), freezes_axes=False)
    return replace(state, side=side)


def _is_same_data(first: Experiment, second: Experiment) -> bool:
    """Return whether the data differ at most in a generator's parameters, as during a drag."""
    is_same_kind = (first.task, type(first.data)) == (second.task, type(second.data))
    return is_same_kind and (not first.sample_config.is_real or first.data == second.data)


def _build_study_key(scene: Scene) -> Hashable:
    learners = tuple(learner.strip_name() for learner in scene.learners)
    return scene.view.repeat, scene.sample_config, learners, scene.contest, scene.study
