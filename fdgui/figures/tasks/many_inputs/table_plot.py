"""Choose the plot of many inputs, or add a table's details to the plot of one or two."""

from fdgui.figures.interaction import Plot
from fdgui.figures.marks import Markers
from fdgui.figures.plot_context import PlotContext, add_marks_above, get_plot_coordinates
from fdgui.figures.tasks.classification import compute_class_coordinates
from fdgui.figures.tasks.regression import draw_test_predictions

from .layers import add_sample_rows
from .projection import get_projection


def draw_projected_plot(context: PlotContext) -> Plot:
    from .curves import draw_partial_dependence
    from .planes import draw_plane

    # Averaging over irrelevant inputs would hide the variance that they cause.
    if (test_inputs := context.snapshot.test_inputs) is not None and not context.view.along:
        return draw_test_predictions(context, test_inputs)
    projection = get_projection(context.snapshot, context.scene)
    draw = draw_partial_dependence if len(projection.columns) == 1 else draw_plane
    return draw(context, projection)


def add_table_details(plot: Plot, context: PlotContext) -> Plot:
    """Mark the imputed points of a plot of all inputs, and let a click list a point's row."""
    sample = context.sample
    if not context.snapshot.sample_config.has_measured_inputs:
        return plot
    x, y = (compute_class_coordinates if sample.class_count else get_plot_coordinates)(sample)
    if sample.missing_mask is not None:
        rows = sample.missing_mask.any(axis=1)
        markers = Markers(x[rows], y[rows], "warning", "cross", 11, legend="Imputed", role="sample")
        plot = add_marks_above(plot, markers)
    return add_sample_rows(plot, context, (x, y))
