"""The view of transduction: jointly labelled query points, compared with an inductive fit."""

from copy import replace

import numpy as np

from engine.core.sample import Array
from engine.diagnostics.transduction import BandwidthErrors, compute_bandwidth_errors
from engine.principles.transduction import (
    ALPHA,
    UNDECIDED,
    TransductionResult,
    TransductiveModel,
)
from fdgui.figures.evaluation_grid import EvaluationGrid, cache_per_object, pad_range
from fdgui.figures.interaction import Plot
from fdgui.figures.marks import (
    CLASS_SYMBOLS,
    Axis,
    Colour,
    FormulaTerm,
    Line,
    Mark,
    Markers,
    ReferenceLine,
)
from fdgui.figures.plot_context import PlotContext, add_marks_below
from fdgui.figures.polylines import join_segments
from fdgui.figures.principle_view import LearnerContext, PrincipleView
from fdgui.figures.principles.common.candidate_plots import CandidateCurve, draw_candidate_figure
from fdgui.figures.principles.common.substitute_model_plot import draw_substitute_model
from fdgui.figures.tabs import ComputedTab, Tab
from fdgui.figures.tasks.classification import compute_class_coordinates, format_class_name
from fdgui.figures.tasks.main_plot import build_message_figure
from fdgui.figures.tasks.many_inputs.projection import get_projection, needs_projection

_EDGES_PER_POINT = 4
_LABELLED_MARKER_SIZE = 17


def _format_error_count(model: TransductiveModel, labels: Array) -> str:
    return f"{model.count_errors(labels):,} of {np.count_nonzero(model.is_query):,} wrong"


def _draw_label_markers(
    model: TransductiveModel,
    labels: Array,
    error_colour: Colour | None,
    has_legend: bool,
    points: Array,
) -> list[Mark]:
    """Draw each query point as its class in `labels`, and the labelled points above them.

    `points` has each row's one or two plot coordinates, or NaN if it is not plotted.
    """
    sample = replace(model.sample, x=points)
    is_labelled, is_undecided = ~model.is_query, labels == UNDECIDED
    x, y = compute_class_coordinates(replace(sample, y=labels))
    if sample.input_count == 1:
        y = np.where(is_undecided, 0.5, y)

    def draw_rows(rows: Array, colour: Colour, legend: str = "") -> Markers:
        rows = rows & ~np.isnan(x)
        return Markers(x[rows], y[rows], colour, legend=legend * has_legend)

    def draw_by_class(rows: Array, size: float, names: list[str]) -> list[Mark]:
        return [
            replace(draw_rows(rows & (labels == c), f"class{c}", name), symbol=symbol, size=size)
            for c, (name, symbol) in enumerate(zip(names, CLASS_SYMBOLS, strict=False))
        ]

    marks = draw_by_class(
        ~is_labelled, 8, [f"{format_class_name(c)}, as assigned" for c in sample.names.classes]
    )
    if is_undecided.any():
        undecided_markers = draw_rows(is_undecided, "muted", f"{is_undecided.sum():,} undecided")
        marks.append(replace(undecided_markers, symbol="cross", size=10))
    if error_colour and (is_misclassified := (labels != sample.y) & ~is_undecided).any():
        marks.append(
            replace(
                draw_rows(is_misclassified, error_colour, "Mislabelled"),
                symbol="ring",
                size=14,
            )
        )
    marks += draw_by_class(is_labelled, _LABELLED_MARKER_SIZE, [""] * sample.class_count)
    return [
        *marks,
        replace(
            draw_rows(is_labelled, "foreground", "Label given"),
            symbol="ring",
            size=_LABELLED_MARKER_SIZE + 9,
        ),
    ]


def _replace_markers(plot: Plot, points: list[Mark], title: str) -> Plot:
    """Replace the sample's markers, which show labels hidden from the learner, with `points`."""
    other_marks = (mark for mark in plot.figure.marks if not isinstance(mark, Markers))
    return plot.with_figure(marks=(*other_marks, *points), title=title)


@cache_per_object
def _draw_graph_edges(model: TransductiveModel) -> Line:
    endpoints = model.sample.x[model.find_strongest_edges(_EDGES_PER_POINT)]
    polyline = join_segments(*endpoints[:, 0].T, *endpoints[:, 1].T)
    return Line(*polyline, "muted", 1, opacity=0.5, legend="Strongest edges")


