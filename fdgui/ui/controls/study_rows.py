"""The rows of the Repeat panel."""

from collections.abc import Iterator
from copy import replace

from engine.core.config import FieldHints, get_field_infos
from engine.experiments.experiment import Experiment, StudyConfig
from engine.studies.sweep import compute_default_range, list_sweep_parameters
from fdgui.document.schema import Scene

from .field_controls import ChoiceOption
from .form_rows import ControlType, FormRow

_REPETITION_HINTS = FieldHints(
    0, 100_000, "The repetition whose sample is on show; 0 is the first sample."
)


def iter_study_rows(scene: Scene, spread: float) -> Iterator[FormRow]:
    """Yield the study's rows. The sample's `spread` scales the default range of a length."""
    study_config, field_infos = scene.study, get_field_infos(StudyConfig)
    if scene.view.repeat and not scene.data.get_validation_error(scene.task):
        yield FormRow(
            "study.repeats", "whole", "Repeats", field_infos["repeats"].hints, study_config.repeats
        )
        sweep_parameters = list_sweep_parameters(scene)
        options = [
            ChoiceOption("", "Nothing"),
            *(
                ChoiceOption(parameter.path, parameter.label, parameter.hints.help)
                for parameter in sweep_parameters.values()
            ),
        ]
        yield FormRow(
            "study.sweep",
            "choice",
            "Sweep",
            field_infos["sweep"].hints,
            study_config.sweep,
            options,
        )
        if (
            sweep_parameter := sweep_parameters.get(study_config.sweep)
        ) and not study_config.values:
            default_range = compute_default_range(scene, sweep_parameter, spread)
            for name, value, default in zip(
                ("low", "high"), (study_config.low, study_config.high), default_range, strict=True
            ):
                hints = replace(
                    sweep_parameter.hints, help=field_infos[name].hints.help, is_advanced=False
                )
                hints = replace(
                    hints,
                    slider=None if sweep_parameter.path == "data.n" else default_range,
                    is_length=False,
                )
                value = default if value is None else value
                control_type: ControlType = "whole" if sweep_parameter.is_integer else "number"
                yield FormRow(
                    f"study.{name}",
                    control_type,
                    field_infos[name].label,
                    hints,
                    round(value) if sweep_parameter.is_integer else value,
                )
    if scene.view.repeat or scene.repetition:
        label = get_field_infos(Experiment)["repetition"].label
        yield FormRow(
            "repetition",
            "whole",
            label,
            replace(_REPETITION_HINTS, slider=(0, study_config.repeats)),
            scene.repetition,
        )
