"""The form rows of each panel, including which kinds are available and why others are not."""

from collections.abc import Iterator
from copy import replace

from msgspec import structs

from engine.core.config import FieldHints, TaggedConfig, get_field_infos
from engine.core.sample import SampleShape
from engine.core.scaling import ScalingRule
from engine.experiments.experiment import Experiment, Learner
from engine.experiments.registry import (
    DEFAULT_FAMILIES,
    FAMILIES,
    LOSSES,
    PRINCIPLES,
    SOURCES,
    get_compatibility_error,
    reduce_complexity_for_loss,
)
from engine.families.estimator import EstimatorFamily
from engine.models.capabilities import Family, OrderedFamily
from engine.sources.base import DataSource
from engine.sources.blank import BlankSource
from engine.sources.points import Points
from engine.sources.synthetic import SyntheticSource
from fdgui.document import stored_datasets
from fdgui.document.compatibility import find_compatible_loss, get_choice_error
from fdgui.document.plotted_columns import has_column_choice
from fdgui.document.schema import Scene
from fdgui.figures.principles.registry import get_principle_view

from .column_rows import iter_column_rows, list_inert_options
from .field_controls import ChoiceOption
from .form_rows import (
    ConfigFactory,
    FormRow,
    build_kind_option,
    build_kind_row,
    iter_config_rows,
    iter_field_rows,
)
from .projection_rows import adapt_surface_row, build_projection_row

_PRESET_HINTS = FieldHints(help="Ready-made settings for this source.")
_SCALING_KEYS = {ScalingRule.AUTOMATIC: "auto", ScalingRule.STANDARD: "on", ScalingRule.OFF: "off"}


def resolve_sample_shape(scene: Scene) -> SampleShape:
    """Return the sample shape, or a placeholder if the data source is invalid."""
    return (
        SampleShape(scene.task, 100, 2, 2)
        if scene.data.get_validation_error(scene.task)
        else scene.shape
    )


def iter_data_rows(scene: Scene, selected_indices: dict[str, int]) -> Iterator[FormRow]:
    task, data, field_infos = scene.task, scene.data, get_field_infos(Experiment)
    shape = resolve_sample_shape(scene)
    yield _build_source_row(scene)
    if presets := data.list_presets(task):
        # The textbook's examples match only at their own n; other presets match at any n.
        matching_names = (
            name
            for name, preset in presets.items()
            if data == (preset if name.startswith("Example") else _copy_sample_size(data, preset))
        )
        current_preset = next(matching_names, None)
        options = [ChoiceOption(name, name) for name in presets]
        yield FormRow(
            "data:preset",
            "choice",
            "Preset",
            _PRESET_HINTS,
            current_preset,
            options,
            build_edit=lambda name: ("data", presets[name]),
        )
    for row in iter_config_rows(data, "data", shape, selected_indices):
        is_mixture = row.control_type == "items" and task != "classification"
        yield replace(row, label="Components") if is_mixture else row
    if _has_scaling_choice(scene, shape):
        yield _build_scaling_row(scene)
    yield from iter_field_rows(field_infos["seed"], scene.seed, "seed", shape, selected_indices)
    yield from iter_field_rows(
        field_infos["irrelevant"], scene.irrelevant, "irrelevant", shape, selected_indices
    )


def _has_scaling_choice(scene: Scene, shape: SampleShape) -> bool:
    """Return whether at least two of the scaling options can give different fits."""
    if scene.standardize:  # it was set for another source, and must stay visible
        return True
    has_several_inputs = shape.input_count > 1 and not isinstance(scene.data, BlankSource)
    if scene.task == "quantization":
        return has_several_inputs and scene.sample_config.has_measured_inputs
    return has_several_inputs or scene.sample_config.has_measured_inputs


