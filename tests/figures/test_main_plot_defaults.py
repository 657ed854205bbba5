"""Decision boundaries, density axes and complexity values of the default plots."""

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

import fdgui
from engine.experiments.runner import ExperimentRunner
from engine.studies.study import Study
from fdgui.figures.marks import Markers
from fdgui.figures.view_updates import generate_view_updates


def draw_main_plot(scene):
    update = next(generate_view_updates(scene, (600, 400), ExperimentRunner()))
    (figure,) = update.main.grid.figures
    (fit_line,) = (mark for mark in figure.marks if mark.role == "fit")
    return figure, fit_line, update.snapshot.sample


def test_neighbour_boundary_follows_the_voronoi_edges_below_the_points():
    learners = [{"family": {"kind": "neighbours", "k": 1}}]
    figure, line, sample = draw_main_plot(
        fdgui.experiment(task="classification", learners=learners)
    )
    vertices = np.column_stack([line.x, line.y])[np.isfinite(line.x)]
    first, second = (cdist(vertices, sample.x[sample.y == c]) for c in (0, 1))
    separations = np.linalg.norm(
        sample.x[sample.y == 0][first.argmin(axis=1)]
        - sample.x[sample.y == 1][second.argmin(axis=1)],
        axis=1,
    )
    bisector_distances = abs(first.min(axis=1) ** 2 - second.min(axis=1) ** 2) / (2 * separations)
    pixel_size = np.ptp(figure.x.range) / 600
    assert np.quantile(bisector_distances, 0.75) < 0.25 * pixel_size
    is_marker = [isinstance(mark, Markers) for mark in figure.marks]
    assert [mark.role for mark in figure.marks].index("fit") < is_marker.index(True)


@pytest.mark.parametrize("outlier", [50, 1e3, 1e5])
def test_density_axis_reaches_the_peak_despite_a_far_outlier(outlier):
    x = np.append(stats.norm.ppf(np.linspace(0.005, 0.995, 100)), outlier)
    learners = [{"family": {"kind": "kde", "bandwidth": 0.4}}]
    data = fdgui.Points.from_arrays(x, task="density")
    figure, line, _ = draw_main_plot(fdgui.experiment(task="density", data=data, learners=learners))
    expected_peak = stats.norm.pdf(0, x, 0.4).mean()
    assert line.y.max() == pytest.approx(expected_peak, rel=0.01)
    assert 0.7 * figure.y.range[1] < expected_peak < figure.y.range[1]


@pytest.mark.parametrize(
    ("family", "value"),
    [({"kind": "polynomial", "degree": 20}, 20), ({"kind": "neighbours", "k": 23}, 23)],
)
def test_complexity_values_of_a_study_include_the_current_model(family, value):
    scene = fdgui.experiment(data={"n": 100}, learners=[{"family": family}])
    values = Study(scene, ExperimentRunner()).list_complexity_values(0)
    assert value in values
    assert len(set(np.sign(np.diff(values)))) == 1
