"""Format the table of risks that is shown under the plots."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from engine.core.lazy_dataclass import dataclass
from engine.core.sample import Task
from engine.evaluation.predictions import SIGNIFICANCE_LEVEL
from engine.evaluation.risks import FOLD_COUNT, Risks
from engine.evaluation.scores import compute_scores
from engine.experiments.experiment import format_learner_letter
from engine.experiments.snapshot import LearnerResult, RunSnapshot
from engine.models.losses import TASK_LOSSES
from engine.selection.cross_validation import Estimate
from engine.sources.points import SUPERVISED_TASKS
from engine.sources.sample_config import SampleConfig

from .guess import GUESS_COLOUR, GUESS_NAME
from .number_format import count_decimals, format_compact, format_fixed, format_number

IRREDUCIBLE_RISK_NAMES: dict[Task, str] = {
    "regression": "Noise",
    "classification": "Bayes risk",
    "density": "Entropy",
    "quantization": "",
}
BASELINE_NAME = "Constant baseline"
BEST_MARKER = "(best)"
BEST_MARKER_HELP = (
    f"{BEST_MARKER} marks a learner only if it beats every other, and any baseline, in a corrected "
    f"paired t-test over the same folds (p < {SIGNIFICANCE_LEVEL})."
)
_APPROXIMATION_HELP: dict[Task, str] = {
    "regression": "∫(f − g)² p(x) dx: how far the fit is from the truth.",
    "classification": "The fit's error rate minus the Bayes rule's.",
    "density": "The Kullback–Leibler divergence of the estimate from the truth.",
    "quantization": "",
}


class ResultColumn(NamedTuple):
    key: str
    title: str
    tooltip: str
    default_title: str = ""  # set if the user has replaced any text


class ResultNote(NamedTuple):
    text: str
    learner_index: int | None = None
    is_refusal: bool = False


class ReferenceRow(NamedTuple):
    """A row to compare the learners with, which cannot be selected: the baseline or a guess."""

    cells: tuple[str, ...]
    colour: str
    tooltip: str = ""


@dataclass(frozen=True)
class ResultTableData:
    columns: tuple[ResultColumn, ...] = ()
    rows: tuple[tuple[str, ...], ...] = ()  # one for each learner
    notes: tuple[ResultNote, ...] = ()
    reference_rows: tuple[ReferenceRow, ...] = ()  # below `rows`

    @property
    def all_rows(self) -> tuple[tuple[str, ...], ...]:
        return (*self.rows, *(row.cells for row in self.reference_rows))

    @classmethod
    def from_cells(
        cls,
        available_columns: Iterable[ResultColumn],
        cells: Sequence[dict[str, str]],
        notes: Iterable[ResultNote],
    ) -> ResultTableData:
        """Build a table from one dict of `cells` per row, omitting columns that no row has."""
        columns = tuple(c for c in available_columns if any(c.key in row for row in cells))
        rows = tuple(tuple(row.get(column.key, "") for column in columns) for row in cells)
        return cls(columns, rows, tuple(notes))

    def with_reference_row(
        self, cells: dict[str, str], colour: str, tooltip: str = ""
    ) -> ResultTableData:
        """Return a copy with a last row of those `cells` for which it has a column."""
        row = ReferenceRow(tuple(cells.get(c.key, "") for c in self.columns), colour, tooltip)
        return replace(self, reference_rows=(*self.reference_rows, row))


def has_baseline_row(config: SampleConfig) -> bool:
    """Return whether the table has scores and a baseline. Generated or drawn data has neither."""
    return config.has_measured_inputs and config.task in SUPERVISED_TASKS


def build_risk_table(snapshot: RunSnapshot) -> ResultTableData:
    cells = [_format_cells(learner_result, snapshot) for learner_result in snapshot.learner_results]
    if (index := snapshot.best_index) is not None:
        cells[index]["validated"] = f"{BEST_MARKER} {cells[index]['validated']}"
    table = ResultTableData.from_cells(_list_columns(snapshot), cells, _collect_notes(snapshot))
    if not (snapshot.baseline and has_baseline_row(snapshot.sample_config)):
        return table
    constant = "most frequent class" if snapshot.sample.class_count else "mean output"
    return table.with_reference_row(
        {"name": BASELINE_NAME, **_format_risk_cells(snapshot.baseline, snapshot)},
        "muted",
        f"Ignores the inputs, and predicts the {constant} of the training rows.",
    )


def add_guess_row(table: ResultTableData, risks: Risks, snapshot: RunSnapshot) -> ResultTableData:
    return table.with_reference_row(
        {"name": GUESS_NAME, **_format_risk_cells(risks, snapshot)}, GUESS_COLOUR
    )


def _collect_notes(snapshot: RunSnapshot) -> list[ResultNote]:
    notes = (
        ResultNote(text, index, bool(result.refusal))
        for index, result in enumerate(snapshot.learner_results)
        for text in ((result.refusal,) if result.refusal else result.notes)
    )
    return merge_notes(notes, show_letters=len(snapshot.learner_results) > 1)


def merge_notes(notes: Iterable[ResultNote], show_letters: bool) -> list[ResultNote]:
    """Return each distinct note once. `show_letters` prefixes those of the learners with it."""
    groups: dict[tuple[str, bool], list[int]] = {}
    for text, learner_index, is_refusal in notes:
        assert learner_index is not None
        groups.setdefault((text, is_refusal), []).append(learner_index)
    merged_notes = []
    for (text, is_refusal), indices in groups.items():
        prefix = f"{', '.join(map(format_learner_letter, indices))}: " if show_letters else ""
        merged_notes.append(ResultNote(prefix + text, indices[0], is_refusal))
    return merged_notes


def _list_columns(snapshot: RunSnapshot) -> list[ResultColumn]:
    task, fold_count = snapshot.sample.task, min(FOLD_COUNT, snapshot.sample.n)
    has_test = any(result.risks and result.risks.test for result in snapshot.learner_results)
    prefix, scope = ("Test ", "on the test table") if has_test else ("", "cross-validated")
    loss_title = TASK_LOSSES[task].title
    return [
        ResultColumn("name", "Learner", "Click a row to edit that learner."),
        ResultColumn(
            "training", "Training loss L̄", "The mean of the loss that the learner was trained on."
        ),
        ResultColumn("empirical", "Empirical Rₑₘₚ", f"The mean loss ({loss_title}) on the sample."),
        ResultColumn(
            "true", "True R", f"The expected loss ({loss_title}) on a new point, by quadrature."
        ),
        ResultColumn(
            "floor",
            f"≈ {IRREDUCIBLE_RISK_NAMES[task]}",
            "The part of the risk that no learner avoids.",
        ),
        ResultColumn("approximation", "+ Approximation", _APPROXIMATION_HELP[task]),
        ResultColumn("squared", "∫(f − p)²", "The integrated squared error of the density."),
        ResultColumn(
            "validated",
            f"Cross-validated R ({fold_count}-fold)",
            "Real data has no known truth. This estimates the risk from points held out of the "
            "fit, ± one standard error. The principle chooses anew in each fold. "
            + BEST_MARKER_HELP,
        ),
        ResultColumn(
            "test",
            "Test R",
            f"The mean loss ({loss_title}) on the test table, ± one standard error.",
        ),
        ResultColumn(
            "rmse", f"{prefix}RMSE", f"The root mean squared error, {scope}, in the output's units."
        ),
        ResultColumn(
            "r_squared", f"{prefix}R²", f"The fraction of the output's variance explained, {scope}."
        ),
        ResultColumn(
            "accuracy",
            f"{prefix}accuracy".capitalize(),
            f"The percentage of points classified correctly, {scope}.",
        ),
        ResultColumn(
            "likelihood", "ln likelihood", "The log-likelihood of the sample under the fit."
        ),
        ResultColumn(
            "complexity", "Complexity h", "Free parameters, or effective degrees of freedom."
        ),
    ]


def _format_cells(learner_result: LearnerResult, snapshot: RunSnapshot) -> dict[str, str]:
    principle_result = learner_result.principle_result
    risks = learner_result.risks
    task = snapshot.sample.task
    if not principle_result or not risks:
        return {"name": learner_result.format_caption(task), "empirical": "no fit"}
    cells = {
        "name": learner_result.format_caption(task),
        "complexity": format_compact(learner_result.model.complexity),
        **_format_risk_cells(risks, snapshot),
    }
    loss = learner_result.learner.get_training_loss(task)
    if loss != TASK_LOSSES[task] and learner_result.model.has_training_loss:
        cells["training"] = format_number(risks.training_loss)
    if "log_likelihood" in principle_result.facts and not learner_result.candidate:
        cells["likelihood"] = format_number(principle_result.facts["log_likelihood"])
    if risks.squared_error:
        cells["squared"] = format_number(risks.squared_error, 3)
    return cells


def _format_risk_cells(risks: Risks, snapshot: RunSnapshot) -> dict[str, str]:
    cells = {"empirical": format_number(risks.empirical)}
    cells |= _format_true_risk_cells(risks, snapshot.sample.task)
    if risks.cross_validated:
        cells["validated"] = _format_held_out_risk(risks.cross_validated)
    if risks.test:
        cells["test"] = _format_held_out_risk(risks.test.risk)
    if has_baseline_row(snapshot.sample_config):
        scores = compute_scores(risks, snapshot.sample)
        cells |= {name: _format_score(name, value) for name, value in scores.items()}
    return cells


def _format_score(name: str, value: float) -> str:
    if name == "accuracy":
        return f"{value:.1%}"
    is_fraction = name == "r_squared" and abs(value) <= 1
    return format_fixed(value, 3) if is_fraction else format_number(value, 3)


def _format_held_out_risk(estimate: Estimate) -> str:
    if not (estimate.error and math.isfinite(estimate.value)):
        return format_number(estimate.value)
    decimals = count_decimals(estimate.error, digits=2)
    return " ± ".join(format_fixed(value, decimals) for value in estimate)


def _format_true_risk_cells(risks: Risks, task: Task) -> dict[str, str]:
    total, irreducible_risk, excess = risks.true, risks.irreducible_risk, risks.approximation
    if total is None or irreducible_risk is None or excess is None:
        return {}
    if not IRREDUCIBLE_RISK_NAMES[task]:
        return {"true": format_number(total)}
    if not (math.isfinite(total.value) and 1e-3 < abs(total.value) < 1e3):
        # The irreducible risk is exact, but is rounded like the total so that the sum matches.
        rounded_irreducible_risk = Estimate(
            irreducible_risk, total.error if math.isfinite(total.value) else 0
        )
        return {
            "true": format_number(total),
            "floor": format_number(rounded_irreducible_risk),
            "approximation": format_number(excess),
        }
    # Use the same decimal places in all three cells, so that the sum is easy to check.
    decimals = max(count_decimals(*total), count_decimals(total.value, digits=1))
    is_excess_small = 0 < excess.value < 10.0 ** (1 - decimals) and excess.error < excess.value / 40
    return {
        "true": format_fixed(total.value, decimals),
        "floor": format_fixed(irreducible_risk, decimals),
        "approximation": format_number(excess, 2)
        if is_excess_small
        else format_fixed(excess.value, decimals),
    }
