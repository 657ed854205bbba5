"""Fixtures for the rendering tests."""

import pytest

from fdgui.render.plot_view import PlotView
from fdgui.render.theme import LIGHT_THEME


@pytest.fixture
def view(qtbot):
    view = PlotView(LIGHT_THEME)
    qtbot.addWidget(view)
    view.resize(500, 400)
    return view
