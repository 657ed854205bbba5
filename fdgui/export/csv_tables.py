"""Export a run's data and results as CSV rows, at full precision."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

import numpy as np

from engine.core.progress import iterate_chunks, map_with_progress, track_subtask
from engine.core.sample import Array, Sample
from engine.evaluation.predictions import Predictions
from engine.evaluation.risks import Risks
from engine.evaluation.scores import compute_scores
from engine.experiments.experiment import format_learner_letter
from engine.experiments.snapshot import LearnerResult, RunSnapshot
from engine.models.parameters import ParameterContext
from engine.principles.transduction import UNDECIDED, TransductiveModel
from engine.selection.cross_validation import Estimate
from fdgui.figures.risk_table import BASELINE_NAME, has_baseline_row

from .parameter_table import build_parameter_table

CsvRows = Iterator[Sequence[object]]
CsvColumns = list[tuple[str, Array]]

_CELLS_PER_CHUNK = 8192  # cells written between cancellation checks
_RISK_COLUMN_NAMES = {
    "empirical": "empirical_risk",
    "training_loss": "training_loss",
    "true": "true_risk",
    "irreducible_risk": "noise",
    "approximation": "approximation_error",
    "cross_validated": "cross_validated_risk",
    "test": "test_risk",
    "squared_error": "integrated_squared_error",
}
_FIELDS_WITH_STANDARD_ERROR = ("true", "cross_validated", "test")


def iter_sample_rows(snapshot: RunSnapshot) -> CsvRows:
    """Return the sample's rows, in a format that imports back unchanged."""
    return iter_column_rows(_build_sample_columns(snapshot.sample))


def iter_fitted_rows(snapshot: RunSnapshot) -> CsvRows:
    """Yield the sample's rows with each learner's fitted values."""
    sample = snapshot.sample
    results_by_letter = {
        format_learner_letter(index): result
        for index, result in enumerate(snapshot.learner_results)
        if result.principle_result
    }

    def build_learner_columns(letter: str) -> CsvColumns:
        columns = _build_fitted_columns(results_by_letter[letter], sample)
        return [(f"{letter}: {name}", values) for name, values in columns]

    with track_subtask(0, 2):
        learner_columns = map_with_progress(build_learner_columns, list(results_by_letter))
    with track_subtask(1, 2):
        yield from iter_column_rows([*_build_sample_columns(sample), *chain(*learner_columns)])


def iter_coefficient_rows(snapshot: RunSnapshot) -> CsvRows:
    """Yield a header and a row for each parameter of each fit."""
    yield "learner", "name", "part", "parameter", "value", "note"
    context = ParameterContext(snapshot.sample)
    for index, result in enumerate(snapshot.learner_results):
        learner_cells = format_learner_letter(index), result.format_caption(snapshot.sample.task)
        parameters = (
            build_parameter_table(result.model, context)
            if result.principle_result
            else result.refusal
        )
        if isinstance(parameters, str):
            yield *learner_cells, None, None, None, parameters
        else:
            yield from ((*learner_cells, *parameter) for parameter in parameters)


def iter_risk_rows(snapshot: RunSnapshot) -> CsvRows:
    """Yield a header and a row for each learner and any baseline, omitting unused columns."""
    best_index = snapshot.best_index
    records = [
        {
            "learner": format_learner_letter(index),
            "name": result.format_caption(snapshot.sample.task),
            **_build_learner_record(result, snapshot),
            **({} if best_index is None else {"is_best": index == best_index}),
            "notes": result.refusal or " ".join(result.notes),
        }
        for index, result in enumerate(snapshot.learner_results)
    ]
    if snapshot.baseline and has_baseline_row(snapshot.sample_config):
        records.append({"name": BASELINE_NAME, **_build_risk_record(snapshot.baseline, snapshot)})
    column_names = sorted(dict.fromkeys(name for r in records for name in r), key="notes".__eq__)
    yield column_names
    yield from ([record.get(name) for name in column_names] for record in records)


def _build_learner_record(result: LearnerResult, snapshot: RunSnapshot) -> dict[str, object]:
    if not (result.principle_result and result.risks):
        return {}
    record = _build_risk_record(result.risks, snapshot)
    record["complexity"] = float(result.model.complexity)
    # The principle's statistics describe its selected model, not other candidates.
    return record if result.candidate else {**record, **result.principle_result.facts}


def _build_risk_record(risks: Risks, snapshot: RunSnapshot) -> dict[str, object]:
    record: dict[str, object] = {}
    for field_name, column_name in _RISK_COLUMN_NAMES.items():
        value = getattr(risks, field_name)
        value = value.risk if isinstance(value, Predictions) else value
        if isinstance(value, Estimate):
            record[column_name] = float(value.value)
            if field_name in _FIELDS_WITH_STANDARD_ERROR:
                record[f"{column_name}_error"] = float(value.error)
        elif value is not None:
            record[column_name] = float(value)
    if has_baseline_row(snapshot.sample_config):
        record.update(compute_scores(risks, snapshot.sample))
    return record


def _build_sample_columns(sample: Sample) -> CsvColumns:
    """Return the columns as they were imported: categories as labels, and imputed cells empty."""
    columns: CsvColumns = []
    for column in sample.names.columns:
        values = sample.x[:, column.start]
        if column.categories:
            values = np.array(column.categories, object)[column.read_codes(sample.x)]
        if sample.missing_mask is not None:
            values = np.where(sample.missing_mask[:, column.start], np.nan, values)
        columns.append((column.name, values))
    if sample.task == "classification":
        columns.append((sample.names.output, np.array(sample.names.classes, object)[sample.y]))
    elif sample.task == "regression":
        columns.append((sample.names.output, sample.y))
    return columns


def _build_fitted_columns(result: LearnerResult, sample: Sample) -> CsvColumns:
    model, names = result.model, sample.names
    if isinstance(model, TransductiveModel):
        labels = np.where(model.labels == UNDECIDED, sample.class_count, model.labels)
        return [(names.output, np.array([*names.classes, None], object)[labels])]
    return build_output_columns(result, sample, model.compute_training_output(sample))


def build_output_columns(result: LearnerResult, sample: Sample, output: Array) -> CsvColumns:
    """Return the named columns for an `output` of the model of `result`, fitted to `sample`."""
    model, names = result.model, sample.names
    if sample.task == "regression":
        return [(names.output, output)]
    if sample.task == "density":
        with np.errstate(over="ignore"):
            return [("density", np.exp(output))]
    if sample.task == "quantization":
        return list(zip(names.inputs, output.T, strict=True))
    columns = [(names.output, np.array(names.classes, object)[output.argmax(axis=-1)])]
    if result.learner.has_probabilities(sample.task):
        column_names = [f"P({name})" for name in names.classes]
        columns += zip(column_names, model.to_probabilities(output).T, strict=True)
    return columns


def iter_column_rows(columns: CsvColumns) -> CsvRows:
    from fdgui.tables.labels import escape_header

    yield [escape_header(name) for name, _ in columns]
    for rows in iterate_chunks(len(columns[0][1]), _CELLS_PER_CHUNK // len(columns)):
        yield from zip(*(values[rows].tolist() for _, values in columns), strict=True)


CSV_TABLES: dict[str, Callable[[RunSnapshot], CsvRows]] = {
    "sample": iter_sample_rows,
    "fitted": iter_fitted_rows,
    "coefficients": iter_coefficient_rows,
    "risks": iter_risk_rows,
}
