"""Format a study's summary table, formula terms and CSV rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import fields

from engine.experiments.experiment import format_learner_letter
from engine.selection.cross_validation import Estimate
from engine.studies.study import StudyResult
from engine.studies.summaries import QUANTILE_LEVELS, LearnerSummary
from fdgui.figures.marks import FormulaTerm
from fdgui.figures.number_format import (
    format_compact,
    format_estimate,
    format_number,
    format_with_error,
    is_precise_to_three_digits,
)
from fdgui.figures.risk_table import ResultColumn, ResultNote, ResultTableData, merge_notes

from .win_rates import format_percent

UNESTIMABLE_TEXT = "cannot be estimated"
_COLUMN_KEYS = {"mean_risk": "mean", "bias_squared": "bias", "variance": "variance"}  # by field
_COLUMNS = (
    ResultColumn("name", "Learner", "Click a row to select that learner."),
    ResultColumn("median", "Median R", "Half of the repetitions have a lower risk."),
    ResultColumn("range", "5% to 95% of R", "Nine repetitions in ten lie between these."),
    ResultColumn("mean", "Mean R ± error", "With its standard error."),
    ResultColumn("approximation", "Median ∫(f − g)²", "The risk, without the infinite noise."),
    ResultColumn(
        "squared", "Median ∫(f − p)²", "The integrated squared error, which stays finite."
    ),
    ResultColumn(
        "bias",
        "Bias²",
        "The mean fit's distance from the truth, ∫(E f − g)², or ≈ 0 if it is too small to detect.",
    ),
    ResultColumn("variance", "Variance", "How far the fits are from their mean: ∫E(f − E f)²."),
    ResultColumn("complexity", "Median h", "The complexity that the principle selected."),
    ResultColumn("regret", "Hindsight", "The median of the risk relative to the best candidate's."),
    ResultColumn("wins", "Wins (95% interval)", "How often it alone has the lowest risk."),
    ResultColumn("ties", "Ties", "How often it shares the lowest risk."),
    ResultColumn("infinite", "Infinite", "Repetitions with an infinite risk."),
    ResultColumn("failed", "Failed", "Repetitions with no fit, or no risk. They count as losses."),
)


def build_study_table(result: StudyResult, has_risks: bool = True) -> ResultTableData:
    """Without `has_risks`, omit every column and note that is derived from the risks."""
    if not has_risks:
        return _build_table_without_risks(result)
    cells = [_format_cells(summary, result) for summary in result.learners]
    notes = merge_notes(_iter_learner_notes(result), show_letters=True)
    return ResultTableData.from_cells(_COLUMNS, cells, (*notes, *map(ResultNote, result.notes)))


def _build_table_without_risks(result: StudyResult) -> ResultTableData:
    cells, notes = [], []
    for index, summary in enumerate(result.learners):
        h = summary.median_complexity
        cells.append({"name": summary.name, "complexity": "" if h is None else format_compact(h)})
        notes += [ResultNote(summary.refusal, index)] if summary.refusal else []
    return ResultTableData.from_cells(_COLUMNS, cells, merge_notes(notes, show_letters=True))


def _iter_learner_notes(result: StudyResult) -> Iterator[ResultNote]:
    """Yield each learner's notes, and its first refusal in the sweep."""
    for index, summary in enumerate(result.learners):
        for text in (summary.refusal,) if summary.refusal else summary.notes:
            yield ResultNote(text, index)
        if not summary.refusal and (sweep := result.sweep):
            for value, row in zip(sweep.values, sweep.learners, strict=True):
                if row[index].refusal:
                    yield ResultNote(f"At {format_compact(value)}: {row[index].refusal}", index)
                    break


def _format_cells(summary: LearnerSummary, result: StudyResult) -> dict[str, str]:
    if summary.refusal:
        return {"name": summary.name, "median": "no fit"}
    cells = {"name": summary.name, "failed": f"{summary.failed:,}"}
    if summary.median_risk is None:
        return cells
    low, *_, high = summary.risk_quantiles.values()
    low_error, high_error = summary.range_quadrature_errors
    cells |= {
        "median": _format_median_risk(summary),
        "range": f"{_format_rounded(low, low_error)} to {_format_rounded(high, high_error)}",
    }
    if summary.mean_risk is not None:
        cells["mean"] = format_with_error(summary.mean_risk, summary.mean_risk_error)
    median_regret, has_infinite = summary.median_regret, any(s.infinite for s in result.learners)
    optional_values = {
        "approximation": summary.noise == math.inf and summary.median_approximation_error,
        "squared": has_infinite and summary.median_squared_error,
        "bias": median_regret is None and summary.bias_squared,
        "variance": median_regret is None and summary.variance,
        "regret": median_regret,
    }
    errors = {"bias": summary.bias_quadrature_error, "variance": summary.variance_quadrature_error}
    cells |= {
        key: _format_rounded(v, errors.get(key, 0.0))
        for key, v in optional_values.items()
        if v is not None and v is not False
    }
    if "bias" in cells and not summary.has_significant_bias:
        cells["bias"] = _format_undetected_bias(summary)
        cells["variance"] = _format_rounded(
            _get_variance_including_bias(summary), errors["variance"]
        )
    for name, key in _COLUMN_KEYS.items():
        if name in summary.unestimable and (key == "mean" or median_regret is None):
            cells[key] = UNESTIMABLE_TEXT
    if median_regret is not None and summary.median_complexity is not None:
        cells["complexity"] = format_compact(summary.median_complexity)
    if len(result.learners) > 1:
        interval_text = "–".join(
            format_percent(round(endpoint, 4)).rstrip("%") for endpoint in summary.wins_interval
        )
        cells["wins"] = f"{format_percent(summary.wins)} ({interval_text})"
    counts = {"ties": summary.ties, "infinite": summary.infinite, "failed": summary.failed}
    cells |= {"ties": format_percent(summary.ties), "infinite": f"{summary.infinite:,}"}
    return {key: text for key, text in cells.items() if counts.get(key, 1)}


