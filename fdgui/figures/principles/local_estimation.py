"""The view of local estimation: a query point, its kernel weights and its local fit."""

from copy import replace
from functools import cached_property

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.sample import Array
from engine.diagnostics.candidate_risks import (
    PathRisks,
    compute_alternative_risks,
)
from engine.linear.local_model import LocalModel
from engine.models.base import Model
from engine.models.linear_model import LinearModel
from engine.principles.local_estimation import LocalResult
from fdgui.document.plotted_columns import has_column_choice
from fdgui.document.view_config import ViewConfig
from fdgui.figures.evaluation_grid import EvaluationGrid, compute_span, evaluate_on_grid, pad_range
from fdgui.figures.interaction import Plot, SceneEdits
from fdgui.figures.marks import (
    CLASS_SYMBOLS,
    Axis,
    Band,
    Colour,
    Figure,
    FormulaTerm,
    Line,
    Mark,
    Markers,
    MathText,
    ReferenceLine,
    TextLabel,
)
from fdgui.figures.number_format import count_decimals, format_compact, format_coordinate
from fdgui.figures.plot_context import (
    PlotContext,
    add_marks_above,
    add_marks_below,
    get_plot_coordinates,
)
from fdgui.figures.polylines import (
    Polyline,
    compute_contours,
    compute_decision_boundaries,
    join_curves,
)
from fdgui.figures.principle_view import LearnerContext, PrincipleView
from fdgui.figures.principles.common.formula_terms import build_value_term, get_loss_tex
from fdgui.figures.principles.common.risk_plots import draw_risk_figures
from fdgui.figures.principles.common.substitute_model_plot import draw_substitute_model
from fdgui.figures.tabs import ComputedTab, Tab
from fdgui.figures.tasks.classification import (
    compute_class_coordinates,
    format_class_name,
    select_posterior_curves,
)
from fdgui.figures.tasks.main_plot import build_message_figure
from fdgui.figures.tasks.regression import compute_contour_levels

_LOCAL_FIT_LEGEND = MathText("Fit for x_{0} alone")
_EMPTY_WINDOW_MESSAGE = "No point lies in this window"
_EMPTY_WINDOW_PLOT = build_message_figure(
    f"{_EMPTY_WINDOW_MESSAGE}. Move the query, or widen the window."
)
_MAX_DISCS = 250  # more would overlap
_DISC_SIZE_COUNT = 8  # distinct diameters
_MAX_DISC_DIAMETER = 28  # pixels
_MAX_QUERY_DISTANCE = 1e6  # in units of `sample.spread`; beyond it, all distances tie
_ANGLES = np.linspace(0, 2 * np.pi, 97)
_UNIT_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


