"""Contract tests for every registered config class. New classes are included automatically."""

import inspect
import pickle
import re
from copy import replace

import numpy as np
import pytest

from engine.core.config import get_field_infos
from engine.core.config_paths import replace_at_path
from engine.core.decoding import validate_config
from engine.core.errors import Refusal
from engine.core.random_streams import RandomStreams
from engine.experiments.experiment import Learner
from engine.experiments.registry import (
    DEFAULT_SOURCES,
    FAMILIES,
    LOSSES,
    PRINCIPLES,
    SOURCES,
    iterate_combinations,
)
from engine.experiments.results import fit
from engine.experiments.runner import ExperimentRunner
from engine.models.capabilities import OrderedFamily
from engine.selection.cross_validation import compute_point_losses
from engine.sources.densities import HeavyTailedSource, NormalSource, UniformSource
from engine.sources.gaussians import GaussiansSource
from engine.sources.points import Points
from fdgui.document.schema import Document, Scene, experiment
from fdgui.document.serialization import dumps, loads
from fdgui.figures.view_updates import generate_view_updates

ALLOWED_COMBINATIONS = [entry for entry in iterate_combinations() if not entry.refusal]
TASK_FAMILY_PAIRS = [(task, family) for family in FAMILIES for task in family.losses]
TASK_GENERATOR_PAIRS = [
    (task, s) for s in SOURCES for task in s.tasks if "n" in s.__struct_fields__
]
# Each parametric density is tested on a source that it can represent, at least approximately.
MATCHING_SOURCES = {
    "gaussian": NormalSource(n=500),
    "laplace": HeavyTailedSource(n=500),
    "uniform": UniformSource(),
    "half_known_mixture": replace(GaussiansSource.list_presets("density")["Example 2.5"], n=500),
}


def format_test_id(value):
    if isinstance(value, tuple):
        return "-".join(format_test_id(part) for part in value if part)
    return value if isinstance(value, str) else value.get_kind()


def make_scene(combination):
    scene = Scene(
        task=combination.task,
        learners=(Learner(combination.family, combination.loss, combination.principle),),
    )
    matching_source = (
        MATCHING_SOURCES.get(combination.family.get_kind())
        if combination.task == "density"
        else None
    )
    return replace(scene, data=matching_source or scene.data)


def generate_edge_case_samples():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(24, 2)), np.arange(24) % 2
    yield "two points", x[:2], y[:2]
    yield "duplicates", x[:2].repeat(6, axis=0), y[:12]
    yield "constant x", np.ones((8, 1)), y[:8]
    yield "collinear", x[:, :1] * [1, 2], y
    yield "offset", x + 1e9, y
    yield "tiny", x[:, :1] * 1e-12, y
    yield "huge", x * 1e12, y
    yield "three inputs", np.c_[x, x[::-1, 0]], y


@pytest.mark.parametrize(
    "config_class", [*SOURCES, *FAMILIES, *LOSSES, *PRINCIPLES], ids=format_test_id
)
def test_every_registered_config_has_title_summary_and_field_help(config_class):
    assert config_class.title and config_class.get_summary().endswith(".")
    assert validate_config(config_class()) == config_class()
    assert tuple(get_field_infos(config_class)) == config_class.__struct_fields__
    assert all(
        field_info.hints.help.endswith(".") for field_info in get_field_infos(config_class).values()
    )


def test_principle_source_does_not_reference_specific_families():
    pattern = "|".join(
        rf"\b{family.__name__}\(|[\"']{family.get_kind()}[\"']" for family in FAMILIES
    )
    for principle in PRINCIPLES:
        # "gaussian" is also the name of a kernel.
        matches = set(re.findall(pattern, inspect.getsource(inspect.getmodule(principle))))
        assert matches <= {'"gaussian"'}, principle


def test_disallowed_combination_raises_its_refusal_message():
    refused_combinations = {
        combination.refusal: combination
        for combination in iterate_combinations()
        if combination.refusal
    }
    for message, combination in refused_combinations.items():
        assert message.endswith(".")
        with pytest.raises(Refusal) as exc_info:
            fit(make_scene(combination))
        assert message in str(exc_info.value)


@pytest.mark.parametrize("combination", ALLOWED_COMBINATIONS, ids=format_test_id)
def test_allowed_combination_fits_plots_and_round_trips(combination):
    scene = make_scene(combination)
    main_update, table_update, formula_update, side_update = generate_view_updates(
        scene, (600, 400), ExperimentRunner()
    )
    assert (
        main_update.main.grid.figures[0].marks
        and table_update.table.rows
        and side_update.side.plots.grid.figures
    )
    assert all(
        piece.outlines or "\\" not in piece.text for piece in formula_update.formula.objective
    )
    (reloaded_scene,) = loads(dumps(Document(scenes=(scene,)))).scenes
    assert reloaded_scene == scene
    risks, (refit,) = table_update.snapshot.learner_results[0].risks, fit(reloaded_scene).learners
    assert (refit.empirical_risk, refit.true_risk) == (risks.empirical, risks.true.value)

    if not np.isfinite(refit.true_risk):
        assert "infinite" in " ".join(refit.notes)
    elif combination.family.get_kind() in MATCHING_SOURCES:
        assert refit.approximation_error < 0.05
    else:  # must be clearly better than the simplest model for the task
        baseline_families = {
            "density": {"kind": "gaussian"},
            "quantization": {"kind": "centres", "k": 1},
        }
        family = baseline_families.get(combination.task, {"kind": "polynomial", "degree": 0})
        (baseline,) = fit(replace_at_path(scene, "learners", [{"family": family}])).learners
        assert refit.approximation_error < 0.6 * baseline.approximation_error


