"""The inputs of every task's main plot (results, scene, size), and helpers to assemble it."""

from collections.abc import Callable, Iterable, Sequence
from copy import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from engine.core.encoding import bracket_indicator
from engine.core.lazy_dataclass import dataclass
from engine.core.sample import Array, Sample, Task
from engine.experiments.experiment import format_learner_letter, format_learner_prefix
from engine.experiments.snapshot import LearnerResult, RunSnapshot
from engine.models.base import Model
from engine.sources.base import GroundTruth
from engine.sources.blank import BlankSource
from fdgui.document.schema import Scene
from fdgui.document.view_config import ViewConfig

from .evaluation_grid import (
    MAX_PANEL_ASPECT_RATIO,
    EvaluationGrid,
    Size,
    cache_per_object,
    compute_axis_range,
    compute_span,
    limit_aspect_ratio,
    pad_range,
)
from .interaction import Interaction, Plot, Readout
from .marks import Axis, ClassField, Colour, Figure, Line, Mark, Markers, Range, ScalarField
from .number_format import format_coordinate

MAX_RESIDUAL_LINES = 3000  # a residual line for more points would fill the plot
_MIN_VISIBLE_DENSITY = 0.02  # of the peak; the default ranges include the tails down to this
_MAX_SMALL_SAMPLE_SIZE = 100
_TAIL_PADDING = 0.2  # of a small sample's range, on each side, for the tails of a fitted density


class DisplayedFit(NamedTuple):
    """A fitted learner's model, with its colour and labels."""

    model: Model
    colour: Colour
    letter: str
    name: str
    has_probabilities: bool = True  # whether a classifier's scores are probabilities


@dataclass(frozen=True, eq=False)
class PlotContext:
    """The run snapshot, scene and pixel size from which a main plot is drawn."""

    snapshot: RunSnapshot
    scene: Scene
    size: Size
    overlays: Sequence[Overlay] = ()
    has_table: bool = False  # if True, the table names the learners and the legend may be short
    sample_size_text: str = ""  # replaces "n = ..." in the title

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", (max(self.size[0], 50), max(self.size[1], 50)))

    @property
    def view(self) -> ViewConfig:
        return self.scene.view

    @property
    def sample(self) -> Sample:
        return self.snapshot.sample

    @property
    def truth(self) -> GroundTruth | None:
        """The true model, or None if it is unknown or hidden."""
        return self.snapshot.truth if self.scene.is_shown("truth") else None

    @cached_property
    def fits(self) -> list[DisplayedFit]:
        """The fits to draw. While they are hidden there is none, and so no overlay."""
        if not self.scene.is_shown("fits"):
            return []
        return [
            DisplayedFit(
                result.model,
                f"learner{i}",
                format_learner_letter(i),
                self._format_legend_name(i, result.format_caption(self.sample.task)),
                result.learner.has_probabilities(self.sample.task),
            )
            for i, result in enumerate(self.snapshot.learner_results)
            if result.principle_result
        ]

    @property
    def selected_fit(self) -> DisplayedFit | None:
        return next(
            (
                fit
                for fit in self.fits
                if fit.letter == format_learner_letter(self.scene.focused_learner_index)
            ),
            None,
        )

    @property
    def learner_result(self) -> LearnerResult:
        """The result of the selected learner."""
        return self.snapshot.learner_results[self.scene.focused_learner_index]

    def _format_legend_name(self, index: int, caption: str) -> str:
        has_name = bool(self.snapshot.learner_results[index].learner.name)
        if self.has_table and len(self.snapshot.learner_results) > 3 and not has_name:
            return format_learner_letter(index)
        return format_learner_prefix(index, len(self.snapshot.learner_results)) + caption

    @cached_property
    def unedited_sample(self) -> Sample:
        """The sample that determines the axis ranges: unedited, so that edits do not move them."""
        sample = self.sample
        if isinstance(self.snapshot.sample_config.data, BlankSource):
            endpoints = np.array([0.0, 1.0])
            return replace(sample, x=np.tile(endpoints[:, None], sample.input_count), y=endpoints)
        return self.snapshot.unedited_sample

    def include_added_points(self, limits: Range, values: Array) -> Range:
        """Widen `limits` to include the points that the user added.

        `values` has one coordinate per sample point; the added points come last.
        """
        added_count = min(len(self.snapshot.sample_config.edits.added), len(values))
        added_values = values[len(values) - added_count :]
        low, high = pad_range(limits, 0.01)
        if ((added_values >= low) & (added_values <= high)).all():
            return limits
        return pad_range(
            (min(limits[0], added_values.min()), max(limits[1], added_values.max())), 0.03
        )

    def compute_input_range(self, input_index: int) -> Range:
        sample, truth = self.unedited_sample, self.snapshot.truth
        is_small_density = sample.task == "density" and 0 < sample.n <= _MAX_SMALL_SAMPLE_SIZE
        is_blank = isinstance(self.snapshot.sample_config.data, BlankSource)
        if is_small_density and sample.input_count == 1 and not (truth or is_blank):
            return pad_range(tuple(sample.bounds[0]), _TAIL_PADDING)
        return _compute_input_ranges(sample, truth)[input_index]

    def build_1d_grid(self, y: Range) -> EvaluationGrid:
        """Return a grid over one input. `y` is the vertical range unless `view.y` is set."""
        x = self.view.x or self.include_added_points(
            self.compute_input_range(0), self.sample.x[:, 0]
        )
        return EvaluationGrid(x, self.view.y or y, self.size, 1)

    def build_2d_grid(self) -> EvaluationGrid:
        """Return a grid over two inputs, with equal scales unless their spans differ widely."""
        default_ranges = self.compute_input_range(0), self.compute_input_range(1)
        uses_distances = self.scene.task == "quantization" or not all(
            learner.family.is_parametric for learner in self.scene.learners
        )
        max_span_ratio = MAX_PANEL_ASPECT_RATIO if self.snapshot.truth or uses_distances else 1.5
        equal_scales = (
            1 / max_span_ratio
            < compute_span(default_ranges[0]) / compute_span(default_ranges[1])
            < max_span_ratio
        )
        x = self.view.x or self.include_added_points(default_ranges[0], self.sample.x[:, 0])
        y = self.view.y or self.include_added_points(default_ranges[1], self.sample.x[:, 1])
        if equal_scales:
            x, y = limit_aspect_ratio(x, y)
        return EvaluationGrid(x, y, self.size, 2, equal_scales)

    def build_figure(
        self,
        grid: EvaluationGrid,
        marks: Iterable[Mark],
        format_values: Callable[[tuple[int, ...]], Readout],
        y_label: str = "",
    ) -> Plot:
        """Return a figure of `marks` with axes, a title and the overlays.

        `format_values` returns the readout lines for an index into `evaluate_on_grid`'s result.
        """
        names = self.sample.names.inputs

        def format_readout(x: float, y: float) -> Readout:
            node_index = grid.find_nearest_node(x, y)
            axis_entries = zip(names, grid.axes, node_index[::-1], (grid.x, grid.y), strict=False)
            coordinate_texts = (
                f"{bracket_indicator(name)} = {format_coordinate(axis[i], compute_span(limits))}"
                for name, axis, i, limits in axis_entries
            )
            return [("foreground", ",  ".join(coordinate_texts)), *format_values(node_index)]

        plot = Plot(
            Figure(
                Axis(names[0], grid.x),
                Axis(y_label or names[1], grid.y),
                tuple(marks),
                self.format_title(grid),
                grid.equal_scales,
                message="" if self.sample.n else "Click to add points, or spray them (S).",
            ),
            Interaction(format_readout),
        )
        for overlay in self.overlays if self.selected_fit and self.sample.input_count <= 2 else ():
            plot = overlay(self, grid, plot)
        return plot

    @property
    def sample_caption(self) -> str:
        is_edited = bool(self.scene.edits) and not isinstance(self.scene.data, BlankSource)
        # The data source's name would reveal a hidden truth.
        name = (
            "A sample"
            if self.snapshot.truth and not self.scene.is_shown("truth")
            else self.scene.data.format_caption()
        )
        size_text = self.sample_size_text or f"n = {self.sample.n:,}"
        text = f"{name}{', edited' * is_edited},  {size_text}"
        if self.scene.repetition:
            text += f",  repetition {self.scene.repetition:,}"
        return text

    def format_title(self, grid: EvaluationGrid) -> str:
        text = self.sample_caption
        outside_count = _count_outside(self.sample, grid)
        return (
            f"{text}  ({outside_count:,} point{'s' * (outside_count > 1)} out of view)"
            if outside_count
            else text
        )


