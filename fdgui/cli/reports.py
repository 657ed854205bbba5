"""Results as JSON, and as text for a terminal."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from engine.core.sample import Array
from engine.experiments.experiment import format_learner_letter
from engine.experiments.registry import Combination
from engine.experiments.results import Fit, Result
from engine.experiments.snapshot import RunSnapshot
from engine.models.parameters import format_shifted_input
from engine.models.power_series import select_check_points
from engine.sources.points import SUPERVISED_TASKS, Points
from fdgui.figures.number_format import format_compact, format_estimate
from fdgui.figures.risk_table import BEST_MARKER_HELP, ResultTableData, build_risk_table

if TYPE_CHECKING:
    from engine.studies.study import StudyResult
    from engine.studies.summaries import LearnerSummary

_COEFFICIENT_TOLERANCE = 1e-7  # a fraction of the range of the fitted values


def format_json(value: Any) -> str:
    return json.dumps(_to_json_value(value), indent=2, allow_nan=False)


def _to_json_value(value: Any) -> Any:
    """Convert `value` to JSON types. NaN becomes None and infinities become strings."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _to_json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_to_json_value(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def to_record(value: Any) -> Any:
    """Convert `value` to dicts and lists, omitting dataclass fields with `repr=False`."""
    if is_dataclass(value):
        return {f.name: to_record(getattr(value, f.name)) for f in fields(value) if f.repr}
    if hasattr(value, "_asdict"):
        return value._asdict()
    return [to_record(item) for item in value] if isinstance(value, list | tuple) else value


def build_run_record(
    result: Result, status_message: str, prediction_inputs: Array | None
) -> dict[str, Any]:
    learners, cells, imputed_rows = [], None, None
    if prediction_inputs is not None:
        cells = _decode_cells(result, prediction_inputs)
        imputed_rows = np.flatnonzero(np.isnan(prediction_inputs).any(axis=1))
    for fit in result.learners:
        predictions = None if cells is None else fit.predict(cells)
        learners.append({**to_record(fit), "predictions": predictions})
    sample = result.sample
    return {
        "task": sample.task,
        "n": sample.n,
        "inputs": [column.name for column in sample.names.columns],
        "output": sample.names.output if sample.task in SUPERVISED_TASKS else None,
        "data": status_message,
        "learners": learners,
        "imputed_rows": imputed_rows,
        "best_index": result.best_index,
    }


def _decode_cells(result: Result, codes: Array) -> dict[str, Array]:
    """Return the columns of `codes` by name: numbers or labels, and None for a missing value."""
    cells = {}
    for column, values in zip(result.sample.names.columns, codes.T, strict=True):
        is_missing = np.isnan(values)
        if column.categories:
            values = np.take(column.categories, np.nan_to_num(values).astype(int))
        cells[column.name] = np.where(is_missing, np.array(None), values)
    return cells


def format_run_report(
    snapshot: RunSnapshot, result: Result, status_message: str, prediction_inputs: Array | None
) -> str:
    table = build_risk_table(snapshot)
    heading = f"{snapshot.experiment.data.format_caption()}, n = {snapshot.sample.n:,}."
    lines = [f"{heading} {status_message}".strip()]
    input_names = [column.name for column in result.sample.names.columns]
    if isinstance(snapshot.experiment.data, Points):
        is_supervised = result.sample.task in SUPERVISED_TASKS
        output = f" Output: {result.sample.names.output}." * is_supervised
        lines.append(f"Input{'s' * (len(input_names) > 1)}: {', '.join(input_names)}.{output}")
    lines += ["", *_format_table(table), ""]
    if result.best_index is not None:
        lines.append(BEST_MARKER_HELP)
    for index, fit in enumerate(result.learners):
        details = [
            f"{name} = {v if isinstance(v, str) else format_compact(v, 6)}"
            for name, v in {**fit.chosen, **fit.facts}.items()
        ]
        if fit.coefficients is not None:
            details.append(_format_coefficients(fit))
        lines += [f"{format_learner_letter(index)}: {detail}" for detail in (*details, *fit.notes)]
    if prediction_inputs is not None:
        cells = _decode_cells(result, prediction_inputs)
        columns = [*cells.values(), *(fit.predict(cells) for fit in result.learners)]
        header = [*cells, *map(format_learner_letter, range(len(result.learners)))]
        lines += [
            "",
            *align_columns(
                [header, *([_format_cell(v) for v in row] for row in zip(*columns, strict=True))]
            ),
        ]
    return "\n".join(lines).rstrip()


