"""Marks, formulas and click handlers of the ERM and maximum likelihood views."""

import numpy as np
import pytest
from msgspec.structs import asdict
from sklearn.svm import SVC, SVR

from engine.core.config_paths import replace_at_path
from engine.experiments.runner import ExperimentRunner, run_experiment
from engine.sources.gaussians import GaussiansSource
from fdgui import experiment
from fdgui.document.schema import Scene
from fdgui.figures.main_figure import draw_main_figure
from fdgui.figures.principle_view import LearnerContext
from fdgui.figures.principles.common.loss_plot import compute_loss_profile, draw_points_on_curve
from fdgui.figures.principles.registry import get_principle_view
from fdgui.figures.typesetting import join_plain_text
from fdgui.figures.view_updates import build_formula, build_side_pane_content

EXAMPLE_2_5_SOURCE = GaussiansSource.list_presets("density")["Example 2.5"]


def build_learner_context(scene):
    *_, snapshot = ExperimentRunner().run(scene, scene.candidate_selection)
    return LearnerContext(snapshot, scene)


def apply_edits(scene, edits):
    for path, value in edits.items():
        scene = replace_at_path(scene, path, value)
    return scene


def draw_side_plots(context):
    return build_side_pane_content(context.snapshot, context.scene, ExperimentRunner()).plots


def make_scene(task, family, loss=None, principle="erm", **fields):
    learner = {"family": family, "loss": loss and {"kind": loss}, "principle": {"kind": principle}}
    base_experiment = experiment(task=task, learners=[learner], **fields)
    return Scene(task=task, data=base_experiment.data, learners=base_experiment.learners)


@pytest.mark.parametrize(
    ("task", "loss", "reference"),
    [("classification", "hinge", SVC), ("regression", "epsilon_insensitive", SVR)],
)
def test_support_vectors_and_objective_match_sklearn(task, loss, reference):
    context = build_learner_context(
        make_scene(task, {"kind": "kernel_machine", "bandwidth": 0.5}, loss)
    )
    sample = context.snapshot.sample
    strength = context.learner_result.resolve_family(sample).strength
    svm = reference(C=1 / (2 * sample.n * strength), gamma=2, tol=1e-9)
    svm.set_params(**asdict(context.loss)).fit(sample.x, sample.y)
    marks = draw_main_figure(context.snapshot, context.scene, (300, 200)).figure.marks
    (support_vector_mark,) = (mark for mark in marks if "support" in mark.legend)
    assert sorted(support_vector_mark.x) == sorted(svm.support_vectors_[:, 0])

    (alpha,), support_vectors = svm.dual_coef_, svm.support_vectors_
    norm = (
        alpha
        @ np.exp(-2 * np.square(support_vectors[:, None] - support_vectors).sum(axis=-1))
        @ alpha
    )
    objective_text = (
        get_principle_view(context.learner_result.learner.principle).build_formula(context)[-1].text
    )
    expected = context.learner_result.risks.training_loss + strength * norm
    assert float(objective_text.removeprefix(" = ")) == pytest.approx(expected, rel=5e-3)


@pytest.mark.parametrize(
    ("task", "family", "loss", "data"),
    [
        ("regression", "spline", "huber", "engel"),
        ("classification", "rbf", "logistic", "iris"),
        ("classification", "polynomial", "hinge", "iris"),
        ("classification", "polynomial", "squared", "moons"),
        ("classification", "label_table", "zero_one", "penguins"),
        ("classification", "plug_in", "log_density", "moons"),
        ("quantization", "principal_line", "distortion", "iris"),
    ],
)
def test_loss_profile_mean_equals_training_loss(task, family, loss, data):
    context = build_learner_context(make_scene(task, {"kind": family}, loss, data={"kind": data}))
    profile = compute_loss_profile(context)
    mean = profile.loss_function(profile.point_values.ravel()).sum() / context.snapshot.sample.n
    assert mean == pytest.approx(context.learner_result.risks.training_loss)


def test_clicks_raise_likelihood_above_regular_maximum():
    regular = build_learner_context(
        make_scene("density", {"kind": "half_known_mixture"}, None, "ml", data=EXAMPLE_2_5_SOURCE)
    )
    point = regular.snapshot.sample.x[0, 0]
    _, interaction = draw_main_figure(regular.snapshot, regular.scene, (300, 200))
    snapped = build_learner_context(apply_edits(regular.scene, interaction.on_click(point, 0)))
    assert snapped.learner_result.model.mu == point
    grid, (upper_interaction, _) = draw_side_plots(snapped)
    narrow = build_learner_context(
        apply_edits(snapped.scene, upper_interaction.on_click(grid.figures[0].x.range[0], 0))
    )
    snapped_likelihood, regular_likelihood, narrow_likelihood = (
        s.principle_result.facts["log_likelihood"] for s in (snapped, regular, narrow)
    )
    assert snapped_likelihood < regular_likelihood < narrow_likelihood
    assert narrow.learner_result.risks.true.value > regular.learner_result.risks.true.value


def test_click_on_likelihood_surface_selects_gaussian_parameters():
    context = build_learner_context(make_scene("density", {"kind": "gaussian"}, None, "ml"))
    (interaction,) = draw_side_plots(context).interactions
    model = build_learner_context(
        apply_edits(context.scene, interaction.on_click(0.5, 2))
    ).learner_result.model
    assert (model.means.item(), model.covariances.item()) == pytest.approx((0.5, 4))


@pytest.mark.parametrize("principle", ["erm", "ml", "penalization"])
def test_surrogate_loss_formula_omits_empirical_risk_symbol(principle):
    scene = experiment(task="classification", learners=[{"principle": {"kind": principle}}])
    *_, snapshot = run_experiment(scene)
    text = join_plain_text(build_formula(snapshot, scene).objective)
    assert "L̄" in text and "R_emp" not in text


def test_loss_plot_draws_every_point_inside_its_axis():
    learner = {"family": {"degree": 3}, "loss": {"kind": "logistic"}}
    scene = experiment(task="classification", data={"kind": "moons"}, learners=[learner])
    context = build_learner_context(scene)
    profile = compute_loss_profile(context)
    *markers, label = draw_points_on_curve(profile, context.snapshot.sample, profile.loss_function)
    x = np.concatenate([marker.x for marker in markers])
    assert len(x) == scene.shape.n and x.max() <= profile.limits[1]
    assert label.text.startswith(f"{(profile.point_values > profile.limits[1]).sum()} further")