# Adds learner-specific marks to the main plot. Called only if the selected learner has a fit.
Overlay = Callable[[PlotContext, EvaluationGrid, Plot], Plot]


def add_marks_below(plot: Plot, *marks: Mark) -> Plot:
    """Return `plot` with `marks` inserted above its fields and below its other marks."""
    fields = [m for m in plot.figure.marks if isinstance(m, ScalarField | ClassField)]
    other_marks = [m for m in plot.figure.marks if not isinstance(m, ScalarField | ClassField)]
    return plot.with_figure(marks=(*fields, *marks, *other_marks))


def add_marks_above(plot: Plot, *marks: Mark) -> Plot:
    return plot.with_figure(marks=(*plot.figure.marks, *marks))


def get_plot_coordinates(sample: Sample) -> tuple[Array, Array]:
    """Return the horizontal and vertical plot coordinates of each point of `sample`."""
    return sample.x[:, 0], sample.x[:, 1] if sample.input_count > 1 else sample.y


@cache_per_object
def _compute_input_ranges(sample: Sample, truth: GroundTruth | None) -> list[Range]:
    """Return the default axis ranges of the first two inputs."""
    return [
        compute_axis_range(values, bounds, compute_required_range(truth, sample.task, index))
        for index, values in enumerate(sample.x.T[:2])
        for bounds in [tuple(truth.bounds[index]) if truth else None]
    ]


def compute_required_range(truth: GroundTruth | None, task: Task, index: int) -> Range | None:
    """Return the range of input `index` that must stay in view whatever the sample, if any."""
    if truth and truth.training_truth:  # the test inputs
        return tuple(truth.bounds[index])
    return _compute_density_support(truth)[index] if truth and task == "density" else None


@cache_per_object
def _compute_density_support(truth: GroundTruth) -> list[Range]:
    """Return each input's range in which the density is visibly above zero."""
    rule = truth.get_quadrature_rule(0)
    is_visible = rule.true_output >= rule.true_output.max() + np.log(_MIN_VISIBLE_DENSITY)
    return [(float(values.min()), float(values.max())) for values in rule.x[is_visible].T]


@cache_per_object
def _count_outside(sample: Sample, grid: EvaluationGrid) -> int:
    x, y = get_plot_coordinates(sample)
    is_outside = (x < grid.x[0]) | (x > grid.x[1])
    if sample.input_count > 1 or sample.task == "regression":
        is_outside |= (y < grid.y[0]) | (y > grid.y[1])
    return int(np.count_nonzero(is_outside))


@cache_per_object
def draw_sample_markers(sample: Sample) -> Markers:
    return Markers(*get_plot_coordinates(sample), "sample", legend="Sample", role="sample")


def draw_truth_line(x: Array, y: Array, legend: str, width: float = 2.2) -> Line:
    return Line(x, y, "truth", width, "dashed", legend=legend)
