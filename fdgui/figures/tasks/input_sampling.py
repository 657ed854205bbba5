"""Show covariate shift and active learning on the main plot of a regression function."""

from copy import replace

import numpy as np

from engine.sources.input_distributions import InputDistribution
from engine.sources.regression_function import FunctionSource
from engine.sources.sampling import MAX_QUERIES, ManualQueries, QueryRule
from fdgui.figures.evaluation_grid import compute_span
from fdgui.figures.interaction import Plot, SceneEdits
from fdgui.figures.marks import Band, Figure, Line, Mark, Markers, TextLabel
from fdgui.figures.plot_context import (
    PlotContext,
    add_marks_above,
    add_marks_below,
    get_plot_coordinates,
)

_DENSITY_HEIGHT = 0.16  # of the higher density, as a fraction of the vertical range
_MAX_NUMBERED_QUERIES = 12


def add_input_sampling(plot: Plot, context: PlotContext) -> Plot:
    """Add the training and test distributions and the queries, if the source has them."""
    source = context.snapshot.sample_config.data
    if not isinstance(source, FunctionSource) or context.snapshot.sample_config.irrelevant_count:
        return plot
    if (test_inputs := source.shifted_inputs) and context.truth:
        draw = _draw_densities if context.sample.input_count == 1 else _draw_ranges
        plot = add_marks_below(plot, *draw(source.inputs, test_inputs, plot.figure))
    if isinstance(sampling := source.sampling, QueryRule):
        return add_marks_above(plot, *_draw_queries(context, sampling.initial))
    if isinstance(sampling, ManualQueries):
        plot = add_marks_above(plot, *_draw_queries(context, source.n))
        if not sampling.queries:  # otherwise nothing would show that a click now queries
            plot = plot.with_figure(title=f"{plot.figure.title}: click to choose an x")
        return plot.with_click(lambda x, y: _build_query_edits(context, sampling, x, y))
    return plot


def _draw_densities(
    training_inputs: InputDistribution, test_inputs: InputDistribution, figure: Figure
) -> list[Mark]:
    """Draw both densities on one scale, along the bottom of `figure`."""
    x = np.linspace(*figure.x.range, 1001)
    densities = np.array([inputs.compute_density(x) for inputs in (training_inputs, test_inputs)])
    bottom = np.full(len(x), figure.y.range[0])
    height = _DENSITY_HEIGHT * compute_span(figure.y.range)
    training_top, test_top = bottom + height * densities / (densities.max() or 1)
    return [
        Band(x, bottom, training_top, "sample", 0.22, legend="Training p(x)"),
        Band(x, bottom, test_top, "warning", 0.3, legend="Test p(x)"),
    ]


def _draw_ranges(
    training_inputs: InputDistribution, test_inputs: InputDistribution, figure: Figure
) -> list[Mark]:
    """Outline the square that holds nearly all of each distribution of two inputs."""
    styles = (training_inputs, "sample", "Training range"), (test_inputs, "warning", "Test range")
    return [
        Line(limits[[0, 1, 1, 0, 0]], limits[[0, 0, 1, 1, 0]], colour, 2, halo=True, legend=legend)
        for inputs, colour, legend in styles
        for limits in [np.array(inputs.plot_range)]
    ]


def _draw_queries(context: PlotContext, random_count: int) -> list[Mark]:
    """Ring the points after the first `random_count`, and number them if they are few."""
    sample = context.snapshot.unedited_sample
    erased_rows = context.snapshot.sample_config.edits.get_erased_rows(sample.n)
    rows = np.setdiff1d(np.arange(random_count, sample.n), erased_rows)
    if not len(rows):
        return []
    x, y = get_plot_coordinates(sample.take_rows(rows))
    marks: list[Mark] = [Markers(x, y, "foreground", "ring", 13, legend="Queries")]
    if len(rows) <= _MAX_NUMBERED_QUERIES:
        marks += [
            TextLabel(float(x[i]), float(y[i]), str(row - random_count + 1), anchor=(0.5, 1.3))
            for i, row in enumerate(rows)
        ]
    return [replace(mark, role="sample") for mark in marks]


def _build_query_edits(
    context: PlotContext, sampling: ManualQueries, x: float, y: float
) -> SceneEdits:
    """Return the edit that appends a query at the click, clipped to the range of the inputs."""
    truth = context.snapshot.truth
    assert truth
    if len(sampling.queries) >= MAX_QUERIES:
        return {}
    low, high = truth.bounds[0]
    digits = 4 - int(np.floor(np.log10(high - low)))  # finer than a pixel
    coordinates = (x, y)[: context.sample.input_count]
    query = tuple(np.clip(np.round(coordinates, digits), low, high).tolist())
    return {"data.sampling.queries": (*sampling.queries, query)}
