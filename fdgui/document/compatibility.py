"""Replace the choices that an edit has invalidated with the nearest valid ones.

A setting in `edited_paths` is never replaced, nor is one that was invalid in `original`, the state
before the edit. A later edit may make it valid, and otherwise fitting raises `Refusal`.
"""

from collections.abc import Collection, Iterator
from copy import replace
from typing import Any

from msgspec import structs

from engine.core.config import Config, FieldInfo, get_field_infos
from engine.core.config_paths import is_within_path, replace_at_path
from engine.core.errors import Refusal
from engine.core.sample import SampleShape
from engine.experiments.experiment import Experiment, Learner, StudyConfig, format_learner_letter
from engine.experiments.registry import (
    DEFAULT_FAMILIES,
    format_complexity,
    get_compatibility_error,
    reduce_complexity_for_loss,
)
from engine.models.capabilities import OrderedFamily
from engine.principles.erm import ERM
from engine.studies.sweep import list_sweep_parameters, list_sweep_values


def is_edited(path: str, edited_paths: Collection[str]) -> bool:
    """Return whether `edited_paths` holds `path`, an ancestor of it or a descendant of it."""
    return any(
        is_within_path(path, edited_path) or is_within_path(edited_path, path)
        for edited_path in edited_paths
    )


def repair_experiment[E: Experiment](
    experiment: E, edited_paths: Collection[str] = (), original: Experiment | None = None
) -> tuple[E, dict[str, str]]:
    """Return `experiment` with its learners repaired, and notes by changed path."""
    if experiment.data.get_validation_error(experiment.task):
        return experiment, {}
    shape = experiment.shape
    learners = list(experiment.learners)
    notes: dict[str, str] = {}
    for index, learner in enumerate(experiment.learners):
        keep_loss = is_edited(f"learners.{index}.loss", edited_paths)
        repaired_learner, learner_notes = repair_learner(learner, index, shape, keep_loss)
        if not learner_notes or any(is_edited(path, edited_paths) for path in learner_notes):
            continue
        if original is None or not is_learner_incompatible(original, index):
            learners[index] = repaired_learner
            notes |= learner_notes
    return structs.replace(experiment, learners=tuple(learners)), notes


def is_learner_incompatible(experiment: Experiment, index: int) -> bool:
    """Return whether `repair_learner` would change the learner at `index`."""
    if experiment.data.get_validation_error(experiment.task):
        return False
    learner = experiment.learners[index]
    return repair_learner(learner, index, experiment.shape)[0] != learner


def repair_learner(
    learner: Learner, index: int, shape: SampleShape, keep_loss: bool = False
) -> tuple[Learner, dict[str, str]]:
    """Return the learner at `index` made compatible with `shape`, and notes by changed path."""
    changes: dict[str, str] = {}
    if keep_loss:
        learner, changes = _reduce_complexity(learner, shape)
    learner, choice_changes = _make_compatible(learner, shape)
    learner, field_changes = _reset_invalid_fields(learner, shape)
    return learner, {
        f"learners.{index}.{path}": f"Learner {format_learner_letter(index)} now uses {change}"
        for path, change in (changes | choice_changes | field_changes).items()
    }


def repair_sweep[E: Experiment](
    experiment: E, original: Experiment, edited_paths: Collection[str] = ()
) -> tuple[E, list[str]]:
    """Reset an invalid sweep's range, and drop the sweep if its parameter no longer exists."""
    if not _is_sweep_invalid(experiment) or _is_sweep_invalid(original):
        return experiment, []
    path = experiment.study.sweep
    if path in list_sweep_parameters(experiment):
        return reset_sweep_range(experiment, edited_paths)
    if is_edited("study.sweep", edited_paths):
        return experiment, []
    experiment = replace_at_path(experiment, "study.sweep", "")
    note = f"The sweep of {path} is off, since that setting no longer applies."
    return reset_sweep_range(experiment, edited_paths)[0], [note]


def reset_sweep_range[E: Experiment](
    experiment: E, edited_paths: Collection[str]
) -> tuple[E, list[str]]:
    """Reset the fields of `study` that give the swept values, with a note if any changes."""
    defaults = {
        name: default
        for name, default in structs.asdict(StudyConfig()).items()
        if name not in ("repeats", "sweep") and not is_edited(f"study.{name}", edited_paths)
    }
    study_config = structs.replace(experiment.study, **defaults)
    if study_config == experiment.study:
        return experiment, []
    return structs.replace(experiment, study=study_config), [
        "The sweep's range is automatic again."
    ]


def _is_sweep_invalid(experiment: Experiment) -> bool:
    if not experiment.study.sweep or experiment.data.get_validation_error(experiment.task):
        return False
    try:
        list_sweep_values(experiment, 1.0)
    except Refusal:
        return True
    return False


def find_compatible_loss(learner: Learner, shape: SampleShape) -> Any:
    """Return the family's first loss that the learner's principle accepts, or None."""
    losses = (loss() for loss in learner.family.losses.get(shape.task, ()))
    return next(
        (
            candidate_loss
            for candidate_loss in losses
            if not get_compatibility_error(shape, learner.family, candidate_loss, learner.principle)
        ),
        None,
    )


