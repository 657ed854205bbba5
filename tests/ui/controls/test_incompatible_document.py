"""The controls can correct a learner that was loaded with incompatible settings."""

import pytest
from support.driver import select_option, wait_until_idle

import fdgui


@pytest.mark.parametrize(
    ("family", "loss", "principle", "selections"),
    [
        ("neighbours", "absolute", "erm", {"loss": "squared"}),
        ("neighbours", "absolute", "erm", {"family": "polynomial"}),
        ("polynomial", "hinge", "erm", {"loss": "squared"}),
        ("kde", "hinge", "erm", {"family": "polynomial", "loss": "squared"}),
        ("neighbours", "absolute", "bayes", {"principle": "erm", "loss": "squared"}),
    ],
)
def test_controls_correct_incompatible_learner(open_window, family, loss, principle, selections):
    kinds = {"family": family, "loss": loss, "principle": principle}
    window = open_window(learners=[{name: {"kind": kind} for name, kind in kinds.items()}])
    with pytest.raises(fdgui.Refusal, match="Learner A"):
        fdgui.fit(window.editor.scene)
    for name, kind in selections.items():
        select_option(window, f"learners.0.{name}.kind", kind)
        wait_until_idle(window)
    assert fdgui.fit(window.editor.scene).learners
