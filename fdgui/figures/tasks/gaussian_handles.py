"""Drag handles that translate, scale and rotate the components of a Gaussian data source."""

import numpy as np

from engine.core.sample import Array
from engine.sources.gaussians import GaussiansSource
from fdgui.document.schema import Scene
from fdgui.figures.evaluation_grid import compute_span
from fdgui.figures.interaction import Plot, SceneEdits
from fdgui.figures.marks import Line, Mark, Markers
from fdgui.figures.plot_context import add_marks_above
from fdgui.figures.polylines import UNIT_CIRCLE

HANDLE_DISTANCE_SIGMAS = 2  # distance of the axis handles from the mean, in σ
_HANDLE_PREFIX = "gaussian "
_MIN_SIGMA_FRACTION = 0.003  # of the view's width


def can_have_handles(scene: Scene) -> bool:
    data = scene.data
    return (
        isinstance(data, GaussiansSource)
        and not data.get_validation_error(scene.task)
        and not scene.irrelevant
        and scene.is_shown("truth")
        and not scene.view.is_3d(scene.task, data.get_shape(scene.task).input_count)
    )


def add_gaussian_handles(plot: Plot, scene: Scene) -> Plot:
    """Add the handles (not for export). The existing callbacks of `plot` keep working."""
    if not (scene.view.handles and can_have_handles(scene)):
        return plot
    assert isinstance(scene.data, GaussiansSource)
    mixture = scene.data.build_mixture()
    marks: list[Mark] = []
    for index, (mean, covariance) in enumerate(
        zip(mixture.means, mixture.covariances, strict=True)
    ):
        axes = HANDLE_DISTANCE_SIGMAS * _compute_principal_axes(covariance)
        if len(mean) == 1:  # a horizontal bar, at a different height for each component
            height = plot.figure.y.range[1] - compute_span(plot.figure.y.range) * (
                0.2 + 0.07 * index
            )
            mean, axes = np.r_[mean, height], np.c_[axes, 0]
        endpoints = mean + np.vstack([axes, -axes])
        x, y = (mean[:, None] + axes.T @ UNIT_CIRCLE) if len(axes) == 2 else endpoints.T
        handle_positions = np.vstack([mean, endpoints]).T
        colour = f"class{index}" if scene.task == "classification" else "foreground"
        marks += [
            Line(x, y, colour, 2, halo=True),
            Markers(
                handle_positions[0],
                handle_positions[1],
                "foreground",
                "square",
                13,
                handle=f"{_HANDLE_PREFIX}{index}",
            ),
        ]

    def on_drag(handle: str, point_index: int, x: float, y: float) -> SceneEdits:
        if not handle.startswith(_HANDLE_PREFIX):
            other_on_drag = plot.interaction.on_drag
            return other_on_drag(handle, point_index, x, y) if other_on_drag else {}
        index = int(handle.removeprefix(_HANDLE_PREFIX))
        mean, component_path = mixture.means[index], f"data.classes.{index}"
        pointer = np.array([x, y][: len(mean)])
        if point_index == 0:
            return {f"{component_path}.mean": tuple(pointer.tolist())}
        min_sigma = _MIN_SIGMA_FRACTION * compute_span(plot.figure.x.range)
        covariance = _move_axis_endpoint(
            mixture.covariances[index], point_index - 1, pointer - mean, min_sigma
        )
        return {f"{component_path}.covariance": tuple(map(tuple, covariance.tolist()))}

    return add_marks_above(plot, *marks).with_drag(on_drag)


def _compute_principal_axes(covariance: Array) -> Array:
    """Return the principal axes of `covariance` as rows, each one σ long."""
    variances, directions = np.linalg.eigh(covariance)
    return np.asarray((directions * np.sqrt(variances)).T)


def _move_axis_endpoint(
    covariance: Array, endpoint_index: int, offset: Array, min_sigma: float
) -> Array:
    """Return `covariance` with one axis's endpoint moved to `offset` from the mean.

    The other axis rotates to stay orthogonal, and keeps its length.
    """
    variance = max(float(np.linalg.norm(offset)) / HANDLE_DISTANCE_SIGMAS, min_sigma) ** 2
    if len(offset) == 1:
        return np.array([[variance]])
    angle = np.arctan2(offset[1], offset[0])
    direction = np.array([np.cos(angle), np.sin(angle)])
    other_variance = np.linalg.eigvalsh(covariance)[1 - endpoint_index % 2]
    return np.asarray(
        other_variance * np.eye(2) + (variance - other_variance) * np.outer(direction, direction)
    )