def _build_scaling_row(scene: Scene) -> FormRow:
    field_info, config = get_field_infos(Experiment)["standardize"], scene.sample_config
    options = [
        ChoiceOption(
            "auto",
            "Automatic",
            "Distances scale the inputs if their spreads differ by more than 4 times. "
            "A kernel density always has a bandwidth for each input.",
        ),
        ChoiceOption(
            "on",
            "Standardize",
            "Distances divide each input by its standard deviation.",
        ),
        ChoiceOption("off", "Off", "Distances are in the data's own units."),
    ]
    values_by_key = {"auto": None, "on": True, "off": False}
    if scene.task == "quantization":  # the default is Off, and stays Automatic for other tasks
        options, values_by_key = options[1:], {"on": True, "off": None}
    return FormRow(
        "standardize",
        "choice",
        field_info.label,
        field_info.hints,
        _SCALING_KEYS[config.scaling_rule],
        options,
        build_edit=lambda key: ("standardize", values_by_key[key]),
    )


def _build_source_row(scene: Scene) -> FormRow:
    """Return the row that selects the source kind, with an option for each imported table."""
    task, data, drawing = scene.task, scene.data, stored_datasets.find_stored_drawing(scene)
    options, current_key = list[ChoiceOption](), data.get_kind()
    stored_sources: dict[str, DataSource] = {}
    for kind in (kind for kind in SOURCES if task in kind.tasks or isinstance(data, kind)):
        if kind is Points and (tables := stored_datasets.collect_tables(scene)):
            for index, (name, table) in enumerate(tables.items()):
                key = f"{kind.get_kind()}.{index}" if index else kind.get_kind()
                stored_sources[key], current_key = table, key if table == data else current_key
                help_text = (
                    f"{name}: {table.format_note(task)} File > Remove a Table takes it away."
                )
                options.append(ChoiceOption(key, name, help_text, table.get_validation_error(task)))
        elif kind is Points:
            options.append(build_kind_option(kind, "Bring in a table with File > Import."))
        elif kind is BlankSource and drawing and not isinstance(data, BlankSource):
            stored_sources[kind.get_kind()] = drawing.data
            title = f"{kind.title} ({len(drawing.edits.added):,} drawn)"
            options.append(build_kind_option(kind, title=title))
        else:
            options.append(build_kind_option(kind))

    def build_edit(key: str) -> tuple[str, DataSource]:
        if key in stored_sources:
            return "data", stored_sources[key]
        return "data", _copy_sample_size(
            data,
            next(
                source_kind for source_kind in SOURCES if source_kind.get_kind() == key
            ).build_default(task),
        )

    hints = get_field_infos(Experiment)["data"].hints
    return FormRow("data.kind", "choice", "", hints, current_key, options, build_edit=build_edit)


def _copy_sample_size(old_source: DataSource, new_source: DataSource) -> DataSource:
    if isinstance(old_source, SyntheticSource) and isinstance(new_source, SyntheticSource):
        return replace(new_source, n=old_source.n)
    return new_source


def iter_family_rows(scene: Scene) -> Iterator[FormRow]:
    shape, default_family = resolve_sample_shape(scene), DEFAULT_FAMILIES[scene.task]

    def create_family(kind: type[Family]) -> Family:
        return default_family if isinstance(default_family, kind) else kind()

    kinds = (kind for kind in FAMILIES if scene.task in kind.losses)
    options = [
        build_kind_option(
            kind,
            create_family(kind).get_validation_error(shape)
            if shape.input_count > kind.max_inputs
            else None,
        )
        for kind in kinds
    ]
    learner = scene.learners[scene.focused_learner_index]
    overridden_paths = {
        f"learners.{scene.focused_learner_index}.family.{name}"
        for name in learner.principle.get_overridden_fields(learner.family)
    }
    if scene.contest is not None and isinstance(learner.family, OrderedFamily):
        overridden_paths = {
            f"learners.{scene.focused_learner_index}.family.{learner.family.complexity_path}"
        }
    rows = _iter_component_rows(scene, "family", learner.family, options, create_family)
    if isinstance(learner.family, EstimatorFamily) and scene.task in learner.family.losses:
        rows = _label_estimator_rows(rows, learner.family.resolve_text(scene.task))
    yield from (row for row in rows if row.path not in overridden_paths)


def _label_estimator_rows(rows: Iterator[FormRow], family: EstimatorFamily) -> Iterator[FormRow]:
    """Show the default estimator's text, and the name of the parameter that the slider sets."""
    for row in rows:
        if row.path.endswith(".estimator"):
            yield replace(row, placeholder=family.estimator)
        elif row.path.endswith(".value"):
            yield replace(row, label=family.complexity_field.label)
        else:
            yield row


