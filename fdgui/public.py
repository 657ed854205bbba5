"""The public API, re-exported by `import fdgui`. Its functions check their arguments' types."""

import threading
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import asdict

from engine.core.arguments import check_file_path, check_type
from engine.core.decoding import validate_config
from engine.core.errors import Refusal
from engine.core.sample import Array
from engine.experiments import results
from engine.experiments.experiment import Experiment
from engine.experiments.results import Fit, Result
from engine.families.estimator import wrap_estimator
from engine.sources.points import Points
from engine.studies.study import StudyResult
from engine.studies.study import study as run_study
from engine.studies.summaries import LearnerSummary

from .document import serialization
from .document.edit_rules import apply_edit
from .document.lessons import lesson, lesson_names
from .document.schema import Document, Scene, experiment
from .document.serialization import load
from .storage.atomic_write import write_atomically
from .storage.output_paths import check_output_paths

if TYPE_CHECKING:
    from .tables import read_points
else:

    def __getattr__(name):
        """Import the table importer only for a script that uses it."""
        if name != "read_points":
            raise AttributeError(f"module 'fdgui' has no attribute {name!r}")
        from .tables import read_points

        return read_points


__all__ = [
    "Document",
    "Experiment",
    "Fit",
    "LearnerSummary",
    "Points",
    "Refusal",
    "Result",
    "Scene",
    "StudyResult",
    "edited",
    "experiment",
    "fit",
    "lesson",
    "lesson_names",
    "load",
    "predict_table",
    "read_points",
    "save",
    "show",
    "study",
    "wrap_estimator",
]


def edited(scene: Experiment, path: str, value: Any) -> Scene:
    """Return a copy of `scene` with `value` at `path`. Side effects are reported as warnings."""
    check_type("scene", scene, Experiment, "a scene")
    check_type("path", path, str, "text")
    result = apply_edit(_to_scene(scene), path, value, is_scripted=True)
    for note in result.notes:
        warnings.warn(note, stacklevel=2)
    return result.scene


def fit(scene: Experiment) -> Result:
    """Fit and score every learner. Raises `Refusal` if any of them cannot be fitted."""
    check_type("scene", scene, Experiment, "a scene")
    return results.fit(scene)


def predict_table(
    result: Result, path: str | Path, output_path: str | Path | None = None, **options: Any
) -> dict[str, Array]:
    """Return each learner's predictions for the table at `path`, as named columns.

    output_path: a CSV file to write, with the table's own columns first.
    options: how to read the table, as for `read_points`.
    """
    from .export.prediction_table import build_prediction_columns, encode_prediction_csv
    from .tables import match_table, read_table
    from .tables.conversion import parse_read_options

    check_type("result", result, Result, "the result of fdgui.fit")
    check_file_path(path)
    if output_path is not None:
        check_file_path(output_path)
        check_output_paths([Path(output_path)], {Path(path): "the input table"})
    table = read_table(path, parse_read_options(options))
    matched = match_table(table, result.sample.names, reads_outputs=False)
    for note in matched.notes:
        warnings.warn(note, stacklevel=2)
    columns = build_prediction_columns(result.snapshot, matched)
    if output_path is not None:
        write_atomically(output_path, encode_prediction_csv(matched, columns))
    return dict(columns)


def study(
    scene: Experiment,
    repeats: int | None = None,
    *,
    sweep: str | None = None,
    values: Sequence[float] | None = None,
    compare: bool = False,
) -> StudyResult:
    """Repeat `scene` on fresh samples. Omitted arguments default to `scene.study`.

    sweep: the path of a setting to vary, such as "data.n".
    values: the values of that setting.
    compare: replace the learners with six principles on the first learner's family and loss.
    """
    check_type("scene", scene, Experiment, "a scene")
    check_type("compare", compare, bool | np.bool_, "True or False")
    return run_study(scene, repeats, sweep=sweep, values=values, compare=compare)


def save(document: Document, path: str | Path) -> None:
    """Write `document` to `path`. Raises `Refusal` if `load` could not read it back."""
    check_type("document", document, Document, "a Document(scenes=(...))")
    check_file_path(path)
    serialization.save(validate_config(document), path)


def show(scene: Experiment | Document) -> None:
    """Open the window on a scene or a document, and return when it is closed."""
    check_type("scene", scene, Experiment | Document, "a scene or a document")
    document = scene if isinstance(scene, Document) else Document(scenes=(_to_scene(scene),))
    if threading.current_thread() is not threading.main_thread():
        raise Refusal("show must be called on the main thread, as Qt requires.")
    from .ui.app import show_document

    show_document(validate_config(document))


def _to_scene(scene: Experiment) -> Scene:
    return validate_config(scene) if isinstance(scene, Scene) else experiment(**asdict(scene))