def get_choice_error(
    learner: Learner, shape: SampleShape, field_name: str, choice: Any
) -> str | None:
    """Return why `choice` is invalid for the field; None if all choices give the same result."""
    if get_compatibility_error(shape, learner.family, learner.loss, learner.principle):
        return None
    choices = get_field_infos(type(learner.principle))[field_name].choices
    reasons = {
        c: _get_principle_size_error(_replace_principle_field(learner, field_name, c), shape)
        for c in choices
    }
    return reasons[choice] if len(set(reasons.values())) > 1 else None


def _replace_principle_field(learner: Learner, field_name: str, value: Any) -> Learner:
    return structs.replace(
        learner, principle=structs.replace(learner.principle, **{field_name: value})
    )


def _get_principle_size_error(learner: Learner, shape: SampleShape) -> str | None:
    return learner.principle.get_size_error(
        learner.family, learner.get_training_loss(shape.task), shape
    )


def _get_size_independent_error(learner: Learner, shape: SampleShape) -> str | None:
    """Return the error that remains at the minimum sample size and complexity, or None."""
    family = learner.family
    if isinstance(family, OrderedFamily) and family.complexity_field.annotation is int:
        learner = replace(
            learner, family=family.with_complexity(int(family.complexity_field.hints.low or 0))
        )
    return _get_principle_size_error(learner, shape._replace(n=2))


def _reset_invalid_fields(learner: Learner, shape: SampleShape) -> tuple[Learner, dict[str, str]]:
    """Reset the principle's invalid fields to their defaults, and describe each change."""
    principle_type = type(learner.principle)
    if reason := _get_size_independent_error(learner, shape):
        for name, field_info in get_field_infos(principle_type).items():
            default = getattr(principle_type(), name)
            reset_learner = _replace_principle_field(learner, name, default)
            if _get_size_independent_error(reset_learner, shape) != reason:
                repaired_learner, other_changes = _reset_invalid_fields(reset_learner, shape)
                # Keep only the first sentence: the rest is advice that the reset has applied.
                first_sentence = reason.partition(". ")[0].removesuffix(".")
                change = f"{_format_field_value(field_info, default)}. {first_sentence}."
                return repaired_learner, {f"principle.{name}": change, **other_changes}
    return learner, {}


def _format_field_value(field_info: FieldInfo, value: Any) -> str:
    if field_info.choices:
        return f"“{field_info.hints.options.get(value, value)}”"
    return field_info.format_value("auto" if value is None else value)


def _reduce_complexity(learner: Learner, shape: SampleShape) -> tuple[Learner, dict[str, str]]:
    if shape.task not in learner.family.losses:
        return learner, {}
    loss = learner.get_training_loss(shape.task)
    family = reduce_complexity_for_loss(loss, learner.family, shape)
    if family == learner.family or not isinstance(family, OrderedFamily):
        return learner, {}
    reason = f"the highest at which the {loss.format_caption()} can be minimized"
    change = f"{format_complexity(family)}, {reason}."
    return structs.replace(learner, family=family), {f"family.{family.complexity_path}": change}


def _make_compatible(learner: Learner, shape: SampleShape) -> tuple[Learner, dict[str, str]]:
    """Replace the family, else the loss, else the principle, and describe each change by field."""
    reason = get_compatibility_error(shape, learner.family, learner.loss, learner.principle)
    if not reason:
        return learner, {}
    if shape.task not in learner.family.losses:
        learner = replace(learner, family=DEFAULT_FAMILIES[shape.task], loss=None)
        change = {"family": f"“{learner.family.title}”. {reason}"}
    elif loss := find_compatible_loss(learner, shape):
        is_default_loss = type(loss) is learner.family.losses[shape.task][0]
        learner = replace(learner, loss=None if is_default_loss else loss)
        change = {"loss": f"the loss “{loss.title}”. {reason}"}
    else:
        learner = replace(learner, principle=ERM())
        change = {"principle": f"“{ERM.title}”. {reason}"}
    learner, further_changes = _make_compatible(learner, shape)
    return learner, change | further_changes


def reset_length_fields[E: Experiment](
    experiment: E, edited_paths: Collection[str] = ()
) -> tuple[E, list[str]]:
    """Reset fields in the units of x, such as a bandwidth, to automatic after the data changes."""
    notes = []
    for index, learner in enumerate(experiment.learners):
        for path in _iterate_length_paths(learner, f"learners.{index}"):
            if is_edited(path, edited_paths):
                continue
            experiment = replace_at_path(experiment, path, None)
            field_name = path.rpartition(".")[2]
            letter = format_learner_letter(index)
            notes.append(f"Learner {letter}'s {field_name} is automatic again.")
    return experiment, notes


def _iterate_length_paths(config: Config, path: str) -> Iterator[str]:
    for name, field_info in get_field_infos(type(config)).items():
        value = getattr(config, name)
        if isinstance(value, Config):
            yield from _iterate_length_paths(value, f"{path}.{name}")
        elif field_info.hints.is_length and field_info.is_optional and value:
            yield f"{path}.{name}"