def iter_loss_rows(scene: Scene) -> Iterator[FormRow]:
    learner = scene.learners[scene.focused_learner_index]
    shape = resolve_sample_shape(scene)
    task = scene.task
    options = []
    for kind in (kind for kind in LOSSES if task in kind.tasks):
        # Maximum likelihood starts from a model of the noise, and the loss follows from it.
        noise_model = kind.likelihoods.get(task) if learner.principle.get_kind() == "ml" else None
        # A loss that needs a lower complexity stays enabled: selecting it lowers the complexity.
        family = reduce_complexity_for_loss(kind(), learner.family, shape)
        disabled_reason = get_compatibility_error(shape, family, kind(), learner.principle)
        options.append(
            build_kind_option(
                kind,
                disabled_reason,
                f"{noise_model} ⇒ {kind.title.lower()}" if noise_model else "",
            )
        )
    if task in learner.family.losses:
        yield from _iter_component_rows(scene, "loss", learner.get_training_loss(task), options)


def iter_principle_rows(scene: Scene) -> Iterator[FormRow]:
    learner, shape = scene.learners[scene.focused_learner_index], resolve_sample_shape(scene)
    options = []
    for kind in PRINCIPLES:
        # A principle that needs another loss stays enabled: selecting it changes the loss.
        compatible_loss = find_compatible_loss(structs.replace(learner, principle=kind()), shape)
        options.append(
            build_kind_option(
                kind,
                None
                if compatible_loss
                else get_compatibility_error(shape, learner.family, None, kind()),
            )
        )
    field_infos = get_field_infos(type(learner.principle))
    for row in _iter_component_rows(scene, "principle", learner.principle, options):
        name = row.path.partition(".principle.")[2]
        if name in learner.principle.get_inapplicable_fields(learner.family):
            continue
        if name in field_infos and field_infos[name].choices:
            validated_options = [
                option._replace(disabled_reason=get_choice_error(learner, shape, name, option.key))
                for option in row.options
            ]
            yield replace(row, options=validated_options)
        else:
            yield row


def _iter_component_rows(
    scene: Scene,
    component_name: str,
    config: TaggedConfig,
    options: list[ChoiceOption],
    factory: ConfigFactory | None = None,
) -> Iterator[FormRow]:
    path = f"learners.{scene.focused_learner_index}.{component_name}"
    yield replace(
        build_kind_row(get_field_infos(Learner)[component_name], config, path, options, factory),
        label="",
    )
    yield from iter_config_rows(config, path, resolve_sample_shape(scene), {})


def iter_view_rows(scene: Scene, side_supports_3d: bool = False) -> Iterator[FormRow]:
    learner, shape = scene.learners[scene.focused_learner_index], resolve_sample_shape(scene)
    if is_projected := has_column_choice(scene):
        shape = shape._replace(input_count=max(shape.input_count, 3))  # even for one text column
        yield from iter_column_rows(scene)
    inactive_fields = scene.view.get_inactive_fields(shape) - get_principle_view(
        learner.principle
    ).list_view_options(shape)
    if is_projected:
        inactive_fields |= list_inert_options(scene)
    if learner.family.components_title and shape.input_count <= 2:
        inactive_fields.discard("parts")
    if scene.view.repeat:
        inactive_fields |= {
            "parts",
            "cdf",
            "band",
            "draws",
            *(() if scene.repetition else ("errors", "residuals")),
        }
    # The check box edits `view.truth`, which these lists override.
    if shape.is_real or "truth" in (*scene.reveal, *scene.view.hidden):
        inactive_fields.add("truth")
    if shape.is_real or not scene.is_shown("truth") or shape.input_count > 2:
        inactive_fields.add("surface")
    is_3d = scene.view.is_3d(shape.task, shape.input_count)
    if is_3d:
        inactive_fields |= {"parts", "band", "draws"}
    if side_supports_3d or scene.view.supports_3d(shape.task, shape.input_count):
        yield build_projection_row(scene.view)
    for row in iter_config_rows(scene.view, "view", shape, {}, inactive_fields):
        if is_3d and row.path == "view.surface":
            yield adapt_surface_row(row, shape.task)
            continue
        yield (
            replace(row, label=learner.family.components_title) if row.path == "view.parts" else row
        )
