"""Export a scene as a short Python script that reproduces its results."""

from copy import replace
from pathlib import Path
from typing import Any

from msgspec import structs

from engine.core.config import Config, TaggedConfig, TextSerializable
from engine.experiments.experiment import Experiment
from engine.experiments.snapshot import RunSnapshot
from engine.sources.frozen_matrix import FrozenMatrix
from engine.sources.points import Points
from fdgui.document.schema import Document, Scene

MAX_INLINE_VALUES = 1500  # maximum count of data values written in the script itself
_MAX_LINE_LENGTH = 88
_DATA_FIELDS = ("data", "edits")
_ALWAYS_WRITTEN_FIELDS = ("task", "seed", "data", "learners", "family")  # even at their defaults

_FIT_CODE = """\
result = fdgui.fit(scene)
for learner in result.learners:
    print(learner.name)
    print("  empirical risk:", learner.empirical_risk)
"""
_TRUE_RISK_CODE = '    print("  true risk:", learner.true_risk)\n'
_ESTIMATED_RISK_CODE = '    print("  cross-validated risk:", learner.cross_validated_risk)\n'
_TEST_RISK_CODE = '    print("  test risk:", learner.test_risk)\n'
_STUDY_CODE = """\
result = fdgui.study(scene)
for learner in result.learners:
    print(learner.name)
    print("  mean risk:", learner.mean_risk)
    print("  median risk:", learner.median_risk)
    print("  wins:", learner.wins)
"""
_SWEEP_CODE = """\
for value, learners in zip(result.sweep.values, result.sweep.learners):
    print(value, [learner.median_risk for learner in learners])
"""


class _SourceCode(str):
    """Python source code, which is emitted without the quotes that other strings get."""


def needs_data_file(scene: Scene) -> bool:
    """Return True if `scene` has more than `MAX_INLINE_VALUES` data values."""
    value_count = sum(_count_data_values(getattr(scene, name)) for name in _DATA_FIELDS)
    return value_count > MAX_INLINE_VALUES


def _count_data_values(value: object) -> int:
    if isinstance(value, Config):
        return sum(map(_count_data_values, structs.astuple(value)))
    return value.array.size if isinstance(value, FrozenMatrix) else 0


def build_data_document(scene: Scene) -> Document:
    """Return the document that a script loads its data from when `needs_data_file(scene)`."""
    data_fields = {name: getattr(scene, name) for name in _DATA_FIELDS}
    return Document(scenes=(Scene(task=scene.task, **data_fields),))


def generate_script(
    scene: Scene, snapshot: RunSnapshot | None = None, data_file: Path | None = None
) -> str:
    """Return a Python script that reproduces `scene`.

    `snapshot` identifies the learners that have no fit. `data_file`, if given, must contain
    `build_data_document(scene)`.
    """
    preamble = []
    is_study = scene.view.repeat
    has_sweep = is_study and bool(scene.study.sweep)
    # A repeated principle comparison or a sweep tolerates learners that have no fit.
    if snapshot and not (has_sweep or (is_study and scene.contest is not None)):
        fitted_learners = tuple(
            result.learner for result in snapshot.learner_results if result.principle_result
        )
        if 0 < len(fitted_learners) < len(snapshot.learner_results):
            scene = replace(scene, learners=fitted_learners, contest=None)
            preamble.append("# The learners that have no fit are left out.\n")
        if any(result.candidate for result in snapshot.learner_results):
            preamble.append("# This gives each learner's own fit, not the candidate on show.\n")
    exported_fields = {"title", *Experiment.__struct_fields__} - (set() if is_study else {"study"})
    fields = {
        name: value
        for name, value in _to_builtins(scene.strip_inactive_state()).items()
        if name in exported_fields
    }
    if data_file:
        preamble.append(f"saved = fdgui.load({_format_repr(str(data_file))}).scenes[0]\n")
        fields |= {
            field_name: _SourceCode(f"saved.{field_name}")
            for field_name in _DATA_FIELDS
            if _count_data_values(getattr(scene, field_name))
        }
    arguments = "".join(
        f"    {name}={_format_literal(value, 4, len(name) + 1)},\n"
        for name, value in fields.items()
    )
    if is_study:
        report_code = _STUDY_CODE + _SWEEP_CODE * has_sweep
    elif scene.sample_config.truth is None:
        has_test_rows = isinstance(scene.data, Points) and bool(scene.data.test_rows)
        report_code = _FIT_CODE + _ESTIMATED_RISK_CODE + _TEST_RISK_CODE * has_test_rows
    else:
        report_code = _FIT_CODE + _TRUE_RISK_CODE
    scene_code = f"{''.join(preamble)}scene = fdgui.experiment(\n{arguments})"
    return f"import fdgui\n\n{scene_code}\n\n{report_code}"


def _to_builtins(value: Any) -> Any:
    """Convert a config to nested dicts and lists, omitting fields at their default values."""
    if isinstance(value, Config):
        kind_field = {"kind": value.get_kind()} if isinstance(value, TaggedConfig) else {}
        return kind_field | {
            field.name: _to_builtins(getattr(value, field.name))
            for field in structs.fields(value)
            if field.name in _ALWAYS_WRITTEN_FIELDS or getattr(value, field.name) != field.default
        }
    return list(map(_to_builtins, value)) if isinstance(value, tuple) else value


def _format_literal(value: Any, indent: int, prefix_length: int = 0) -> str:
    """Format `value` as a Python literal, on one line if it fits after `prefix_length` columns."""
    inner_indent = " " * (indent + 4)
    if isinstance(value, TextSerializable):  # contains only numbers, so needs no escaping
        lines = "".join(f"{inner_indent}{line}\n" for line in value.to_text().splitlines())
        return f'"""\n{lines}{" " * indent}"""'
    if isinstance(value, dict):
        brackets = "{}"
        items = [
            f'"{key}": {_format_literal(entry, indent + 4, len(key) + 4)}'
            for key, entry in value.items()
        ]
    elif isinstance(value, list):
        brackets, items = "[]", [_format_literal(item, indent + 4) for item in value]
    else:
        return value if isinstance(value, _SourceCode) else _format_repr(value)
    body = ", ".join(items)
    if "\n" in body or indent + prefix_length + len(body) + 3 > _MAX_LINE_LENGTH:
        body = "\n" + "".join(f"{inner_indent}{item},\n" for item in items) + " " * indent
    return brackets[0] + body + brackets[1]


def _format_repr(value: object) -> str:
    """Return `repr(value)`, preferring double quotes. Its escaping prevents code injection."""
    text = repr(value)
    return f'"{text[1:-1]}"' if isinstance(value, str) and '"' not in text else text
