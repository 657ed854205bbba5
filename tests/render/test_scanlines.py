"""Scanline filling, against point-in-polygon tests of the pixel centres."""

import numpy as np
import pytest
from scipy.spatial import Delaunay

from fdgui.render.space.scanlines import fill_polygons

HEIGHT, WIDTH = 70, 90
PIXEL_CENTRES = np.stack(np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT)), axis=-1) + 0.5


@pytest.mark.parametrize("point_count", [5, 3000])  # the larger takes several chunks
def test_triangulation_is_filled_without_gaps_and_clipped(point_count):
    points = np.random.default_rng(0).uniform(-15, 100, (point_count, 2))
    triangulation, image = Delaunay(points), np.full((HEIGHT, WIDTH), -1)
    vertices = (points @ [1, 1j])[triangulation.simplices[:, [0, 1, 2, 2]]]
    fill_polygons(image, vertices, np.arange(len(vertices)))
    np.testing.assert_array_equal(image, triangulation.find_simplex(PIXEL_CENTRES))


def test_later_polygons_cover_earlier_ones():
    square = np.array([0, 20, 20 + 20j, 20j])
    image, expected = np.zeros((2, HEIGHT, WIDTH), int)
    fill_polygons(image, np.array([square, square + 10 + 5j, square * 0]), np.array([1, 2, 3]))
    expected[:20, :20], expected[5:25, 10:30] = 1, 2
    np.testing.assert_array_equal(image, expected)
