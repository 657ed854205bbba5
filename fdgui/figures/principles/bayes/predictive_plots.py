"""Plot prior and posterior draws, the predictive band, and the posterior average beside MAP."""

from copy import replace
from functools import cached_property

import numpy as np

from engine.core.sample import Array, SampleShape
from engine.models.base import Model, build_grid_points, softmax
from engine.posteriors.model_comparison import PosteriorMixture
from engine.posteriors.normal import NormalPosterior
from engine.principles.bayes import BayesResult
from fdgui.figures.evaluation_grid import EvaluationGrid, compute_axis_range, pad_range
from fdgui.figures.interaction import Interaction, Plot, Readout
from fdgui.figures.marks import Axis, Band, ColourScale, Figure, Line, Mark, Rug, ScalarField
from fdgui.figures.number_format import format_number
from fdgui.figures.plot_context import PlotContext, add_marks_below, draw_sample_markers
from fdgui.figures.polylines import (
    Polyline,
    compute_contours,
    compute_decision_boundaries,
    join_curves,
)
from fdgui.figures.principle_view import LearnerContext
from fdgui.figures.tabs import Tab
from fdgui.figures.tasks.classification import select_posterior_curves
from fdgui.figures.tasks.density import compute_single_contour_level

from .accessors import (
    get_displayed_mixture,
    get_displayed_posterior,
    get_displayed_step,
    is_model_average,
    is_sampled,
)

_DRAW_COUNT = 12


class _PosteriorDrawGrid(EvaluationGrid):
    """A grid with fewer nodes, because `_DRAW_COUNT` functions are evaluated at each."""

    @cached_property
    def axes(self) -> tuple[Array, ...]:
        node_count = 300 if self.input_count == 1 else 64
        return tuple(
            np.linspace(*pad_range(limits, 0.03), node_count)
            for limits in (self.x, self.y)[: self.input_count]
        )


def list_view_options(shape: SampleShape) -> set[str]:
    if shape.input_count > 2:
        return set()
    return {"draws", "band"} if (shape.task, shape.input_count) == ("regression", 1) else {"draws"}


def add_bayes_overlay(
    learner: LearnerContext[BayesResult], context: PlotContext, grid: EvaluationGrid, plot: Plot
) -> Plot:
    if get_displayed_step(learner) is not None:  # one state of a chain has no band or draws
        return plot
    mixture, colour, view = get_displayed_mixture(learner), learner.colour, context.view
    coarse_grid = _PosteriorDrawGrid(grid.x, grid.y, grid.size, grid.input_count)
    marks: list[Mark] = []
    if view.band and "band" in list_view_options(context.sample.shape):
        (x,) = coarse_grid.axes
        low, high = _compute_band_limits(learner, x[:, None])
        marks.append(Band(x, low, high, colour, 0.12, legend="95% of new points"))
    if view.draws != "none":
        with np.errstate(over="ignore", invalid="ignore"):  # a very wide range may overflow
            x, y = np.hstack(_sample_function_polylines(context, coarse_grid, mixture))
        line_colour = "sample" if view.draws == "prior" else colour
        marks.append(
            Line(
                x,
                y,
                line_colour,
                1,
                opacity=0.55 if coarse_grid.input_count == 1 else 0.4,
                legend=f"{view.draws.capitalize()} draws",
            )
        )
    return add_marks_below(plot, *marks)


def _compute_band_limits(context: LearnerContext[BayesResult], x: Array) -> Array:
    return context.principle_result.predict_interval(x, 0.95, context.learner_result.path_index).T


def _sample_function_polylines(
    context: PlotContext, grid: EvaluationGrid, mixture: PosteriorMixture
) -> list[Polyline]:
    """Return sampled functions in the same form as the fit: curves, boundaries or contours."""
    task = context.sample.task
    streams = context.snapshot.streams
    from_prior = context.view.draws == "prior"
    if grid.input_count == 1 and task == "density" and context.view.cdf:
        (posterior,) = mixture.posteriors
        assert isinstance(posterior, NormalPosterior)
        return [
            join_curves(
                grid.axes[0],
                posterior.draw_models(_DRAW_COUNT, streams, from_prior).cdf(grid.axes[0]),
            )
        ]
    outputs = mixture.draw_on_grid(grid.axes, _DRAW_COUNT, streams, from_prior)
    if grid.input_count == 1:
        if task == "classification":
            probabilities = softmax(outputs).mT
            outputs = (
                probabilities[:, 1]
                if context.sample.class_count == 2
                else np.concatenate(probabilities[::2])
            )
        return [join_curves(grid.axes[0], np.exp(outputs) if task == "density" else outputs)]
    fields = outputs.reshape(_DRAW_COUNT, *map(len, grid.axes[::-1]), *outputs.shape[2:])
    if task == "classification":
        return [
            compute_decision_boundaries(field, grid)
            for field in fields[:: 1 + (context.sample.class_count > 2)]
        ]
    if task == "density":
        return [
            compute_contours(field, grid, [np.log(compute_single_contour_level(context))])
            for field in fields
        ]
    truth = context.snapshot.truth
    limits = compute_axis_range(context.sample.y, truth.output_bounds if truth else None)
    return [compute_contours(field, grid, np.linspace(*limits, 8)[[2, 5]]) for field in fields[::2]]