def _format_rounded(value: float, error: float) -> str:
    """Format `value` to three digits, or to fewer if its standard `error` reaches the third."""
    is_precise = is_precise_to_three_digits(value, error)
    return format_number(value if is_precise else Estimate(value, error), 3)


def _format_median_risk(summary: LearnerSummary) -> str:
    assert summary.median_risk is not None
    return format_estimate(summary.median_risk, summary.median_quadrature_error)


def _format_undetected_bias(summary: LearnerSummary) -> str:
    return "≈ 0" if summary.variance else "0"


def _get_variance_including_bias(summary: LearnerSummary) -> float:
    """Return variance + bias², for a bias that is not significant, so that the sum matches."""
    return summary.mean_approximation_error or 0.0


def build_mean_risk_terms(
    summary: LearnerSummary, index: int, irreducible_risk_name: str
) -> list[FormulaTerm]:
    """Return the terms that decompose the mean risk of the learner at `index`."""
    colour = f"learner{index}"
    components = {
        "noise": summary.noise,
        "bias^2": summary.bias_squared,
        "variance": summary.variance,
    }
    if not summary.has_significant_bias:
        components |= {"bias^2": 0.0, "variance": _get_variance_including_bias(summary)}
    if summary.variance is None or summary.bias_squared is None:
        components = {
            irreducible_risk_name: summary.noise,
            "approximation": summary.mean_approximation_error,
        }
    if "mean_risk" in summary.unestimable and summary.median_risk is not None:
        return [
            FormulaTerm(r"\text{Mean } R", f" {UNESTIMABLE_TEXT}", colour),
            FormulaTerm(r"\qquad \text{Median } R", f" = {_format_median_risk(summary)}"),
        ]
    if summary.mean_risk is None:
        return []
    errors = {
        "bias^2": summary.bias_quadrature_error,
        "variance": summary.variance_quadrature_error,
    }
    total_text = _format_rounded(summary.mean_risk, math.hypot(*errors.values()))
    total_term = FormulaTerm(text=f" = {total_text}", colour=colour)
    known_components = {
        name: _format_rounded(value, errors.get(name, 0.0))
        for name, value in components.items()
        if name and value is not None
    }
    if "bias^2" in known_components and not summary.has_significant_bias:
        text = _format_undetected_bias(summary)
        known_components["bias^2"] = text if text == "0" else f"({text})"
    if len(known_components) < 2:
        return [FormulaTerm(r"\text{Mean } R", colour=colour), total_term]
    names_tex = " + ".join(
        rf"\text{{{name.removesuffix('^2')}}}" + "^2" * name.endswith("^2")
        for name in known_components
    )
    return [
        FormulaTerm(r"\text{Mean } R", colour=colour),
        FormulaTerm(
            f"= {names_tex}",
            " = " + " + ".join(known_components.values()),
        ),
        total_term,
        *[FormulaTerm(r"\qquad \text{bias}^2", f" {UNESTIMABLE_TEXT}", "muted")]
        * bool(summary.unestimable),
    ]


def build_squared_error_terms(summary: LearnerSummary, index: int) -> list[FormulaTerm]:
    """Return the median integrated squared error as terms, for use when the risk is infinite."""
    if summary.median_squared_error is None:
        return []
    text = f" = {format_number(summary.median_squared_error, 3)}"
    return [FormulaTerm(r"\text{Median } \int (f - p)^2 \, dx", text, f"learner{index}")]


def iter_study_csv_rows(result: StudyResult) -> Iterator[Sequence[object]]:
    """Yield a header, then a row per learner for the main series and for each sweep value."""
    sweep = result.sweep
    excluded_fields = ("name", "risk_quantiles", "wins_interval", "unestimable", "refusal", "notes")
    scalar_fields = [
        field.name
        for field in fields(LearnerSummary)
        if field.repr and field.name not in excluded_fields
    ]
    yield [
        "learner", "name", *([sweep.path] if sweep else []), "repeats", *scalar_fields,
        "wins_low", "wins_high", *(f"risk_{level:.0%}" for level in QUANTILE_LEVELS),
        "unestimable", "notes",
    ]  # fmt: skip
    sweep_rows = zip(sweep.values, sweep.learners, strict=True) if sweep else ()
    for value, row in ((None, result.learners), *sweep_rows):
        for index, summary in enumerate(row):
            yield [
                format_learner_letter(index), summary.name, *([value] if sweep else []),
                len(summary.risks), *(getattr(summary, name) for name in scalar_fields),
                *summary.wins_interval, *summary.risk_quantiles.values(),
                " ".join(summary.unestimable), " ".join(summary.notes),
            ]  # fmt: skip
