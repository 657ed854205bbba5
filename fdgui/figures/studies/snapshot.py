"""The state from which a study's figures are drawn, and their shared axis builders."""

from collections.abc import Sequence
from copy import replace

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.sample import Array
from engine.experiments.experiment import format_short_name
from engine.experiments.snapshot import RunSnapshot
from engine.studies.study import StudyResult
from engine.studies.summaries import LearnerSummary
from fdgui.document.schema import Scene
from fdgui.figures.evaluation_grid import pad_range
from fdgui.figures.marks import Axis
from fdgui.figures.risk_table import IRREDUCIBLE_RISK_NAMES

SHORT_PRINCIPLE_NAMES = ("A Penalty", "B Early stop", "C SRM", "D Bayes", "E MDL", "F Validation")


@dataclass(frozen=True, eq=False)
class StudySnapshot:
    """A study's results at one update."""

    result: StudyResult
    run_snapshot: RunSnapshot  # the displayed sample's run
    scene: Scene  # in a principle comparison, it has one learner per principle
    is_comparison: bool
    can_vary_complexity: bool  # of the selected learner

    @property
    def summaries(self) -> Sequence[LearnerSummary]:
        return self.result.learners

    @property
    def short_names(self) -> Sequence[str]:
        """Learner names that are short enough for axis ticks."""
        if self.is_comparison:
            return SHORT_PRINCIPLE_NAMES
        return [format_short_name(*entry) for entry in enumerate(self.scene.learners)]

    @property
    def repetition_count_text(self) -> str:
        return format_repetition_count(self.result.repeats, self.run_snapshot)

    @property
    def irreducible_risk(self) -> float | None:
        """The irreducible risk, or None if it is unknown, undefined or infinite."""
        truth = self.run_snapshot.truth
        is_defined = (
            truth
            and IRREDUCIBLE_RISK_NAMES[self.scene.task]
            and np.isfinite(truth.irreducible_risk)
        )
        return truth.irreducible_risk if truth and is_defined else None

    @property
    def risk_label(self) -> str:
        return "True risk R" if self.run_snapshot.truth else "Held-out risk"

    @property
    def excess_risk_label(self) -> str:
        irreducible_risk_name = IRREDUCIBLE_RISK_NAMES[self.scene.task]
        if not (self.run_snapshot.truth and irreducible_risk_name):
            return self.risk_label
        return (
            f"R − {irreducible_risk_name.lower().replace('bayes', 'Bayes')}"
            if self.irreducible_risk is not None
            else "∫(f − g)²"
        )


def format_repetition_count(count: int, run_snapshot: RunSnapshot) -> str:
    noun = "repetition" if run_snapshot.truth else "split"
    return f"{count:,} {noun}{'s' * (count != 1)}"


def build_axis_for_values(label: str, values: Array, max_linear_ratio: float = 12) -> Axis:
    """Return an axis for the finite `values`: logarithmic if max / min > `max_linear_ratio`."""
    values = values[np.isfinite(values)]
    if not len(values):
        return Axis(label, (0, 1))
    low, high = float(values.min()), float(values.max())
    if high > max_linear_ratio * low > 0:
        axis = build_padded_axis(label, low, min(high, 1e6 * low), True, 0.07)
    else:
        axis = build_padded_axis(label, low, high, False, 0.08)
    return replace(axis, is_risk=True)


def build_padded_axis(
    label: str, low: float, high: float, log: bool, padding_fraction: float = 0.04
) -> Axis:
    if not log:
        return Axis(label, pad_range((low, high), padding_fraction))
    padded_low, padded_high = np.exp(pad_range((np.log(low), np.log(high)), padding_fraction))
    return Axis(label, (float(padded_low), float(padded_high)), log=True)


def build_row_axis(names: Sequence[str]) -> Axis:
    """Return a vertical axis with `names[i]` at y = i, from top to bottom."""
    return Axis("", (len(names) - 0.4, -0.6), ticks=tuple(enumerate(names)))
