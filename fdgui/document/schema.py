"""The document schema. A scene is an experiment and its view."""

from contextlib import suppress
from copy import replace
from typing import Annotated, Any, Self

from msgspec import structs

from engine.core.config import Config, Param, Vector
from engine.core.decoding import normalize_value, parse_config, validate_config
from engine.core.errors import Refusal
from engine.core.sample import Task
from engine.experiments.evaluator import CandidateSelection
from engine.experiments.experiment import Experiment, Learner
from engine.experiments.principle_comparison import COMPARED_PRINCIPLES
from engine.models.guess import MAX_STROKES, Stroke
from engine.sources.blank import BlankSource
from engine.sources.points import Points
from engine.sources.sample_edits import SampleEdits

from .annotations import MAX_ANNOTATIONS, Annotation, Labels
from .panel_values import apply_panel_value
from .question import Question
from .view_config import PARTS, Part, ViewConfig

FORMAT_VERSION = 2
MAX_SCENES = 200
MAX_STORED_DATASETS = 50
MAX_TITLE_LENGTH = 200
MAX_NOTES_LENGTH = 2000

_SceneLabels = Annotated[Labels, Param(hidden=True, help="Names that replace the defaults.")]
_SceneAnnotations = Annotated[
    tuple[Annotation, ...],
    Param(items=(0, MAX_ANNOTATIONS), hidden=True, help="Text, arrows and highlighted points."),
]


class PinnedFit(Experiment):
    """A pinned fit, stored as the single-learner experiment that produced it."""

    candidate: (
        Annotated[int, Param(0, help="The candidate or step that was on show.")] | None
    ) = None  # fmt: skip
    parameters: Annotated[Vector, Param(items=(2, 2), help="Those set by hand.")] | None = None


class TaskState(Experiment):
    """An experiment together with its view and pinned fit."""

    view: ViewConfig = ViewConfig()
    ghost: PinnedFit | None = None
    labels: _SceneLabels = Labels()
    annotations: _SceneAnnotations = ()
    guess: Annotated[
        tuple[Stroke, ...],
        Param(items=(0, MAX_STROKES), hidden=True, help="A sketched curve, or class boundaries."),
    ] = ()
    notes: Annotated[
        str,
        Param(items=(0, MAX_NOTES_LENGTH), help="A few sentences, with TeX between dollar signs."),
    ] = ""
    try_this: Annotated[
        str, Param(items=(0, MAX_NOTES_LENGTH), help="Something for the reader to do.")
    ] = ""
    question: (
        Annotated[Question, Param(hidden=True, help="A question that the engine answers.")] | None
    ) = None
    controls: Annotated[
        tuple[str, ...],
        Param(items=(0, 200), help="The paths of the controls to show, if not all."),
    ] = ()

    @property
    def has_user_points(self) -> bool:
        return super().has_user_points or bool(self.ghost and self.ghost.has_user_points)

    def strip_user_points(self) -> Self:
        pinned_fit = None if self.ghost and self.ghost.has_user_points else self.ghost
        state = structs.replace(super().strip_user_points(), ghost=pinned_fit)
        # Annotations have the coordinates of the omitted points, and labels name their columns.
        return state.strip_labels() if super().has_user_points else state

    def strip_labels(self) -> Self:
        """Return a copy without labels, annotations, side plot ranges and the guess."""
        view = structs.replace(self.view, side_zooms=(), along=())
        return structs.replace(self, view=view, labels=Labels(), annotations=(), guess=())

    @property
    def status_message(self) -> str:
        """The data source's status message, with the point count after edits if that differs."""
        if self.sample_config.get_validation_error():
            return ""
        if not (message := self.data.format_note(self.task)):
            return ""
        if (n := self.shape.n) == self.data.get_shape(self.task).n:
            return message
        return f"{n:,} point{'s' * (n != 1)} after edits, from {message}"

    def with_pinned_fit(self, learner: Learner) -> Self:
        """Return a copy in which the displayed fit of `learner` is pinned."""
        view = self.view
        pinned_fit = PinnedFit(
            task=self.task, seed=self.seed, data=self.data, learners=(learner,),
            irrelevant=self.irrelevant, repetition=self.repetition, edits=self.edits,
            standardize=self.standardize, candidate=view.candidate, parameters=view.parameters,
        )  # fmt: skip
        return structs.replace(self, ghost=pinned_fit)


class StoredDataset(Config):
    """An imported table or a drawing, stored with its edits while another source is selected."""

    task: Annotated[Task, Param(help="The task that the edits were made in.")] = "regression"
    data: Annotated[Points | BlankSource, Param(help="The table, or the empty plot.")] = Points()
    edits: Annotated[SampleEdits, Param(hidden=True, help="Points drawn or erased.")] = (
        SampleEdits()
    )
    labels: _SceneLabels = Labels()
    annotations: _SceneAnnotations = ()


