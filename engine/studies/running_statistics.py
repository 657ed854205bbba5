"""Accumulated results of one learner's repetitions: scores, and sums over fixed points."""

from collections import Counter

import numpy as np

from engine.core.sample import Array
from engine.models.base import Model
from engine.sources.base import SUBRULE_COUNT

from .scorer import OutputMoments, RepetitionScores


class RunningStatistics:
    def __init__(self) -> None:
        self.completed_count = 0
        self.next_batch_repetition = 0  # earlier repetitions are fitted separately
        self.error_moments = self.grid_moments = OutputMoments()
        self.failures: Counter[str] = Counter()
        self.notes: Counter[str] = Counter()
        self.examples: list[tuple[int | range, Model]] = []  # the first fits, by repetition
        self._blocks = [np.empty((5, 0))]
        self._deviation_blocks = [np.empty((0, SUBRULE_COUNT))]

    def add_scores(self, scores: RepetitionScores) -> None:
        columns = scores.excess, scores.complexity, scores.squared_error, scores.best_excess
        block = np.empty((5, len(scores.excess)))
        block[0], block[1], block[2], block[3], block[4] = *columns, scores.squared_error_error
        self._blocks.append(block)
        self._deviation_blocks.append(np.full((block.shape[1], SUBRULE_COUNT), scores.deviations))
        self.error_moments = self.error_moments.merge(scores.error_moments)
        self.grid_moments = self.grid_moments.merge(scores.grid_moments)
        if scores.failure:
            self.failures[scores.failure] += len(scores.excess)
        self.notes.update(scores.notes)
        self.completed_count += len(scores.excess)

    def get_score_matrix(self) -> Array:
        """Return excess, complexity, squared_error, best_excess and squared_error_error as rows."""
        self._blocks = [np.concatenate(self._blocks, axis=1)]
        return self._blocks[0]

    def get_subrule_deviations(self) -> Array:
        """Return the (repetitions, subrules) `ExcessRisks.deviations`."""
        self._deviation_blocks = [np.concatenate(self._deviation_blocks)]
        return self._deviation_blocks[0]


class SegmentLog(RunningStatistics):
    """Records the repetitions after `start` that `statistics` lacks, to add them to it later.

    The scores stay separate, so that their sums are rounded as in a serial run.
    """

    def __init__(self, statistics: RunningStatistics, start: int) -> None:
        super().__init__()
        self.completed_count = max(start, statistics.completed_count)
        self.next_batch_repetition = statistics.next_batch_repetition
        self._scores: list[RepetitionScores] = []

    def add_scores(self, scores: RepetitionScores) -> None:
        self._scores.append(scores)
        self.completed_count += len(scores.excess)

    def replay(self, statistics: RunningStatistics) -> None:
        statistics.examples += self.examples
        for scores in self._scores:
            statistics.add_scores(scores)
