"""Score each submission against the truth, beside the scene's own learners on the same sample."""

import time
from collections.abc import Iterator, Sequence
from contextvars import copy_context
from functools import partial
from pathlib import Path

import numpy as np

from engine.core.cache import ResultCache
from engine.core.errors import Refusal
from engine.core.progress import checkpoint, map_with_progress, report_progress_to
from engine.core.sample import Array, Sample
from engine.evaluation.risks import compute_excess_loss
from engine.experiments.evaluator import ExperimentEvaluator
from engine.experiments.experiment import format_learner_letter
from engine.experiments.snapshot import LearnerResult
from engine.sources.base import GroundTruth, QuadratureRule
from fdgui.storage.atomic_write import encode_csv, write_atomically
from fdgui.storage.output_paths import check_output_paths

from .answer_key import KEY_FILE_NAME, AnswerKey
from .submissions import find_submissions, read_submission, select_submission

GRADES_FILE_NAME = "grades.csv"
SUBMISSION_TIMEOUT = 60  # seconds to fit one student's document


def write_grades(homework_directory: Path, submission_directory: Path, output_path: Path) -> str:
    """Write a CSV row for each student and each unmatched file, and return a summary."""
    key = AnswerKey.load(homework_directory)
    files = find_submissions(submission_directory, key.seeds)
    unmatched = [path for path in files.pop(None, []) if path.resolve() != output_path.resolve()]
    input_files = {path: "a submission" for paths in files.values() for path in paths}
    check_output_paths(
        [output_path], input_files | {homework_directory / KEY_FILE_NAME: "the answer key"}
    )
    cache = ResultCache()

    def grade_student(student_id: str) -> list[object]:
        with cache.activate(), cache.scope_sample_entries():
            return _grade_student(key, student_id, files.get(student_id, []), cache)

    rows = map_with_progress(grade_student, list(key.seeds))
    graded_count = sum(not row[2] for row in rows)
    header = ["id", "file", "problem", "true_risk", "excess_risk", "irreducible_risk"]
    header += _iter_learner_headers(key)
    for path in unmatched:
        problem = "Its path does not have exactly one student's ID."
        name = path.relative_to(submission_directory).as_posix()
        rows.append(["", name, problem, *[None] * (len(header) - 3)])
    write_atomically(output_path, encode_csv([header, *rows]))
    summary = f"{graded_count:,} of {len(key.seeds):,} students have a grade."
    return f"{summary} Files that match no student: {len(unmatched):,}." if unmatched else summary


def _iter_learner_headers(key: AnswerKey) -> Iterator[str]:
    for index, learner in enumerate(key.scene.learners):
        caption = LearnerResult(learner).format_caption(key.scene.task)
        yield f"{format_learner_letter(index)}: {caption}"


def _grade_student(
    key: AnswerKey, student_id: str, paths: Sequence[Path], cache: ResultCache
) -> list[object]:
    config, test = key.get_sample_config(student_id), key.draw_test_sample(student_id)
    truth = config.truth
    assert truth
    compute_excess = partial(_compute_mean_excess, test, truth)
    file_name, problem, excess = "", "", np.nan
    try:
        file_name = (path := select_submission(list(paths), student_id)).name
        excess = compute_excess(
            _read_with_timeout(path, key.draw_training_sample(student_id), test)
        )
        problem = "It makes no prediction at some test points." * bool(np.isnan(excess))
    except Refusal as refusal:
        problem = str(refusal)
    except OSError as error:
        problem = f"It cannot be read: {error.strerror}."
    evaluator = ExperimentEvaluator(config, 0, cache, training_only=True)
    learner_excesses = [
        compute_excess(result.model.compute_output(test.x)) if result.principle_result else np.nan
        for result in map(evaluator.fit, key.scene.learners)
    ]
    floor = truth.irreducible_risk
    learner_risks = [floor + each for each in learner_excesses]
    return [student_id, file_name, problem, floor + excess, excess, floor, *learner_risks]


def _compute_mean_excess(test: Sample, truth: GroundTruth, output: Array) -> float:
    """Return the mean over the test points of the expected loss, less that of the truth."""
    rule = QuadratureRule(test.x, np.full(test.n, 1 / test.n), truth.compute_output(test.x))
    with np.errstate(over="ignore"):
        return float(compute_excess_loss(test.task, output, rule).mean())


def _read_with_timeout(path: Path, training: Sample, test: Sample) -> Array:
    outer_context, deadline = copy_context(), time.monotonic() + SUBMISSION_TIMEOUT

    def check_deadline(_fraction_done: float) -> None:
        outer_context.run(checkpoint)  # so that grading can still be cancelled
        if time.monotonic() > deadline:
            raise Refusal(f"It took more than {SUBMISSION_TIMEOUT} s to fit.")

    with report_progress_to(check_deadline):
        return read_submission(path, training, test)
