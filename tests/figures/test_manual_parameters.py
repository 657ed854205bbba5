"""Model parameters set manually through `view.parameters`."""

from support.edge_cases import assert_views_valid

from fdgui.document import schema


def test_local_fit_ignores_manual_parameters():
    learner = {"family": {"degree": 1}, "principle": {"kind": "local"}}
    scene = schema.experiment(learners=[learner], view={"parameters": [2, 0]})
    assert assert_views_valid(scene, all_tabs=False).snapshot.learner_results[0].candidate is None