def _format_coefficients(fit: Fit) -> str:
    """Format a polynomial's coefficients, with as many digits as their cancellation requires."""
    from numpy.polynomial.polynomial import polyval

    assert fit.coefficients is not None and fit.origin is not None
    t = select_check_points(fit.sample.x)[:, 0] - fit.origin
    expected = polyval(t, fit.coefficients)
    tolerance = _COEFFICIENT_TOLERANCE * (np.ptp(expected) or abs(expected[0]))
    for digits in range(8, 18):
        texts = [f"{c:.{digits}g}" for c in fit.coefficients]
        if np.abs(polyval(t, list(map(float, texts))) - expected).max() <= tolerance:
            break
    return f"coefficients, from {format_shifted_input('x', fit.origin)}⁰ up: {'  '.join(texts)}"


def format_study_report(result: StudyResult) -> str:
    from fdgui.figures.studies.summary_table import build_study_table

    table = build_study_table(result)
    lines = [f"{result.repeats:,} repetitions", "", *_format_table(table), ""]
    if sweep := result.sweep:
        letters = list(map(format_learner_letter, range(len(result.learners))))
        rows = [
            [
                format_compact(value),
                *(_format_median_and_wins(summary, len(row) > 1) for summary in row),
            ]
            for value, row in zip(sweep.values, sweep.learners, strict=True)
        ]
        metric_name = "∫(f − g)²" if result.learners[0].noise == math.inf else "risk"
        lines += [
            f"Median {metric_name}" + " (and wins)" * (len(letters) > 1),
            *align_columns([[sweep.path, *letters], *rows]),
            "",
        ]
        lines += [
            f"{letters[crossing.after]} overtakes {letters[crossing.before]} "
            f"near {format_compact(crossing.value, 2)}."
            for crossing in sweep.crossings
        ]
    return "\n".join([*lines, *(note.text for note in table.notes)]).rstrip()


def _format_median_and_wins(summary: LearnerSummary, has_other_learners: bool) -> str:
    is_infinite = summary.noise == math.inf
    median = summary.median_approximation_error if is_infinite else summary.median_risk
    text = "none" if median is None else format_estimate(median, summary.median_quadrature_error)
    details = [f"{summary.wins:.0%}"] if has_other_learners else []
    if summary.failed:
        details.append(f"{summary.failed:,} failed")
    return f"{text} ({', '.join(details)})" if details else text


def _format_table(table: ResultTableData) -> list[str]:
    rows = [(f"{format_learner_letter(i)}  {row[0]}", *row[1:]) for i, row in enumerate(table.rows)]
    rows += [(f"   {row.cells[0]}", *row.cells[1:]) for row in table.reference_rows]
    return align_columns([[column.title.strip() for column in table.columns], *rows])


def _format_cell(value: Any) -> str:
    if value is None:
        return "(imputed)"
    return value if isinstance(value, str) else " ".join(f"{v:.8g}" for v in np.ravel(value))


def build_catalogue_record(combination: Combination) -> dict[str, str | None]:
    return {
        "task": combination.task,
        "family": combination.family.get_kind(),
        "loss": combination.loss.get_kind(),
        "principle": combination.principle.get_kind(),
        "limit": combination.limit or None,
        "refusal": combination.refusal,
    }


def format_catalogue(combinations: Sequence[Combination]) -> str:
    valid_principles: dict[tuple[str, str, str], list[str]] = {}
    for combination in combinations:
        if not combination.refusal:
            key = combination.task, combination.family.get_kind(), combination.loss_name
            valid_principles.setdefault(key, []).append(combination.principle.get_kind())
    rows = [(*key, ", ".join(principles)) for key, principles in valid_principles.items()]
    return "\n".join(
        align_columns([("task", "family", "loss", "principles"), *rows], left_aligned_count=4)
    )


def align_columns(rows: Sequence[Sequence[str]], left_aligned_count: int = 1) -> list[str]:
    """Format `rows`: the first `left_aligned_count` columns left-aligned, others right-aligned."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "   ".join(
            cell.ljust(width) if i < left_aligned_count else cell.rjust(width)
            for i, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]