def _draw_predictive_band_tab(context: LearnerContext[BayesResult]) -> list[Plot]:
    sample = context.snapshot.sample
    x, y = (pad_range((low, high), 0.15) for low, high in sample.bounds)
    grid = _PosteriorDrawGrid(x, y, (1, 1), 2)
    low, high = _compute_band_limits(context, build_grid_points(grid.axes))
    half_widths = ((high - low) / 2).reshape(len(grid.axes[1]), -1)
    min_half_width = float(half_widths.min())
    max_half_width = float(
        np.clip(np.quantile(half_widths, 0.9), 1.05 * min_half_width, 3 * min_half_width)
    )
    field = ScalarField(
        half_widths,
        *grid.extent,
        ColourScale(min_half_width, max_half_width, "sample", f"± {sample.names.output}"),
    )

    def format_readout(a: float, b: float) -> Readout:
        return [
            (context.colour, f"± {format_number(half_widths[grid.find_nearest_node(a, b)], 3)}")
        ]

    x_label, y_label = sample.names.inputs
    marks = field, replace(draw_sample_markers(sample), colour="foreground", size=5)
    title = "95% of new points lie within"
    return [
        Plot(Figure(Axis(x_label, x), Axis(y_label, y), marks, title), Interaction(format_readout))
    ]


def _compute_cross_section(context: LearnerContext[BayesResult]) -> tuple[Array, Array, str]:
    """Return positions on a line through the sample mean, the points there, and an axis label.

    The line follows the input that best separates the class means, or else the first input.
    """
    sample, input_index = context.snapshot.sample, 0
    if sample.class_count:
        means = [sample.x[sample.y == c].mean(axis=0) for c in np.unique(sample.y)]
        input_index = int((np.std(means, axis=0) / (sample.x.std(axis=0) + 1e-300)).argmax())
    low, high = sample.bounds[input_index]
    section_x = np.linspace(
        *pad_range((low, high), 0.1 if sample.task == "regression" else 0.5), 301
    )
    points = np.tile(sample.x.mean(axis=0), (len(section_x), 1))
    points[:, input_index] = section_x
    label_suffix = ", through the mean" * (sample.input_count > 1)
    return section_x, points, sample.names.inputs[input_index] + label_suffix


def _compute_error_probability(model: Model, points: Array) -> Array:
    return np.asarray(np.sort(softmax(model.compute_output(points)))[:, :-1].sum(axis=1))


def _draw_map_tab(context: LearnerContext[BayesResult]) -> list[Plot]:
    sample, posterior = context.snapshot.sample, get_displayed_posterior(context)
    section_x, points, x_label = _compute_cross_section(context)

    def compute_curves(model: Model) -> Array:
        output = model.compute_output(points)
        if sample.class_count:
            return select_posterior_curves(softmax(output))
        return (np.exp(output) if sample.task == "density" else output)[None]

    average_model = context.learner_result.model if is_model_average(context) else posterior.average
    average_curves = compute_curves(average_model)
    map_curves = compute_curves(posterior.mode)

    marks: list[Mark] = [Rug(sample.x[:, 0], "sample")] * (sample.input_count == 1)
    marks += [
        Line(*join_curves(section_x, average_curves), context.colour, legend="Posterior average"),
        Line(*join_curves(section_x, map_curves), "foreground", 2, "dotted", legend="MAP"),
    ]
    plot = Plot(
        Figure(Axis(x_label, (section_x[0], section_x[-1])), Axis("", (0, 1)), tuple(marks))
    )
    if sample.class_count:
        label = f"P({sample.names.classes[1] if sample.class_count == 2 else 'class'} | x)"
        # Near 0 and 1, the difference is visible only in the error probability, on a log scale.
        error_probabilities = [
            _compute_error_probability(model, points) for model in (average_model, posterior.mode)
        ]
        y_min = max(
            min(float(error_probability.min()) for error_probability in error_probabilities), 1e-8
        )
        lines = (
            Line(section_x, error_probabilities[0], context.colour),
            Line(section_x, error_probabilities[1], "foreground", 2, "dotted"),
        )
        return [
            plot.with_figure(
                y=Axis(label, (-0.06, 1.04)), title="Averaging is less confident than MAP"
            ),
            Plot(Figure(plot.figure.x, Axis("1 − max P", (y_min / 2, 1.5), log=True), lines)),
        ]
    if sample.task == "regression":
        y = Axis(sample.names.output, compute_axis_range(sample.y, None))
        is_mixed = is_model_average(context)
        title = "All the models against the best" if is_mixed else "The average against MAP"
        return [plot.with_figure(y=y, title=title)]
    y_max = max(float(map_curves.max()), float(average_curves.max()), 1e-290)
    return [
        plot.with_figure(
            y=Axis("Density", (-0.06 * y_max, 1.1 * y_max)), title="Averaging widens the tails"
        ),
        plot.with_figure(y=Axis("Density, log scale", (1e-5 * y_max, 2 * y_max), log=True)),
    ]


PREDICTIVE_BAND_TAB = Tab(
    "band",
    "Band",
    _draw_predictive_band_tab,
    lambda context: (context.scene.task, context.snapshot.sample.input_count) == ("regression", 2),
)
# For a single linear regression model, the posterior average equals the MAP function.
MAP_TAB = Tab(
    "map",
    "MAP",
    _draw_map_tab,
    lambda context: (
        context.scene.task != "regression" or is_model_average(context) or is_sampled(context)
    ),
)
