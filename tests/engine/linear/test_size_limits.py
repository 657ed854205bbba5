"""Memory and running-time limits on the candidate paths of linear families."""

import numpy as np
import pytest

from engine.core.errors import Refusal
from engine.core.progress import report_progress_to
from engine.core.random_streams import RandomStreams
from engine.core.sample import ColumnNames, Sample
from engine.families.kernel_machine import KernelMachine
from engine.families.polynomial import Polynomial
from engine.linear import factorization
from engine.models.losses import HingeLoss, LogisticLoss
from engine.selection.principle import LearningProblem
from engine.sources.patterns import MoonsSource


def make_problem(family, loss, n, class_count):
    sample = Sample(
        "classification",
        np.zeros((n, 2)),
        np.zeros(n, int),
        ColumnNames.build_default(2, class_count),
    )
    return LearningProblem(family, loss, sample, RandomStreams(0))


def test_candidates_stop_at_design_matrix_size_limit(monkeypatch):
    monkeypatch.setattr(factorization, "MAX_MATRIX_SIZE", 1000)
    sample = MoonsSource(n=100).draw_sample("classification", RandomStreams(0))
    candidates = LearningProblem(
        Polynomial(), LogisticLoss(), sample, RandomStreams(0)
    ).fit_candidates()
    assert candidates.values == (0, 1, 2, 3)  # degree 3 has ten terms


@pytest.mark.parametrize(
    ("family", "loss", "n", "class_count"),
    [(Polynomial(), HingeLoss(), 100_001, 2), (KernelMachine(), LogisticLoss(), 500, 8)],
)
def test_expensive_candidate_path_is_refused_before_fitting(family, loss, n, class_count):
    with (
        report_progress_to(lambda _: pytest.fail("Work began.")),
        pytest.raises(Refusal, match="Use fewer"),
    ):
        make_problem(family, loss, n, class_count).fit_candidates()