@dataclass(frozen=True, eq=False)
class KernelWindow:
    """The kernel window around a query point, with its weights and local fit."""

    model: LocalModel
    query: Array

    @classmethod
    def from_view(cls, model: LocalModel, view: ViewConfig) -> KernelWindow:
        """Use `view.query` or, if it is unset, a default query inside the sample's range."""
        sample = model.sample
        if not view.query or len(view.query) != sample.input_count:
            query = np.quantile(sample.x, 0.5 if sample.class_count else 0.3, axis=0)
            if sample.input_count > 2:  # in many inputs, the window of any other may be empty
                query = sample.x[
                    np.linalg.norm((sample.x - query) / sample.scales, axis=1).argmin()
                ]
            return cls(model, query)
        query_offsets = (
            _MAX_QUERY_DISTANCE * sample.scaled.spread * np.outer(sample.scales, [-1, 1])
        )
        return cls(model, np.clip(view.query, *(sample.bounds + query_offsets).T))

    @cached_property
    def fit(self) -> LinearModel | None:
        return self.model.fit_at_query(self.query)

    @cached_property
    def weights(self) -> Array:
        return self.model.compute_point_weights(self.query)[1]

    @property
    def radius(self) -> float:
        """A compact kernel's edge, or a Gaussian's 2σ."""
        return self.model.bandwidth * (1 if self.model.has_compact_kernel else 2)

    @property
    def radii(self) -> Array:
        """`radius` along each input, in that input's units."""
        return np.asarray(self.radius * self.model.sample.scales)

    @property
    def prediction_text(self) -> str:
        if not self.fit:
            return _EMPTY_WINDOW_MESSAGE
        (output,), sample = self.fit.compute_output(self.query[None]), self.model.sample
        if not sample.class_count:
            return f"f = {format_coordinate(output, float(np.ptp(sample.y)) or 1)}"
        probabilities = self.fit.to_probabilities(output)
        class_name = format_class_name(sample.names.classes[probabilities.argmax()])
        has_probabilities = self.model.family.has_probabilities(self.model.loss)
        return f"{class_name}, {probabilities.max():.0%}" if has_probabilities else class_name

    def evaluate_kernel(self, distances: Array) -> Array:
        """Return the kernel K at `distances`, normalized so that K(0) = 1."""
        squared_distances = np.square(np.append(0, distances) / self.model.bandwidth)
        return self.model.kernel.compute_weights(squared_distances[None])[0][0, 1:]

    def build_grid(self, grid: EvaluationGrid, radius_factor: float) -> EvaluationGrid:
        """Return a grid that extends `radius_factor` window radii on each side of the query."""
        x, *y = (
            (c - radius, c + radius)
            for c, radius in zip(self.query, radius_factor * self.radii, strict=True)
        )
        return EvaluationGrid(x, y[0] if y else grid.y, (400, 400), grid.input_count)


def _add_overlay(
    learner: LearnerContext[LocalResult], context: PlotContext, grid: EvaluationGrid, plot: Plot
) -> Plot:
    window = _build_window(learner)
    if fit := window.fit:
        window_grid = window.build_grid(grid, 1)
        lines = (
            _draw_local_curve(fit, window, window_grid)
            if grid.input_count == 1
            else _draw_local_contours(fit, window, window_grid, context)
        )
        plot = add_marks_above(plot, *lines)
    return _add_query_marks(plot, window, grid, learner.colour)


def _draw_local_curve(fit: Model, window: KernelWindow, window_grid: EvaluationGrid) -> list[Mark]:
    """Draw `fit` solid inside the window and dotted up to twice its radius."""

    def compute_polyline(grid: EvaluationGrid) -> Polyline:
        return join_curves(grid.axes[0], _compute_curve_values(fit, evaluate_on_grid(fit, grid)))

    return [
        Line(*compute_polyline(window.build_grid(window_grid, 2)), "foreground", 1.8, "dotted"),
        Line(*compute_polyline(window_grid), "foreground", 2.5, legend=_LOCAL_FIT_LEGEND),
    ]


def _compute_curve_values(fit: Model, output: Array) -> Array:
    """Return the curves to plot for `output` over one input, shaped (curves, m)."""
    if output.ndim == 1:
        return output[None]
    return select_posterior_curves(fit.to_probabilities(output))


def _draw_local_contours(
    fit: Model, window: KernelWindow, window_grid: EvaluationGrid, context: PlotContext
) -> list[Mark]:
    """Draw the decision boundary or the contours of `fit`, clipped to the window."""
    values = evaluate_on_grid(fit, window_grid)
    if context.sample.class_count:
        x, y = compute_decision_boundaries(values, window_grid)
    else:
        x, y = compute_contours(values, window_grid, compute_contour_levels(context))
    is_inside = np.hypot(*((np.column_stack([x, y]) - window.query) / window.radii).T) <= 1
    return [
        Line(
            np.where(is_inside, x, np.nan),
            y,
            "foreground",
            2.5,
            halo=True,
            legend=_LOCAL_FIT_LEGEND,
        )
    ]


