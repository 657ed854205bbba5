"""Figures only draw: whatever needs a fit is computed before their draw functions are called."""

from contextlib import contextmanager
from copy import replace

import pytest

import fdgui
from engine.experiments.evaluator import ExperimentEvaluator
from engine.experiments.runner import ExperimentRunner
from engine.models.capabilities import Family
from engine.selection.principle import LearningProblem, Principle
from engine.sources.sample_config import SampleConfig
from engine.studies.series import RepetitionSeries
from fdgui.figures import view_updates

SCENES = [
    pytest.param(scene, id=f"{name}-{number}")
    for name in fdgui.lesson_names()
    for number, scene in enumerate(fdgui.lesson(name).scenes, 1)
]
FORBIDDEN_METHODS = {
    Family: ("fit", "fit_candidates", "fit_path", "fit_steps"),
    Principle: ("learn", "list_candidates"),
    LearningProblem: ("__init__",),
    ExperimentEvaluator: ("__getattribute__",),
    ExperimentRunner: ("__getattribute__",),
    RepetitionSeries: ("__getattribute__",),
    SampleConfig: ("draw_sample", "draw_fresh_points"),
}


def iter_class_tree(base):
    yield base
    for subclass in base.__subclasses__():
        yield from iter_class_tree(subclass)


@contextmanager
def forbid_fitting():
    def fail(*_args, **_kwargs):
        pytest.fail("A draw function fitted a model, drew a sample or used the evaluator.")

    with pytest.MonkeyPatch.context() as patch:
        for base, names in FORBIDDEN_METHODS.items():
            for cls in iter_class_tree(base):
                for name in filter(lambda name, cls=cls: hasattr(cls, name), names):
                    patch.setattr(cls, name, fail)
        yield


def test_guard_detects_fit():
    with pytest.raises(pytest.fail.Exception, match="fitted a model"), forbid_fitting():
        fdgui.fit(fdgui.experiment())


@pytest.mark.parametrize("scene", SCENES)
def test_lesson_is_drawn_without_fitting(scene, monkeypatch):
    prepare_tab, drawn_keys = view_updates._prepare_tab, set()

    def prepare_guarded_tab(tab, context, source):
        drawn_keys.add(tab.key)
        return forbid_fitting()(prepare_tab(tab, context, source))

    def compute_updates(tab_key):
        tab_scene = replace(scene, view=replace(scene.view, picture=tab_key))
        return list(view_updates.generate_view_updates(tab_scene, (300, 200), runner))

    monkeypatch.setattr(view_updates, "_prepare_tab", prepare_guarded_tab)
    scene, runner = fdgui.edited(scene, "study.repeats", 2), ExperimentRunner()
    main_update, *_, last_update = compute_updates(scene.view.picture)
    tab_keys = {key for key, _ in last_update.side.tabs}
    for key in tab_keys - drawn_keys:
        compute_updates(key)
    assert drawn_keys == tab_keys

    displayed_scene = runner.expand_comparison(scene)
    with forbid_fitting():
        assert main_update.redraw((320, 240)).grid.figures[0].marks
        if not scene.view.repeat:
            assert view_updates.build_formula(last_update.snapshot, displayed_scene).objective
