"""Mouse and keyboard handling, signals and layout of the plot view."""

from copy import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication, QToolButton

from fdgui.figures.interaction import Interaction
from fdgui.figures.marks import Axis, Figure, Markers, ReferenceLine
from fdgui.render.plot_view import PlotView
from fdgui.render.theme import LIGHT_THEME

LEFT_BUTTON = Qt.MouseButton.LeftButton
EMPTY_FIGURE = Figure(Axis("x", (0, 10)), Axis("y", (0, 1)))
CENTRE_POINTS = Markers(
    np.array([2.0, 5]), np.array([0.5, 0.5]), "learner0", size=12, handle="centres"
)


@pytest.fixture
def view(qtbot):
    view = PlotView(LIGHT_THEME)
    qtbot.addWidget(view)
    view.resize(500, 400)
    view.show_figure(EMPTY_FIGURE)
    with qtbot.waitExposed(view):
        view.show()
    return view


def record_emissions(signal):
    calls = []
    signal.connect(lambda *values: calls.append(values))
    return calls


def start_drag(qtbot, view, start, end):
    qtbot.mousePress(view.viewport(), LEFT_BUTTON, pos=start)
    qtbot.mouseMove(view.viewport(), end)


def send_wheel_event(view, pixel, notches):
    angle_delta, modifiers = QPoint(0, 120 * notches), Qt.KeyboardModifier.NoModifier
    position, phase = QPointF(pixel), Qt.ScrollPhase.NoScrollPhase
    event = QWheelEvent(
        position, position, QPoint(), angle_delta, Qt.MouseButton.NoButton, modifiers, phase, False
    )
    QApplication.sendEvent(view.viewport(), event)


def read_pixel_colour(view, pixel):
    return view.grab().toImage().pixelColor(pixel)


def measure_axis_spans(view):
    return np.diff(view.get_ranges()).ravel()


@pytest.mark.parametrize("x", [Axis("x", (0, 10)), Axis("λ", (100, 0.01), log=True)])
def test_drag_pans_data_with_pointer(qtbot, view, x):
    view.show_figure(replace(EMPTY_FIGURE, x=x))
    moves, clicks = record_emissions(view.ranges_changed), record_emissions(view.clicked)
    end = view.map_to_pixel(3, 0.5) + QPoint(60, -40)
    start_drag(qtbot, view, view.map_to_pixel(3, 0.5), end)
    view.show_figure(replace(EMPTY_FIGURE, x=x))  # a stale update with the pre-drag ranges
    qtbot.mouseRelease(view.viewport(), LEFT_BUTTON, pos=end)
    assert view.map_to_pixel(3, 0.5) == end
    assert moves == [(view.get_ranges(),)] and not clicks


def test_wheel_zooms_around_pointer_and_keep_ranges_preserves_zoom(view):
    pixel = view.map_to_pixel(2, 0.7)
    send_wheel_event(view, pixel, 2)
    assert measure_axis_spans(view) == pytest.approx([6.4, 0.64])
    assert (view.map_to_pixel(2, 0.7) - pixel).manhattanLength() <= 2
    zoomed_ranges = view.get_ranges()
    view.show_figure(EMPTY_FIGURE, keep_ranges=True)
    assert view.get_ranges() == zoomed_ranges
    view.show_figure(EMPTY_FIGURE)
    assert view.get_ranges() == ((0, 10), (0, 1))


@pytest.mark.parametrize("notches", [5, -5])
@pytest.mark.parametrize(
    "x", [Axis("x", (0, 10)), Axis("x", (1e9, 1e9 + 1)), Axis("x", (1e-6, 1), log=True)]
)
def test_zoom_is_bounded_when_figures_adopt_emitted_ranges(view, x, notches):
    view.show_figure(replace(EMPTY_FIGURE, x=x))
    view.ranges_changed.connect(
        lambda ranges: view.show_figure(Figure(replace(x, range=ranges[0]), Axis("y", ranges[1])))
    )
    moves = record_emissions(view.ranges_changed)
    for _ in range(20):
        send_wheel_event(view, QPoint(300, 200), notches)
    assert 0 < len(moves) < 20
    assert 1e-6 <= measure_axis_spans(view)[1] <= 1e3 and 0 < measure_axis_spans(view)[0] < 1e101


@pytest.mark.parametrize(
    ("key", "ranges"),
    [
        (Qt.Key.Key_Right, (1, 11, 0, 1)),
        (Qt.Key.Key_Left, (-1, 9, 0, 1)),
        (Qt.Key.Key_Up, (0, 10, 0.1, 1.1)),
        (Qt.Key.Key_Down, (0, 10, -0.1, 0.9)),
        (Qt.Key.Key_Plus, (1, 9, 0.1, 0.9)),
        (Qt.Key.Key_Minus, (-1.25, 11.25, -0.125, 1.125)),
    ],
)
def test_keys_pan_and_zoom(qtbot, view, key, ranges):
    moves = record_emissions(view.ranges_changed)
    qtbot.keyClick(view, key)
    assert np.ravel(moves) == pytest.approx(ranges)


def test_button_home_key_and_double_click_request_reset(qtbot, view):
    resets, button = record_emissions(view.reset_requested), view.findChild(QToolButton)
    assert not button.isVisible()
    view.set_reset_button_visible(True)
    assert button.isVisible() and view.rect().contains(button.geometry())
    qtbot.mouseClick(button, LEFT_BUTTON)
    qtbot.keyClick(view, Qt.Key.Key_Home)
    qtbot.mouseDClick(view.viewport(), LEFT_BUTTON, pos=view.map_to_pixel(5, 0.5))
    assert len(resets) == 3


