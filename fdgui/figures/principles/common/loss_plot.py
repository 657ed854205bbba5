"""Plot the loss function, with each point's loss and their mean."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from engine.core.sample import Array, Sample
from engine.models.base import Model, log_sum_exp
from engine.models.linear_model import LinearModel
from engine.models.losses import (
    TASK_LOSSES,
    DistortionLoss,
    LogDensityLoss,
    LogisticLoss,
    Loss,
    ZeroOneLoss,
    compute_margins,
    select_label_scores,
)
from fdgui.figures.evaluation_grid import compute_span, pad_range
from fdgui.figures.interaction import Interaction, Plot, Readout
from fdgui.figures.marks import (
    CLASS_SYMBOLS,
    Axis,
    Figure,
    Line,
    Mark,
    Markers,
    MathText,
    Range,
    ReferenceLine,
    TextLabel,
)
from fdgui.figures.number_format import format_coordinate, format_number
from fdgui.figures.principle_view import LearnerContext
from fdgui.figures.tabs import Tab

from .formula_terms import get_mean_loss_symbol

_MAX_POINTS = 400
_LARGE_MARGIN = 12  # larger margins may be drawn at the end of the x axis


class LossProfile(NamedTuple):
    """A loss as a function of one scalar, and that scalar's value at each sample point."""

    label: str
    point_values: Array  # (n,), or (n, classes) where the loss is a sum over the classes
    loss_function: Callable[[Array], Array]
    limits: Range


def compute_loss_profile(context: LearnerContext) -> LossProfile:
    model = context.learner_result.model
    sample = context.snapshot.sample
    loss = context.loss
    output = model.compute_training_output(sample)
    if isinstance(loss, LogDensityLoss):
        f = np.exp(-loss.compute_losses(sample.task, sample.target, output))
        label = (
            "Density f(x, y) at the point" if sample.class_count else "Density f(x) at the point"
        )
        # Cap the range, so that one very high density does not compress the other points.
        return LossProfile(
            label, f, _compute_negative_log, (0, 1.08 * min(f.max(), 10 * np.median(f)) or 1.0)
        )
    if isinstance(loss, DistortionLoss):
        distances = np.sqrt(loss.compute_losses(sample.task, sample.target, output))
        return LossProfile(
            "Distance ‖x − f(x)‖", distances, np.square, (0, 1.08 * distances.max() or 1)
        )
    if sample.class_count:
        label, point_margins = _compute_signed_margins(model, sample, loss, output)
        finite = point_margins[np.isfinite(point_margins)]
        high = finite.max(initial=1)
        if isinstance(loss, LogisticLoss) and len(finite):
            # Cap the range, so that very large margins do not compress the region near zero.
            high = min(high, max(_LARGE_MARGIN, np.quantile(finite, 0.25)))
        limits = pad_range((finite.min(initial=-1), high), 0.08)
        point_margins = np.where(
            np.isinf(point_margins), point_margins.clip(*limits), point_margins
        )
        return LossProfile(label, point_margins, partial(_compute_margin_loss, loss), limits)
    residuals = sample.y - output
    # Set a minimum range, because the residuals of an exact fit are only rounding errors.
    max_residual = 1.1 * max(np.nanmax(np.abs(residuals)), 1e-6 * np.ptp(sample.y)) or 1.0
    residual_loss = partial(loss.compute_losses, "regression", output=np.zeros(1))
    return LossProfile("Residual y − f(x)", residuals, residual_loss, (-max_residual, max_residual))


