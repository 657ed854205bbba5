"""The view state's transitions, with real results and no Qt."""

from copy import replace
from functools import reduce

import pytest

import fdgui
from engine.experiments.runner import ExperimentRunner
from fdgui.figures.view_updates import generate_view_updates
from fdgui.ui.view_state import events
from fdgui.ui.view_state.reducer import reduce_event
from fdgui.ui.view_state.state import PlotSize, SceneKey, ViewState

SCENE = fdgui.experiment()
SCENE_KEY = SceneKey(document_id=0, scene_index=0)
PLOT_SIZE = PlotSize(widget=(700, 500), area=(640, 400))
LARGER_SIZE = PlotSize(widget=(900, 500), area=(840, 400))
RANGES = (0.0, 1.0), (-2.0, 2.0)


def reduce_events(state, *view_events):
    return reduce(reduce_event, view_events, state)


def request_scene(scene=SCENE):
    state = ViewState(scene, SCENE_KEY, PLOT_SIZE)
    return reduce_event(state, events.SceneChanged(scene, SCENE_KEY))


def iter_update_events(request):
    for update in generate_view_updates(request.scene, request.size, ExperimentRunner()):
        yield events.UpdateComputed(request.request_id, update)


def finish_redraw(state):
    request = state.redraw_request
    return reduce_event(state, events.RedrawFinished(request, request.update.redraw(request.size)))


@pytest.fixture(scope="module")
def idle_state():
    state = request_scene()
    return reduce_events(state, *iter_update_events(state.request), events.RequestFinished(1))


def test_finished_request_fills_every_view(idle_state):
    assert (idle_state.request.scene, idle_state.request.size) == (SCENE, PLOT_SIZE.area)
    assert (
        idle_state.main_plot.content.grid.figures[0].marks
        and idle_state.side.plots.grid.figures[0].marks
    )
    assert idle_state.table.rows and idle_state.formula.objective
    assert not idle_state.is_busy


def test_resize_requests_only_a_redraw(idle_state):
    state = reduce_event(idle_state, events.PlotResized(LARGER_SIZE))
    assert state.is_busy and state.redraw_request.size == LARGER_SIZE.area
    state = finish_redraw(state)
    assert not state.is_busy and state.main_plot.size == LARGER_SIZE.area
    assert state.request is idle_state.request and state.side is idle_state.side


def test_resize_before_first_result_is_redrawn_after_it():
    state = reduce_event(request_scene(), events.PlotResized(LARGER_SIZE))
    assert state.redraw_request is None
    state = reduce_event(state, next(iter_update_events(state.request)))
    assert state.redraw_request.size == LARGER_SIZE.area


def test_return_to_displayed_size_discards_redraw(idle_state):
    resized_state = reduce_event(idle_state, events.PlotResized(LARGER_SIZE))
    late_event = events.RedrawFinished(resized_state.redraw_request, idle_state.main_plot.content)
    state = reduce_events(resized_state, events.PlotResized(PLOT_SIZE), late_event)
    assert not state.is_busy and state.main_plot is idle_state.main_plot


def test_margins_are_kept_from_second_redraw_until_widget_is_resized(idle_state):
    state, keep_flags = idle_state, []
    for plot_size in (LARGER_SIZE, LARGER_SIZE._replace(area=(830, 400)), PLOT_SIZE):
        state = finish_redraw(reduce_event(state, events.PlotResized(plot_size)))
        keep_flags.append(state.main_plot.keep_margins)
    assert keep_flags == [False, True, False]


def test_running_study_does_not_show_figures_at_its_outdated_size():
    state = request_scene(fdgui.experiment(view={"repeat": True}))
    main_events = (e for e in iter_update_events(state.request) if e.update.main)
    state = finish_redraw(reduce_events(state, next(main_events), events.PlotResized(LARGER_SIZE)))
    state = reduce_event(state, second_event := next(main_events))
    assert state.main_plot.size == LARGER_SIZE.area
    assert finish_redraw(state).main_plot.update is second_event.update


def test_drag_freezes_requested_ranges_until_it_ends(idle_state):
    state = reduce_events(
        idle_state,
        events.DragStarted(RANGES),
        events.DragStarted(((5, 6), (7, 8))),
        events.SceneChanged(replace(SCENE, seed=5), SCENE_KEY),
    )
    assert (state.request.scene.view.x, state.request.scene.view.y) == RANGES
    assert reduce_event(state, events.DragEnded()).request.scene == replace(SCENE, seed=5)


@pytest.mark.parametrize(
    "event",
    [
        events.SceneChanged(SCENE, SceneKey(0, 1)),
        events.SceneChanged(SCENE, SceneKey(1, 0)),
        events.SceneChanged(fdgui.experiment(task="density"), SCENE_KEY),
    ],
    ids=["scene", "document", "task"],
)
def test_switch_ends_drag(idle_state, event):
    state = reduce_events(idle_state, events.DragStarted(RANGES), event)
    assert state.drag is None and state.request.scene == event.scene


def test_superseded_result_is_shown_but_does_not_finish_request():
    first_state = request_scene()
    state = reduce_events(
        first_state,
        events.SceneChanged(replace(SCENE, seed=5), SCENE_KEY),
        *iter_update_events(first_state.request),
        events.RequestFinished(1),
    )
    assert state.main_plot.content.grid.figures[0].marks and state.is_busy and not state.updates


@pytest.mark.parametrize(
    "event", [events.StopRequested(), events.SceneChanged(SCENE, SceneKey(1, 0))]
)
def test_results_are_ignored_after_stop_or_document_change(event):
    state = request_scene()
    assert reduce_events(state, event, *iter_update_events(state.request)).main_plot is None


def test_stopped_study_stays_paused_until_resumed_or_edited():
    scene = fdgui.experiment(view={"repeat": True})
    state = request_scene(scene)
    study_event = next(e for e in iter_update_events(state.request) if e.update.study)
    state = reduce_events(state, study_event, events.StopRequested())
    assert state.notes[0].text.startswith("Stopped after")
    view_change = events.SceneChanged(fdgui.edited(scene, "view.truth", False), SCENE_KEY)
    assert reduce_event(state, view_change).request.is_paused
    for event in events.ResumeRequested(), events.SceneChanged(replace(scene, seed=5), SCENE_KEY):
        assert not reduce_event(state, event).request.is_paused


def test_slow_request_marks_previous_results_stale_and_error_clears_them(idle_state):
    state = reduce_events(
        idle_state, events.SceneChanged(SCENE, SCENE_KEY), events.ProgressReported(0.5)
    )
    assert state.is_table_stale and state.side.plots.grid.figures[0].message == "Working…"
    state = reduce_event(state, events.RequestFinished(2, "No fit."))
    assert state.main_plot.content.grid.figures[0].message == state.notes[0].text == "No fit."
    assert not (state.snapshot or state.table.rows or state.is_busy or state.fraction_done)