def _add_overlay(
    learner: LearnerContext[TransductionResult],
    context: PlotContext,
    grid: EvaluationGrid,
    plot: Plot,
) -> Plot:
    model, colour = learner.principle_result.model, learner.colour
    title = f"Transduction: {_format_error_count(model, model.labels)}.  {plot.figure.title}"
    points = _draw_label_markers(
        model, model.labels, colour if context.view.errors else None, True, model.sample.x
    )
    plot = _replace_markers(plot, points, title)
    if grid.input_count == 1:
        return plot
    if len(context.fits) == 1:  # only queries are labelled; keep the boundary only for comparison
        marks = (m for m in plot.figure.marks if not (isinstance(m, Line) and m.colour == colour))
        plot = plot.with_figure(marks=tuple(marks))
    # Unequal scales let this plot and the induction beside it both fill their panes.
    return add_marks_below(plot, _draw_graph_edges(model)).with_figure(equal_scales=False)


def _draw_induction_tab(context: LearnerContext[TransductionResult]) -> list[Plot]:
    model = context.principle_result.model
    induction = context.principle_result.baseline
    if induction is None:
        return [
            build_message_figure(
                "This family has no fit to so few labels. Try more labels a class."
            )
        ]
    labelled_count = np.count_nonzero(~model.is_query)
    name = f"{context.principle_result.family.format_caption()}, from {labelled_count:,} labels"
    plot, _ = draw_substitute_model(context, induction.model, name)
    plot = plot.with_figure(equal_scales=False)  # like the main plot
    error_colour = context.colour if context.scene.view.errors else None

    is_projected = needs_projection(context.snapshot.sample)
    coordinates = (
        get_projection(context.snapshot, context.scene).points if is_projected else model.sample.x
    )

    def draw_labels(plot: Plot, labels: Array, method_name: str) -> Plot:
        points = _draw_label_markers(model, labels, error_colour, False, coordinates)
        return _replace_markers(
            plot, points, f"{method_name}: {_format_error_count(model, labels)}"
        )

    induction_plot = draw_labels(plot, induction.labels, "Induction")
    if not is_projected:
        return [induction_plot]
    # A plot of many inputs has no overlay, so draw both results here.
    return [draw_labels(plot.with_figure(marks=()), model.labels, "Transduction"), induction_plot]


def _draw_bandwidth_tab(
    context: LearnerContext[TransductionResult], errors: BandwidthErrors
) -> list[Plot]:
    candidate_path, error_rates, undecided_rates = errors
    metrics = context.principle_result.facts
    curves = [
        CandidateCurve(
            "Transduction", error_rates, context.colour, current_value=metrics["transduction_error"]
        )
    ]
    if undecided_rates.any():
        curves.append(
            CandidateCurve(
                "of which undecided", undecided_rates, "muted", "dotted", metrics["undecided"]
            )
        )
    induction_error, marks = metrics.get("induction_error", 0), []
    if "induction_error" in metrics:
        marks.append(ReferenceLine(induction_error, "foreground", False, 2, legend="Induction"))
    marks.append(
        ReferenceLine(
            metrics["nearest_error"], "sample", False, 2, "dashed", legend="Nearest label"
        )
    )
    y_max = max(
        error_rates.max(),
        metrics["transduction_error"],
        metrics["nearest_error"],
        induction_error,
        0.1,
    )
    axis = Axis("Error rate on the query points", pad_range((0, y_max), 0.1), is_risk=True)
    return [
        draw_candidate_figure(
            context, candidate_path, "How far the labels spread", axis, curves, marks
        )
    ]


def _build_formula(context: LearnerContext[TransductionResult]) -> list[FormulaTerm]:
    model = context.principle_result.model
    induction = context.principle_result.baseline
    terms = [
        FormulaTerm(rf"\min_f \; {ALPHA} \, f^T (I - S) f + {1 - ALPHA:.2f} \, \|f - y\|^2"),
        FormulaTerm(r"\qquad S = D^{-1/2} W D^{-1/2} \qquad", colour="muted"),
        FormulaTerm(
            text=f"Jointly: {_format_error_count(model, model.labels)}", colour=context.colour
        ),
    ]
    if induction:
        terms.append(FormulaTerm(text=f";  by induction: {model.count_errors(induction.labels):,}"))
    return [
        *terms,
        FormulaTerm(text=f";  by the nearest label: {model.count_errors(model.nearest_labels):,}"),
    ]


PRINCIPLE_VIEW: PrincipleView[TransductionResult] = PrincipleView(
    [
        Tab("induction", "Induction", _draw_induction_tab),
        ComputedTab("bandwidth", "Bandwidth", compute_bandwidth_errors, _draw_bandwidth_tab),
    ],
    _build_formula,
    _add_overlay,
)