def _compute_negative_log(f: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.asarray(-np.log(f))


def _compute_margin_loss(loss: Loss, margin: Array) -> Array:
    scores = np.stack([np.zeros_like(margin), margin], axis=-1)
    return loss.compute_losses("classification", np.ones(margin.shape, int), scores)


def _compute_signed_margins(
    model: Model, sample: Sample, loss: Loss, scores: Array
) -> tuple[str, Array]:
    """Return the axis label and each point's signed margin, as `loss` defines it."""
    is_true_class = sample.y[:, None] == np.arange(sample.class_count)
    if isinstance(loss, ZeroOneLoss):
        uses_scores = isinstance(model, LinearModel)
        class_values = scores if uses_scores else model.to_probabilities(scores)
        margin = select_label_scores(sample.y, class_values) - np.where(
            is_true_class, -np.inf, class_values
        ).max(axis=-1)
        # The curve counts margin 0 as an error, so make a correctly resolved tie positive.
        margin = np.where(scores.argmax(axis=-1) == sample.y, np.maximum(margin, 1e-300), margin)
        return "Margin y·f(x)" if uses_scores else "Own class's lead in probability", margin
    if sample.class_count == 2:
        return "Margin y·f(x)", compute_margins(sample.y, scores)[:, 0]
    if isinstance(loss, LogisticLoss):
        log_odds = select_label_scores(sample.y, scores) - log_sum_exp(
            np.where(is_true_class, -np.inf, scores)
        )
        return "Log-odds of the point's own class", log_odds
    return "Margin of each class against the rest", compute_margins(sample.y, scores)


def draw_points_on_curve(
    profile: LossProfile, sample: Sample, curve_function: Callable[[Array], Array]
) -> list[Mark]:
    """Draw the points on `curve_function`: at most `_MAX_POINTS`, at evenly spaced ranks."""
    point_values = profile.point_values.ravel()
    indices = np.argsort(point_values)[
        np.linspace(0, point_values.size - 1, min(point_values.size, _MAX_POINTS)).astype(int)
    ]
    x, labels = point_values[indices], sample.y[indices // (point_values.size // sample.n)]
    # The axis ends where the loss is nearly flat, and the points beyond it are drawn at its end.
    end = profile.limits[1] - 0.02 * compute_span(profile.limits)
    x = np.where(x > profile.limits[1], end, x)
    y, marks = curve_function(x), list[Mark]()
    for c in range(sample.class_count):
        marks.append(
            Markers(x[labels == c], y[labels == c], f"class{c}", CLASS_SYMBOLS[c], opacity=0.85)
        )
    if not sample.class_count:
        marks.append(Markers(x, y, "sample", opacity=0.85))
    if len(outside := point_values[point_values > profile.limits[1]]):
        text = f"{len(outside):,} further, up to {format_number(outside.max(), 3)} →"
        marks.append(TextLabel(end, float(y[-1]), text, "muted", (1, 1.6)))
    return marks


def draw_loss_figure(
    context: LearnerContext, profile: LossProfile, title: str, include_zero_one: bool = True
) -> Plot:
    """Draw the loss. `include_zero_one` adds the 0/1 loss to a binary surrogate loss."""
    sample = context.snapshot.sample
    loss = context.loss
    risks = context.risks
    x = np.linspace(*pad_range(profile.limits, 0.05), 601)
    x = (
        x[x > 0]
        if profile.limits[0] == 0
        else np.union1d(x, [0, 1e-9 * compute_span(profile.limits)])
    )
    marks: list[Mark] = []
    point_losses = profile.loss_function(
        profile.point_values[profile.point_values <= profile.limits[1]]
    )
    levels = [risks.training_loss]
    is_surrogate = (
        include_zero_one
        and sample.class_count == 2
        and not isinstance(loss, ZeroOneLoss | LogDensityLoss)
    )
    if is_surrogate:
        zero_one_legend = f"0/1 loss: mean {format_number(risks.empirical, 3)}"
        marks.append(
            Line(
                x,
                _compute_margin_loss(ZeroOneLoss(), x),
                "foreground",
                2,
                "dotted",
                legend=zero_one_legend,
            )
        )
        levels.append(1)
    name = f"{loss.title} loss"
    marks.append(
        Line(x, profile.loss_function(x), "foreground", 2.5, legend=name if is_surrogate else "")
    )
    mean_label = "mean" if profile.point_values.ndim == 1 else "mean of their sums"
    text = MathText(
        f"{get_mean_loss_symbol(context)} = {mean_label} = {format_number(risks.training_loss, 3)}"
    )
    marks.append(ReferenceLine(risks.training_loss, "sample", False, 2, legend=text))
    risk = risks.true or risks.cross_validated
    if loss == TASK_LOSSES[sample.task] and risk and np.isfinite(risk.value):
        text = MathText(
            f"{'True' if risks.true else 'Cross-validated'} R = {format_number(risk.value, 3)}"
        )
        if not context.scene.hides_known_truth:
            marks.append(ReferenceLine(risk.value, context.colour, False, 2, legend=text))
        levels.append(risk.value)
    marks += draw_points_on_curve(profile, sample, profile.loss_function)
    if isinstance(loss, ZeroOneLoss):  # the points overlap, so label their counts
        error_count, (left, right) = round(sample.n * risks.training_loss), profile.limits
        marks.append(TextLabel(left / 2, 1, f"{error_count:,} wrong", anchor=(0.5, -0.5)))
        marks.append(
            TextLabel(right / 2, 0, f"{sample.n - error_count:,} right", anchor=(0.5, 1.5))
        )

    values = np.r_[point_losses, levels, [] if isinstance(loss, LogDensityLoss) else 0]
    values = values[np.isfinite(values)]

    def format_readout(pointer_x: float, _: float) -> Readout:
        loss_value = profile.loss_function(np.array([max(pointer_x, x[0])]))[0]
        position_text = format_coordinate(pointer_x, compute_span(profile.limits))
        return [("foreground", f"Loss at {position_text}: {format_number(loss_value, 3)}")]

    y = Axis("Loss", pad_range((values.min(), values.max()), 0.08) if len(values) else (0, 1))
    return Plot(
        Figure(Axis(profile.label, profile.limits), y, tuple(marks), title),
        Interaction(format_readout),
    )


def _draw_loss_tab(context: LearnerContext) -> list[Plot]:
    profile = compute_loss_profile(context)
    is_subsampled = profile.point_values.size > _MAX_POINTS
    noun = "points" if profile.point_values.ndim == 1 else "margins"
    title = f"The loss at {_MAX_POINTS} typical {noun}" if is_subsampled else "Each point's loss"
    return [draw_loss_figure(context, profile, title)]


LOSS_TAB = Tab("loss", "Loss", _draw_loss_tab)
