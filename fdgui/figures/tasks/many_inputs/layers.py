"""The parts that the plots along one column and along two have in common."""

from collections.abc import Callable, Iterable
from copy import replace
from functools import partial

import numpy as np

from engine.core.sample import Array, Sample
from engine.models.base import Model
from engine.sources.base import GroundTruth
from fdgui.figures.evaluation_grid import cache_per_object
from fdgui.figures.interaction import Interaction, Plot, PointerCallback, Readout
from fdgui.figures.marks import Axis, Figure, Mark, Markers
from fdgui.figures.plot_context import PlotContext
from fdgui.figures.row_table import PredictionColumn, add_point_rows
from fdgui.figures.tasks.classification import draw_error_rings, find_misclassified_rows

from .projection import Projection

# Predictions per plotted fit. A memory-based one costs about a multiplication per sample value.
_MIN_PREDICTIONS, _MAX_PREDICTIONS, _MAX_MULTIPLICATIONS = 900, 8000, 200_000_000


def compute_prediction_budget(function: Model | GroundTruth, sample: Sample) -> int:
    if not (isinstance(function, Model) and function.is_memory_based):
        return _MAX_PREDICTIONS
    return int(np.clip(_MAX_MULTIPLICATIONS // sample.x.size, _MIN_PREDICTIONS, _MAX_PREDICTIONS))


def get_plotted_function(function: Model | GroundTruth, sample: Sample) -> Callable[[Array], Array]:
    """Return the output of `function`, with a classifier's scores as probabilities."""
    if sample.class_count and isinstance(function, Model):
        return lambda x: function.to_probabilities(function.compute_output(x))
    return function.compute_output


def draw_errors(context: PlotContext, projection: Projection, x: Array, y: Array) -> list[Markers]:
    """Ring the rows that the whole model misclassifies, which are plotted at (`x`, `y`)."""
    if not (context.view.errors and (fit := context.selected_fit)):
        return []
    rows = np.intersect1d(_get_misclassified_rows(fit.model, context.sample), projection.rows)
    return [replace(draw_error_rings(x[rows], y[rows], fit.colour), role="sample")]


_get_misclassified_rows = cache_per_object(find_misclassified_rows)


def build_plot(
    context: PlotContext,
    projection: Projection,
    axes: tuple[Axis, Axis],
    marks: Iterable[Mark],
    method: str,
    heights: Array,
    readout: PointerCallback[Readout] | None = None,
) -> Plot:
    """`method` names the reduction, and `heights` are the vertical coordinates of the rows."""
    title = context.sample_caption + (f": {method}" if method and context.fits else "")
    if omitted_count := context.sample.n - len(projection.rows):
        title += f"  ({omitted_count:,} missing)"
    plot = Plot(Figure(*axes, tuple(marks), title), Interaction(readout))
    return add_sample_rows(plot, context, (projection.points[:, 0], heights))


def add_sample_rows(plot: Plot, context: PlotContext, coordinates: tuple[Array, Array]) -> Plot:
    """Make a click on a point of a table list its row, with each fit's prediction."""
    if not (
        context.snapshot.sample_config.has_measured_inputs and context.scene.is_shown("sample")
    ):
        return plot
    sample = context.sample

    def predict_rows(model: Model, rows: Array) -> Array:
        output = model.compute_output(sample.x[rows])
        return output.argmax(axis=-1) if sample.class_count else output

    columns = [
        PredictionColumn(f"Fit {fit.letter}", partial(predict_rows, fit.model))
        for fit in context.fits
    ]
    return add_point_rows(plot, sample, coordinates, columns)
