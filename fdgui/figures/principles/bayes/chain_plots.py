"""Plot Markov chains over the posterior's contours or as traces, and their diagnostics."""

from functools import cached_property

import numpy as np

from engine.core.sample import Array
from engine.diagnostics.markov_chains import (
    ChainDiagnostics,
    PosteriorPlane,
    compute_chain_diagnostics,
)
from engine.posteriors.chains import MAX_R_HAT, MIN_EFFECTIVE_SIZE, Chains
from engine.posteriors.sampled import SampledPosterior
from engine.principles.bayes import BayesResult
from fdgui.figures.evaluation_grid import EvaluationGrid, pad_range
from fdgui.figures.interaction import Interaction, Plot, Readout, SceneEdits
from fdgui.figures.marks import Axis, Band, Figure, Line, Mark, Markers, MathText, ReferenceLine
from fdgui.figures.number_format import format_number
from fdgui.figures.polylines import compute_contours, join_curves
from fdgui.figures.principle_view import LearnerContext
from fdgui.figures.principles.common.candidate_axis import CandidateAxis
from fdgui.figures.tabs import ComputedTab

from .accessors import get_displayed_posterior, get_displayed_step, is_sampled

_CONTOUR_PROBABILITIES = (0.5, 0.9, 0.99)
_MAX_MARKERS = 2500
_MAX_TRACES = 4
_MAX_TRACE_POINTS = 600
_PATH_LENGTH = 30


class _PlaneGrid(EvaluationGrid):
    """The nodes of a `PosteriorPlane`, whose number is `size`."""

    @cached_property
    def axes(self) -> tuple[Array, ...]:
        return np.linspace(*self.x, self.size[0]), np.linspace(*self.y, self.size[1])


