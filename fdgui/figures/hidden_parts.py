"""Remove the parts that a scene hides from finished plots and results."""

from copy import replace

import numpy as np

from engine.core.sample import Sample
from engine.evaluation.risks import Risks
from engine.experiments.snapshot import RunSnapshot
from fdgui.document.schema import Scene

from .interaction import Plot, Readout
from .marks import Line, Mark, Markers, Rug, ScalarField, ValueMarkers


def remove_hidden_legend(plot: Plot, scene: Scene) -> Plot:
    if scene.is_shown("legend"):
        return plot
    marks = (replace(mark, legend="") if mark.legend else mark for mark in plot.figure.marks)
    return plot.with_figure(marks=tuple(marks), reserved_legend=())


def remove_hidden_sample(plot: Plot, snapshot: RunSnapshot, scene: Scene) -> Plot:
    if scene.is_shown("sample"):
        return plot
    marks = (mark for mark in plot.figure.marks if not _shows_sample(mark, snapshot.sample))
    plot = plot.with_figure(marks=tuple(marks))
    if not (readout := plot.interaction.readout):
        return plot

    def format_readout(x: float, y: float) -> Readout:
        return [(colour, text) for colour, text in readout(x, y) if colour != "sample"]

    return Plot(plot.figure, plot.interaction._replace(readout=format_readout))


def _shows_sample(mark: Mark, sample: Sample) -> bool:
    """Return whether `mark` draws sample points, or marks some, as rings on errors do."""
    if mark.role:
        return mark.role == "sample"
    if isinstance(mark, Rug | ValueMarkers):
        return True
    if isinstance(mark, Markers):
        if mark.colour.startswith(("sample", "class")):
            return mark.symbol != "centre" and not mark.handle
        return mark.symbol != "centre" and bool(np.isin(mark.x, sample.x[:, 0]).all())
    if isinstance(mark, Line):
        # Residuals and graph edges are segments of (start, end, NaN) that start at sample points.
        is_segments = len(mark.x) > 2 and np.isnan(mark.x[2::3]).all()
        starts_at_points = is_segments and np.isin(mark.x[::3], sample.x[:, 0]).all()
        return mark.colour == "sample" or bool(starts_at_points)
    return False


def copy_axes(plot: Plot, revealed_plot: Plot) -> Plot:
    """Give `plot` the axes, colour bar and legend height of `revealed_plot`, so none moves."""
    figure, revealed = plot.figure, revealed_plot.figure
    if (figure.z is None) != (revealed.z is None):
        return plot
    marks = figure.marks
    if revealed.colour_bar_scale and not figure.colour_bar_scale:
        blank_values = np.full((2, 2), np.nan)
        ranges = revealed.x.range, revealed.y.range
        marks = (ScalarField(blank_values, *ranges, revealed.colour_bar_scale), *marks)
    return plot.with_figure(
        x=revealed.x,
        y=revealed.y,
        z=revealed.z,
        equal_scales=revealed.equal_scales,
        marks=marks,
        reserved_legend=tuple(mark for mark in revealed.marks if mark.legend),
    )


def remove_hidden_risks(snapshot: RunSnapshot, scene: Scene) -> RunSnapshot:
    """Return `snapshot` with only the risks on the sample, if `scene` hides the truth."""
    if not scene.hides_known_truth:
        return snapshot
    learner_results = (
        replace(result, risks=Risks(risks.empirical, risks.training_loss))
        if (risks := result.risks)
        else result
        for result in snapshot.learner_results
    )
    return replace(snapshot, learner_results=tuple(learner_results))
