"""The interface of a principle's view (tabs, formula, overlay), and the context it receives."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

from engine.core.lazy_dataclass import dataclass
from engine.core.sample import SampleShape
from engine.diagnostics.context import DiagnosticContext
from engine.evaluation.risks import Risks
from engine.experiments.snapshot import LearnerResult, RunSnapshot
from engine.models.losses import Loss
from engine.selection.principle import CandidatePath, PrincipleResult
from fdgui.document.schema import Scene

from .evaluation_grid import EvaluationGrid
from .interaction import Plot
from .marks import Colour, FormulaTerm
from .plot_context import PlotContext
from .tabs import AnyTab


@dataclass(frozen=True, eq=False)
class LearnerContext[R: PrincipleResult = PrincipleResult]:
    """The selected learner, which has been fitted with a result of type `R`."""

    snapshot: RunSnapshot
    scene: Scene

    @property
    def learner_result(self) -> LearnerResult:
        return self.snapshot.learner_results[self.scene.focused_learner_index]

    @property
    def principle_result(self) -> R:
        assert self.learner_result.principle_result
        return cast(R, self.learner_result.principle_result)

    @property
    def risks(self) -> Risks:
        """The displayed fit's risks. Not for overlays, which are drawn before scoring."""
        assert self.learner_result.risks
        return self.learner_result.risks

    @property
    def loss(self) -> Loss:
        """The training loss."""
        return self.learner_result.learner.resolve_loss(self.snapshot.sample)

    @property
    def candidate_path(self) -> CandidatePath:
        """The candidates that the principle compared. Only for principles that have any."""
        assert self.principle_result.candidate_path
        return self.principle_result.candidate_path

    @property
    def candidate_index(self) -> int:
        """The index in `candidate_path` of the displayed fit."""
        return self.learner_result.displayed_index

    @property
    def colour(self) -> Colour:
        return f"learner{self.scene.focused_learner_index}"

    @property
    def learner_path(self) -> str:
        """The learner's dotted path in the scene."""
        return f"learners.{self.scene.focused_learner_index}"


type LearnerTab[R: PrincipleResult] = AnyTab[LearnerContext[R], DiagnosticContext[R]]
type PrincipleOverlay[R: PrincipleResult] = Callable[
    [LearnerContext[R], PlotContext, EvaluationGrid, Plot], Plot
]


class PrincipleView[R: PrincipleResult](NamedTuple):
    """How a result of type `R` is displayed."""

    tabs: Sequence[LearnerTab[R]]  # the first applicable tab is the default
    build_formula: Callable[[LearnerContext[R]], Sequence[FormulaTerm]]  # with current values
    overlay: PrincipleOverlay[R] | None = None  # additions to the main plot
    # Returns the names of the `ViewConfig` fields that `overlay` reads.
    list_view_options: Callable[[SampleShape], set[str]] = lambda shape: set()
    # Returns the snapshot to draw in 3-D, where `overlay` does not apply.
    build_3d_snapshot: Callable[[LearnerContext[R]], RunSnapshot] = lambda context: context.snapshot
