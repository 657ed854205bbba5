"""Default ranges, shared precision, formula symbols, and filtered steps."""

import math
import re

import numpy as np
import pytest
from scipy import ndimage, stats

from engine.core.smoothing import blur_grid
from engine.experiments.runner import ExperimentRunner
from engine.selection.cross_validation import Estimate
from fdgui import experiment
from fdgui.figures.formula_symbols import parse_symbol
from fdgui.figures.marks import Line, Surface
from fdgui.figures.panel_titles import RiskTerm, format_risk_terms
from fdgui.figures.typesetting import join_plain_text
from fdgui.figures.view_updates import generate_view_updates


def get_last_update(field_name, **fields):
    updates = generate_view_updates(experiment(**fields), (600, 400), ExperimentRunner())
    return [value for update in updates if (value := getattr(update, field_name))][-1]


def draw_figures(**fields):
    return get_last_update("main", **fields).grid.figures


@pytest.mark.parametrize("seed", range(1, 5))
def test_density_tails_stay_in_view_for_a_small_sample(seed):
    (figure,) = draw_figures(task="density", data={"kind": "normal", "n": 10}, seed=seed)
    assert (stats.norm.pdf(figure.x.range) < 0.03 * stats.norm.pdf(0)).all()


def test_shared_ranges_crop_no_point():
    for figure in draw_figures(view={"vary": "seed", "values": list(range(1, 9))}):
        (markers,) = (mark for mark in figure.marks if mark.role == "sample")
        assert figure.y.range[0] < markers.y.min() and markers.y.max() < figure.y.range[1]


@pytest.mark.parametrize(
    ("risks", "expected"),
    [
        ([(0.0704, 0), (0.107, 0), (0.266, 0)], ["0.070", "0.107", "0.266"]),
        ([(0.14, 0), (0.158, 0.001)], ["0.14", "0.16"]),
        ([(1.23e-4, 0), (0.2, 0), (0.3, 0), (1234, 0)], ["0.000123", "0.200", "0.300", "1230"]),
        ([(0, 0), (math.inf, 0)], ["0", "∞"]),
    ],
)
def test_panel_risks_share_their_decimal_places(risks, expected):
    texts = format_risk_terms([[RiskTerm("R =", Estimate(*risk))] for risk in risks])
    assert texts == [f"R = {text}" for text in expected]


def test_repeated_histograms_are_titled_with_their_squared_errors():
    figures = draw_figures(
        task="density",
        learners=[{"family": {"kind": "histogram", "bins": bins}} for bins in (5, 30)],
        view={"repeat": True, "layout": "grid"},
        study={"repeats": 3},
    )
    for figure in figures:
        assert re.fullmatch(r"median ∫\(f − p\)² = 0\.\d+", figure.panel_title.risks)


@pytest.mark.parametrize(
    ("label", "expected"),
    [("t", "t"), ("t (s)", "t"), (r"Angle $\theta$ [rad]", "θ"), ("Time", ""), ("$a+b$", "")],
)
def test_parse_symbol(label, expected):
    assert parse_symbol(label) == expected


def test_formulas_use_the_symbols_of_the_axes():
    formula = get_last_update("formula", labels={"x": "Time $t$", "y": "v"})
    objective, equation = map(join_plain_text, formula)
    assert "𝑣_i" in objective and "f(𝑡_i)" in objective
    assert equation.startswith("𝑣 = ") and "𝑡³" in equation and "x" not in equation


@pytest.mark.parametrize(
    ("fields", "expected_title", "expected_legend"),
    [
        ({"labels": {"x": "Time $t$ (s)"}}, "g(t) = sin(2πt),", "Truth g(t)"),
        ({"labels": {"x": "t"}, "data": {"formula": "exp(x)"}}, "g(t) = exp(t),", "Truth g(t)"),
        ({"labels": {"x": "t"}, "task": "density"}, "Gaussians,", "Truth p(t)"),
        ({"labels": {"x": "t"}, "learners": [{"name": "x fit"}]}, "g(t) = ", "x fit"),
        ({"labels": {"x": "t", "title": "f(x)", "truth": "g(x)"}}, "f(x)", "g(x)"),
        ({"labels": {"x": "n"}}, "g(x) = sin(2πx),", "Truth g(x)"),
        ({"labels": {"x": "u"}, "data": {"formula": "x1 + x2"}}, "g(x) = u + x₂,", "Truth g(x)"),
    ],
)
def test_title_and_legend_use_the_symbols_of_the_axes(fields, expected_title, expected_legend):
    (figure,) = draw_figures(**fields)
    assert figure.title.startswith(expected_title)
    assert expected_legend in {mark.legend for mark in figure.marks}


def test_objective_keeps_x_if_the_symbol_has_another_meaning():
    assert "f(x_i)" in join_plain_text(get_last_update("formula", labels={"x": "n"}).objective)


def test_blur_matches_scipy_away_from_the_edges():
    values = np.random.default_rng(0).random((9, 12))
    kernel = np.outer(*[np.array([1, 4, 6, 4, 1]) / 16] * 2)
    expected = ndimage.convolve(values, kernel)
    assert blur_grid(values, 2)[2:-2, 2:-2] == pytest.approx(expected[2:-2, 2:-2])


def test_majority_boundary_has_no_sharp_corner():
    (figure,) = draw_figures(
        task="classification",
        learners=[{"family": {"degree": 1}}],
        view={"repeat": True},
        study={"repeats": 10},
    )
    (line,) = (mark for mark in figure.marks if isinstance(mark, Line) and mark.role == "fit")
    steps = np.diff((line.x + 1j * line.y)[np.isfinite(line.x)][::4])
    assert np.degrees(np.abs(np.angle(steps[1:] / steps[:-1]))).max() < 20


@pytest.mark.parametrize(
    ("family", "is_filtered"), [({"kind": "neighbours", "k": 1}, True), ({"kind": "tree"}, False)]
)
def test_only_oblique_steps_of_a_surface_are_filtered(family, is_filtered):
    (figure,) = draw_figures(
        data={"formula": "x1*x2", "n": 30}, learners=[{"family": family}], view={"projection": "3d"}
    )
    (surface,) = (mark for mark in figure.marks if isinstance(mark, Surface))
    assert (len(np.unique(surface.heights)) > 30) == is_filtered
