"""Points that the user adds to or erases from a sample."""

import numpy as np
import pytest

import fdgui


def test_edits_apply_to_every_sample_in_batch():
    edits = {"added": "0.5 9", "erased": "0\n5000"}
    sample_config = fdgui.experiment(irrelevant=1, edits=edits).sample_config
    batch = sample_config.draw_sample(range(1, 4))
    unedited_config = fdgui.experiment(irrelevant=1).sample_config
    for index in range(3):
        np.testing.assert_array_equal(batch.x[index], sample_config.draw_sample(index + 1).x)
        unedited_y = unedited_config.draw_sample(index + 1).y
        np.testing.assert_array_equal(batch.y[index], [*unedited_y[1:], 9])
    assert batch.n == sample_config.shape.n


@pytest.mark.parametrize(
    "edits", [{"added": "1"}, {"added": "1 2 0.5"}, {"added": "1 2 9"}, {"erased": "-1"}]
)
def test_invalid_edits_are_refused(edits):
    with pytest.raises(fdgui.Refusal, match="Each line of edits"):
        fdgui.fit(fdgui.experiment(task="classification", edits=edits))
