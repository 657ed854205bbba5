"""Plots and tables of studies."""

import csv
import io
import tracemalloc
from collections import deque

import numpy as np
import pytest
from support.scene_builders import make_example_2_6_scene, make_example_2_7_scene

import fdgui
from engine.experiments.runner import ExperimentRunner
from engine.studies.sweep import list_sweep_parameters
from fdgui.figures.studies.summary_table import iter_study_csv_rows
from fdgui.figures.view_updates import generate_view_updates
from fdgui.storage.atomic_write import encode_csv


def test_peak_memory_does_not_grow_by_one_grid_per_repetition():
    def measure_peak_memory(repeats):
        tracemalloc.start()
        scene = make_example_2_6_scene(view={"repeat": True}, study={"repeats": repeats})
        deque(generate_view_updates(scene, (400, 300), ExperimentRunner()), maxlen=0)
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak_bytes

    measure_peak_memory(3400)  # builds the truth's tables, some of which only a rare fit needs
    # One grid takes 50,000 bytes.
    assert measure_peak_memory(3400) - measure_peak_memory(400) < 3000 * 1000


@pytest.mark.parametrize(
    "scene", [make_example_2_7_scene(), make_example_2_6_scene()], ids=["2.7", "2.6"]
)
def test_every_sweep_parameter_produces_sweep_plot(scene):
    for path in list_sweep_parameters(scene):
        sweep_scene = fdgui.edited(scene, "study", {"repeats": 3, "sweep": path})
        *_, side_update = generate_view_updates(
            fdgui.edited(sweep_scene, "view.repeat", True), (400, 300), ExperimentRunner()
        )
        assert (
            side_update.side.selected_tab_key == "sweep" and len(side_update.study.sweep.values) > 1
        ), path


def test_study_csv_escapes_spreadsheet_formulas():
    rows = [
        *iter_study_csv_rows(fdgui.study(make_example_2_7_scene(), 5)),
        ["=1+1", " @cmd", "-x", -1.5, np.nan],
    ]
    *table, last_row = csv.reader(io.StringIO(encode_csv(rows).decode("utf-8-sig")))
    assert last_row == ["'=1+1", "' @cmd", "'-x", "-1.5", ""]
    assert [len(row) for row in table] == [len(table[0])] * 4


def test_comparison_with_no_defined_risk_is_plotted():
    family = {"kind": "kernel_smoother", "kernel": "tricube"}
    scene = fdgui.experiment(data={"n": 2}, learners=[{"family": family}], contest=0, seed=19)
    *_, last_update = generate_view_updates(scene, (300, 200), ExperimentRunner())
    assert (
        last_update.side.selected_tab_key == "scores"
        and last_update.side.plots.grid.figures[0].marks
    )