def _add_query_marks(
    plot: Plot,
    window: KernelWindow,
    grid: EvaluationGrid,
    colour: Colour,
    has_legend: bool = True,
) -> Plot:
    """Add the window, each point's weight, and the query, which a click or a drag moves."""
    (x0, *other_coordinates), marks = window.query, list[Mark]()
    if other_coordinates:
        ellipse_x, ellipse_y = (window.query + window.radii * _UNIT_CIRCLE).T
        name = "Window" + ", at 2σ" * (not window.model.has_compact_kernel)
        outline: Mark = Line(
            ellipse_x, ellipse_y, "foreground", 1.5, "dotted", legend=name * has_legend
        )
        marks += [
            Markers(
                np.array([x0]),
                np.array(other_coordinates),
                "foreground",
                "centre",
                15,
                handle="query",
            ),
            TextLabel(
                x0,
                other_coordinates[0] + min(window.radii[1], compute_span(grid.y) / 4),
                window.prediction_text,
            ),
        ]
    else:
        x, y_min = window.build_grid(grid, 2).axes[0], grid.y[0]
        distances = (x - x0) / window.model.sample.scales
        kernel_y = y_min + 0.2 * compute_span(grid.y) * window.evaluate_kernel(distances)
        outline = Band(x, np.full_like(x, y_min), kernel_y, colour, legend="Window" * has_legend)
        marks.append(ReferenceLine(x0, "foreground", text=window.prediction_text, handle="query"))
        if fit := window.fit:
            predictions = _compute_curve_values(fit, fit.compute_output(window.query[None]))[:, 0]
            marks.append(
                Markers(np.full_like(predictions, x0), predictions, "foreground", "diamond", 13)
            )

    def build_edits(*pointer: float) -> SceneEdits:
        decimals = (count_decimals(compute_span(limits)) for limits in (grid.x, grid.y))
        return {
            "view.query": tuple(map(round, pointer, decimals, strict=False))[: len(window.query)]
        }

    discs = _draw_weight_discs(window, colour, "Weight, by area" * has_legend)
    plot = add_marks_above(add_marks_below(plot, outline, *discs), *marks)
    return plot.with_click_and_drag(build_edits)


def _draw_weight_discs(window: KernelWindow, colour: Colour, legend: str) -> list[Mark]:
    """Draw a disc behind each point, with an area proportional to its weight."""
    sample = window.model.sample
    sizes = np.rint(_DISC_SIZE_COUNT * np.sqrt(window.weights / (window.weights.max() or 1)))
    if not 0 < np.count_nonzero(sizes > 2) <= _MAX_DISCS:
        return []
    x, y = compute_class_coordinates(sample) if sample.class_count else get_plot_coordinates(sample)
    class_masks = {f"class{c}": sample.y == c for c in range(sample.class_count)}
    groups: dict[str, Array] = class_masks or {colour: np.ones(sample.n, bool)}
    first, *rest = (
        Markers(
            x[rows],
            y[rows],
            disc_colour,
            size=_MAX_DISC_DIAMETER * size / _DISC_SIZE_COUNT,
            opacity=0.3,
        )
        for size in range(_DISC_SIZE_COUNT, 2, -1)  # a smaller one would be hidden by its point
        for disc_colour, class_mask in groups.items()
        if (rows := class_mask & (sizes == size)).any()
    )
    return [replace(first, legend=legend), *rest]


def _build_window(context: LearnerContext[LocalResult]) -> KernelWindow:
    return KernelWindow.from_view(context.principle_result.model, context.scene.view)


def _draw_width_tab(context: LearnerContext[LocalResult], path_risks: PathRisks) -> list[Plot]:
    return draw_risk_figures(context, path_risks, "Risk against the window's width")


def _draw_local_fit_tab(context: LearnerContext[LocalResult]) -> list[Plot]:
    window = _build_window(context)
    if not window.fit:
        return [_EMPTY_WINDOW_PLOT]
    plot, grid = draw_substitute_model(context, window.fit, _LOCAL_FIT_LEGEND)
    plot = _add_query_marks(plot, window, grid, context.colour, has_legend=False)
    return [plot.with_figure(title=MathText("The whole fit, used at x_{0} only"))]


