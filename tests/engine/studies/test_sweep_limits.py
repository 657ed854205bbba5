"""The limits of the parameters that a study can sweep."""

import fdgui
from engine.studies.sweep import list_sweep_parameters


def test_sample_size_limits_are_ordered_for_an_empty_sample():
    hints = list_sweep_parameters(fdgui.experiment(data={"kind": "blank"}))["data.n"].hints
    assert (hints.low, hints.high) == (2, 2)
