"""The geometry of 3-D figures: meshes, painting order and hidden points."""

import numpy as np
import pytest
from pytest import approx

from fdgui.figures.marks import Axis, Camera, Surface
from fdgui.render.space.height_field import HeightField
from fdgui.render.space.mesh import build_mesh
from fdgui.render.space.projection import SpaceProjection

NODES = np.linspace(0, 1, 41)
X, Y = np.meshgrid(NODES, NODES)
UNIT_AXES = (Axis("", (0, 1)),) * 3


def create_field(*layers):
    return HeightField(Surface(NODES, NODES, np.dstack(layers), ()), UNIT_AXES)


def create_projection(azimuth, elevation):
    return SpaceProjection.fit_area(Camera(azimuth, elevation), 0j, 400 + 300j)


def compute_floor_areas(mesh):
    """Return each polygon's area by the shoelace formula, from the vertices that are painted."""
    polygons = (v[:, :2].T for v in mesh.polygons.vertices)
    return np.array([x @ np.roll(y, -1) - y @ np.roll(x, -1) for x, y in polygons]) / 2


def test_layers_tile_the_floor_along_their_exact_borders():
    # The third layer is on top where x < 0.31 and y < 0.31; the others meet on the diagonal.
    mesh = build_mesh(create_field(X, Y, np.full_like(X, 0.31)), 40)
    areas = np.bincount(mesh.polygons.layers, compute_floor_areas(mesh))
    assert areas == approx([(1 - 0.31**2) / 2, (1 - 0.31**2) / 2, 0.31**2])


def test_surface_is_cut_at_the_limits_of_the_vertical_axis():
    mesh = build_mesh(create_field(3 * X - 1), 40)
    assert compute_floor_areas(mesh).sum() == approx(1 / 3)
    heights = mesh.polygons.vertices[..., 2]
    assert (heights.min(), heights.max()) == approx((0, 1))


def test_surface_is_cut_at_the_edges_of_a_narrower_floor():
    axes = Axis("", (0.21, 0.63)), *UNIT_AXES[1:]
    mesh = build_mesh(HeightField(Surface(NODES, NODES, X[..., None], ()), axes), 40)
    assert compute_floor_areas(mesh).sum() == approx(1)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 7])
def test_surface_outside_the_box_has_no_polygons(value):
    assert len(build_mesh(create_field(np.full_like(X, value)), 40).polygons.vertices) == 0


@pytest.mark.parametrize("azimuth", [-150, -60, 0, 30, 90, 135])
def test_cells_on_a_line_of_sight_are_painted_from_back_to_front(azimuth):
    mesh, direction = (
        build_mesh(create_field(X * Y), 40),
        create_projection(azimuth, 20).view_direction,
    )
    ranks = np.empty((40, 40))
    order = mesh.sort_back_to_front(direction)
    ranks[mesh.rows[order], mesh.columns[order]] = np.arange(len(order))
    columns, rows = (40 * (0.51 + np.outer(direction[:2], np.linspace(-0.4, 0.4, 99)))).astype(int)
    assert (np.diff(ranks[rows, columns]) >= 0).all()


def test_plane_hides_the_points_whose_ray_meets_it_inside_the_box():
    points = np.random.default_rng(0).random((500, 3))
    direction = create_projection(30, 28).view_direction
    intersections = points + ((0.5 - points[:, 2]) / direction[2])[:, None] * direction
    edge_distances = 0.5 - abs(intersections[:, :2] - 0.5).max(axis=1)
    expected = (points[:, 2] < 0.5) & (edge_distances > 0)
    is_clear_case = (abs(points[:, 2] - 0.5) > 0.01) & (abs(edge_distances) > 0.02)
    is_hidden = create_field(np.full_like(X, 0.5)).find_hidden(points, direction)
    assert expected.sum() > 50
    assert (is_hidden == expected)[is_clear_case].all()


def test_hill_hides_its_far_slope():
    field = create_field(np.exp(-((X - 0.5) ** 2 + (Y - 0.5) ** 2) / 0.02))
    x, y = np.full(2, 0.5), np.array([0.4, 0.6])
    points = np.column_stack([x, y, field.interpolate_heights(x, y)])
    for azimuth, expected in ((0, [False, True]), (180, [True, False])):
        direction = create_projection(azimuth, 20).view_direction
        assert field.find_hidden(points, direction).tolist() == expected


def test_point_at_the_edge_of_the_finite_region_stays_on_the_surface():
    field = create_field(np.where(X <= 0.5, 0.8, -np.inf))
    assert field.interpolate_heights(np.array([0.51]), np.array([0.3])) == approx(0.8)


def test_projection_is_not_mirrored():
    origin, x_end, y_end, z_end = create_projection(0, 30).to_pixels(np.eye(4, 3, -1))
    assert x_end.real > origin.real
    assert y_end.imag < origin.imag and z_end.imag < origin.imag
