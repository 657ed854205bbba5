"""Find each student's submission, and read from it an output at each of their test points."""

import re
from collections.abc import Iterable
from itertools import filterfalse
from pathlib import Path

import numpy as np

from engine.core.errors import Refusal
from engine.core.sample import Array, Sample
from engine.experiments.runner import ExperimentRunner
from engine.sources.points import SUPERVISED_TASKS
from fdgui.document.serialization import load
from fdgui.tables import ImportedTable, ReadOptions, TableColumn, read_table

from .assignment import SHEET_FILE_NAME, TEST_FILE_NAME, TRAINING_FILE_NAME
from .roster import fold_name

MAX_SUBMISSION_BYTES = 20_000_000
_INPUT_TOLERANCE = 0.01  # of an input's standard deviation: a spreadsheet may round the inputs
_IN_ORDER_TOLERANCE = 0.05  # likewise, if no row has moved: no other sample is that near
_SUBMISSION_SUFFIXES = ".csv", ".tsv", ".xlsx", ".xls", ".ods", ".toml"
_IGNORED_FILE_NAMES = TRAINING_FILE_NAME, SHEET_FILE_NAME, "desktop.ini", "thumbs.db"
_PREDICTION_HEADER_PATTERN = re.compile(r"(A: )?y|y[ _]?(hat|pred).*|pred.*", re.IGNORECASE)


def find_submissions(directory: Path, student_ids: Iterable[str]) -> dict[str | None, list[Path]]:
    """Return the files under `directory` by the ID in their path; under None if there is no one ID.

    A course site puts other words around the ID, as in "Doe_s123_assignment/predictions.csv".
    """
    ids_by_key = {fold_name(student_id): student_id for student_id in student_ids}
    alternatives = "|".join(map(re.escape, sorted(ids_by_key, key=len, reverse=True)))
    id_pattern = re.compile(rf"(?<![^\W_])(?:{alternatives})(?![^\W_])")
    # A site's own fields are between underscores, unlike a date's parts or the "-1" of a copy.
    field_pattern = re.compile(rf"(?<![^_/])(?:{alternatives})(?![^_/])")
    files: dict[str | None, list[Path]] = {}
    for path in sorted(directory.rglob("*")):
        parts = path.relative_to(directory).parts
        is_system_file = any(part.startswith((".", "~$", "__MACOSX")) for part in parts)
        if not path.is_file() or is_system_file or path.name.lower() in _IGNORED_FILE_NAMES:
            continue
        names = list(map(fold_name, (*parts[:-1], path.stem)))
        keys = [name for name in names if name in ids_by_key][:1]
        matches = set(
            keys or field_pattern.findall(text := "/".join(names)) or id_pattern.findall(text)
        )
        files.setdefault(ids_by_key[matches.pop()] if len(matches) == 1 else None, []).append(path)
    return files


def select_submission(paths: list[Path], student_id: str) -> Path:
    """Return the one of a student's `paths` to grade, such as the table beside a script."""

    def rank_path(path: Path) -> tuple[bool, bool, bool, bool]:
        stem = fold_name(path.stem)
        return (
            path.suffix.lower() in _SUBMISSION_SUFFIXES,
            not _is_copy_of(path, TRAINING_FILE_NAME),
            not _is_copy_of(path, TEST_FILE_NAME),
            stem.endswith(fold_name(student_id)),  # the name that the task sheet asks for
        )

    best_rank = max(map(rank_path, paths), default=None)
    match [path for path in paths if rank_path(path) == best_rank]:
        case []:
            raise Refusal("No submission was found.")
        case [path]:
            return path
        case several:
            raise Refusal(f"There are several files: {', '.join(path.name for path in several)}.")


def _is_copy_of(path: Path, file_name: str) -> bool:
    """Return whether `path` is named `file_name`, after any prefix that a course site added."""
    return path.name.lower().rpartition("_")[2] == file_name


def read_submission(path: Path, training: Sample, test: Sample) -> Array:
    """Return what `path` predicts at the points of `test`, as `Model.compute_output` would."""
    if path.stat().st_size > MAX_SUBMISSION_BYTES:
        raise Refusal(f"A submission may have up to {MAX_SUBMISSION_BYTES // 10**6} MB.")
    if path.suffix.lower() == ".toml":
        return _predict_with_document(path, training, test)
    if test.task not in SUPERVISED_TASKS:  # nothing would stop a table from claiming any loss
        raise Refusal(f"For {test.task}, the submission must be an fdgui document (.toml).")
    table = read_table(path, ReadOptions(skip_totals=False))
    if len(table) != test.n:
        raise Refusal(f"It has {len(table):,} rows, and {TEST_FILE_NAME} has {test.n:,}.")
    input_columns = _find_input_columns(table, test)
    column = _find_prediction_column(table, input_columns)
    values = column.raw_numbers.values
    is_valid = np.isin(values, range(test.class_count)) if test.class_count else np.isfinite(values)
    if not is_valid.all():
        expected = f"a class from 0 to {test.class_count - 1}" if test.class_count else "a number"
        raise column.build_cell_error(int(is_valid.argmin()), f"is not {expected}.")
    values = values[_match_rows(input_columns, test)]
    return np.eye(test.class_count)[values.astype(int)] if test.class_count else values


