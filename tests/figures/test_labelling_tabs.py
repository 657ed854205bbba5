"""The tabs of labellings and of the growth function."""

import numpy as np
import pytest

import fdgui
from engine.experiments.runner import ExperimentRunner
from fdgui.figures.marks import Bars
from fdgui.figures.view_updates import generate_view_updates

XOR_SCENE = fdgui.lesson("vc-dimension").scenes[1]


def build_side_pane(scene):
    *_, update = generate_view_updates(scene, (600, 400), ExperimentRunner())
    return update.side


def test_shaded_cell_is_labelling_that_fit_cannot_realize():
    ((figure, interaction),) = build_side_pane(XOR_SCENE).plots.list_plots()
    (bars,) = (mark for mark in figure.marks if isinstance(mark, Bars))
    assert figure.title.startswith("14 of 16") and len(bars.left) == 2
    for x, y in zip((bars.left + bars.right) / 2, (bars.bottom + bars.top) / 2, strict=True):
        scene = fdgui.edited(XOR_SCENE, "edits", interaction.on_click(x, y)["edits"])
        assert fdgui.fit(scene).learners[0].empirical_risk == 0.25


def test_tabs_remain_when_points_have_one_class():
    ((_, interaction),) = build_side_pane(XOR_SCENE).plots.list_plots()
    scene = fdgui.edited(XOR_SCENE, "edits", interaction.on_click(0, 0)["edits"])
    assert not np.any(scene.edits.added.array[:, -1])
    assert build_side_pane(scene).plots.grid.figures[0].title.startswith("14 of 16")


@pytest.mark.parametrize(
    ("n", "family", "is_expected"),
    [(8, "polynomial", True), (8, "rectangle", True), (9, "polynomial", False), (8, "tree", False)],
)
def test_tabs_appear_only_for_few_points_and_known_families(n, family, is_expected):
    learners = [{"family": {"kind": family}}]
    scene = fdgui.experiment(task="classification", data={"n": n}, learners=learners)
    assert ({"labellings", "growth"} <= dict(build_side_pane(scene).tabs).keys()) == is_expected


def test_labellings_follow_selected_complexity():
    scene = fdgui.edited(XOR_SCENE, "learners", [{"principle": {"kind": "srm"}}])
    scene = fdgui.edited(scene, "view.picture", "labellings")
    titles = [
        build_side_pane(fdgui.edited(scene, "view.candidate", index)).plots.grid.figures[0].title
        for index in (0, 1)
    ]
    assert [title.split()[0] for title in titles] == ["2", "14"]