@pytest.mark.parametrize("combination", ALLOWED_COMBINATIONS, ids=format_test_id)
def test_fitted_model_and_candidates_survive_pickling(combination):
    scene = make_scene(combination)
    scene = replace(scene, data=replace(scene.data, n=40))
    evaluator, (learner,) = ExperimentRunner().get_evaluator(scene), scene.learners
    result = learner.principle.learn(evaluator.build_problem(learner))
    model_sequences = [[result.model]]
    if result.candidate_path:
        model_sequences.append(result.candidate_path.models)
    x = evaluator.sample.x[:5]
    for models in model_sequences:
        restored_models = pickle.loads(pickle.dumps(models))
        np.testing.assert_allclose(
            restored_models[0].compute_output(x), models[0].compute_output(x), rtol=1e-9
        )


@pytest.mark.parametrize(("task", "source"), TASK_GENERATOR_PAIRS, ids=format_test_id)
def test_true_risk_matches_large_test_sample(task, source):
    scene = Scene(task=task, data=source.build_default(task))
    assert loads(dumps(Document(scenes=(scene,)))).scenes == (scene,)
    (learner,) = fit(scene).learners
    losses = compute_point_losses(
        learner.model, replace(scene.data, n=200_000).draw_sample(task, RandomStreams(99))
    )
    assert learner.true_risk == pytest.approx(losses.mean(), abs=4 * losses.std() / 200_000**0.5)
    assert learner.true_risk == pytest.approx(learner.noise + learner.approximation_error)


@pytest.mark.parametrize(
    ("family", "input_count"),
    [(f, d) for f in FAMILIES for d in (1, 2) if "density" in f.losses and d <= f.max_inputs],
    ids=lambda value: str(value) if isinstance(value, int) else format_test_id(value),
)
def test_density_integrates_to_one(family, input_count):
    data = {"kind": "skewed", "inputs": input_count}
    result = fit(experiment(task="density", data=data, learners=[{"family": family()}]))
    model, (low, high) = result.learners[0].model, result.sample.bounds.T
    axes = np.linspace(
        2.5 * low - 1.5 * high, 2.5 * high - 1.5 * low, 1201 if input_count == 2 else 200_001
    ).T
    f = np.exp(model.compute_output_on_grid(tuple(axes)))
    cell_volume = np.prod(axes[:, 1] - axes[:, 0])
    # With two inputs, the grid resolves a histogram's bin edges only to about 1%.
    tolerance = 1e-2 if input_count == 2 and model.cell_edges else 1e-4
    assert f.sum() * cell_volume == pytest.approx(1, abs=tolerance)
    assert (f**2).sum() * cell_volume == pytest.approx(model.integrate_square(), rel=2 * tolerance)
    if input_count == 1:
        np.testing.assert_allclose(
            model.cdf(axes[0, ::500]), (f.cumsum() * cell_volume)[::500], atol=1e-4
        )


@pytest.mark.parametrize(
    ("task", "family"),
    [p for p in TASK_FAMILY_PAIRS if issubclass(p[1], OrderedFamily)],
    ids=format_test_id,
)
def test_validation_curve_matches_individual_fit(task, family):
    scene = Scene(task=task, learners=(Learner(family()),))
    evaluator = ExperimentRunner().get_evaluator(scene)
    candidates = evaluator.build_problem(scene.learners[0]).fit_candidates()
    validation_curve = evaluator.get_validation_curve(candidates)
    candidate_index = len(candidates.values) // 3
    edited_scene = replace_at_path(
        scene, f"learners.0.{candidates.field_path}", candidates.values[candidate_index]
    )
    (learner,) = fit(edited_scene).learners
    assert validation_curve.empirical[candidate_index] == pytest.approx(
        learner.empirical_risk, rel=1e-4
    )
    assert validation_curve.risk[candidate_index] == pytest.approx(learner.true_risk, rel=0.01)


@pytest.mark.parametrize(("task", "family"), TASK_FAMILY_PAIRS, ids=format_test_id)
def test_edge_case_sample_returns_risk_or_refusal(task, family):
    for label, x, y in generate_edge_case_samples():
        data = Points.from_arrays(
            x, y if task in ("regression", "classification") else None, task=task
        )
        scene = Scene(task=task, data=data, learners=(Learner(family()),))
        main_update, table_update, *_ = generate_view_updates(scene, (300, 200), ExperimentRunner())
        (learner_result,) = table_update.snapshot.learner_results
        figure = main_update.main.grid.figures[0]
        assert np.isfinite([*figure.x.range, *figure.y.range]).all(), label
        is_refused = learner_result.refusal.endswith(".")
        assert is_refused or np.isfinite(learner_result.risks.empirical), label
        assert "nan" not in " ".join(table_update.table.rows[0][1:]), label


@pytest.mark.parametrize(("task", "family"), TASK_FAMILY_PAIRS, ids=format_test_id)
def test_risks_are_invariant_to_row_order(task, family):
    sample = replace(DEFAULT_SOURCES[task], n=60).draw_sample(task, RandomStreams(3))
    results = []
    for rows in (slice(None), slice(None, None, -1)):
        data = Points.from_arrays(sample.x[rows, : family.max_inputs], sample.y[rows], task=task)
        (learner,) = fit(Scene(task=task, data=data, learners=(Learner(family()),))).learners
        results.append((learner.empirical_risk, learner.cross_validated_risk))
    assert results[0] == pytest.approx(results[1], rel=1e-6)


def test_registry_lists_exact_zero_one_minimization():
    allowed_pairs = {
        (c.family.get_kind(), c.loss_name) for c in iterate_combinations() if not c.refusal
    }
    assert ("polynomial", "zero_one (up to degree 1)") in allowed_pairs