def test_clicked_is_emitted_only_for_left_click_in_data_area(qtbot, view):
    clicks = record_emissions(view.clicked)
    qtbot.mouseClick(view.viewport(), LEFT_BUTTON, pos=QPoint(3, 200))
    qtbot.mouseClick(view.viewport(), Qt.MouseButton.RightButton, pos=view.map_to_pixel(5, 0.5))
    qtbot.mouseClick(view.viewport(), LEFT_BUTTON, pos=view.map_to_pixel(7, 0.25))
    assert clicks == [(pytest.approx(7, abs=0.03), pytest.approx(0.25, abs=0.003))]
    assert QApplication.activePopupWidget() is None


def test_dragged_point_tracks_pointer_across_figure_updates(qtbot, view):
    figure = replace(EMPTY_FIGURE, marks=(CENTRE_POINTS,))
    view.show_figure(figure)
    moves, releases = record_emissions(view.handle_moved), record_emissions(view.handle_released)
    start, end = view.map_to_pixel(5, 0.5), view.map_to_pixel(7, 0.9)
    start_drag(qtbot, view, start, end)
    assert moves == [("centres", 1, pytest.approx(7, abs=0.03), pytest.approx(0.9, abs=0.003))]
    assert (
        read_pixel_colour(view, end)
        == LIGHT_THEME.get_colour("learner0")
        != read_pixel_colour(view, start)
    )
    updated_figure = replace(figure, marks=(replace(CENTRE_POINTS),))
    view.show_figure(updated_figure)
    assert (
        read_pixel_colour(view, end) == LIGHT_THEME.get_colour("learner0")
        and view.figure is updated_figure
    )
    qtbot.mouseRelease(view.viewport(), LEFT_BUTTON, pos=end)
    assert releases == [("centres",)] and view.get_ranges() == ((0, 10), (0, 1))
    assert read_pixel_colour(view, start) == LIGHT_THEME.get_colour("learner0")


def test_dragged_guide_is_clamped_to_view(qtbot, view):
    view.show_figure(
        replace(EMPTY_FIGURE, marks=(ReferenceLine(4, "foreground", handle="cursor"),))
    )
    moves = record_emissions(view.handle_moved)
    start_drag(qtbot, view, view.map_to_pixel(4, 0.5), QPoint(2, 200))
    qtbot.mouseRelease(view.viewport(), LEFT_BUTTON, pos=QPoint(2, 200))
    assert [move[:3] for move in moves] == [("cursor", 0, 0)]


def test_cursor_shape_indicates_draggable_marks(qtbot, view):
    guides = (
        ReferenceLine(8, "foreground", handle="a"),
        ReferenceLine(0.2, "foreground", False, handle="b"),
        ReferenceLine(9, "foreground"),
    )
    view.show_figure(replace(EMPTY_FIGURE, marks=(CENTRE_POINTS, *guides)))
    for point, expected_shape in {
        (2, 0.5): Qt.CursorShape.OpenHandCursor,
        (8, 0.7): Qt.CursorShape.SizeHorCursor,
        (3, 0.2): Qt.CursorShape.SizeVerCursor,
        (9, 0.7): Qt.CursorShape.ArrowCursor,
    }.items():
        qtbot.mouseMove(view.viewport(), view.map_to_pixel(*point))
        assert view.viewport().cursor().shape() == expected_shape


def test_readout_appears_only_over_data_area(qtbot, view):
    readout_calls = []
    qtbot.mouseMove(view.viewport(), QPoint(2, 2))
    interaction = Interaction(
        lambda *point: readout_calls.append(point) or [("foreground", "Here")]
    )
    view.show_figure(EMPTY_FIGURE, interaction=interaction)
    baseline_image = view.grab().toImage()
    qtbot.mouseMove(view.viewport(), view.map_to_pixel(9.9, 0.02))
    assert view.grab().toImage() != baseline_image
    assert readout_calls[-1] == pytest.approx((9.9, 0.02), abs=0.03)
    qtbot.mouseMove(view.viewport(), QPoint(3, 3))
    assert view.grab().toImage() == baseline_image


def test_figure_update_triggers_single_paint(qtbot, view):
    qtbot.wait(20)
    paints = record_emissions(view.painted)
    view.show_figure(
        Figure(Axis("x", (0, 1)), Axis("y", (0, 12345)), (CENTRE_POINTS,), "New layout")
    )
    qtbot.wait(40)
    assert len(paints) == 1


def test_area_resized_is_emitted_only_when_size_changes(view):
    sizes = []
    view.area_resized.connect(lambda: sizes.append(view.get_area_size()))
    view.show_figure(replace(EMPTY_FIGURE, y=Axis("y", (-3, 20))))
    assert not sizes
    view.show_figure(replace(EMPTY_FIGURE, title="Takes room"))
    view.resize(600, 400)
    view.set_font_scale(1.5)
    assert len(set(sizes)) == len(sizes) == 3


def test_area_size_is_available_before_show(qtbot):
    view = PlotView(LIGHT_THEME)
    qtbot.addWidget(view)
    view.resize(900, 300)
    estimate = view.get_area_size()
    view.show_figure(
        replace(EMPTY_FIGURE, title="Title", marks=(replace(CENTRE_POINTS, legend="Centres"),))
    )
    assert view.get_area_size() == estimate and 800 < estimate[0] < 900


def test_rendering_is_independent_of_previous_zoom(qtbot, view):
    figure = replace(EMPTY_FIGURE, marks=(CENTRE_POINTS,), equal_scales=True)
    view.show_figure(figure)
    initial_image = view.grab().toImage()
    for _ in range(30):
        qtbot.keyClick(view, Qt.Key.Key_Plus)
    view.grab()
    view.show_figure(figure)
    assert view.grab().toImage() == initial_image