def _draw_weights_tab(context: LearnerContext[LocalResult]) -> list[Plot]:
    window, sample = _build_window(context), context.snapshot.sample
    distances, weights = window.model.compute_point_weights(window.query)
    if not weights.any():
        return [_EMPTY_WINDOW_PLOT]
    max_distance = min(distances.min() + 1.6 * window.radius, distances.max()) or window.radius
    marks: list[Mark] = []
    max_weight_index, r = weights.argmax(), np.linspace(0, max_distance, 300)
    if (max_kernel_value := window.evaluate_kernel(distances[[max_weight_index]])[0]) > 1e-6:
        curve = window.evaluate_kernel(r) * weights[max_weight_index] / max_kernel_value
        marks.append(Line(r, curve, context.colour, 2, legend=f"{window.model.kernel.title} K"))
    if sample.class_count:
        for c, name in enumerate(sample.names.classes):
            class_mask = sample.y == c
            legend = f"{format_class_name(name)}: {weights[class_mask].sum():.0%}"
            marks.append(
                Markers(
                    distances[class_mask],
                    weights[class_mask],
                    f"class{c}",
                    CLASS_SYMBOLS[c],
                    legend=legend,
                )
            )
    else:
        marks.append(Markers(distances, weights, "sample", legend="Sample"))
    x = Axis("Distance from the query", pad_range((0, max_distance), 0.03))
    y = Axis("Share of the weight", pad_range((0, 1.1 * weights.max()), 0.05))

    def move_query(pointer_x: float, _: float) -> SceneEdits:
        return {"view.query": tuple(sample.x[np.abs(distances - pointer_x).argmin()].tolist())}

    return [Plot(Figure(x, y, tuple(marks), "Nearer points count for more")).with_click(move_query)]


def _build_formula(context: LearnerContext[LocalResult]) -> list[FormulaTerm]:
    window, sample = _build_window(context), context.snapshot.sample
    tex, kernel_sum_tex = get_loss_tex(context), r"\sum_i K(x_i, x_0)"
    loss_factor_tex = tex if tex.startswith("(") else f"[{tex}]"
    objective = FormulaTerm(
        rf"R(x_0) = {kernel_sum_tex} \, {loss_factor_tex} \; / \, {kernel_sum_tex}"
    )
    if not window.fit:
        return [objective, FormulaTerm(text=f"    {_EMPTY_WINDOW_MESSAGE}.", colour="muted")]
    neighbours, weights = sample.take_rows(window.weights > 0), window.weights[window.weights > 0]
    risk = weights @ context.loss.compute_losses(
        neighbours.task, neighbours.target, window.fit.compute_output(neighbours.x)
    )
    spans = np.ptp(sample.bounds, axis=1)
    query_text = ", ".join(
        format_coordinate(c, s or 1) for c, s in zip(window.query, spans, strict=True)
    )
    query_text = f"({query_text})" if sample.input_count > 1 else query_text
    effective_count_text = format_compact(round(1 / (weights @ weights), 1))
    return [
        objective,
        build_value_term(float(risk), digits=3),
        FormulaTerm(r"\qquad x_0", f" = {query_text}"),
        FormulaTerm(
            text=f",  effective points: {effective_count_text} of {sample.n:,}", colour="muted"
        ),
    ]


PRINCIPLE_VIEW: PrincipleView[LocalResult] = PrincipleView(
    [
        ComputedTab("width", "Width", compute_alternative_risks, _draw_width_tab),
        Tab("weights", "Weights", _draw_weights_tab),
        Tab(
            "own_fit",
            "Query's fit",
            _draw_local_fit_tab,
            lambda context: not has_column_choice(context.scene),
        ),
    ],
    _build_formula,
    _add_overlay,
)