class Scene(TaskState):
    """One slide: the displayed experiment, and the stored state of other tasks and datasets."""

    title: Annotated[str, Param(items=(0, MAX_TITLE_LENGTH), help="The scene's name.")] = ""
    reveal: Annotated[
        tuple[Part, ...],
        Param(
            items=(0, len(PARTS)),
            hidden=True,
            help="The parts that start hidden, in the order that they appear.",
        ),
    ] = ()
    other_tasks: Annotated[
        tuple[TaskState, ...],
        Param(items=(0, 3), hidden=True, help="How the other tasks were left."),
    ] = ()
    own_data: Annotated[
        tuple[StoredDataset, ...],
        Param(
            items=(0, MAX_STORED_DATASETS),
            hidden=True,
            help="Tables and drawings that are set aside.",
        ),
    ] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        # A value of another type is left for `validate_config`, which names its path.
        parts = self.reveal if isinstance(self.reveal, tuple) else ()
        if any(parts.count(part) > 1 for part in parts):
            raise ValueError("reveal lists a part more than once")

    @property
    def has_user_points(self) -> bool:
        has_stored_points = self.own_data or any(
            other.has_user_points for other in self.other_tasks
        )
        return super().has_user_points or bool(has_stored_points)

    def strip_user_points(self) -> Self:
        return structs.replace(super().strip_user_points(), other_tasks=(), own_data=())

    def strip_inactive_state(self) -> Scene:
        """Return a copy with `other_tasks` and `own_data` empty, for export or duplication."""
        return replace(self, other_tasks=(), own_data=())

    @property
    def step_count(self) -> int:
        return len(self.reveal) + 1

    @property
    def step_index(self) -> int:
        """The displayed step, from 0: the number of parts in `reveal` that have appeared."""
        last_index = len(self.reveal)
        return last_index if self.view.step is None else min(self.view.step, last_index)

    def is_shown(self, part: Part) -> bool:
        """Return whether `part` is displayed. For a part in `reveal`, only the step decides."""
        if part in self.reveal:
            return self.reveal.index(part) < self.step_index
        return part not in self.view.hidden and (part != "truth" or self.view.truth)

    @property
    def hides_known_truth(self) -> bool:
        """Whether there is a truth, and it is hidden. Real data has none to hide."""
        return not (self.is_shown("truth") or self.sample_config.is_real)

    @property
    def focused_learner_index(self) -> int:
        """The index of the learner that the panels edit."""
        requested_index = self.view.learner if self.contest is None else self.contest
        return min(requested_index, len(self.learners) - 1)

    @property
    def row_count_and_index(self) -> tuple[int, int]:
        """The count of displayed fits (of principles, in a comparison) and the selected index."""
        row_count = len(self.learners) if self.contest is None else len(COMPARED_PRINCIPLES)
        return row_count, min(self.view.learner, row_count - 1)

    @property
    def candidate_selection(self) -> CandidateSelection:
        parameters = self.view.parameters
        return CandidateSelection(
            self.focused_learner_index,
            self.view.candidate,
            (parameters[0], parameters[1]) if parameters else None,
        )


class Document(Config):
    """The contents of a file."""

    format: int = FORMAT_VERSION
    title: Annotated[str, Param(items=(0, MAX_TITLE_LENGTH), help="The name of the whole.")] = ""
    summary: Annotated[str, Param(items=(0, MAX_NOTES_LENGTH), help="What it is about.")] = ""
    section: Annotated[
        str, Param(items=(0, 20), help="The chapter's section, such as 2.3.1, in the gallery.")
    ] = ""
    scenes: Annotated[
        tuple[Scene, ...], Param(items=(1, MAX_SCENES), help="The scenes, in order.")
    ] = (Scene(),)

    def __post_init__(self) -> None:
        # The window builds a document for each edit, so it is decoded only if a type is unexpected.
        has_expected_types = (
            type(self.format) is int
            and all(isinstance(text, str) for text in (self.title, self.summary, self.section))
            and isinstance(self.scenes, tuple)
            and all(isinstance(scene, Scene) for scene in self.scenes)
        )
        if not has_expected_types:
            for name, value in structs.asdict(validate_config(self)).items():
                structs.force_setattr(self, name, value)


def strip_selection(document: Document) -> Document:
    """Return `document` with the selection reset, which does not count as an unsaved change."""
    default_selection = {"learner": 0, "picture": "", "candidate": None, "step": None}
    scenes = (
        structs.replace(scene, view=structs.replace(scene.view, **default_selection))
        for scene in map(_select_first_panel, document.scenes)
    )
    return replace(document, scenes=tuple(scenes))


def _select_first_panel(scene: Scene) -> Scene:
    view = scene.view
    if not (view.vary and view.values and view.panel):
        return scene
    with suppress(Refusal):  # the plot reports an invalid grid
        scene = apply_panel_value(scene, view.vary, view.values[0])
    return replace(scene, view=replace(view, panel=0))


def experiment(**fields: Any) -> Scene:
    """Build a scene from keywords and dicts that use the field names of a document."""
    return parse_config(normalize_value(fields), Scene)
