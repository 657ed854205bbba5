import io
import os
import sys
import time

import numpy as np
import pytest

import fdgui
from engine.core.progress import checkpoint, report_progress_to
from engine.families.neural_network import NeuralNetwork
from fdgui.cli import progress_line
from fdgui.cli.progress_line import ProgressLine, hide_progress, show_progress


def format_at(line, fraction_done, elapsed):
    line.set_fraction(fraction_done)
    return line.format_text(elapsed)


def test_time_left_is_extrapolated_from_the_current_stage():
    line = ProgressLine(io.StringIO())
    assert format_at(line, 0, 2) == "[--------------------]  0%  2 s elapsed"
    assert format_at(line, 0.25, 60) == "[#####---------------] 25%  60 s elapsed, about 3 min left"
    assert "25%" in format_at(line, 0.2, 61)
    assert format_at(line, 1, 90).endswith("99%  90 s elapsed, about 1 s left")
    assert format_at(line, 0, 91).endswith(" 0%  91 s elapsed")
    assert format_at(line, 0.5, 101).endswith("about 10 s left")


def test_pipe_receives_nothing(capsys, monkeypatch):
    monkeypatch.setattr(progress_line, "_DELAY_SECONDS", 0)
    with show_progress():
        time.sleep(0.05)
    assert capsys.readouterr() == ("", "")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_terminal_line_is_delayed_and_erased(monkeypatch):
    reader, writer = os.openpty()
    with os.fdopen(reader, "rb", 0) as terminal, os.fdopen(writer, "w") as stream:
        monkeypatch.setattr(sys, "stderr", stream)
        with show_progress():
            checkpoint(0.1)
        monkeypatch.setattr(progress_line, "_DELAY_SECONDS", 0.1)
        with show_progress():
            checkpoint(0.5)
            text = terminal.read(1000).decode().split("\r")[1]
            with hide_progress():
                print("warning", file=stream, flush=True)
        output = b""
        while b"warning" not in output:
            output += terminal.read(1000)
    assert text.startswith("[##########----------] 50%")
    assert output.endswith(b" \rwarning\r\n")


@pytest.mark.parametrize("principle", ["erm", "resampling"])
def test_fraction_of_a_fit_with_validation_follows_the_work(principle, monkeypatch):
    x = np.random.default_rng(0).normal(size=(30, 1))
    learner = {"family": {"kind": "network", "epochs": 3}, "principle": {"kind": principle}}
    learner["loss"] = {"kind": "huber"}  # under which no fits are grouped
    data = fdgui.Points.from_arrays(x, x[:, 0], task="regression")
    scene = fdgui.experiment(data=data, learners=[learner])
    fractions, start_fractions, build_model = [], [], NeuralNetwork.build_differentiable_model

    def record_fit(*arguments):
        start_fractions.append(fractions[-1])
        return build_model(*arguments)

    monkeypatch.setattr(NeuralNetwork, "build_differentiable_model", record_fit)
    with report_progress_to(fractions.append):
        fdgui.fit(scene)
    assert len(start_fractions) >= 11
    expected = np.arange(len(start_fractions)) / len(start_fractions)
    np.testing.assert_allclose(start_fractions, expected, atol=0.02)