def _draw_plane(
    context: LearnerContext[BayesResult], chains: Chains, plane: PosteriorPlane
) -> Plot:
    (x, y), colour, step = plane.axes, context.colour, get_displayed_step(context)
    grid = _PlaneGrid((x[0], x[-1]), (y[0], y[-1]), (len(x), len(y)), 2)
    descending = np.sort(plane.probabilities, axis=None)[::-1]
    levels = np.log(descending[descending.cumsum().searchsorted(_CONTOUR_PROBABILITIES)])
    contours = compute_contours(np.log(plane.probabilities), grid, levels)
    if step is None:
        points = plane.positions[chains.first_draw :].reshape(-1, 2)
        path, title = plane.positions[: _PATH_LENGTH + 1, 0], "Draws and the posterior"
        path_legend = f"Chain 1, first {_PATH_LENGTH} steps"
    else:
        points, title = plane.positions[: step + 1, 0], f"Chain 1 at step {step}"
        path, path_legend = points[-_PATH_LENGTH - 1 :], "Latest steps"
    points = points[:: 1 + len(points) // _MAX_MARKERS]
    marks: list[Mark] = [
        Markers(
            points[:, 0],
            points[:, 1],
            colour,
            size=3 if step is None else 6,
            opacity=0.45,
            legend="Draws",
        ),
        Line(*contours, "foreground", 1.5, legend="Posterior: 50%, 90%, 99%"),
    ]
    if step is not None or chains.prediction_convergence.r_hat.max() > MAX_R_HAT:
        marks.append(Line(path[:, 0], path[:, 1], colour, 1.2, legend=path_legend))
    if step is not None:
        marks.append(Markers(path[-1:, 0], path[-1:, 1], "foreground", "ring", 14))
    labels = ("Intercept", "Slope") if plane.is_line else (MathText("w_{0}"), MathText("w_{1}"))
    x_axis, y_axis = (
        Axis(label, (min(nodes[0], low), max(nodes[-1], high)))
        for label, nodes, values in zip(labels, plane.axes, plane.positions[:, 0].T, strict=True)
        for low, high in [pad_range((values.min(), values.max()), 0.05)]
    )
    return Plot(Figure(x_axis, y_axis, tuple(marks), title))


def _draw_traces(
    context: LearnerContext[BayesResult], chains: Chains, values: Array, label: str, title: str
) -> Plot:
    """Draw the (steps, chains) `values`. Only the plot with a `title` has a legend."""
    values, colour = values[:, :_MAX_TRACES], context.colour
    steps = np.arange(0.0, len(values), 1 + len(values) // _MAX_TRACE_POINTS)
    traces = values[steps.astype(int)].T
    kept = values[chains.first_draw :]
    low, high = pad_range((kept.min(), kept.max()), 0.15)
    warm_up = np.array([0.0, chains.first_draw - 1])
    has_legend = bool(title)
    marks: list[Mark] = [
        Band(
            warm_up, np.full(2, low), np.full(2, high), "muted", 0.15, legend="Warm-up" * has_legend
        )
    ]
    if len(traces) > 1:
        legend = f"Chain{'s 2 to' * (len(traces) > 2)} {len(traces)}" * has_legend
        marks.append(
            Line(*join_curves(steps, traces[1:]), "sample", 1, opacity=0.55, legend=legend)
        )
    marks.append(Line(steps, traces[0], colour, 1.3, legend="Chain 1" * has_legend))
    path, step = context.principle_result.candidate_path, get_displayed_step(context)
    if step is not None:
        marks.append(ReferenceLine(step, colour, handle="cursor"))

    def format_readout(x: float, _: float) -> Readout:
        index = int(np.clip(round(x), 0, len(values) - 1))
        return [("foreground", f"step {index}"), (colour, format_number(values[index, 0], 3))]

    x = Axis("Step", (0, len(values) - 1), integer_ticks=True)
    figure = Figure(x, Axis(label, (low, high)), tuple(marks), title)
    plot = Plot(figure, Interaction(format_readout))
    if not (path and path.is_iteration):
        return plot

    def build_edits(x: float, _: float) -> SceneEdits:
        return {"view.candidate": CandidateAxis.from_path(path).find_nearest_index(x)}

    return plot.with_click_and_drag(build_edits)


def _draw_trace_tab(context: LearnerContext[BayesResult], data: ChainDiagnostics) -> list[Plot]:
    """Draw the weight and the prediction whose chains agree least."""
    chains, model = data.chains, data.chains.target.model
    weight_index = int(chains.weight_convergence.r_hat.argmax())
    point_index = int(chains.prediction_convergence.r_hat.argmax())
    predictions, label = chains.predictions[..., point_index], "P(class) at one point"
    if chains.target.is_regression:
        predictions, label = (
            model.to_data_units(predictions[..., None, None])[..., 0, 0],
            "f at one point",
        )
    weights = chains.states.weights[..., weight_index]
    return [
        _draw_traces(context, chains, weights, "One weight", "Traces that agree least"),
        _draw_traces(context, chains, predictions, label, ""),
    ]


def _draw_plane_tab(context: LearnerContext[BayesResult], data: ChainDiagnostics) -> list[Plot]:
    assert data.plane
    return [_draw_plane(context, data.chains, data.plane)]


def _draw_convergence_tab(
    context: LearnerContext[BayesResult], data: ChainDiagnostics
) -> list[Plot]:
    chains = data.chains
    groups = chains.weight_convergence, chains.prediction_convergence
    x = Axis("", (-0.5, 1.5), ticks=((0, "Each weight"), (1, "Each prediction")))

    def draw_groups(columns: list[Array], y: Axis, limit: ReferenceLine, title: str) -> Plot:
        marks = [
            Markers(index + np.linspace(-0.35, 0.35, len(values) + 2)[1:-1], values, colour, size=7)
            for index, (values, colour) in enumerate(
                zip(columns, ("sample", context.colour), strict=True)
            )
        ]
        return Plot(Figure(x, y, (limit, *marks), title))

    r_hats, sizes = [g.r_hat for g in groups], [g.effective_size for g in groups]
    r_hat_range = pad_range((0.99, max(1.08, *(values.max() for values in r_hats))), 0.08)
    draw_count = len(chains.draws.weights)
    return [
        draw_groups(
            r_hats,
            Axis("R-hat", r_hat_range),
            ReferenceLine(
                MAX_R_HAT, "warning", False, dash="dashed", legend=f"At most {MAX_R_HAT}"
            ),
            "Do the chains agree?",
        ),
        draw_groups(
            sizes,
            Axis("Effective sample size", (1, 2 * max(draw_count, MIN_EFFECTIVE_SIZE)), log=True),
            ReferenceLine(
                MIN_EFFECTIVE_SIZE,
                "warning",
                False,
                dash="dashed",
                legend=f"At least {MIN_EFFECTIVE_SIZE}",
            ),
            f"What {draw_count:,} draws are worth",
        ),
    ]


def _has_two_weights(context: LearnerContext[BayesResult]) -> bool:
    posterior = get_displayed_posterior(context)
    return isinstance(posterior, SampledPosterior) and posterior.target.size == 2


CHAIN_TABS = (
    ComputedTab("chain", "Draws", compute_chain_diagnostics, _draw_plane_tab, _has_two_weights),
    ComputedTab("traces", "Traces", compute_chain_diagnostics, _draw_trace_tab, is_sampled),
    ComputedTab(
        "convergence", "Convergence", compute_chain_diagnostics, _draw_convergence_tab, is_sampled
    ),
)