def _find_input_columns(table: ImportedTable, test: Sample) -> list[TableColumn]:
    """Return the inputs that `table` has: by name, or with no header all but the last column."""
    columns = list(filterfalse(_is_row_index, table.columns))
    if not table.header_row_number and len(columns) == test.input_count + 1:
        return columns[:-1]
    return [column for name in test.names.inputs for column in table.list_columns_named(name)[:1]]


def _is_row_index(column: TableColumn) -> bool:
    """Return whether `column` counts the rows, as the index that pandas and R write does."""
    values = column.valid_values
    return values is not None and bool(values[0] in (0, 1) and (np.diff(values) == 1).all())


def _find_prediction_column(table: ImportedTable, inputs: list[TableColumn]) -> TableColumn:
    others = [c for c in table.columns if c not in inputs and not _is_row_index(c)]
    named = [column for column in others if _PREDICTION_HEADER_PATTERN.fullmatch(column.name)]
    if len(candidates := named or others) != 1:
        raise Refusal(f"It needs one column of predictions, called y. {table.describe_columns()}")
    return candidates[0]


def _match_rows(input_columns: list[TableColumn], test: Sample) -> Array:
    """Return the row for each test point: by `input_columns` if complete, or else by order."""
    from scipy.spatial import KDTree

    if len(input_columns) < test.input_count:
        return np.arange(test.n)
    scales = test.x.std(axis=0)
    x = np.column_stack([column.raw_numbers.values for column in input_columns]) / scales
    expected, rows = test.x / scales, np.arange(test.n)
    if np.abs(x - expected).max() <= _IN_ORDER_TOLERANCE:
        return rows
    if np.isfinite(x).all():
        if test.input_count == 1:  # any other sample has a near point too, but not of equal rank
            rows[expected[:, 0].argsort()] = x[:, 0].argsort()
        else:
            rows = KDTree(x).query(expected, p=np.inf)[1]
    if np.abs(x[rows] - expected).max() <= _INPUT_TOLERANCE:
        return rows
    raise Refusal(f"Its inputs are not those of this student's {TEST_FILE_NAME}.")


def _predict_with_document(path: Path, training: Sample, test: Sample) -> Array:
    scene = load(path).scenes[0]
    if scene.task != test.task:
        raise Refusal(f"Its first scene is for {scene.task}, and the task is {test.task}.")
    if not scene.sample_config.is_real:
        raise Refusal(f"Its data is from a generator, and not from {TRAINING_FILE_NAME}.")
    evaluator = ExperimentRunner(training_only=True).get_evaluator(scene)
    names = evaluator.sample.names
    if unknown_names := {*names.inputs, *names.classes} - {*test.names.inputs, *test.names.classes}:
        raise Refusal(f"Its data has “{min(unknown_names)}”, which {TRAINING_FILE_NAME} has not.")
    if test.task not in SUPERVISED_TASKS and names.inputs != test.names.inputs:
        raise Refusal(f"Its data must have every input of {TRAINING_FILE_NAME}, in order.")
    input_indices = list(map(test.names.inputs.index, names.inputs))
    _check_training_points(evaluator.sample, training, input_indices)
    if not (result := evaluator.fit(scene.learners[0])).principle_result:
        raise Refusal(f"Its learner has no fit. {result.refusal}")
    output = result.model.compute_output(test.x[:, input_indices])
    if not test.class_count:
        return output
    class_indices = np.array(list(map(test.names.classes.index, names.classes)))
    return np.eye(test.class_count)[class_indices[output.argmax(axis=1)]]


def _check_training_points(sample: Sample, training: Sample, input_indices: list[int]) -> None:
    """Refuse a `sample` with a point that is not in `training`. It may omit points and inputs."""
    from scipy.spatial import KDTree

    actual, expected = sample.x, training.x[:, input_indices]
    if training.task == "regression":  # on a grid, every student has the same inputs
        actual = np.column_stack([actual, sample.y])
        expected = np.column_stack([expected, training.y])
    scales = np.where((spreads := expected.std(axis=0)) > 0, spreads, 1)
    distances = KDTree(expected / scales).query(
        actual / scales, p=np.inf, distance_upper_bound=_INPUT_TOLERANCE
    )[0]
    if count := int(np.isinf(distances).sum()):
        raise Refusal(
            f"{count:,} of its {sample.n:,} points are not in this student's {TRAINING_FILE_NAME}."
        )
