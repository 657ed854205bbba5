"""Gives all the 3-D plots of the workspace one camera, which is saved in the scene."""

from collections.abc import Sequence
from functools import partial

from fdgui.figures.marks import DEFAULT_CAMERA, Camera
from fdgui.render.grid_view import PlotGridView

from .editor import DocumentEditor


def link_cameras(editor: DocumentEditor, grid_views: Sequence[PlotGridView]) -> None:
    def hold_camera(camera: Camera | None) -> None:
        for grid_view in grid_views:
            for view in grid_view.views:
                view.rotation.hold_camera(camera)

    def save_camera(camera: Camera) -> None:
        hold_camera(None)
        editor.set_camera(camera)

    def reset_camera(grid_view: PlotGridView, view_index: int) -> None:
        if (figure := grid_view.views[view_index].figure) and figure.z:
            editor.set_camera(DEFAULT_CAMERA)

    for grid_view in grid_views:
        grid_view.camera_moved.connect(hold_camera)
        grid_view.camera_released.connect(save_camera)
        grid_view.reset_requested.connect(partial(reset_camera, grid_view))
