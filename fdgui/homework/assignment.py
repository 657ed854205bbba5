"""Write each student's training sample, test inputs and task sheet, and the answer key."""

import shutil
import textwrap
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from engine.core.errors import Refusal
from engine.core.progress import checkpoint
from engine.core.sample import Sample, Task
from engine.sources.points import SUPERVISED_TASKS
from fdgui.document.schema import Scene
from fdgui.export.csv_tables import iter_column_rows
from fdgui.storage.atomic_write import encode_csv, generate_temporary_path, translate_write_errors
from fdgui.storage.file_errors import replace_with_retry
from fdgui.tables.messages import format_count

from .answer_key import KEY_FILE_NAME, TEST_POINT_COUNT, AnswerKey

TRAINING_FILE_NAME, TEST_FILE_NAME, SHEET_FILE_NAME = "train.csv", "test.csv", "task.txt"
DEFAULT_TITLE = "Homework"
MAX_VALUES = 50_000_000  # in all the training samples together
_GOALS: dict[Task, str] = {
    "regression": "Predict y from the inputs. The loss is the squared error.",
    "classification": "Predict the class y from the inputs. The loss is 1 for a wrong class.",
    "density": "Estimate the density of the inputs. The loss is −ln of your density.",
    "quantization": "Represent each point by a near one. The loss is the squared distance.",
}


def write_homework(
    scene: Scene, student_ids: Sequence[str], output_directory: Path, title: str = DEFAULT_TITLE
) -> str:
    """Create the new or empty `output_directory` whole or not at all, and return a summary."""
    key = AnswerKey.generate(scene, student_ids)
    key_contents, shape = key.encode(), scene.shape
    if len(student_ids) * shape.n * (shape.input_count + 1) > MAX_VALUES:
        raise Refusal(f"The samples may have up to {MAX_VALUES:,} values in all. Lower n.")
    target = output_directory.resolve()
    partial = generate_temporary_path(target)
    with translate_write_errors(output_directory), ExitStack() as stack:
        stack.callback(shutil.rmtree, partial, ignore_errors=True)
        if target.exists() and any(target.iterdir()):
            # Replacing an answer key would make the samples that were handed out ungradable.
            raise Refusal(f"“{output_directory}” is not empty. Choose a new directory.")
        partial.mkdir(parents=True)
        (partial / KEY_FILE_NAME).touch(0o600)
        (partial / KEY_FILE_NAME).write_bytes(key_contents)
        for index, student_id in enumerate(student_ids):
            checkpoint(index / len(student_ids))
            (directory := partial / "students" / student_id).mkdir(parents=True)
            for name, contents in _build_student_files(key, student_id, title).items():
                (directory / name).write_bytes(contents)
        if target.exists():  # keep it: it may be a shell's working directory
            for name in (KEY_FILE_NAME, "students"):
                replace_with_retry(partial / name, target / name)
        else:
            replace_with_retry(partial, target)
    return (
        f"{format_count(len(student_ids), 'student')}, from {student_ids[0]} to {student_ids[-1]}. "
        f"Hand out {output_directory / 'students'}, and keep {KEY_FILE_NAME} to yourself."
    )


def _build_student_files(key: AnswerKey, student_id: str, title: str) -> dict[str, bytes]:
    training = key.draw_training_sample(student_id)
    is_supervised = training.task in SUPERVISED_TASKS
    contents = {
        TRAINING_FILE_NAME: _encode_sample(training, has_output=is_supervised),
        SHEET_FILE_NAME: _format_task_sheet(title, student_id, training).encode(),
    }
    if is_supervised:  # in the other tasks, the test inputs would be the answers
        test = key.draw_test_sample(student_id)
        contents[TEST_FILE_NAME] = _encode_sample(test, has_output=False)
    return contents


def _encode_sample(sample: Sample, has_output: bool) -> bytes:
    columns = list(zip(sample.names.inputs, sample.x.T, strict=True))
    return encode_csv(iter_column_rows(columns + [(sample.names.output, sample.y)] * has_output))


def _format_task_sheet(title: str, student_id: str, training: Sample) -> str:
    """Return the instructions. The scene's own title and notes might give the truth away."""
    document_option = (
        f"{student_id}.toml: an fdgui document. Import {TRAINING_FILE_NAME} for {training.task}, "
        "choose a learner, and save. The first learner of the first scene is graded."
    )
    prediction_option = (
        f"{student_id}.csv: {TEST_FILE_NAME} with one more column, y, for your predictions. "
        "Make them with any tool, or with File > Predict in fdgui, where learner A is graded."
    )
    is_supervised = training.task in SUPERVISED_TASKS
    options = [prediction_option] * is_supervised + [document_option]
    test_origin = f"in {TEST_FILE_NAME}" if is_supervised else "from the same distribution"
    paragraphs = [
        title,
        f"Student: {student_id}",
        f"{TRAINING_FILE_NAME} has {training.n:,} points, drawn for you alone. "
        f"{_GOALS[training.task]} You are graded on the true risk: the expected loss at "
        f"{TEST_POINT_COUNT:,} new points {test_origin}.",
        "Hand in one of these files:" if len(options) > 1 else "Hand in this file:",
        *(f"- {option}" for option in options),
    ]
    return "\n\n".join(textwrap.fill(paragraph, 80) for paragraph in paragraphs) + "\n"
