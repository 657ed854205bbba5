"""The plots and the CSV agree on which classifiers estimate probabilities."""

import pytest
from support.scene_builders import make_local_scene
from support.synthetic_samples import draw_sine_arrays

from engine.experiments.runner import run_experiment
from fdgui import experiment
from fdgui.export.csv_tables import CSV_TABLES
from fdgui.figures.main_figure import draw_main_figure
from fdgui.figures.principles.local_estimation import KernelWindow

LINE = {"kind": "polynomial", "degree": 1}


@pytest.mark.parametrize(
    ("family", "loss", "expected"),
    [
        (LINE, "logistic", True),
        (LINE, "zero_one", False),
        (LINE, "hinge", False),
        (LINE, "squared", False),
        ({"kind": "label_table"}, "zero_one", False),
        ({"kind": "neighbours"}, "zero_one", True),
        ({"kind": "kernel_smoother"}, "zero_one", True),
        ({"kind": "discriminant"}, "log_density", True),
    ],
)
def test_readout_and_csv_show_probabilities_only_if_estimated(family, loss, expected):
    scene = experiment(task="classification", learners=[{"family": family, "loss": {"kind": loss}}])
    snapshot = next(run_experiment(scene))
    *_, (_, readout_text) = draw_main_figure(snapshot, scene, (600, 400)).interaction.readout(0, 0)
    header = next(CSV_TABLES["fitted"](snapshot))
    assert readout_text.startswith("A: ")
    assert readout_text.endswith("%") == expected
    assert header[-1].startswith("A: P(") == expected


@pytest.mark.parametrize(("loss", "expected"), [("logistic", True), ("squared", False)])
def test_local_prediction_shows_probability_only_if_estimated(loss, expected):
    scene = make_local_scene(*draw_sine_arrays(1, 2, 30), 1, loss)
    (learner_result,) = next(run_experiment(scene)).learner_results
    window = KernelWindow.from_view(learner_result.model, scene.view)
    assert window.prediction_text.endswith("%") == expected
